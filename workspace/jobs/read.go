package jobs

import (
	"context"
	"math"
	"strings"

	"hearth/workspace/jobs/printout"
	"hearth/workspace/mask"
	"hearth/workspace/wire"
)

const (
	// maxReaders bounds the sessions whose place in a job's output is kept. One that loses its place sees it all again.
	maxReaders = 64
	chunkBytes = 256 << 10
)

// Unseen returns a job, and its output since the session last asked. While
// the job runs, an end that may be the start of a secret is left for the next time.
func (t *Table) Unseen(s Scope, id string, secrets *mask.Set) (wire.Job, printout.Text, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	j, err := t.lookUp(s, id)
	if err != nil {
		return wire.Job{}, printout.Text{}, err
	}
	place := j.Places[s.Session]
	text, next := j.log.Read(place, math.MaxInt, j.State != wire.JobRunning)
	if j.State == wire.JobRunning {
		held := secrets.Unfinished(string(text.Raw))
		text.Raw, next = text.Raw[:len(text.Raw)-held], next-int64(held)
	}
	text.Interrupted = j.State == wire.JobKilled || j.State == wire.JobLost
	if next != place {
		j.keepPlace(s.Session, next)
		t.store.save(j.record)
	}
	return s.view(j), text, nil
}

func (j *job) keepPlace(session string, place int64) {
	if j.Places == nil {
		j.Places = map[string]int64{}
	}
	j.Places[session] = place
	for other := range j.Places {
		if len(j.Places) > maxReaders && other != session && other != j.Session {
			delete(j.Places, other)
		}
	}
}

// Read returns a job's output from an offset on. While there is none and the job runs, it waits, until ctx ends.
func (t *Table) Read(ctx context.Context, s Scope, id string, from int64) (wire.JobChunk, error) {
	for waiting := true; ; waiting = ctx.Err() == nil {
		j, now, err := t.find(s, id)
		if err != nil {
			return wire.JobChunk{}, err
		}
		grown, final := j.log.Grown(), now.State != wire.JobRunning
		text, next := j.log.Read(from, chunkBytes, final)
		if len(text.Raw) > 0 || final || !waiting {
			end, _ := j.log.Size()
			return wire.JobChunk{Text: strings.ToValidUTF8(string(text.Raw), "\uFFFD"), Next: next, End: end, Job: s.view(&now)}, nil
		}
		select {
		case <-grown:
		case <-now.ended:
		case <-ctx.Done():
		}
	}
}
