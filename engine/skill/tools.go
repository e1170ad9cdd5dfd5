package skill

import (
	"slices"
	"strings"

	"hearth/engine/permit"
	"hearth/workspace/wire"
)

// everything is rules that cover all that a subagent could do.
var everything = []string{"Read", "Edit", "Bash", "WebFetch", "remember", "skill", "task"}

// nothing is a list that is not empty, which would mean no limit, and yet reaches nothing outside the session.
var nothing = []string{"todo_write"}

// Tools returns the rules that must cover all that a subagent does, if it is
// bound by each of some entries, or nil if they set no limit. Where two rules
// overlap in a way that their texts do not show, both are dropped.
func Tools(entries ...wire.Entry) []string {
	var rules []permit.Rule
	limited := false
	for _, e := range entries {
		switch own := parse(e.Tools); {
		case !e.Restricted:
		case limited:
			rules = slices.Concat(coveredBy(rules, own), coveredBy(own, rules))
		default:
			rules, limited = own, true
		}
	}
	for _, e := range entries {
		disallowed := parse(e.Disallowed)
		if len(disallowed) < len(e.Disallowed) { // nobody knows which tool the faulty one was to take away
			return slices.Clone(nothing)
		}
		for _, banned := range disallowed {
			if !limited {
				rules, limited = parse(everything), true
			}
			// An allow list cannot leave out a part of a tool, so all of it goes.
			rules = slices.DeleteFunc(rules, func(r permit.Rule) bool { return r.Tool() == banned.Tool() })
		}
	}
	var texts []string
	for _, r := range rules {
		if !slices.Contains(texts, r.String()) {
			texts = append(texts, r.String())
		}
	}
	if limited && len(texts) == 0 {
		return slices.Clone(nothing)
	}
	return texts
}

// parse drops what is no rule, which [New] has reported.
func parse(texts []string) (rules []permit.Rule) {
	for _, text := range texts {
		if r, err := permit.ParseRule(text); err == nil {
			rules = append(rules, r)
		}
	}
	return rules
}

// coveredBy returns the rules that others has too, or for whose whole tool it has one.
func coveredBy(rules, others []permit.Rule) []permit.Rule {
	return slices.DeleteFunc(slices.Clone(rules), func(r permit.Rule) bool {
		return !slices.ContainsFunc(others, func(o permit.Rule) bool {
			return o.String() == r.String() || o.Tool() == r.Tool() && !strings.Contains(o.String(), "(")
		})
	})
}
