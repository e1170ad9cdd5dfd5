package command

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"hearth/engine"
	"hearth/engine/state"
	"hearth/sshd/admin"
	"hearth/tui/format"
)

// exitNotRunning is what init systems give for the status of a service that is down.
const exitNotRunning = 3

func serverCommands() []command {
	return []command{{
		name: "server", arguments: "status [--json] | reload", summary: "see what a restart would interrupt, or reload the config",
		verbs: []string{"status", "reload"}, words: 1, admin: true, define: defineServer,
	}}
}

func defineServer(flags *pflag.FlagSet) func(*call) error {
	asJSON := jsonFlag(flags)
	return func(c *call) error {
		switch c.word(0) {
		case "", "status":
			return c.serverStatus(*asJSON)
		case "reload":
			return c.reloadServer()
		}
		return usagef("server takes status or reload")
	}
}

func (c *call) reloadServer() error {
	if c.Restricted() {
		return errRestricted
	}
	done, err := c.Desk.Reload(c.ctx, c.User.Name)
	switch {
	case err != nil && c.Desk.Daemon != nil:
		return fmt.Errorf("%w\nThe old config still holds", err)
	case err != nil:
		return err
	}
	for _, warning := range done.Warnings {
		c.notef("warning: %s", warning)
	}
	if c.printf("the config is reloaded"); len(done.NeedRestart) > 0 {
		c.notef("warning: these change only at a restart: %s", strings.Join(done.NeedRestart, ", "))
	}
	return nil
}

// A serverStatus is the output of status --json.
type serverStatus struct {
	State         string        `json:"state"` // running, stopping or down
	Version       string        `json:"version,omitempty"`
	PID           int           `json:"pid,omitempty"`
	Address       string        `json:"address,omitempty"`
	Started       time.Time     `json:"started,omitzero"`
	ConfigRead    time.Time     `json:"config_read,omitzero"`
	ConfigRefused string        `json:"config_refused,omitempty"`
	NeedRestart   []string      `json:"need_restart"`
	GraceSeconds  float64       `json:"grace_seconds"`
	Quiet         bool          `json:"quiet"`
	Turns         []runningTurn `json:"turns"`
	Users         []presentUser `json:"users"`
}

type runningTurn struct {
	Session   string `json:"session"`
	User      string `json:"user"`
	Workspace string `json:"workspace"`
	Doing     string `json:"doing"` // tool, request, waiting or between
	Tool      string `json:"tool,omitempty"`
}

type presentUser struct {
	Name        string `json:"name"`
	Host        string `json:"host,omitempty"`
	Unreachable string `json:"unreachable,omitempty"`
	Connections int    `json:"connections"`
	Processes   int    `json:"processes"`
	Ports       []int  `json:"ports"`
}

// turnOf leaves out the task and the command: an admin cannot read others' sessions.
func turnOf(r engine.Run) runningTurn {
	t := runningTurn{Session: r.ID, User: r.User, Workspace: r.Workspace, Doing: "between"}
	switch {
	case len(r.Calls) > 0:
		t.Doing, t.Tool = "tool", r.Calls[0].Name
	case !r.Held.IsZero() || r.Phase != state.Running || len(r.Awaited()) > 0 && !r.Asking:
		t.Doing = "waiting"
	case r.Asking:
		t.Doing = "request"
	}
	return t
}

