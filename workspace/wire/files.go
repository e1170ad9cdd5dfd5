package wire

// The operations on one file.
const (
	Read  Op[ReadArgs, Excerpt] = "read"
	Write Op[WriteArgs, Change] = "write"
	Edit  Op[EditArgs, Change]  = "edit"
)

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

// A Target is the file that an edit changes, and the stamp that the caller last saw on it.
type Target struct {
	Path   string `json:"path"`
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
