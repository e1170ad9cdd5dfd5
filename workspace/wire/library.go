package wire

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The operations on what people keep in convention folders for the agent to load by name.
const (
	Library Op[LibraryArgs, Catalog] = "library"
	// Borrow returns the entry that has a Path in the Catalog, as it is now.
	Borrow Op[PathArgs, Document] = "borrow"
	// SearchFacts returns the facts that a regular expression matches, in any letter case.
	SearchFacts Op[PatternArgs, Documents] = "search_facts"
	// Remember returns the Path of the fact that it has written.
	Remember Op[Fact, string] = "remember"
	// Forget returns the Path of each file that it has removed.
	Forget Op[ForgetArgs, []string] = "forget"
)

// Limits on a [Catalog], which the worker keeps and the daemon checks.
const (
	MaxEntries      = 2000
	MaxCatalogBytes = 1 << 20 // by [Entry.Size]
	MaxSkipped      = 50
	MaxNameLength   = 64 // in characters, as are the next two
	MaxDescription  = 1024
	MaxReasonLength = 500
	// MaxDocumentBytes leaves room in a tool's result for what is said around a body.
	MaxDocumentBytes = 100 << 10
)

// LibraryArgs ask for a workspace's catalog.
type LibraryArgs struct {
	// Digest is that of an earlier answer. If it still holds, nothing else is sent.
	Digest string `json:"digest,omitempty"`
}

// A Catalog lists what is in a workspace's and the home's convention folders, without the bodies.
type Catalog struct {
	Digest  string    `json:"digest"`
	Entries Entries   `json:"entries,omitempty"` // in order of precedence
	Skipped []Skipped `json:"skipped,omitempty"`
}

// Skipped says why a file is left out. Its Reason names the file.
type Skipped struct {
	Kind   EntryKind `json:"kind"`
	Reason string    `json:"reason"`
	File   Location  `json:"file,omitzero"` // if Reason may quote it
	// Name is the one that the file would have had, unless an entry of higher precedence has it.
	Name string `json:"name,omitempty"`
}

// An EntryKind is what an entry is for.
type EntryKind string

// The kinds. Skills and commands share their names.
const (
	Skill   EntryKind = "skill"
	Command EntryKind = "command"
	Profile EntryKind = "profile"
	Memory  EntryKind = "memory"
)

// Namespace returns the kind among whose names this one's are.
func (k EntryKind) Namespace() EntryKind {
	if k == Command {
		return Skill
	}
	return k
}

// A Scope is whether an entry holds in one project, or in all of a user's.
type Scope string

// The scopes.
const (
	Project Scope = "project"
	Global  Scope = "global"
)

// An Entry is a file's front matter, and where it is.
type Entry struct {
	Kind EntryKind `json:"kind"`
	// Name is as [EntryName] returns it. Alias is the one that its path gives, if that differs.
	Name        string `json:"name"`
	Alias       string `json:"alias,omitempty"`
	Description string `json:"description"`
	Scope       Scope  `json:"scope"`
	// Path is as in an [InstructionFile]. Shadows are those of the entries that have lost their name to this one.
	Path    string   `json:"path"`
	Shadows []string `json:"shadows,omitempty"`
	Stamp   string   `json:"stamp"` // of the body
	File    Location `json:"file"`  // for the permission rules

	// Tools are all that a subagent may use, if it is Restricted. It may never use Disallowed.
	Tools      []string `json:"tools,omitempty"`
	Restricted bool     `json:"restricted,omitempty"`
	Disallowed []string `json:"disallowed,omitempty"`
	ReadOnly   bool     `json:"read_only,omitempty"`
	Mode       string   `json:"mode,omitempty"` // its permissionMode, as it was written
	Model      string   `json:"model,omitempty"`
	Effort     string   `json:"effort,omitempty"`

	// Hooks says that it has some, which are not run. Unusable, if set, is why it may not be used.
	Hooks    bool   `json:"hooks,omitempty"`
	Unusable string `json:"unusable,omitempty"`

	// Subagent means that a skill runs in one, which has the profile Agent if that is set.
	Subagent  bool   `json:"subagent,omitempty"`
	Agent     string `json:"agent,omitempty"`
	Hint      string `json:"hint,omitempty"` // at its arguments
	UserOnly  bool   `json:"user_only,omitempty"`
	ModelOnly bool   `json:"model_only,omitempty"`

	Type string `json:"type,omitempty"` // of a fact
}

