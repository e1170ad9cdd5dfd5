package engine

import (
	"fmt"
	"net"
	"strconv"
	"strings"

	"hearth/workspace/wire"
)

// maxAnnounced bounds the ports that a session hears of. Tests may open thousands.
const maxAnnounced = 50

// Forward returns the argument of ssh -L that previews a port, and the address to open then.
func Forward(p wire.Port) (spec, url string) {
	local := p.Port
	if local < 1024 { // which the person could not listen on
		local += 8000
	}
	return fmt.Sprintf("%d:%s", local, net.JoinHostPort(p.Host, strconv.Itoa(p.Port))), fmt.Sprintf("http://localhost:%d", local)
}

// announcePort tells of a new port in the session whose agent opened it.
func (e *Engine) announcePort(user string, p wire.Port) {
	// It is the worker that names the session, so that must be shown to be the user's own.
	summary, err := e.Client(user).Session(e.ctx, p.Session)
	if err != nil || summary.User != user || len(p.Process)+len(p.Host) > 200 {
		return
	}
	spec, url := Forward(p)
	program, _, _ := strings.Cut(p.Process, " ") // its arguments may hold a secret
	text := fmt.Sprintf("port %d is open (%s); preview it with `%s -L %s`, at %s", p.Port, program, SSH, spec, url)
	_ = e.with(summary.ID, func(s *session) error { // the command ports still shows it
		if s.announced < maxAnnounced && !s.noticed[text] && s.stalled == nil {
			s.announced++
			return s.notice(text)
		}
		return nil
	})
}
