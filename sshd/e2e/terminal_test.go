package e2e

import (
	"fmt"
	"strings"
	"testing"

	"hearth/engine/provider/sim"
	"hearth/sshd/rig"
)

const choices = "y yes  s this session  a always  n no"

func TestTheTerminalTakesATaskFromPromptToAnswer(t *testing.T) {
	h := newHost(t, rig.FixProject)
	h.must(h.ada.PlantProject())
	s := h.terminal("", 80, 24)
	s.see("What should I do?", "ask · deepseek/deepseek-flash")
	s.press(rig.Task + enter)
	s.see("❯ "+rig.Task, "Run this command?", "go test ./...", choices)
	s.press("a" + enter)
	s.see("● bash go test ./... · exit 1", "even sample", "● read_file stats.go", "Make this edit?", "11 +    if len(sorted)%2 == 0 {", choices)
	s.resize(60, 20)
	s.press("y")
	s.see("● edit_file stats.go · +3 −0", "ok", "The test passes now.", "• Cause: Median in stats.go", "What should I do?", "cache 7", "% · ctx ", "k · $0.00")
	equal(h, "times that the answer is shown", strings.Count(s.text(), "The test passes now."), 1)

	s.press(ctrlD)
	equal(h, "the status", s.exit(), 0)
	s.see("Detached", "ssh -t -p ", "attach "+h.sessions()[0].ID)
	h.ssh("sh go test ./...", "ok")
	for sequence, harm := range map[string]string{"\x1b[3J": "erases the scrollback", "\x1b[?1049h": "leaves it", "\x1b[?1002h": "captures the mouse"} {
		equal(h, "the terminal "+harm, strings.Contains(s.bytes(), sequence), false)
	}
}

func TestTwoTerminalsSeeOneSessionLiveAndEitherCanAnswer(t *testing.T) {
	first, second := newGate(), newGate()
	h := newHost(t, first.at(0, second.at(1, sim.Steps(
		sim.Bash("echo from the shell"),
		sim.Reply{Text: "Half of it is here. 中文 and the rest is still to come." + strings.Repeat(".", 20)},
	))))
	id := h.detach("go")
	attached, picked := h.terminal("attach "+id, 80, 24), h.terminal("", 45, 16)
	picked.see("New session", "❯ running")
	picked.press(enter)
	both := func(parts ...string) {
		t.Helper()
		attached.see(parts...)
		picked.see(parts...)
	}
	both("❯ go", "Thinking")
	close(first.open)
	both("Run this command?", choices)
	picked.press("y")
	both("approved by ada", "from the shell", "Half of it is here. 中文", "Writing")
	equal(h, "shown before it was sent", strings.Contains(attached.text(), "still to come"), false)

	h.must(picked.cmd.Process.Kill())
	close(second.open)
	attached.see("still to come", "What should I do?")
}

func TestTheTerminalQueuesSteersAndInterrupts(t *testing.T) {
	g := newGate()
	h := newHost(t, g.at(0, func(r *sim.Request) sim.Reply {
		return sim.Reply{Reasoning: strings.Repeat("Hmm. ", 40), Text: fmt.Sprint("Answer ", r.Step()+1)}
	}))
	s := h.terminal("", 80, 24)
	s.see("What should I do?")
	s.press(shiftTab + "one" + ctrlJ + paste("two\r\tthree\r") + enter + "later" + enter + "oops" + enter)
	s.see("Thinking", "queued: later", "queued: oops", "edit ·")
	equal(h, "the prompt", h.model.Requests()[0].Last().Text(), "one\ntwo\n\tthree")
	s.press(up)
	s.see("❯ oops")
	s.press(ctrlC + "sooner" + ctrlS)
	s.see("steering: sooner")
	s.press(escape)
	s.see("stopped by ada", "the queue goes first")
	s.press("/resume" + enter)
	s.see("❯ sooner", "Answer 1", "❯ later", "Answer 2", "What should I do?")
	h.must(h.model.Verify())

	s.press("/nope" + enter)
	s.see("there is no command /nope")
	s.press(ctrlC + "/new" + enter + "fresh" + enter)
	s.see("❯ fresh", "Answer 1")
	s.press("/sessions" + enter)
	s.see("New session", "fresh", "one two three")
	s.press(down + down + enter)
	s.see("❯ fresh", "── ", "Answer 2")
}

func TestTypingDoesNotAnswerAnApprovalAndADenialCanGiveAReason(t *testing.T) {
	g := newGate()
	h := newHost(t, g.at(0, sim.Steps(sim.Bash("echo ran > a"), sim.Say("Understood."))))
	s := h.terminal("attach "+h.detach("go"), 80, 24)
	s.see("Thinking")
	s.press("sa")
	s.see("❯ sa")
	close(g.open)
	s.see("Send your draft first")
	s.press("y any")
	s.see("❯ say any")
	s.press(ctrlC)
	s.see(choices)
	s.press("you should not")
	s.see("❯ you should not")
	s.press(ctrlC)
	s.see(choices)
	s.press("r")
	s.see("Say why not")
	s.press("use make" + enter)
	s.see("denied by ada: use make", "Understood.")
	equal(h, "the command's file", h.read("a"), "")
}

func TestALongAnswerScrollsWholeAndItsControlsAreNeutralised(t *testing.T) {
	var answer strings.Builder
	var numbered []string
	for i := range 120 {
		numbered = append(numbered, fmt.Sprintf("line %03d", i))
		answer.WriteString(numbered[i] + strings.Repeat("\n", 1+i/60))
	}
	h := newHost(t, sim.Steps(sim.Bash(`printf '\033]0;pwned\007'`), sim.Say(answer.String()+"&#27;]0;pwned&#7; \x1b]0;pwned\a List<T> end")))
	s := h.terminal("attach "+h.detach("--mode auto go"), 50, 12)
	s.see(append(numbered, "List<T> end", "What should I do?")...)
	for _, line := range numbered {
		equal(h, "times that "+line+" is shown", strings.Count(s.text(), line), 1)
	}
	equal(h, "a title was set", strings.Contains(s.bytes(), "\x1b]0;pwned"), false)
}

func TestShOpensAnInteractiveShellThatFollowsTheWindow(t *testing.T) {
	h := newHost(t, echo)
	s := h.terminal("sh", 80, 24)
	s.press("stty size" + enter)
	s.see("24 80")
	s.resize(100, 30)
	s.press(`until [ "$(stty size)" = "30 100" ]; do sleep 0.01; done; echo resized-$((1+1)); exit 5` + enter)
	equal(h, "the status", s.exit(), 5)
	s.see("resized-2")
}

func TestCtrlCEndsAFollowedLogButNotTheTurn(t *testing.T) {
	g := newGate()
	h := newHost(t, g.at(0, sim.Steps(sim.Say("First."), sim.Say("Second."))))
	id := h.detach("go")
	leaves, stays := h.terminal("log -f "+id, 80, 24), h.terminal("log "+id+" -f", 80, 24)
	leaves.see("❯ go")
	leaves.press(ctrlC)
	equal(h, "the status", leaves.exit(), 1)
	close(g.open)
	h.ssh("run -s " + id + " again")
	stays.see("First.", "Second.")
}
