package engine

import (
	"cmp"
	"fmt"

	"hearth/engine/loop"
	"hearth/engine/prompt"
	"hearth/engine/provider"
	"hearth/engine/state"
)

const (
	// maxCorrections is how often in a row a reply that is no answer is corrected.
	maxCorrections = 2
	// maxRepeats gives a model that repeats a failing call two notes before its turn pauses.
	maxRepeats = prompt.RepeatsNoted + 2
)

// judge says whether the last reply ends the turn.
func (t *turn) judge(st state.State) error {
	switch reply := st.Reply; {
	case st.Halt != "":
		return halted(st)
	case st.Repeats >= maxRepeats && len(st.Steering()) == 0:
		return paused("the model made the same failing call %d times, which is the limit; tell it what to do instead, or resume", st.Repeats)
	case st.Pursuit.Claim != nil:
		return loop.ErrAnswered
	case st.Cycle.Stuck() && st.Reply == nil && len(st.Steering()) == 0:
		return cycling(st.Summary)
	case !lastWord(st):
		return nil
	case reply.Finish == provider.Filtered:
		return failed("the provider's content filter stopped the reply")
	case answered(st) && reply.Finish == provider.Truncated:
		notice := fmt.Sprintf("the answer of turn %d was cut off at the model's limit on output; ask it to go on, or raise max_output_tokens", st.Turn)
		return cmp.Or(t.notice(notice), loop.ErrAnswered)
	case answered(st):
		return loop.ErrAnswered
	case st.Corrections >= maxCorrections:
		return failed("the model gave neither an answer nor a usable tool call, even after %d corrections", maxCorrections)
	}
	return nil
}

// cycling is the end of a turn that goes round in circles. A subagent's is read by its parent, which cannot resume it.
func cycling(s state.Summary) ending {
	const why = "the model kept repeating the same calls with nothing new in their results, even after it was told so"
	if s.Parent != "" {
		return paused(why)
	}
	return paused("%s; tell it what to do instead with `%s run -s %s TEXT`, or resume", why, SSH, s.ID)
}

// lastWord reports whether the model spoke last, and nobody has more to tell it.
func lastWord(st state.State) bool {
	return st.Reply != nil && !st.Resumed && len(st.Unsent) == 0 && len(st.News) == 0 && len(st.Steering()) == 0
}

func answered(st state.State) bool { return lastWord(st) && prompt.Correction(*st.Reply) == "" }
