package wire

import (
	"time"

	"hearth/workspace/sandbox"
)

// An Op names an operation, and ties its arguments to its result for both ends.
type Op[Args, Result any] string

// The operations on files and commands. Paths in them are relative to the workspace, or absolute.
const (
	Hello        Op[None, Greeting]                  = "hello"
	Survey       Op[None, Surroundings]              = "survey"
	Instructions Op[InstructionArgs, InstructionSet] = "instructions"
	Resolve      Op[PathArgs, Location]              = "resolve"
	Read         Op[ReadArgs, Excerpt]               = "read"
	Write        Op[WriteArgs, Change]               = "write"
	Edit         Op[EditArgs, Change]                = "edit"
	List         Op[PathArgs, Listing]               = "list"
	Glob         Op[GlobArgs, Listing]               = "glob"
	Grep         Op[GrepArgs, Matches]               = "grep"
	Run          Op[RunArgs, Outcome]                = "run"
	// Shell exchanges Stdin, Stdout, Stderr and Resize frames before its result.
	Shell Op[ShellArgs, Exit] = "shell"
)

// None stands for no arguments, or no result.
type None struct{}

// A Greeting shows that a worker is up, and which protocol it speaks.
type Greeting struct {
	Version int `json:"version"`
	// Guarded says that the agent's commands can change only their own workspace.
	Guarded bool `json:"guarded,omitempty"`
}

// Surroundings describe a workspace as a whole.
type Surroundings struct {
	Dir      string `json:"dir"`
	Home     string `json:"home"`
	Platform string `json:"platform"`
	// Network is the sandbox's, and empty if there is no sandbox.
	Network sandbox.Network `json:"network,omitempty"`
	Git     bool            `json:"git"`
	Branch  string          `json:"branch,omitempty"`
	// ConfigName is the project's configuration file, if it has one. Config
	// is its content, unless ConfigError says why it cannot be read.
	ConfigName  string `json:"config_name,omitempty"`
	Config      []byte `json:"config,omitempty"`
	ConfigError string `json:"config_error,omitempty"`
}

// InstructionArgs ask for the instruction files that apply in a workspace.
type InstructionArgs struct {
	// Dirs are subfolders whose files, and whose parents' files, apply too.
	Dirs []string `json:"dirs,omitempty"`
	// Digest is that of an earlier answer. If it still holds, no file is sent.
	Digest string `json:"digest,omitempty"`
}

// An InstructionSet holds instruction files in the order that they apply.
type InstructionSet struct {
	Digest  string            `json:"digest"`
	Files   []InstructionFile `json:"files,omitempty"`
	Skipped []string          `json:"skipped,omitempty"` // what was left out, and why
}

// An InstructionFile is one file's text.
type InstructionFile struct {
	Path string `json:"path"`          // "~/…" in the home folder, else relative to the workspace
	Dir  string `json:"dir,omitempty"` // the subfolder that it governs, if only one
	Text string `json:"text"`
}

// PathArgs name a file or a folder.
type PathArgs struct {
	Path string `json:"path"`
}

// A Location is a path with its symbolic links resolved.
type Location struct {
	Path    string `json:"path"`    // relative if inside the workspace, else absolute
	Written string `json:"written"` // the same, before links were followed
	Inside  bool   `json:"inside"`
	IsDir   bool   `json:"is_dir"`
}

// ReadArgs ask for Limit lines from line Offset on. Zero means the default.
type ReadArgs struct {
	Path   string `json:"path"`
	Offset int    `json:"offset,omitempty"`
	Limit  int    `json:"limit,omitempty"`
}

// An Excerpt is a run of lines from a text file.
type Excerpt struct {
	First    int      `json:"first"`
	Lines    []string `json:"lines"`
	More     bool     `json:"more"`            // lines follow
	Total    int      `json:"total,omitempty"` // zero if the file is too large to count
	Encoding string   `json:"encoding"`
	Stamp    string   `json:"stamp,omitempty"` // identifies the content that was read
}

// WriteArgs create a file, or replace one whose content has the stamp Seen.
type WriteArgs struct {
	Path    string `json:"path"`
	Content string `json:"content"`
	Seen    string `json:"seen,omitempty"`
	DryRun  bool   `json:"dry_run,omitempty"`
}

// EditArgs replace Old by New in a file.
type EditArgs struct {
	Path   string `json:"path"`
	Old    string `json:"old"`
	New    string `json:"new"`
	All    bool   `json:"all,omitempty"`
	Seen   string `json:"seen,omitempty"`
	DryRun bool   `json:"dry_run,omitempty"`
}

// A Change is what a write or an edit did, or would do.
type Change struct {
	Created  bool   `json:"created,omitempty"`
	Replaced int    `json:"replaced,omitempty"`
	Diff     string `json:"diff"`
	// Stamp identifies the new content. It is empty if the file holds changes
	// that the caller has not seen.
	Stamp string `json:"stamp,omitempty"`
}

// GlobArgs ask for the files under Path that match Pattern.
type GlobArgs struct {
	Pattern string `json:"pattern"`
	Path    string `json:"path,omitempty"`
}

// A Listing holds names in order, and counts those past its limit.
type Listing struct {
	Names   []string `json:"names"`
	Omitted int      `json:"omitted,omitempty"`
}

// GrepArgs ask for the lines under Path that match a regular expression.
type GrepArgs struct {
	Pattern    string `json:"pattern"`
	Path       string `json:"path,omitempty"`
	Glob       string `json:"glob,omitempty"`
	Context    int    `json:"context,omitempty"`
	IgnoreCase bool   `json:"ignore_case,omitempty"`
}

// Matches are the results of a search, in path order.
type Matches struct {
	Files     []FileMatches `json:"files"`
	Truncated bool          `json:"truncated,omitempty"`
	TooLarge  []string      `json:"too_large,omitempty"` // files that were not searched
}

// FileMatches are the matching lines of one file, with their context.
type FileMatches struct {
	Path  string `json:"path"`
	Lines []Line `json:"lines"`
}

// A Line is one line of a search result.
type Line struct {
	Number int    `json:"number"`
	Text   string `json:"text"`
	Match  bool   `json:"match"`
}

// RunArgs run one of the agent's commands, with no terminal and no input.
type RunArgs struct {
	Command string        `json:"command"`
	Timeout time.Duration `json:"timeout"`
}

// An Outcome is how a command ended.
type Outcome struct {
	Output    string `json:"output"` // the head and the tail, if it was long
	Status    int    `json:"status"`
	TimedOut  bool   `json:"timed_out,omitempty"`
	Cancelled bool   `json:"cancelled,omitempty"`
}

// ShellArgs run a person's command, or a shell if Command is empty. Without a
// workspace, it starts in the folder that holds them.
type ShellArgs struct {
	Command  string    `json:"command,omitempty"`
	Terminal *Terminal `json:"terminal,omitempty"`
}

// A Terminal asks for a pseudo-terminal.
type Terminal struct {
	Type   string `json:"type"`
	Window Window `json:"window"`
}

// A Window is the size of a terminal, in cells.
type Window struct {
	Columns int `json:"columns"`
	Rows    int `json:"rows"`
}

// Exit holds a status as a shell reports it: 128 plus the number of a signal.
type Exit struct {
	Status int `json:"status"`
}
