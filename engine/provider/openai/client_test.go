package openai

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"hearth/engine/provider"
)

const key = "sk-0123456789abcdef"

var request = provider.Request{Head: provider.Head{Settings: `"model":"m"`, System: `{"role":"system","content":"s"}`}}

func open(t *testing.T, e provider.Endpoint) provider.Provider {
	t.Helper()
	p, err := provider.Open("openai", e)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// serve starts a server, and returns the endpoint of it.
func serve(t *testing.T, handler http.HandlerFunc) provider.Endpoint {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return provider.Endpoint{BaseURL: server.URL, Key: key, Client: server.Client(), Silence: time.Hour, Deadline: time.Hour}
}

func answer(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// An outcome is all that came of one attempt.
type outcome struct {
	reply   provider.Reply
	usage   *provider.Usage
	shown   provider.Delta // all deltas, joined
	failure *provider.Error
}

func try(t *testing.T, p provider.Provider, req provider.Request) (o outcome) {
	t.Helper()
	var err error
	o.reply, o.usage, err = p.Stream(t.Context(), req, func(d provider.Delta) {
		o.shown.Text, o.shown.Reasoning = o.shown.Text+d.Text, o.shown.Reasoning+d.Reasoning
	})
	if err != nil && !errors.As(err, &o.failure) {
		t.Fatalf("%v is not a provider.Error", err)
	}
	return o
}

// hear returns what comes of a 200 response with this body.
func hear(t *testing.T, body string) outcome {
	t.Helper()
	return try(t, open(t, serve(t, answer(http.StatusOK, body))), request)
}

func data(chunk string) string { return "data: " + chunk + "\n\n" }
func piece(delta string) string {
	return data(`{"choices":[{"delta":` + delta + `,"finish_reason":null}]}`)
}
func say(text string) string { return piece(`{"content":` + quote(text) + `}`) }
func finish(reason string) string {
	return data(`{"choices":[{"delta":{},"finish_reason":"` + reason + `"}]}`)
}

var (
	done = data("[DONE]")
	stop = finish("stop") + done
)

func TestFailuresAreClassedByWhatCanBeDone(t *testing.T) {
	object := func(message, code string) string {
		return `{"error":{"message":"` + message + `","code":` + code + `}}`
	}
	for _, c := range []struct {
		status int
		body   string
		fault  provider.Fault
		want   string
	}{
		{400, object("bad\\n  field", "null"), provider.Refused, "HTTP 400: bad field"},
		{422, `{"detail":[{"msg":"no"}]}`, provider.Refused, `HTTP 422: [{"msg":"no"}]`},
		{400, `[{"error":{"message":"listed"}}]`, provider.Refused, "HTTP 400: listed"},
		{400, `{"object":"error","message":"flat"}`, provider.Refused, "HTTP 400: flat"},
		{400, strings.Repeat(`{"error":`, 7) + "1" + strings.Repeat("}", 7), provider.Refused, `HTTP 400: {"error":{"error":1}}`},
		{401, object("no", "null"), provider.Unauthorized, "HTTP 401: no"},
		{403, "", provider.Unauthorized, "HTTP 403: Forbidden"},
		{400, object("no", `"invalid_api_key"`), provider.Unauthorized, "HTTP 400: no"},
		{402, object("pay", "null"), provider.Unpaid, "HTTP 402: pay"},
		{429, object("pay", `"insufficient_quota"`), provider.Unpaid, "HTTP 429: pay"},
		{400, object("The supported API model names are a", "null"), provider.UnknownModel, "HTTP 400: The supported API model names are a"},
		{404, `{"error":"model 'x' not found"}`, provider.UnknownModel, "HTTP 404: model 'x' not found"},
		{404, "404 page not found\n", provider.WrongAddress, "HTTP 404: 404 page not found"},
		{301, "", provider.WrongAddress, "HTTP 301: Moved Permanently"},
		{400, object("This model's maximum context length is 9", "null"), provider.Overflow, "HTTP 400: This model's maximum context length is 9"},
		{400, `{"error":{"message":"long","type":"exceed_context_size_error"}}`, provider.Overflow, "HTTP 400: long"},
		{413, "", provider.Overflow, "HTTP 413: Request Entity Too Large"},
		{408, "", provider.Transient, "HTTP 408: Request Timeout"},
		{429, object("slow down", "null"), provider.Transient, "HTTP 429: slow down"},
		{503, "<html>\n</html>", provider.Transient, "HTTP 503: Service Unavailable"},
		{502, "<html><title>Up &amp; down</title><body>Much more</body>", provider.Transient, "HTTP 502: Up & down"},
		{504, "<style>p{}</style><p>Too late</p>", provider.Transient, "HTTP 504: Too late"},
		{500, "x" + strings.Repeat("é", 1000), provider.Transient, "HTTP 500: x" + strings.Repeat("é", 149) + "…"},

		{200, " \n<html><title>Sign in</title>", provider.Transient, "a web page came instead of a reply: Sign in"},
		{200, object("pay", "402"), provider.Unpaid, "HTTP 402: pay"},
		{200, say("a") + data(object("busy", "null")), provider.Transient, "busy"},
		{200, data(`{"choices":[],"error":{"message":"no","code":"401"}}`), provider.Unauthorized, "HTTP 401: no"},
		{200, data(object("bad", `"invalid_request_error"`)), provider.Refused, "bad"},
		{200, "event: error\ndata: overloaded\n\n", provider.Transient, "overloaded"},
		{200, "", provider.Transient, "the reply was cut off: EOF"},
		{200, say("a"), provider.Transient, "the reply was cut off: EOF"},
		{200, say("a") + `data: {"cho`, provider.Transient, `the stream holds something that is not a reply: "{\"cho"`},
		{200, say("a") + finish("insufficient_system_resource") + done, provider.Transient, "the server broke off the reply: insufficient_system_resource"},
		{200, say("a") + finish("aborted") + done, provider.Transient, "the server broke off the reply: aborted"},
		{200, say(" \n") + stop, provider.Empty, "the reply was empty"},
		{200, done, provider.Empty, "the reply was empty"},
	} {
		o := try(t, open(t, serve(t, answer(c.status, c.body))), request)
		if o.failure == nil || o.failure.Fault != c.fault || o.failure.Error() != c.want || o.reply.Text != "" {
			t.Errorf("%d %.80q: got %#v and %q; want %d %q", c.status, c.body, o.failure, o.reply.Text, c.fault, c.want)
		}
	}
}

func TestNoPartOfTheKeyReachesAMessage(t *testing.T) {
	var body string
	var status int
	p := open(t, serve(t, func(w http.ResponseWriter, r *http.Request) { answer(status, body)(w, r) }))
	for padding := 0; padding < maxMessage+10; padding += 10 { // so that every cut falls inside the key once
		echo := strings.Repeat("x", padding) + key
		for body, status = range map[string]int{`{"error":"` + echo + `"}`: 401, "<p>" + echo: 200, data(echo): 200} {
			if o := try(t, p, request); o.failure == nil || strings.Contains(o.failure.Message, key[:4]) {
				t.Errorf("%q: got %v", body, o.failure)
			}
		}
	}
}

func TestAKeyThatCannotBeAHeaderIsNeitherSentNorShown(t *testing.T) {
	e := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a request was sent") })
	e.Key = "sk-01\n23"
	if o := try(t, open(t, e), request); o.failure == nil || o.failure.Fault != provider.Unauthorized || strings.Contains(o.failure.Message, "sk-01") {
		t.Errorf("got %#v", o.failure)
	}
}

func TestConnectionFailuresAreClassed(t *testing.T) {
	secure := httptest.NewUnstartedServer(answer(http.StatusOK, say("a")+stop))
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	defer secure.Close()
	e := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		flush(w, say("a"))
		panic(http.ErrAbortHandler)
	})
	for url, want := range map[string]provider.Fault{
		e.BaseURL:  provider.Transient,    // cut in the middle of a reply
		secure.URL: provider.WrongAddress, // its certificate is unknown
		strings.Replace(e.BaseURL, "http", "https", 1): provider.WrongAddress,
	} {
		e.BaseURL = url
		if o := try(t, open(t, e), request); o.failure == nil || o.failure.Fault != want {
			t.Errorf("%s: got %#v, want %d", url, o.failure, want)
		}
	}
}

