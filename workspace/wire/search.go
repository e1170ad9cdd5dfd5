package wire

// The operations that look through folders.
const (
	List Op[PathArgs, Listing] = "list"
	Glob Op[GlobArgs, Listing] = "glob"
	Grep Op[GrepArgs, Matches] = "grep"
)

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
