package egress

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
)

var errTrace = errors.New("TRACE is not passed to the server's own proxy, which would echo its credentials")

// forward answers a request in absolute form. Each request has a connection of
// its own, so each is checked against the rule, and nothing outlives its client.
func (s *server) forward(w http.ResponseWriter, r *http.Request) {
	t, err := parseTarget(hostPort(r.URL))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	conn, via, err := s.proxy.open(r, t)
	if err != nil {
		s.fail(w, err)
		return
	}
	defer conn.Close()
	dial := func(context.Context, string, string) (net.Conn, error) { return conn, nil }
	relay := httputil.ReverseProxy{
		Transport: &http.Transport{
			Proxy: http.ProxyURL(via), DialContext: dial, DialTLSContext: dial,
			DisableKeepAlives: true, DisableCompression: true, MaxResponseHeaderBytes: maxHeaderBytes,
		},
		Rewrite: func(pr *httputil.ProxyRequest) { keepSpelling(pr.Out.URL, pr.In.URL, via != nil) },
		ModifyResponse: func(response *http.Response) error {
			// Squid's error pages can quote the request, with its credentials.
			if via != nil && (response.StatusCode == http.StatusProxyAuthRequired || response.Header.Get("X-Squid-Error") != "") {
				return upstreamRefusal(response.StatusCode)
			}
			w.Header()["Content-Type"] = nil // else one is guessed where the origin gave none
			// Else an early answer makes the server discard the rest of an upload.
			return http.NewResponseController(w).EnableFullDuplex()
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			s.fail(w, fmt.Errorf("request to %s: %w", t, err))
		},
		FlushInterval: -1,
		ErrorLog:      discard,
	}
	relay.ServeHTTP(w, r)
}

// open returns the connection on which to send r, and the upstream if it leads to one and not to t.
func (p *Proxy) open(r *http.Request, t target) (_ net.Conn, via *url.URL, _ error) {
	ctx := r.Context()
	if r.URL.Scheme == "https" {
		conn, err := p.dial(ctx, t)
		if err == nil {
			conn, err = p.secure(ctx, conn, t.host)
		}
		if err != nil {
			return nil, nil, err
		}
		return askFirst(conn), nil, nil
	}
	// Proxies often refuse CONNECT to port 80, so an upstream gets the request itself.
	route, err := p.route(ctx, "http", t)
	if err != nil {
		return nil, nil, err
	}
	if route.via != nil && strings.EqualFold(r.Method, http.MethodTrace) {
		return nil, nil, errTrace
	}
	conn, err := p.firstHop(ctx, route)
	if err != nil {
		return nil, nil, err
	}
	return askFirst(conn), route.via, nil
}

// keepSpelling makes out carry the path and query of in byte for byte. net/http
// would escape them anew, which breaks signed URLs.
func keepSpelling(out, in *url.URL, absolute bool) {
	out.RawQuery = in.RawQuery
	switch {
	case in.RawPath == "": // it is spelt as net/http would
	case absolute, strings.HasPrefix(in.RawPath, "//"):
		out.Opaque = "//" + in.Host + in.RawPath
	default:
		out.Opaque = in.RawPath
	}
}

// A quiet stream gives nothing to read until it is written to, or closed. If a
// server speaks unasked, as sshd does, net/http puts its words in the standard log.
type quiet struct {
	stream
	asked chan struct{}
	ask   func()
}

func askFirst(conn stream) quiet {
	asked := make(chan struct{})
	return quiet{conn, asked, sync.OnceFunc(func() { close(asked) })}
}

func (q quiet) Read(p []byte) (int, error) {
	<-q.asked
	return q.stream.Read(p)
}

func (q quiet) Write(p []byte) (int, error) {
	q.ask()
	return q.stream.Write(p)
}

func (q quiet) Close() error {
	defer q.ask()
	return q.stream.Close()
}
