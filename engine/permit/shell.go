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
	maxReadBytes = 1 << 20 // in all its readings, which overlap
)

// A line is what a shell line would run.
type line struct {
	// commands are its simple commands, with their quotes, so that two words
	// cannot pass for one. An allow rule must match each.
	commands []string
	// readings are all that it may run, through wrappers such as env and
	// sh -c too. A deny or ask rule need match only one.
	readings  []string
	readBytes int
	// sideEffects means that it redirects to a file or sets a variable, which
	// can make an allowed command do something else.
	sideEffects bool
	// fed means that it redirects input, which may be a program for a command to run.
	fed      bool
	unparsed bool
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
		case *syntax.Assign, *syntax.DeclClause, *syntax.FuncDecl, *syntax.ForClause, *syntax.LetClause, *syntax.ArithmCmd, *syntax.ArithmExp, *syntax.TestClause:
			l.sideEffects = true
		case *syntax.ParamExp: // these forms assign, or evaluate text as arithmetic
			l.sideEffects = l.sideEffects || n.Excl || n.Index != nil || n.Slice != nil || n.Exp != nil
		case *syntax.Redirect:
			l.redirect(n, text)
		case *syntax.CallExpr:
			l.call(n, text, depth)
		}
		return l.readBytes <= maxReadBytes
	})
}

func (l *line) call(call *syntax.CallExpr, text string, depth int) {
	if len(call.Args) == 0 {
		return
	}
	var words, written []string
	for i, w := range call.Args {
		word, fixed := literal(w.Parts, text)
		l.unparsed = l.unparsed || i == 0 && (!fixed || strings.ContainsAny(word, "*?{"))
		words, written = append(words, word), append(written, source(w, text))
	}
	l.commands = append(l.commands, strings.Join(written, " "))
	starts := 1
	if slices.Contains(wrappers, path.Base(words[0])) {
		starts = len(words) // each wrapper has its own options, so try every word
	}
	for i := range starts {
		name, args := path.Base(words[i]), words[i+1:]
		reading := strings.Join(words[i:], " ")
		l.readings = append(l.readings, reading, name+reading[len(words[i]):])
		if l.readBytes += len(reading); l.readBytes > maxReadBytes {
			l.unparsed = true
			return
		}
		if script, ok := inlineScript(name, args); ok {
			l.parse(script, depth+1)
			return
		}
		// A shell that is given no script runs its input.
		l.unparsed = l.unparsed || slices.Contains(shells, name) && !slices.ContainsFunc(args, operand)
	}
}

func operand(word string) bool { return !strings.HasPrefix(word, "-") }

func inlineScript(name string, args []string) (string, bool) {
	if name == "eval" {
		return strings.Join(args, " "), true
	}
	flag := slices.IndexFunc(args, func(a string) bool {
		return strings.HasPrefix(a, "-") && !strings.HasPrefix(a, "--") && strings.Contains(a, "c")
	})
	if script := slices.IndexFunc(args[flag+1:], operand); slices.Contains(shells, name) && flag >= 0 && script >= 0 {
		return args[flag+1+script], true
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
			word, fixed = word+source(part, text), false
		}
	}
	return word, fixed
}

func source(n syntax.Node, text string) string {
	end := min(int(n.End().Offset()), len(text))
	return text[min(int(n.Pos().Offset()), end):end]
}

func (l *line) redirect(r *syntax.Redirect, text string) {
	target, _ := literal(r.Word.Parts, text)
	writes := false
	switch r.Op {
	case syntax.RdrIn, syntax.DplIn, syntax.Hdoc, syntax.DashHdoc, syntax.WordHdoc:
		l.fed = l.fed || r.Op != syntax.RdrIn || target != "/dev/null"
	case syntax.DplOut:
		writes = strings.Trim(target, "0123456789-") != ""
	default:
		writes = target != "/dev/null"
	}
	assigns := r.N != nil && strings.HasPrefix(r.N.Value, "{") // as in {name}>file
	l.sideEffects = l.sideEffects || writes || assigns
}
