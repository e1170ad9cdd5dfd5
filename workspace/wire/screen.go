package wire

import (
	"errors"
	"fmt"
	"slices"

	"hearth/workspace/mask"
)

// Masking is embedded in the arguments of an operation that shows or changes
// text. The worker fills it in from the call's [Envelope].
type Masking struct {
	Secrets *mask.Set `json:"-"`
}

// SetSecrets is how the worker does that.
func (m *Masking) SetSecrets(secrets *mask.Set) { m.Secrets = secrets }

// A Screen says what a model may not see. The zero value hides nothing.
type Screen struct {
	Secrets *mask.Set
	// Refuses returns the permission rule that keeps a file from the model, or "".
	Refuses func(Location) (rule string)
}

// Sourced is a result with the text of files that the worker chose, and that no
// tool call has been permitted to read. The daemon applies its handle's Screen to each.
type Sourced interface {
	Apply(Screen) error
}

// refusal says why a file, known to people by a name, is kept from the model, or returns "".
func (s Screen) refusal(name string, file Location) string {
	if s.Refuses == nil || file == (Location{}) {
		return ""
	}
	if rule := s.Refuses(file); rule != "" {
		return fmt.Sprintf("%s is kept from the model by the permission rule %s", name, rule)
	}
	return ""
}

// Apply implements [Sourced]. What only a refused file imports is left out with it.
func (set *InstructionSet) Apply(s Screen) error {
	var kept []InstructionFile
	withheld := map[string]bool{}
	for _, file := range set.Files {
		name := file.Path
		if file.Importer != "" {
			name += ", which " + file.Importer + " imports,"
		}
		why := s.refusal(name, file.File)
		switch {
		case withheld[file.Importer]:
			withheld[file.Path] = true
		case why != "":
			withheld[file.Path] = true
			set.Skipped = append(set.Skipped, why)
		default:
			file.Text = s.Secrets.Hide(file.Text)
			kept = append(kept, file)
		}
	}
	set.Files = kept
	return nil
}

// Apply implements [Sourced].
func (c *Catalog) Apply(s Screen) error {
	for i, skipped := range c.Skipped {
		c.Skipped[i].Reason = s.Secrets.Hide(skipped.Reason)
		if why := s.refusal(skipped.File.Written, skipped.File); why != "" {
			c.Skipped[i].Reason = why
		}
	}
	var kept Entries
	for _, e := range c.Entries {
		why := s.refusal(e.Path, e.File)
		switch {
		case why == "":
			e.mask(s.Secrets)
			kept = append(kept, e)
		case len(c.Skipped) < MaxSkipped:
			c.Skipped = append(c.Skipped, Skipped{Kind: e.Kind, Reason: why})
		}
	}
	c.Entries = kept
	return nil
}

// mask allows for the description having been cut, in a cache that serves calls with other secrets too.
func (e *Entry) mask(secrets *mask.Set) {
	e.Description, e.Hint = secrets.HideCut(e.Description), secrets.Hide(e.Hint)
}

// Apply implements [Sourced].
func (o *Orientation) Apply(s Screen) error {
	return errors.Join(o.Instructions.Apply(s), o.Library.Apply(s))
}

// Apply implements [Sourced].
func (d *Document) Apply(s Screen) error {
	if why := s.refusal(d.Path, d.File); why != "" {
		*d = Document{}
		return errors.New(why)
	}
	d.mask(s.Secrets)
	d.Body = s.Secrets.Hide(d.Body)
	return nil
}

// Apply implements [Sourced].
func (docs *Documents) Apply(s Screen) error {
	docs.Found = slices.DeleteFunc(docs.Found, func(d Document) bool { return s.refusal(d.Path, d.File) != "" })
	for i := range docs.Found {
		if err := docs.Found[i].Apply(s); err != nil {
			return err
		}
	}
	return nil
}

// Apply implements [Sourced]. It allows for signatures having been cut, in an index that serves
// calls with other secrets too. The tool leaves out the files that a rule hides, as grep does.
func (o *Outlines) Apply(s Screen) error {
	for _, file := range o.Files {
		for i, symbol := range file.Symbols {
			file.Symbols[i].Signature = s.Secrets.HideCut(symbol.Signature)
		}
	}
	return nil
}

// Apply is as that of [Outlines].
func (found *SymbolHits) Apply(s Screen) error {
	for i, hit := range found.Hits {
		found.Hits[i].Signature = s.Secrets.HideCut(hit.Signature)
	}
	return nil
}
