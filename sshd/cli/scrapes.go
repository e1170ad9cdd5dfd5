package cli

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"

	"golang.org/x/net/netutil"

	"hearth/engine/event"
	"hearth/sshd/admin"
	"hearth/sshd/metrics"
	"hearth/workspace/panics"
)

// scrapes is server.metrics_listen. Where that is off it is nil, and its methods do nothing.
type scrapes struct {
	listener net.Listener
	counters *metrics.Counters
	server   *http.Server
	serving  sync.WaitGroup
}

func (h *host) listenForScrapes(ctx context.Context) (*scrapes, error) {
	if h.config.MetricsListen == "" {
		return nil, nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", h.config.MetricsListen)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address as server.metrics_listen", err)
	}
	return &scrapes{listener: netutil.LimitListener(listener, maxScrapers), counters: metrics.NewCounters()}, nil
}

// maxScrapers keeps a port that has no login from using up the server's descriptors.
const maxScrapers = 64

func (s *scrapes) observer() func(event.Event) {
	if s == nil {
		return nil
	}
	return s.counters.Observe
}

func (s *scrapes) serve(desk *admin.Desk, log *slog.Logger) {
	if s == nil {
		return
	}
	s.server = metrics.NewServer(desk, s.counters)
	log.Info("serving metrics", "address", s.listener.Addr())
	s.serving.Go(panics.Logged(func() { _ = s.server.Serve(s.listener) })) // it ends only at close
}

func (s *scrapes) close() {
	if s == nil {
		return
	}
	if _ = s.listener.Close(); s.server != nil {
		_ = s.server.Close()
	}
	s.serving.Wait()
}
