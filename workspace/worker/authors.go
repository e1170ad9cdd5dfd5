package worker

import (
	"context"
	"os/exec"

	"hearth/workspace/authors"
	"hearth/workspace/panics"
	"hearth/workspace/proc"
	"hearth/workspace/wire"
)

// This file tells the store of checkpoints about all that may change files, so that each change has an author.

// activity returns one for the call's author.
func (c *call) activity(command string) *authors.Activity {
	if c.author.Kind == "" {
		return &authors.Activity{Author: wire.Author{Kind: wire.ByPerson}, Command: command}
	}
	return &authors.Activity{Author: c.author, Dir: c.dir, Command: command}
}

// claim announces that the call is about to change some real paths, and no others.
func (c *call) claim(paths ...string) (end func()) {
	a := c.activity("")
	a.Exact = true
	a.Claim(paths...)
	return c.checkpoints.Begin(context.Background(), c.name, a)
}

// announceCommand announces one of the call's author. It returns what to start it with, and what to call afterwards.
func (c *call) announceCommand(ctx context.Context, command string, start starter) (_ starter, end func()) {
	a := c.activity(command)
	end = c.checkpoints.Begin(ctx, c.name, a)
	return func(cmd *exec.Cmd) (*proc.Process, error) {
		p, err := start(cmd)
		if err == nil {
			a.Attach(p)
		}
		return p, err
	}, end
}

// lasting returns a starter for an activity that lasts until all that its command has started has ended.
func (c *call) lasting(a *authors.Activity, start starter) starter {
	return func(cmd *exec.Cmd) (*proc.Process, error) {
		end := c.checkpoints.Begin(context.Background(), c.name, a)
		p, err := start(cmd)
		if err != nil {
			end()
			return nil, err
		}
		endWhenSettled(a, p, end)
		return p, nil
	}
}

// endWhenSettled attaches a process to its activity, and calls end once all that it has started has ended.
func endWhenSettled(a *authors.Activity, p *proc.Process, end func()) {
	a.Attach(p)
	go func() { // ends with the processes, and so with the worker at the latest
		defer end()
		defer panics.Log()
		p.Settle(context.Background())
	}()
}

func (c *call) jobActivity(id, session, command string) *authors.Activity {
	return &authors.Activity{
		Author:  wire.Author{Kind: wire.ByJob, Job: id, Session: session},
		Dir:     c.dir,
		Command: command,
	}
}

// followJob announces a job that is running already.
func (c *call) followJob(id, command string, p *proc.Process) {
	a := c.jobActivity(id, c.author.Session, command)
	endWhenSettled(a, p, c.checkpoints.Begin(context.Background(), c.name, a))
}

// work gives the changes of a program that the worker does not see start, such as an MCP server's, to the caller.
func work(ctx context.Context, c *call, _ wire.None) error {
	defer c.checkpoints.Begin(ctx, c.name, c.activity(""))()
	if err := wire.WriteJSON(c.stream, wire.Result, wire.None{}); err != nil {
		return err
	}
	nextCall(c.stream) // which returns when the daemon closes the stream
	return nil
}