func (c *call) statusOf(all admin.Status) serverStatus {
	s := serverStatus{
		State: "down", NeedRestart: []string{}, Turns: []runningTurn{}, Users: []presentUser{},
		GraceSeconds: c.Desk.Engine.Config().ShutdownGrace.Seconds(), Quiet: true,
	}
	var connections map[string]int
	if d := c.Desk.Daemon; d != nil {
		config := d.Reloaded()
		s.State, s.Version, s.PID, s.Address, s.Started, connections = "running", d.Version, d.PID, d.Address, d.Started, d.Connections()
		s.ConfigRead, s.ConfigRefused, s.NeedRestart = config.At, config.Refused, append(s.NeedRestart, config.NeedRestart...)
	}
	if c.Desk.Engine.Stopping() {
		s.State = "stopping"
	}
	for _, r := range all.Runs {
		s.Turns, s.Quiet = append(s.Turns, turnOf(r)), s.Quiet && len(r.Calls) == 0
	}
	for _, u := range all.Users {
		p := presentUser{Name: u.Name, Host: c.Desk.Workers.Host(u.Name).Name, Connections: connections[u.Name], Processes: u.Processes, Ports: []int{}}
		for _, port := range u.Ports {
			p.Ports = append(p.Ports, port.Port)
		}
		if outage := all.Outages[u.Name]; outage != nil {
			p.Unreachable = outage.Cause.Error()
		}
		if u.Worker || p.Connections > 0 || p.Unreachable != "" {
			s.Users, s.Quiet = append(s.Users, p), s.Quiet && p.Processes == 0
		}
	}
	return s
}

func (c *call) serverStatus(asJSON bool) error {
	all, damaged := c.Desk.Status(c.ctx)
	s := c.statusOf(all)
	if !asJSON {
		c.printStatus(s)
	} else if err := printJSON(c, s); err != nil {
		return err
	}
	if s.State == "down" && damaged == nil {
		return exit(exitNotRunning)
	}
	return damaged
}

func (c *call) printStatus(s serverStatus) {
	if s.State == "down" {
		c.printf("The server is not running. Turns that go on when it starts: %d.", len(s.Turns))
		return
	}
	c.printf("Hearth %s is %s on %s, as process %d, for %s.", s.Version, s.State, s.Address, s.PID, format.Span(time.Since(s.Started)))
	if s.ConfigRefused != "" {
		c.printf("It keeps the config of %s, having refused a later one: %s", s.ConfigRead.Format(expiryLayout), s.ConfigRefused)
	}
	if len(s.NeedRestart) > 0 {
		c.printf("These have changed, and need a restart: %s.", strings.Join(s.NeedRestart, ", "))
	}
	c.printTurns(s)
	c.printPresence(s.Users)
	if s.Quiet {
		c.printf("\nA restart now would interrupt no command.")
	}
}

func (c *call) printTurns(s serverStatus) {
	rows := [][]string{{"SESSION", "USER", "WORKSPACE", "DOING", "AT A RESTART"}}
	for _, t := range s.Turns {
		doing, fate := "between steps", "goes on"
		switch t.Doing {
		case "tool":
			doing, fate = t.Tool, fmt.Sprintf("interrupted, unless it ends within %gs", s.GraceSeconds)
		case "request":
			doing, fate = "asking the model", "asks again"
		case "waiting":
			doing = "waiting"
		}
		rows = append(rows, []string{t.Session, t.User, t.Workspace, doing, fate})
	}
	if len(rows) > 1 {
		c.printf("")
		c.printTable(rows)
	}
}

func (c *call) printPresence(users []presentUser) {
	rows, lost := [][]string{{"USER", "HOST", "CONNECTIONS", "PROCESSES", "PORTS", "AT A RESTART"}}, map[string]string{}
	for _, u := range users {
		fate := "-"
		if u.Processes > 0 {
			fate = "their processes end"
		} else if u.Connections > 0 {
			fate = "disconnected"
		}
		if u.Unreachable != "" {
			lost[u.Host] = u.Unreachable
		}
		ports := strings.Trim(fmt.Sprint(u.Ports), "[]")
		rows = append(rows, []string{u.Name, cmp.Or(u.Host, "here"), strconv.Itoa(u.Connections), strconv.Itoa(u.Processes), orDash(ports), fate})
	}
	if len(rows) > 1 {
		c.printf("")
		c.printTable(rows)
	}
	for _, host := range slices.Sorted(maps.Keys(lost)) {
		c.printf("The host %s could not be reached when last tried: %s", host, lost[host])
	}
}
