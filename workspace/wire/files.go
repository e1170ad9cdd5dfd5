package wire

// The operations on one file.
const (
	Read  Op[ReadArgs, Excerpt] = "read"
	Write Op[WriteArgs, Change] = "write"
	Edit  Op[EditArgs, Change]  = "edit"

	MultiEdit   Op[MultiEditArgs, Change]   = "multi_edit"
	DeleteRange Op[DeleteRangeArgs, Change] = "delete_range"
	EditCell    Op[EditCellArgs, Change]    = "edit_cell"

	PlanMove Op[MoveArgs, MovePlan] = "plan_move"
	Move     Op[MoveArgs, None]     = "move"
)

// An EncodingChoice is what the caller says of a file's encoding. It overrides what the project declares.
type EncodingChoice struct {
	Named   string `json:"named,omitempty"`   // in this call
	Earlier string `json:"earlier,omitempty"` // in the last call that named one for this file
}

// ReadArgs ask for Limit lines, or cells of a notebook, from number Offset on. Zero means the default.
type ReadArgs struct {
	Masking
	Path   string `json:"path"`
	Offset int    `json:"offset,omitempty"`
	Limit  int    `json:"limit,omitempty"`
	Images bool   `json:"images,omitempty"` // a picture's data is wanted

	Encoding EncodingChoice `json:"encoding,omitzero"`
}

// An Excerpt is a run of a text file's lines or of a notebook's cells, or else a picture.
type Excerpt struct {
	First    int      `json:"first"`
	Lines    []string `json:"lines"`
	More     bool     `json:"more"`            // lines follow
	Total    int      `json:"total,omitempty"` // zero if the file is too large to count
	Encoding string   `json:"encoding"`
	Stamp    string   `json:"stamp,omitempty"` // identifies the content that was read
	// Escapes says that the file has bytes which Encoding does not explain, and that they are shown as \xNN.
	Escapes bool `json:"escapes,omitempty"`
	// EncodingFault says why the encoding that the project declares could not be used.
	EncodingFault string `json:"encoding_fault,omitempty"`

	// Of a Notebook, First, More and Total are about Cells.
	Notebook bool     `json:"notebook,omitempty"`
	Cells    []string `json:"cells,omitempty"`
	// NotebookFault says why a file with a notebook's name is shown as lines.
	NotebookFault string `json:"notebook_fault,omitempty"`

	Picture *Picture `json:"picture,omitempty"`
}

// MaxPictureBytes bounds a Picture's Data.
const MaxPictureBytes = 1 << 20

// A Picture describes an image file.
type Picture struct {
	Format string `json:"format"`
	Width  int    `json:"width"`
	Height int    `json:"height"`

	// The rest is what a model is shown, if that was asked for.
	MediaType   string `json:"media_type,omitempty"`
	Data        []byte `json:"data,omitempty"`
	ShownWidth  int    `json:"shown_width,omitempty"`
	ShownHeight int    `json:"shown_height,omitempty"`
}

// WriteArgs create a file, or replace one whose content has the stamp Seen.
type WriteArgs struct {
	Masking
	Path    string `json:"path"`
	Content string `json:"content"`
	Seen    string `json:"seen,omitempty"`
	DryRun  bool   `json:"dry_run,omitempty"`
	// Approved, if set, is the Digest that the change must have, or else it is not made.
	Approved string         `json:"approved,omitempty"`
	Encoding EncodingChoice `json:"encoding,omitzero"`
}

// EditArgs replace Old by New in a file.
type EditArgs struct {
	Masking
	Path   string `json:"path"`
	Old    string `json:"old"`
	New    string `json:"new"`
	All    bool   `json:"all,omitempty"`
	Seen   string `json:"seen,omitempty"`
	DryRun bool   `json:"dry_run,omitempty"`
	// Approved, if set, is the Digest that the change must have, or else it is not made.
	Approved string         `json:"approved,omitempty"`
	Encoding EncodingChoice `json:"encoding,omitzero"`
}

