package openai

import (
	"cmp"
	"crypto/tls"
	"encoding/json"
	"errors"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"hearth/engine/provider"
)

const (
	maxMessage = 300
	// maxWrappers is how many error objects are opened to find the one inside.
	maxWrappers = 4
)

// A problem is an error object, in any of the shapes that servers use.
type problem struct {
	Error   json.RawMessage `json:"error"` // a string, or another problem
	Message json.RawMessage `json:"message"`
	Detail  json.RawMessage `json:"detail"`
	Type    string          `json:"type"`
	Code    json.RawMessage `json:"code"` // a name, or an HTTP status
}

func parseProblem(body []byte, depth int) (message, labels string, status int) {
	var p problem
	var list []problem
	if json.Unmarshal(body, &list) == nil && len(list) > 0 {
		p = list[0]
	} else if json.Unmarshal(body, &p) != nil {
		return summarise(body), "", 0
	}
	if strings.HasPrefix(string(p.Error), "{") && depth < maxWrappers {
		return parseProblem(p.Error, depth+1)
	}
	code := plain(p.Code)
	if n, err := strconv.Atoi(code); err == nil && n >= 400 && n < 600 {
		status = n
	}
	return cmp.Or(plain(p.Message), plain(p.Error), plain(p.Detail), string(body)), p.Type + " " + code, status
}

// plain returns a JSON string's text, and any other value as it is written.
func plain(raw json.RawMessage) string {
	var text string
	if json.Unmarshal(raw, &text) == nil {
		return text
	}
	return string(raw)
}

var (
	unpaid       = regexp.MustCompile(`(?i)insufficient[_ ](quota|balance)|arrearage`)
	unauthorized = regexp.MustCompile(`(?i)invalid_api_key|authentication_error`)
	overflow     = regexp.MustCompile(`(?i)context_length_exceeded|exceed_context_size|maximum context length|prompt is too long|context (window|size)`)
	unknownModel = regexp.MustCompile(`(?i)model_not_found|supported API model names|model\b.{0,100}\b(not found|not exist)|not a valid model|(unknown|invalid) model`)
)

// classify reads a failure. status is zero for one that came inside a stream.
func classify(status int, header http.Header, body []byte) *provider.Error {
	message, labels, stated := parseProblem(body, 0)
	status = cmp.Or(status, stated)
	e := &provider.Error{Status: status, Message: cmp.Or(message, http.StatusText(status)), RetryAfter: retryAfter(header)}
	switch text := labels + " " + message; {
	case status == http.StatusPaymentRequired || unpaid.MatchString(text):
		e.Fault = provider.Unpaid
	case status == http.StatusUnauthorized || status == http.StatusForbidden || unauthorized.MatchString(labels):
		e.Fault = provider.Unauthorized
	case status == http.StatusRequestTimeout || status == http.StatusTooManyRequests || status >= 500:
		e.Fault = provider.Transient
	case status == http.StatusRequestEntityTooLarge || overflow.MatchString(text):
		e.Fault = provider.Overflow
	case unknownModel.MatchString(text):
		e.Fault = provider.UnknownModel
	case status == http.StatusNotFound || status == http.StatusMethodNotAllowed || status/100 == 3:
		e.Fault = provider.WrongAddress
	case status != 0 || strings.Contains(labels, "invalid_request"):
		e.Fault = provider.Refused
	}
	return e
}

func retryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, 1e6) * float64(time.Second))
	}
	if when, err := http.ParseTime(value); err == nil {
		return max(time.Until(when), 0)
	}
	return 0
}

var (
	pageTitle = regexp.MustCompile(`(?is)<title[^>]*>(.*?)</title>`)
	pageTags  = regexp.MustCompile(`(?is)<script.*?</script>|<style.*?</style>|<[^>]*>`)
)

// summarise returns the gist of a body that is not JSON, such as a proxy's page.
func summarise(body []byte) string {
	if title := pageTitle.FindSubmatch(body); title != nil {
		body = title[1]
	}
	return strings.TrimSpace(html.UnescapeString(string(pageTags.ReplaceAll(body, []byte(" ")))))
}

// explain turns any failure into a provider.Error of one short line, without the key.
func (c *client) explain(err error) *provider.Error {
	e := &provider.Error{}
	if !errors.As(err, &e) {
		var inRequest *url.Error
		if errors.As(err, &inRequest) {
			err = inRequest.Err
		}
		e.Message = err.Error()
		if errors.As(err, new(*tls.CertificateVerificationError)) || errors.Is(err, http.ErrSchemeMismatch) {
			e.Fault = provider.WrongAddress
		}
	}
	if len(c.Key) >= 8 { // a shorter one is a placeholder, and may be an ordinary word
		e.Message = strings.ReplaceAll(e.Message, c.Key, "[key]")
	}
	e.Message = strings.Join(strings.Fields(e.Message), " ")
	if len(e.Message) > maxMessage {
		e.Message = strings.ToValidUTF8(e.Message[:maxMessage], "") + "…"
	}
	return e
}
