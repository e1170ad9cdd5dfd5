package wire

// The operations on a workspace's checkpoints. A checkpoint is known by the
// hash of its tree, so two that are equal have the same files. Two that differ
// may do so only in the names that they leave out.
const (
	Snapshot Op[None, Checkpoint] = "snapshot"
	// Restore makes the workspace what a checkpoint holds.
	Restore Op[RestoreArgs, Restoration] = "restore"
	// Patch sends a patch for git apply in Data frames. Its result follows them, and says that it is whole.
	Patch Op[PatchArgs, None] = "patch"
)

// A Checkpoint is a workspace's files at one moment.
type Checkpoint struct {
	Tree string `json:"tree"`
	// Ignored, TooLarge and Unreadable are what it leaves out. A folder ends in a slash.
	Ignored    Listing `json:"ignored,omitzero"`
	TooLarge   Listing `json:"too_large,omitzero"`
	Unreadable Listing `json:"unreadable,omitzero"`
}

// A Span is a time in which one session changed files, from one checkpoint to another.
type Span struct {
	Before string `json:"before"`
	After  string `json:"after"`
	// Restores marks a rewind. In a patch it counts only for files that an earlier span has changed.
	Restores bool `json:"restores,omitempty"`
}

// RestoreArgs ask to go from the checkpoint Now, which has just been taken, back to Tree.
type RestoreArgs struct {
	Tree string `json:"tree"`
	Now  string `json:"now"`
	// Spans are the session's own since Tree, in order. What changed between
	// them, or between the last and Now, is someone else's work.
	Spans []Span `json:"spans,omitempty"`
}

// A Restoration is what a [Restore] did.
type Restoration struct {
	// Checkpoint is the workspace afterwards. What it leaves out was not restored.
	Checkpoint
	Changed Listing `json:"changed"`
	// Foreign are those of Changed that held someone else's work.
	Foreign Listing `json:"foreign,omitzero"`
	// Blocked could not be restored, each with the reason.
	Blocked Listing `json:"blocked,omitzero"`
}

// PatchArgs ask for what some spans changed, in all: each file goes from what it
// was before the first span that changed it, to what it was after the last.
type PatchArgs struct {
	Spans []Span `json:"spans"`
}
