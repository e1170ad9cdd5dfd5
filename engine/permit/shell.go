package permit

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Bounds on the reading of one line. Past them, it counts as unparsed.
const (
	maxLineBytes = 64 << 10
	maxNesting   = 5
	maxWrapped   = 16 // words of a wrapper that may come before its command
)

// A line is what a shell line would run.
type line struct {
	// commands are its simple commands. An allow rule must match each.
	commands []string
	// readings are all that it may run, through wrappers such as env and
	// sh -c too. A deny or ask rule need match only one.
	readings []string
	// sideEffects means that it redirects to a file or sets a variable, which
	// can make an allowed command do something else.
	sideEffects bool
	unparsed    bool
}

var (
	wrappers = []string{"env", "sudo", "doas", "command", "builtin", "exec", "nohup", "nice", "setsid", "stdbuf", "time", "timeout", "xargs"}
	shells   = []string{"sh", "bash", "dash", "zsh"}
)

func parseLine(text string) line {
	var l line
	l.parse(text, 0)
	return l
}

func (l *line) parse(text string, depth int) {
	if len(text) > maxLineBytes || depth > maxNesting {
		l.unparsed = true
		return
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		l.unparsed = true
		return
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.Assign, *syntax.DeclClause, *syntax.FuncDecl, *syntax.ForClause, *syntax.LetClause, *syntax.ArithmCmd, *syntax.ArithmExp:
			l.sideEffects = true
		case *syntax.Redirect:
			l.sideEffects = l.sideEffects || writesFile(n, text)
		case *syntax.CallExpr:
			l.call(n, text, depth)
		}
		return true
	})
}

func (l *line) call(call *syntax.CallExpr, text string, depth int) {
	if len(call.Args) == 0 {
		return
	}
	var words []string
	for i, w := range call.Args {
		word, fixed := literal(w.Parts, text)
		l.unparsed = l.unparsed || i == 0 && !fixed
		words = append(words, word)
	}
	l.commands = append(l.commands, strings.Join(words, " "))
	starts := 1
	if slices.Contains(wrappers, path.Base(words[0])) {
		starts = min(len(words), maxWrapped) // each wrapper has its own options, so try every word
	}
	for i := range starts {
		name, args := path.Base(words[i]), words[i+1:]
		l.readings = append(l.readings, strings.Join(words[i:], " "), strings.Join(append([]string{name}, args...), " "))
		if script, ok := inlineScript(name, args); ok {
			l.parse(script, depth+1)
			return
		}
	}
}

func inlineScript(name string, args []string) (string, bool) {
	if name == "eval" {
		return strings.Join(args, " "), true
	}
	flag := slices.IndexFunc(args, func(a string) bool {
		return strings.HasPrefix(a, "-") && !strings.HasPrefix(a, "--") && strings.Contains(a, "c")
	})
	if slices.Contains(shells, name) && flag >= 0 && flag+1 < len(args) {
		return args[flag+1], true
	}
	return "", false
}

// literal returns a word without its quotes, and whether it is free of expansions.
func literal(parts []syntax.WordPart, text string) (word string, fixed bool) {
	fixed = true
	for _, part := range parts {
		switch p := part.(type) {
		case *syntax.Lit:
			word += strings.ReplaceAll(p.Value, `\`, "")
		case *syntax.SglQuoted:
			word, fixed = word+p.Value, fixed && !p.Dollar
		case *syntax.DblQuoted:
			inner, innerFixed := literal(p.Parts, text)
			word, fixed = word+inner, fixed && innerFixed
		default:
			end := min(int(part.End().Offset()), len(text))
			word, fixed = word+text[min(int(part.Pos().Offset()), end):end], false
		}
	}
	return word, fixed
}

func writesFile(r *syntax.Redirect, text string) bool {
	target, _ := literal(r.Word.Parts, text)
	switch r.Op {
	case syntax.RdrIn, syntax.DplIn, syntax.Hdoc, syntax.DashHdoc, syntax.WordHdoc:
		return false
	case syntax.DplOut:
		return strings.Trim(target, "0123456789-") != ""
	default:
		return target != "/dev/null"
	}
}
