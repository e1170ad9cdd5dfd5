package command

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"hearth/tui/format"
	"hearth/workspace/wire"
)

func workspaceCommands() []command {
	return []command{{
		name: "ws", arguments: "ls [--json] | new NAME [--clone URL] | rm NAME [--force]", summary: "list, make and remove your workspaces",
		verbs: []string{"ls", "new", "rm"}, words: 2, define: defineWorkspaces,
	}}
}

func defineWorkspaces(flags *pflag.FlagSet) func(*call) error {
	clone := flags.String("clone", "", "fill the new workspace from the git repository at `URL`")
	force := flags.BoolP("force", "f", false, "remove it even if it is in use, or has work that is not pushed")
	asJSON := jsonFlag(flags)
	return func(c *call) error {
		switch verb, name := c.word(0), c.word(1); {
		case (verb == "ls" || verb == "") && name == "" && *clone == "":
			return c.listWorkspaces(*asJSON)
		case verb == "new" && name != "" && !*force:
			return c.newWorkspace(wire.CreateArgs{Name: name, Clone: *clone})
		case verb == "rm" && name != "" && *clone == "":
			removal, err := c.Client.RemoveWorkspace(c.ctx, name, *force)
			if err != nil {
				return err
			}
			c.Desk.Audit.Info("workspace removed", "user", c.User.Name, "workspace", name, "forced", *force)
			c.notef("removed the workspace %s", name)
			c.reportRemoval(removal)
			return nil
		}
		return usagef("ws takes ls, new NAME or rm NAME")
	}
}

// A listedWorkspace is an entry of ws ls --json.
type listedWorkspace struct {
	Name     string    `json:"name"`
	Git      bool      `json:"git"`
	Branch   string    `json:"branch,omitempty"`
	Sessions int       `json:"sessions"`
	Active   int       `json:"active"` // sessions that are running or waiting
	Updated  time.Time `json:"updated"`
}

func (c *call) listWorkspaces(asJSON bool) error {
	all, err := c.Client.Workspaces(c.ctx)
	if err != nil {
		return err
	}
	sessions, err := c.Client.SessionsIn(c.ctx)
	if err != nil {
		return err
	}
	list, rows := []listedWorkspace{}, [][]string{{"NAME", "BRANCH", "SESSIONS", "ACTIVE", "AGE"}}
	for _, w := range all {
		l := listedWorkspace{Name: w.Name, Git: w.Git, Branch: w.Branch, Sessions: len(sessions[w.Name]), Updated: w.Modified}
		for _, s := range sessions[w.Name] {
			if s.Open() {
				l.Active++
			}
			if s.Updated.After(l.Updated) {
				l.Updated = s.Updated
			}
		}
		list = append(list, l)
		rows = append(rows, []string{l.Name, orDash(l.Branch), strconv.Itoa(l.Sessions), strconv.Itoa(l.Active), format.Age(time.Since(l.Updated))})
	}
	if asJSON {
		return printJSON(c, list)
	}
	c.printTable(rows)
	return nil
}

func (c *call) newWorkspace(args wire.CreateArgs) error {
	if err := wire.CheckWorkspace(args.Name); err != nil {
		return usageError(err.Error())
	}
	machine := c.Client.Machine()
	if args.Clone != "" {
		if err := machine.Room(c.ctx); err != nil {
			return err
		}
		machine = c.equipped("")
		c.notef("cloning…")
	}
	switch err := machine.Create(c.ctx, args); {
	case err == nil:
		c.notef("made the workspace %s; give it a task with: %s", args.Name, c.SSH.Command("run -w %s TEXT", args.Name))
		return nil
	case strings.HasPrefix(err.Error(), wire.CloneFailed):
		return fmt.Errorf("%w\n\n%s", err, c.credentialSteps())
	default:
		return err
	}
}

func (c *call) credentialSteps() string {
	return fmt.Sprintf(`If the repository is private, give git a token, and use its https:// URL:
  %s
  %s
For GitLab the name is GITLAB_TOKEN. For another host it is GIT_TOKEN, with: %s
Or push it from your own machine; a push to a new name makes the workspace.
If it is on a private network, an admin must list its host in sandbox.allow_hosts.`,
		c.SSH.Terminal("secret set GH_TOKEN"), c.SSH.Command("config set env.GH_TOKEN '${GH_TOKEN}'"), c.SSH.Command("config set env.GIT_HOST git.example.com"))
}