func TestTheUsageOptionIsDroppedForGoodOnceRefused(t *testing.T) {
	for refusal, want := range map[string][]bool{
		"unknown field stream_options": {true, false, false},
		"include_usage is not allowed": {true, false, false},
		"something else":               {true, true},
	} {
		var asked []bool
		p := open(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			if asked = append(asked, strings.Contains(string(body), "stream_options")); asked[len(asked)-1] {
				answer(http.StatusBadRequest, refusal)(w, r)
				return
			}
			answer(http.StatusOK, say("a")+stop)(w, r)
		}))
		first, second := try(t, p, request), try(t, p, request)
		if mended := len(want) == 3; !slices.Equal(asked, want) || (first.failure == nil) != mended || (second.failure == nil) != mended {
			t.Errorf("%s: asked %v, and got %v, %v", refusal, asked, first.failure, second.failure)
		}
	}
}

func TestAConnectionIsUsedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e, listener := serveInMemory(t, func(w http.ResponseWriter, _ *http.Request) {
			flush(w, say("a")+stop)
			<-time.After(drainTime / 2)
		})
		p := open(t, e)
		for range 3 {
			try(t, p, request)
		}
		if listener.dials != 1 {
			t.Errorf("dialled %d times", listener.dials)
		}
	})
}

func TestRetryAfterIsPassedOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		date := func(d time.Duration) string { return time.Now().Add(d).UTC().Format(http.TimeFormat) }
		for header, want := range map[string]time.Duration{
			"7": 7 * time.Second, "0.5": time.Second / 2, "1e300": 1e6 * time.Second, date(time.Minute): time.Minute,
			"": 0, "-1": 0, "NaN": 0, "soon": 0, date(-time.Minute): 0,
		} {
			e, _ := serveInMemory(t, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Retry-After", header)
				w.WriteHeader(http.StatusTooManyRequests)
			})
			if o := try(t, open(t, e), request); o.failure == nil || o.failure.RetryAfter != want {
				t.Errorf("%q: got %#v, want %v", header, o.failure, want)
			}
		}
	})
}

