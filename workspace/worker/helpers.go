package worker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"hearth/workspace/helper"
	"hearth/workspace/outline/syntax"
	"hearth/workspace/parcel"
	"hearth/workspace/proc"
	"hearth/workspace/sqlitecopy"
	"hearth/workspace/wire"
)

const (
	// maxGrammarTime is for a grammar that hangs, and so never notices its own, shorter limit.
	maxGrammarTime = 2 * syntax.MaxParseTime
	// maxDatabaseTime only backs up the limit that a backup sets for each copy.
	maxDatabaseTime = 2 * time.Minute
)

// The tasks that run in helper processes.
var (
	grammarTask = helper.Task[syntax.GrammarRequest, syntax.GrammarResult]{
		Name: "grammar",
		Do: func(r syntax.GrammarRequest) (syntax.GrammarResult, error) {
			return syntax.RunGrammar(context.Background(), r)
		},
	}
	databaseTask = helper.Task[sqlitecopy.Paths, wire.None]{
		Name: "sqlite",
		Do: func(paths sqlitecopy.Paths) (wire.None, error) {
			return wire.None{}, sqlitecopy.Copy(context.Background(), paths)
		},
	}
)

// ServeIfHelper must be called before [Main]. A worker starts its helpers with its own command line, so this reports
// whether this process is one, after doing its work.
func ServeIfHelper() (isHelper bool, _ error) { return helper.Main(grammarTask, databaseTask) }

// isolatedParser returns a parser whose crash, hang or runaway memory costs only that file.
func isolatedParser(family *proc.Family) syntax.Parser {
	pool := helper.NewPool(family, grammarTask)
	return func(ctx context.Context, r syntax.GrammarRequest) (syntax.GrammarResult, error) {
		result, err := pool.Call(ctx, r, maxGrammarTime)
		switch {
		case errors.Is(err, helper.ErrCrashed), errors.Is(err, helper.ErrMemory):
			err = fmt.Errorf("the %s parser %w", r.Language, err)
		case errors.Is(err, helper.ErrStart):
			err = fmt.Errorf("%w: %w", syntax.ErrUnavailable, err)
		case errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil:
			err = syntax.ErrSlow
		}
		return result, err
	}
}

// isolatedCopier returns a copier whose locks hold. The worker's own would not, since a search or a checkpoint may
// open and close the same file at any moment.
func isolatedCopier(family *proc.Family) parcel.DatabaseCopier {
	pool := helper.NewPool(family, databaseTask)
	return func(ctx context.Context, from, to string) error {
		_, err := pool.Call(ctx, sqlitecopy.Paths{From: from, To: to}, maxDatabaseTime)
		return err
	}
}
