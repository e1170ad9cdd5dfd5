package wire

import (
	"fmt"
	"regexp"
	"time"
	"unicode/utf8"
)

// The operations on workspaces as wholes. Their envelopes name none.
const (
	Workspaces Op[None, []Workspace] = "workspaces"
	Create     Op[CreateArgs, None]  = "create"
	// Appraise finds what would be lost with a workspace.
	Appraise Op[NameArgs, Appraisal] = "appraise"
	// Remove ends what runs in a workspace, saves it in a checkpoint, and deletes it.
	Remove Op[RemoveArgs, Removal] = "remove"
	// Git serves a git client, and exchanges the frames that Shell does.
	Git Op[GitArgs, Exit] = "git"
	// SFTP is a Conn after its result.
	SFTP Op[None, None] = "sftp"
)

// The operations on worktrees. Their envelopes name the workspace that they start from.
const (
	// AddWorktree makes a workspace that is a git worktree of this one, on a new branch from its HEAD.
	AddWorktree Op[WorktreeArgs, Standing] = "add_worktree"
	Stand       Op[None, Standing]         = "stand"
)

// WorktreeArgs name a new workspace and its branch.
type WorktreeArgs struct {
	Name   string `json:"name"`
	Branch string `json:"branch"`
}

// Standing is how a checkout stands.
type Standing struct {
	Branch string `json:"branch,omitempty"`
	// Commits counts those that no other branch has.
	Commits     int     `json:"commits"`
	Uncommitted Listing `json:"uncommitted"`
}

// MainWorkspace is the workspace that every user has.
const MainWorkspace = "main"

var workspaceName = regexp.MustCompile(`^[\pL\pN_][\pL\pN_.-]*$`)

// CheckWorkspace says why name cannot be a workspace's, if it cannot.
func CheckWorkspace(name string) error {
	if utf8.RuneCountInString(name) > 64 || !workspaceName.MatchString(name) {
		return fmt.Errorf("%.80q cannot name a workspace: use up to 64 letters, digits, dots, - and _", name)
	}
	return nil
}

// A Workspace is an entry in the list of a user's.
type Workspace struct {
	Name     string    `json:"name"`
	Git      bool      `json:"git"`
	Branch   string    `json:"branch,omitempty"`
	Modified time.Time `json:"modified"`
}

// NameArgs name a workspace.
type NameArgs struct {
	Name string `json:"name"`
}

// CreateArgs make a workspace that is empty, or a clone of a repository.
type CreateArgs struct {
	Name  string `json:"name"`
	Clone string `json:"clone,omitempty"`
}

// CloneTimeout bounds the clone of a [Create].
const CloneTimeout = time.Hour

// CloneFailed starts the failure of a [Create] that git itself has refused.
const CloneFailed = "the clone failed:\n"

// An Appraisal holds the reasons to keep a workspace, each a phrase such as "2 stashes".
type Appraisal struct {
	Reasons []string `json:"reasons,omitempty"`
}

// A GitService is what a git client asks a server to run.
type GitService string

// The services.
const (
	UploadPack    GitService = "upload-pack"
	UploadArchive GitService = "upload-archive"
	ReceivePack   GitService = "receive-pack"
)

// GitArgs run a service on the workspace that Path, from a remote's URL, names.
type GitArgs struct {
	Service GitService `json:"service"`
	Path    string     `json:"path"`
}
