package sim

import (
	"encoding/json"
	"fmt"
	"net/http"
	"time"
)

// A Reply is what a script tells the server to answer.
type Reply struct {
	Reasoning string
	Text      string
	Calls     []Call
	Finish    string        // "stop" or "tool_calls" by default
	Pace      time.Duration // between chunks, for a person watching

	// Hold stops the stream half way, until it is closed or the client leaves.
	Hold <-chan struct{}
	// Fault breaks the stream half way.
	Fault Fault
	// Status fails the request with this HTTP status, and Text as the message.
	Status     int
	RetryAfter string
}

// A Call is a tool call to make. The server gives it an ID unless it has one.
type Call struct {
	ID, Name, Arguments string
}

// A Fault is a way for a stream to go wrong.
type Fault int

// The faults.
const (
	Drop        Fault = iota + 1 // the connection is cut
	EarlyEnd                     // the body ends cleanly, with no finish reason and no [DONE]
	Silence                      // nothing more is sent
	ErrorObject                  // an error is sent as an event
	Overloaded                   // the finish reason is insufficient_system_resource
	ProxyPage                    // instead of the stream, a 502 in HTML
)

// Say returns a final answer.
func Say(text string) Reply { return Reply{Reasoning: "I can answer now.", Text: text} }

// Use returns a reply that calls one tool.
func Use(tool, arguments string) Reply {
	return Reply{Reasoning: "I need " + tool + ".", Calls: []Call{{Name: tool, Arguments: arguments}}}
}

// Bash returns a reply that runs a command.
func Bash(command string) Reply {
	quoted, _ := json.Marshal(command) // a string always encodes
	return Use("bash", fmt.Sprintf(`{"command":%s}`, quoted))
}

// Steps returns a script that gives each conversation these replies in order,
// and the last one again after that.
func Steps(replies ...Reply) func(*Request) Reply {
	return func(r *Request) Reply { return replies[min(r.Step(), len(replies)-1)] }
}

// Attempts returns a script that answers the server's requests with these
// replies in order of arrival, and with the last one after that.
func Attempts(replies ...Reply) func(*Request) Reply {
	return func(r *Request) Reply { return replies[min(r.Number, len(replies))-1] }
}

func (r Reply) fail(w http.ResponseWriter) {
	if r.RetryAfter != "" {
		w.Header().Set("Retry-After", r.RetryAfter)
	}
	message := r.Text
	if message == "" {
		message = http.StatusText(r.Status)
	}
	writeError(w, r.Status, message)
}

type apiError struct {
	Message string  `json:"message"`
	Type    string  `json:"type"`
	Param   *string `json:"param"`
	Code    string  `json:"code"`
}

func writeError(w http.ResponseWriter, status int, message string) {
	w.Header().Set("Content-Type", "application/octet-stream") // as DeepSeek has been seen to label it
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(chunk{Error: &apiError{Message: message, Type: "invalid_request_error", Code: "invalid_request_error"}})
}