// Size returns the bytes of text in an entry.
func (e Entry) Size() (n int) {
	for _, text := range slices.Concat(e.Shadows, e.Tools, e.Disallowed,
		[]string{e.Name, e.Alias, e.Description, string(e.Scope), e.Path, e.Stamp, e.Model, e.Effort, e.Agent, e.Hint, e.Type, e.Mode, e.Unusable}) {
		n += len(text) + 1
	}
	return n
}

func (e Entry) sound() bool {
	return slices.Contains([]EntryKind{Skill, Command, Profile, Memory}, e.Kind) && CheckName(e.Name) == nil &&
		utf8.RuneCountInString(e.Description) <= MaxDescription && !strings.Contains(e.Description, "\n")
}

// EntryName returns the name that some text stands for: in lower case, with - for all that could not be typed after a slash.
func EntryName(text string) string {
	return strings.Trim(strings.Join(strings.FieldsFunc(strings.ToLower(text), func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) && !strings.ContainsRune("_.:-", r)
	}), "-"), ".:-")
}

// Entries are those of a [Catalog].
type Entries []Entry

// Of returns those that are in a namespace.
func (all Entries) Of(namespace EntryKind) Entries {
	return slices.DeleteFunc(slices.Clone(all), func(e Entry) bool { return e.Kind.Namespace() != namespace })
}

// Find returns the first that has a name, or else has it as its alias.
func (all Entries) Find(name string) (Entry, bool) {
	name = EntryName(name)
	i := slices.IndexFunc(all, func(e Entry) bool { return e.Name == name })
	if i < 0 && name != "" {
		i = slices.IndexFunc(all, func(e Entry) bool { return e.Alias == name })
	}
	if i < 0 {
		return Entry{}, false
	}
	return all[i], true
}

// A Document is an entry with its body.
type Document struct {
	Entry `json:"entry"`
	Body  string `json:"body"`
	// Dir is the folder that the file is in, from the root.
	Dir string `json:"dir"`
}

// Documents are those that a search has found.
type Documents struct {
	Found []Document `json:"found,omitempty"`
	More  bool       `json:"more,omitempty"` // than one answer can hold
}

// PatternArgs hold a regular expression.
type PatternArgs struct {
	Pattern string `json:"pattern"`
}

// A Fact is something to remember. It replaces the one of its name in its scope.
type Fact struct {
	Masking
	Name        string `json:"name"`
	Description string `json:"description"`
	Type        string `json:"type"`
	Scope       Scope  `json:"scope"`
	Body        string `json:"body"`
}

// ForgetArgs name a fact.
type ForgetArgs struct {
	Name  string `json:"name"`
	Scope Scope  `json:"scope"`
	// Anywhere lets a file be removed from a workspace too, and not only from the home folder.
	Anywhere bool `json:"anywhere,omitempty"`
}

// CheckName says why a name that [EntryName] has returned cannot be an entry's.
func CheckName(name string) error {
	if name == "" || name != EntryName(name) || utf8.RuneCountInString(name) > MaxNameLength {
		return fmt.Errorf("%.80q cannot be a name: use letters, digits and -, within the limit of %d", name, MaxNameLength)
	}
	return nil
}

var errUnbounded = errors.New("over the protocol's limits")

// UnmarshalJSON refuses what no honest worker sends, so that no caller can forget to.
func (c *Catalog) UnmarshalJSON(raw []byte) error {
	type fields Catalog
	if err := json.Unmarshal(raw, (*fields)(c)); err != nil {
		return err
	}
	size := 0
	for _, e := range c.Entries {
		if size += e.Size(); !e.sound() {
			return errUnbounded
		}
	}
	if len(c.Entries) > MaxEntries || size > MaxCatalogBytes || len(c.Skipped) > MaxSkipped ||
		slices.ContainsFunc(c.Skipped, func(s Skipped) bool { return utf8.RuneCountInString(s.Reason) > MaxReasonLength }) {
		return errUnbounded
	}
	return nil
}

// UnmarshalJSON is as a [Catalog]'s.
func (d *Document) UnmarshalJSON(raw []byte) error {
	type fields Document
	if err := json.Unmarshal(raw, (*fields)(d)); err != nil {
		return err
	}
	if !d.sound() || d.Size()+len(d.Dir) > MaxDocumentBytes || len(d.Body) > MaxDocumentBytes {
		return errUnbounded
	}
	return nil
}