// A Target is the file that an edit changes, and the stamp that the caller last saw on it.
type Target struct {
	Masking
	Path   string `json:"path"`
	Seen   string `json:"seen,omitempty"`
	DryRun bool   `json:"dry_run,omitempty"`
	// Approved, if set, is the Digest that the change must have, or else it is not made.
	Approved string         `json:"approved,omitempty"`
	Encoding EncodingChoice `json:"encoding,omitzero"`
}

// MultiEditArgs make several replacements in a file, in order.
type MultiEditArgs struct {
	Target
	Edits []Replacement `json:"edits"`
}

// A Replacement is of Old by New, where it stands once or at All its places.
type Replacement struct {
	Old string `json:"old"`
	New string `json:"new"`
	All bool   `json:"all,omitempty"`
}

// DeleteRangeArgs remove the lines between those that hold Start and End, and those two if Inclusive.
type DeleteRangeArgs struct {
	Target
	Start     string `json:"start"`
	End       string `json:"end"`
	Inclusive bool   `json:"inclusive,omitempty"`
}

// EditCellArgs change one cell of a notebook.
type EditCellArgs struct {
	Target
	CellEdit
}

// A CellEdit picks a cell by ID or by Number, counted from 1. An insert goes
// after that cell: at the top for Number 0, and at the end if none is picked.
type CellEdit struct {
	Mode   CellMode `json:"mode"`
	ID     string   `json:"id,omitempty"`
	Number *int     `json:"number,omitempty"`
	Type   string   `json:"type,omitempty"`   // empty keeps a cell's, and makes a new one code
	Source *string  `json:"source,omitempty"` // nil keeps a cell's
}

// A CellMode is what is done to a cell.
type CellMode string

// The modes.
const (
	ReplaceCell CellMode = "replace"
	InsertCell  CellMode = "insert"
	DeleteCell  CellMode = "delete"
)

// MoveArgs give a file, a folder or a link a new name.
type MoveArgs struct {
	From string `json:"from"`
	To   string `json:"to"`
	// Approved, if set, is the Digest that the move's plan must have, or else it is not made.
	Approved string `json:"approved,omitempty"`
}

// A MovePlan is all that a move would touch. A link is moved itself, so the
// last part of neither end has been followed.
type MovePlan struct {
	From     Location `json:"from"`
	To       Location `json:"to"`
	Contents []string `json:"contents,omitempty"` // of a folder, at any depth, by path from it
	Digest   string   `json:"digest"`             // identifies the kind of From, and Contents
}

// A Place is a run of lines. With none, it is the gap before line First.
type Place struct {
	First int `json:"first"`
	Lines int `json:"lines"`
}

// A Change is what a write or an edit did, or would do.
type Change struct {
	Created  bool   `json:"created,omitempty"`
	Replaced int    `json:"replaced,omitempty"`
	Diff     string `json:"diff"`
	// Stamp identifies the new content. It is empty if the file holds changes
	// that the caller has not seen.
	Stamp string `json:"stamp,omitempty"`
	// Digest identifies the whole change, even where Diff is cut. A dry run has it.
	Digest string `json:"digest,omitempty"`

	// Added and Removed count lines, even those past the end of a Diff that was cut.
	Added   int `json:"added,omitempty"`
	Removed int `json:"removed,omitempty"`
	// Places are where the new text differs. MorePlaces counts those past their limit.
	Places     []Place `json:"places,omitempty"`
	MorePlaces int     `json:"more_places,omitempty"`

	// Deleted is what a DeleteRange took from the old text, and Quote shows both its ends.
	Deleted Place  `json:"deleted,omitzero"`
	Quote   string `json:"quote,omitempty"`
	// Cell is the number of the cell that an EditCell was about.
	Cell   int    `json:"cell,omitempty"`
	CellID string `json:"cell_id,omitempty"`
}
