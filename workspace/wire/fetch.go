package wire

import "time"

// Fetch makes one GET request. It follows no redirect, since the permission
// rules, which the daemon holds, have a say in each.
const Fetch Op[FetchArgs, Page] = "fetch"

// Limits on a fetch.
const (
	FetchTimeout = 30 * time.Second
	MaxDownload  = 5 << 20 // after decompression
	MaxPageText  = 40 << 10
)

// FetchArgs name an http or https URL.
type FetchArgs struct {
	URL string `json:"url"`
}

// A Page is the answer to a request.
type Page struct {
	Status int `json:"status"`
	// Redirect, if set, is an absolute URL, and there is no text.
	Redirect string `json:"redirect,omitempty"`
	// Text is the start of the page as text or Markdown. Unless Status is 2xx, it is a short excerpt.
	Text string `json:"text,omitempty"`
	// Size is that of the whole text. If that is more than Text, it is in the
	// file Saved, or else Unsaved says why not.
	Size    int    `json:"size,omitempty"`
	Saved   string `json:"saved,omitempty"`
	Unsaved string `json:"unsaved,omitempty"`
	// Partial, if set, names the limit at which the rest of the page was dropped.
	Partial string `json:"partial,omitempty"`
}
