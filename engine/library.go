package engine

import (
	"context"

	"hearth/engine/event"
	"hearth/engine/memory"
	"hearth/engine/skill"
	"hearth/engine/tool"
	"hearth/workspace"
	"hearth/workspace/wire"
)

// Library returns the skills, commands and profiles of one of the user's workspaces.
func (c Client) Library(ctx context.Context, name string) (skill.Library, error) {
	return libraryOf(ctx, c.Workspace(name))
}

func libraryOf(ctx context.Context, w workspace.Workspace) (skill.Library, error) {
	catalog, err := workspace.CallRetrying(ctx, w, wire.Library, wire.LibraryArgs{})
	return skill.New(catalog), err
}

// Memory returns the facts that hold in one of the user's workspaces.
func (c Client) Memory(ctx context.Context, name string) (memory.Memory, error) {
	w := c.Workspace(name)
	catalog, err := workspace.CallRetrying(ctx, w, wire.Library, wire.LibraryArgs{})
	return memory.New(w, catalog), err
}

// A shelf is what a turn last learned of the things that its model knows by name.
type shelf struct {
	digest string
	listed []event.Listed
}

// listed returns those things as a catalog has them, which is empty if its digest is the shelf's.
func (t *turn) listed(catalog wire.Catalog) ([]event.Listed, error) {
	if catalog.Digest == t.shelf.digest {
		return t.shelf.listed, nil
	}
	library, remembered := skill.New(catalog), memory.New(t.workspace, catalog)
	t.shelf = shelf{digest: catalog.Digest}
	t.shelf.add(event.Skills, library.Skills)
	t.shelf.add(event.Profiles, library.Profiles)
	t.shelf.add(event.Memory, remembered.Facts)
	if t.state().Parent != "" {
		return t.shelf.listed, nil // people have been told in the parent
	}
	var notices []string
	for _, reason := range append(library.Skipped, remembered.Skipped...) {
		notices = append(notices, "skipped: "+reason)
	}
	return t.shelf.listed, t.notice(notices...)
}

func (s *shelf) add(index event.Index, entries wire.Entries) {
	for _, e := range entries {
		if !e.UserOnly {
			s.listed = append(s.listed, event.Listed{Kind: index, Name: e.Name, Description: e.Description, Stamp: e.Stamp})
		}
	}
}

// lend adds what the tools for skills and memory need.
func (t *turn) lend(env tool.Env) tool.Env {
	st := t.state()
	env.Invoked, env.Archive = st.Invoked, archive{owner: t.client, id: st.ID, gate: t.gate, root: st.Root}
	return env
}
