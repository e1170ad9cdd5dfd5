// Package sim is a scriptable stand-in for DeepSeek's Chat Completions API,
// for tests, benchmarks and the demo. The shipped binary does not contain it.
//
// It refuses what DeepSeek refuses, with the same messages, and bills by
// DeepSeek's published cache rules over the prompt in DeepSeek's order. It
// shares no code with the provider that it judges. Its token counts are an
// estimate of 0.3 per byte, so every figure that it gives is simulated.
package sim

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"
)

// Options configure a Server. All but Script have useful zero values.
type Options struct {
	// Script answers each request that is accepted. Calls may be concurrent.
	Script func(*Request) Reply
	Key    string           // if set, the only key that is accepted
	Window int              // of context, in tokens; DeepSeek's by default
	TTL    time.Duration    // how long an unused cache unit lasts; a day by default
	Now    func() time.Time // the cache's clock
}

// A Server listens on a loopback port.
type Server struct {
	URL string

	opts Options
	http *httptest.Server

	mu       sync.Mutex
	requests []*Request
	caches   map[string]*cache // by model and user_id
	callIDs  int
}

// Start starts a server. The caller closes it.
func Start(opts Options) *Server {
	if opts.Window == 0 {
		opts.Window = 1 << 20
	}
	if opts.TTL == 0 {
		opts.TTL = 24 * time.Hour
	}
	if opts.Now == nil {
		opts.Now = time.Now
	}
	s := &Server{opts: opts, caches: map[string]*cache{}}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /chat/completions", s.complete)
	mux.HandleFunc("POST /v1/chat/completions", s.complete)
	s.http = httptest.NewServer(mux)
	s.URL = s.http.URL
	return s
}

// Close cuts all connections and stops the server.
func (s *Server) Close() {
	_ = s.http.Listener.Close()
	s.http.CloseClientConnections()
	s.http.Close()
}

// Requests returns every request that had the right key, refused ones too, in order of arrival.
func (s *Server) Requests() []*Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Verify reports the first request that was refused, or that does not extend
// the one before it. It is for a server that has heard a single conversation.
func (s *Server) Verify() error {
	requests := s.Requests()
	for i, r := range requests {
		if r.Refusal != "" {
			return fmt.Errorf("request %d was refused: %s", i+1, r.Refusal)
		}
		if i > 0 {
			if err := r.Extends(requests[i-1]); err != nil {
				return fmt.Errorf("request %d: %w", i+1, err)
			}
		}
	}
	return nil
}

func (s *Server) complete(w http.ResponseWriter, hr *http.Request) {
	body, err := io.ReadAll(hr.Body)
	if err != nil {
		return // the client went away
	}
	if key := strings.TrimPrefix(hr.Header.Get("Authorization"), "Bearer "); s.opts.Key != "" && key != s.opts.Key {
		writeError(w, http.StatusUnauthorized, "Authentication Fails, Your api key: ****"+key[max(len(key)-4, 0):]+" is invalid")
		return
	}
	r, prompt := s.admit(body)
	if r.Refusal != "" {
		writeError(w, http.StatusBadRequest, r.Refusal)
		return
	}
	reply := s.opts.Script(r)
	if reply.Status != 0 {
		reply.fail(w)
		return
	}
	answer := s.message(reply, r.thinking())
	s.store(r, prompt)
	// The unit at the output's end is there before the client can ask again.
	whole := func() { s.store(r, prompt+answer.render(r.keepsReasoning())) }
	respond(hr.Context(), w, r, reply, answer, whole)
}

// admit checks, prices and records a request.
func (s *Server) admit(body []byte) (r *Request, prompt string) {
	r = &Request{Body: body}
	if err := json.Unmarshal(body, r); err != nil {
		r.Refusal = "Failed to deserialize the JSON body into the target type: " + err.Error()
	} else {
		prompt = r.render()
		r.PromptTokens = tokens(prompt)
		r.Refusal = r.refusal(s.opts.Window)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.Refusal == "" {
		r.HitTokens = s.cacheOf(r).hit(prompt, s.opts.Now())
	}
	s.requests = append(s.requests, r)
	r.Number = len(s.requests)
	return r, prompt
}

func (s *Server) store(r *Request, text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cacheOf(r).store(text, s.opts.Now())
}

func (s *Server) cacheOf(r *Request) *cache {
	partition := models[r.Model] + " " + r.UserID
	if s.caches[partition] == nil {
		s.caches[partition] = &cache{ttl: s.opts.TTL, blocks: map[digest]*block{}}
	}
	return s.caches[partition]
}

// message returns a reply as the client should send it back.
func (s *Server) message(reply Reply, thinking bool) Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	m := Message{Role: "assistant", Content: &reply.Text}
	marker := ""
	if thinking {
		m.Reasoning = &reply.Reasoning
		if reply.Reasoning == "" {
			marker = "ET_"
		}
	}
	for i, c := range reply.Calls {
		s.callIDs++
		if c.ID == "" {
			c.ID = fmt.Sprintf("call_%02d_%s%024d", i, marker, s.callIDs)
		}
		m.Calls = append(m.Calls, ToolCall{ID: c.ID, Type: "function", Function: Function{c.Name, c.Arguments}})
	}
	return m
}
