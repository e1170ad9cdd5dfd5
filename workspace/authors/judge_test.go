package authors_test

import (
	"fmt"
	"testing"

	"hearth/workspace/authors"
	"hearth/workspace/proc"
	"hearth/workspace/wire"
)

// A conduct is what one command does between two looks.
type conduct struct {
	command                                string
	ran, output, wrote, open, fresh, ended bool
}

type process struct {
	effort proc.Effort
	open   []proc.Writer
}

func (p *process) Effort() proc.Effort          { return p.effort }
func (p *process) Writers(string) []proc.Writer { return p.open }

func (p *process) act(c conduct) {
	for counter, moved := range map[*uint64]bool{&p.effort.Ran: c.ran, &p.effort.Output: c.output, &p.effort.Written: c.wrote} {
		if moved {
			*counter++
		}
	}
	if c.open {
		p.open = []proc.Writer{{Path: path}}
	}
}

const path = "/w/dir/file"

var (
	session = wire.Author{Kind: wire.BySession, Session: "s"}
	person  = wire.Author{Kind: wire.ByPerson}
	job     = wire.Author{Kind: wire.ByJob, Job: "j1"}
)

func TestAChangeGoesToTheOneWhoseCommandWasSeenToMakeIt(t *testing.T) {
	awake, printing := conduct{ran: true}, conduct{ran: true, output: true}
	writing := conduct{ran: true, output: true, wrote: true}
	for _, c := range []struct {
		name    string
		own     conduct
		other   wire.Author
		others  conduct
		written bool
		want    string
	}{
		{"a sleeping command", conduct{}, person, awake, false, "[a person]"},
		{"an idle shell", awake, person, conduct{}, false, "[session s]"},
		{"a command that polls", awake, job, printing, true, "[job j1]"},
		{"a server that logs", writing, person, conduct{ran: true, output: true, command: "serve"}, true, "[session s]"},
		{"an open shell, which may have added a line", writing, person, printing, true, "[session s a person]"},
		{"the same, beside an edit", conduct{ran: true, output: true, wrote: true, ended: true, command: "sed -i x file"}, person, printing, true, "[session s]"},
		{"a job's open file", writing, job, conduct{ran: true, output: true, open: true}, true, "[job j1]"},
		{"a busy job", writing, job, writing, true, "[session s job j1]"},
		{"a server that names the file", writing, job, conduct{ran: true, output: true, command: "serve file"}, true, "[session s]"},
		{"a long command that only reads it", conduct{ran: true, output: true, command: "tail -f file"}, person, writing, true, "[session s a person]"},
		{"the same, beside an upload", conduct{ran: true, output: true, command: "tail -f file"}, person, conduct{ran: true, output: true, wrote: true, fresh: true}, true, "[a person]"},
		{"a command that names it", conduct{ran: true, ended: true, command: "rm dir/file"}, person, conduct{ran: true, fresh: true, command: "touch profile"}, false, "[session s]"},
		{"a little more for a file", conduct{ran: true, output: true, ended: true, command: "echo x >>file"}, person, conduct{ran: true, output: true, wrote: true, command: "touch go"}, true, "[session s]"},
		{"a brief command", conduct{ran: true, command: "make"}, person, conduct{ran: true, fresh: true, command: "git clean"}, false, "[a person]"},
		{"a shell, while a command waits for the file", conduct{ran: true, command: "until test -e file"}, person, awake, false, "[session s a person]"},
		{"two busy writers", writing, person, writing, true, "[session s a person]"},
	} {
		scene := authors.NewScene("/w")
		conducts, processes, activities := []conduct{c.own, c.others}, []*process{}, []*authors.Activity{}
		for i, author := range []wire.Author{session, c.other} {
			a, p := &authors.Activity{Author: author, Command: conducts[i].command}, &process{effort: proc.Effort{Known: true}}
			a.Attach(p)
			processes, activities = append(processes, p), append(activities, a)
			scene.Look(a).Done()
			scene.Add(a)
		}
		if !c.others.fresh {
			scene.Look(nil).Done()
		}
		for i, p := range processes {
			p.act(conducts[i])
			if conducts[i].ended {
				activities[i].End()
			}
		}
		if got := fmt.Sprint(scene.Look(nil).Judge().Authors(authors.Change{Path: path, Written: c.written})); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestAClaimWinsItsOwnPathsAndNoOthers(t *testing.T) {
	scene := authors.NewScene("/w")
	upload := &authors.Activity{Author: person, Exact: true}
	upload.Claim(path)
	upload.End()
	scene.Add(upload)
	scene.Add(&authors.Activity{Author: session})
	look := scene.Look(nil)
	judge := look.Judge()
	for change, want := range map[authors.Change]string{
		{Path: path}:            "[a person]",
		{Path: path + "/inner"}: "[a person]",
		{Path: "/w/dir", Created: true, Folder: true}: "[a person]",
		{Path: "/w/dir"}:   "[session s]",
		{Path: path + "2"}: "[session s]",
	} {
		if got := fmt.Sprint(judge.Authors(change)); got != want {
			t.Errorf("%+v: got %s, want %s", change, got, want)
		}
	}
	look.Done()
	if got := fmt.Sprint(scene.Look(nil).Judge().Authors(authors.Change{Path: path})); got != "[session s]" {
		t.Errorf("once the claim has ended, got %s", got)
	}
}
