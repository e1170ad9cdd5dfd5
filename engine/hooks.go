package engine

import (
	"bytes"
	"context"
	"fmt"

	"hearth/engine/hook"
	"hearth/engine/intercept"
	"hearth/engine/state"
	"hearth/workspace"
)

// maxHookOutput bounds what is read of each of a hook's outputs.
const maxHookOutput = 256 << 10

// askHooks runs those that match a subject, until one blocks. Those that wait for trust come last, and do not run.
func (s site) askHooks(ctx context.Context, subject intercept.Subject) (r intercept.Ruling) {
	for _, h := range s.config.Hooks {
		for _, run := range h.Runs(subject.After(r)) {
			if r.Block != "" || ctx.Err() != nil {
				return r
			}
			if next := s.runHook(ctx, h, run.After(r)); ctx.Err() == nil {
				r = r.Then(next)
			}
		}
	}
	for _, h := range s.config.UntrustedHooks {
		if r.Block == "" && h.Matches(subject.After(r)) {
			r = r.Then(h.Untrusted(s.trustAdvice(h)))
		}
	}
	return r
}

// trustAdvice says how to have a hook run, or to go on without it.
func (s site) trustAdvice(h hook.Hook) string {
	local := ".claude/settings.local.json"
	if inHome(h.File) {
		local = homeFolder + "/" + local
	}
	return fmt.Sprintf("review it with `%s trust -w %s`, or go without by setting \"disableAllHooks\": true in %s", SSH,
		s.name, local)
}

// whoAsks names what has demanded a question about a call, in the place of a rule.
func (s site) whoAsks(c state.Call) string {
	subject, _ := about(intercept.BeforeTool, c)
	for _, h := range s.config.UntrustedHooks {
		if h.Matches(s.locate(subject)) {
			return "of the untrusted hook in " + h.File
		}
	}
	return "of a hook or an extension"
}

func (s site) runHook(ctx context.Context, h hook.Hook, subject intercept.Subject) intercept.Ruling {
	ctx, cancel := context.WithTimeout(ctx, h.Timeout)
	defer cancel()
	var stdout, stderr firstBytes
	program, env := h.Spawn(s.where.Dir)
	console := workspace.Console{In: bytes.NewReader(h.Input(subject)), Out: &stdout, Err: &stderr}
	status, err := s.workspace.With(env...).Spawn(ctx, program, console)
	switch {
	case ctx.Err() != nil:
		return h.TimedOut()
	case err != nil:
		return h.NoAnswer(err.Error())
	case status == 0 && len(stdout) == maxHookOutput && bytes.HasPrefix(bytes.TrimSpace(stdout), []byte("{")):
		return h.NoAnswer(fmt.Sprintf("its JSON passed the limit of %d KB", maxHookOutput>>10))
	}
	return s.maskedRuling(h, subject, status, stdout, stderr)
}

// firstBytes keeps the start of what is written to it.
type firstBytes []byte

func (b *firstBytes) Write(p []byte) (int, error) {
	*b = append(*b, p[:min(len(p), maxHookOutput-len(*b))]...)
	return len(p), nil
}
