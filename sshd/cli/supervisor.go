package cli

import (
	"context"
	"fmt"
	"net"
	"os"
	"time"
)

// A supervisor is the address at which systemd listens for news of its service, or "". See sd_notify(3).
type supervisor string

// findSupervisor takes the address out of the environment, so that no child speaks for the server.
func findSupervisor() supervisor {
	defer os.Unsetenv("NOTIFY_SOCKET")
	return supervisor(os.Getenv("NOTIFY_SOCKET"))
}

func (s supervisor) ready(ctx context.Context) error { return s.tell(ctx, "READY=1") }

// stopping asks for the time that the grace period needs, whatever the unit allows.
func (s supervisor) stopping(ctx context.Context, grace time.Duration) error {
	return s.tell(ctx, fmt.Sprintf("STOPPING=1\nEXTEND_TIMEOUT_USEC=%d", (grace+time.Minute).Microseconds()))
}

func (s supervisor) tell(ctx context.Context, news string) error {
	if s == "" {
		return nil
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unixgram", string(s))
	if err == nil {
		defer conn.Close()
		_, err = conn.Write([]byte(news))
	}
	if err != nil {
		return fmt.Errorf("notify systemd: %w", err)
	}
	return nil
}
