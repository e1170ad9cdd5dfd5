package engine

import (
	"context"
	"slices"

	"hearth/engine/state"
	"hearth/engine/store"
)

// A search returns so many sessions with so many hits in each, or more hits if it is of one session.
const maxFoundSessions, maxHitsEach, maxHitsAlone = 20, 3, 100

// A SearchQuery is what to look for, and where.
type SearchQuery struct {
	Text string // as in [store.Query]
	// Session, if set, is the only one to look in.
	Session string
	// Workspace, if set, keeps to the user's own sessions in it and in its worktrees.
	Workspace string
}

// Search looks through the user's sessions and those shared with them, the most recently active first.
func (c Client) Search(ctx context.Context, q SearchQuery) (store.Results, error) {
	query := store.Query{Text: q.Text, MaxSessions: maxFoundSessions, MaxHits: maxHitsEach}
	var err error
	if q.Session == "" {
		query.Sessions, err = c.Sessions(ctx)
	} else {
		query.Sessions, query.MaxHits = make([]state.Summary, 1), maxHitsAlone
		query.Sessions[0], err = c.Session(ctx, q.Session)
	}
	if err != nil {
		return store.Results{}, err
	}
	if q.Workspace != "" {
		query.Sessions = slices.DeleteFunc(query.Sessions, func(s state.Summary) bool {
			inWorktree := s.Branch != "" && baseOf(s.Workspace) == q.Workspace
			return s.User != c.user || s.Workspace != q.Workspace && !inWorktree
		})
	}
	results, err := c.engine.opts.Store.Search(ctx, query)
	if err != nil {
		return store.Results{}, err
	}
	// Indexing can take a while, and a share may have ended in it.
	found := results.Sessions
	results.Sessions = nil
	for _, f := range found {
		still, err := c.engine.opts.Store.Matching(ctx, c.user, f.Session.ID)
		if err != nil {
			return store.Results{}, err
		}
		if len(still) > 0 {
			results.Sessions = append(results.Sessions, f)
		}
	}
	return results, nil
}