func TestCommentsCountAsLifeUntilTheDeadline(t *testing.T) {
	for _, c := range []struct {
		name       string
		comments   int // one each half minute
		then, want string
	}{
		{"no headers", 0, "", "the server sent nothing for 1m0s"},
		{"silent half way", 1, say("a"), "the server sent nothing for 1m0s"},
		{"a long queue", 15, say("a") + stop, ""},
		{"an endless queue", 25, say("a") + stop, "the reply took longer than the limit of 10m0s"},
		{"silent after the finish reason", 1, say("a") + finish("stop"), ""},
	} {
		synctest.Test(t, func(t *testing.T) {
			e, _ := serveInMemory(t, func(w http.ResponseWriter, r *http.Request) {
				for range c.comments {
					flush(w, ": keep-alive\n\n")
					select {
					case <-time.After(30 * time.Second):
					case <-r.Context().Done():
						return
					}
				}
				if c.then != "" {
					flush(w, c.then)
				}
				<-r.Context().Done()
			})
			switch o := try(t, open(t, e), request); {
			case c.want == "" && o.reply.Text != "a", c.want != "" && (o.failure == nil || *o.failure != provider.Error{Message: c.want}):
				t.Errorf("%s: got %q, %#v", c.name, o.reply.Text, o.failure)
			}
		})
	}
}

func TestCancellingReturnsTheCauseAndTheUsageSoFar(t *testing.T) {
	p := open(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		flush(w, data(`{"usage":{"prompt_tokens":9}}`)+say("a"))
		<-r.Context().Done()
	}))
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	stopped := errors.New("stopped")
	if _, usage, err := p.Stream(ctx, request, func(provider.Delta) { cancel(stopped) }); !errors.Is(err, stopped) || usage == nil || usage.Prompt != 9 {
		t.Errorf("got %+v, %v", usage, err)
	}
}

func flush(w http.ResponseWriter, text string) {
	_, _ = io.WriteString(w, text)
	_ = http.NewResponseController(w).Flush()
}

// serveInMemory is serve without sockets, so that it runs on synctest's clock.
func serveInMemory(t *testing.T, handler http.HandlerFunc) (provider.Endpoint, *pipes) {
	listener := &pipes{accepted: make(chan net.Conn)}
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // only then is a client's leaving noticed
		handler(w, r)
	})}}
	server.Start()
	transport := &http.Transport{DialContext: listener.dial}
	t.Cleanup(server.Close)
	t.Cleanup(transport.CloseIdleConnections)
	return provider.Endpoint{BaseURL: server.URL, Client: &http.Client{Transport: transport}, Silence: time.Minute, Deadline: 10 * time.Minute}, listener
}

type pipes struct {
	accepted chan net.Conn
	closing  sync.Once
	dials    int
}

func (p *pipes) dial(context.Context, string, string) (net.Conn, error) {
	near, far := net.Pipe()
	p.dials++
	p.accepted <- far
	return near, nil
}

func (p *pipes) Accept() (net.Conn, error) {
	if conn, ok := <-p.accepted; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (p *pipes) Close() error {
	p.closing.Do(func() { close(p.accepted) })
	return nil
}

func (p *pipes) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 1} }
