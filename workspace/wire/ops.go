package wire

import (
	"fmt"
	"strings"

	"hearth/workspace/sandbox"
)

// An Op names an operation, and ties its arguments to its result for both ends.
type Op[Args, Result any] string

// The operations that look around. Paths, here and in all others, are relative to the workspace, or absolute.
const (
	Hello        Op[None, Greeting]                  = "hello"
	Survey       Op[None, Surroundings]              = "survey"
	Instructions Op[InstructionArgs, InstructionSet] = "instructions"
	Resolve      Op[PathArgs, Location]              = "resolve"
	Orient       Op[OrientArgs, Orientation]         = "orient"
)

// OrientArgs ask for [Instructions] and [Library] in one call, as each step of a turn does.
type OrientArgs struct {
	Instructions InstructionArgs `json:"instructions"`
	Library      LibraryArgs     `json:"library"`
}

// An Orientation has the results of both.
type Orientation struct {
	Instructions InstructionSet `json:"instructions"`
	Library      Catalog        `json:"library"`
}

// None stands for no arguments, or no result.
type None struct{}

// A Greeting shows that a worker is up, and which protocol it speaks.
type Greeting struct {
	Version int `json:"version"`
	// Guarded says that the agent's commands can change only their own workspace.
	Guarded bool   `json:"guarded,omitempty"`
	Path    string `json:"path,omitempty"` // that commands get
}

// Surroundings describe a workspace as a whole.
type Surroundings struct {
	Dir      string `json:"dir"`
	Home     string `json:"home"`
	Store    string `json:"store"` // holds a folder for each plugin package
	Platform string `json:"platform"`
	// Network is the sandbox's, and empty if there is no sandbox.
	Network sandbox.Network `json:"network,omitempty"`
	Git     bool            `json:"git"`
	Branch  string          `json:"branch,omitempty"`
	// Worktree means that the repository is another workspace's.
	Worktree bool `json:"worktree,omitempty"`
	// ConfigName is the project's configuration file, if it has one. Config
	// is its content, unless ConfigError says why it cannot be read.
	ConfigName  string `json:"config_name,omitempty"`
	Config      []byte `json:"config,omitempty"`
	ConfigError string `json:"config_error,omitempty"`
	// Settings are those of the home folder and then the project's, the weakest first.
	Settings []SettingsFile `json:"settings,omitempty"`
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
	// File is where it is, for the permission rules. Importer is the Path of the file that imported it, if one did.
	File     Location `json:"file"`
	Importer string   `json:"importer,omitempty"`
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
	// Saved marks a file that holds the whole of a result that was cut, or is in a folder of skills or facts.
	Saved bool `json:"saved,omitempty"`
}

func (l Listing) String() string {
	text := strings.Join(l.Names, ", ")
	if l.Omitted > 0 {
		text += fmt.Sprintf(" and %d more", l.Omitted)
	}
	return text
}
