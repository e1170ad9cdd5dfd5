package backup

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"hearth/engine"
	"hearth/engine/store"
	"hearth/workspace"
	"hearth/workspace/parcel"
	"hearth/workspace/wire"
)

// A Target is where an archive is restored, and how.
type Target struct {
	Dir string
	// Config, unless it is nil, takes the place of the archive's config.toml.
	Config []byte
	// Skip names the users whose files are not put back.
	Skip []string
	// Workers is called once the server's own files are in Dir, if there are users' files. The restore closes the pool.
	Workers func() (*workspace.Pool, error)
}

// An Outcome is what a restore has done.
type Outcome struct {
	Manifest
	Report
	engine.Aftermath
}

// Restore makes a data folder from an archive. If it fails, the folder is as it was.
func Restore(ctx context.Context, from io.Reader, to Target) (o Outcome, err error) {
	in, manifest, err := openArchive(ctx, from)
	if err != nil {
		return o, err
	}
	folder, err := take(to.Dir)
	if err != nil {
		return o, err
	}
	r := &restorer{Target: to, in: in, folder: folder, buffer: make([]byte, wire.DataChunk)}
	o, err = r.run(ctx, manifest)
	if r.pool != nil {
		for _, user := range r.served { // theirs may be on another host
			if err != nil {
				err = errors.Join(err, r.pool.Purge(user))
			}
		}
		r.pool.Close()
	}
	if err == nil {
		err = folder.finish()
	}
	if err != nil {
		return Outcome{}, errors.Join(err, folder.abandon())
	}
	return o, nil
}

type restorer struct {
	Target
	in     *reader
	folder *folder
	buffer []byte
	pool   *workspace.Pool
	served []string // the users who had no files, and now have
}

func (r *restorer) run(ctx context.Context, m Manifest) (o Outcome, err error) {
	o.Manifest = m
	if err := r.serversFiles(); err != nil {
		return o, err
	}
	for _, user := range r.Skip {
		if !r.has(user) {
			return o, fmt.Errorf("--skip: the backup has no user %q", user)
		}
	}
	var seen []string
	for r.in.next(); r.in.err == nil && r.in.entry.Name != reportName; {
		user, _, ok := splitUser(r.in.entry.Name)
		if !ok || !r.has(user) || slices.Contains(seen, user) {
			return o, r.in.fail(misplaced(r.in.entry))
		}
		seen = append(seen, user)
		if err := r.usersFiles(ctx, user); err != nil {
			return o, cmp.Or(r.in.err, fmt.Errorf("cannot put the files of %s back: %w\nMend that, or restore without them: --skip %[1]s", user, err))
		}
	}
	if o.Report, err = r.in.finish(); err != nil {
		return o, err
	}
	db, err := store.Open(ctx, filepath.Join(r.Dir, database))
	if err != nil {
		return o, err
	}
	o.Aftermath, err = engine.AfterRestore(ctx, db, m.Taken, time.Now())
	return o, errors.Join(err, db.Close())
}

func misplaced(h *tar.Header) error { return fmt.Errorf("the entry %.200q has no place in it", h.Name) }

func (r *restorer) has(user string) bool {
	_, err := os.Stat(filepath.Join(r.Dir, "keys", "users", user, "account"))
	return err == nil
}

func (r *restorer) serversFiles() error {
	if r.in.next(); !r.in.expect(database) {
		return r.in.err
	}
	for ; r.in.err == nil && r.in.entry.Name != serverSeal; r.in.next() {
		h := r.in.entry
		if h.Typeflag != tar.TypeReg || !isServers(h.Name) {
			return r.in.fail(misplaced(h))
		}
		if h.Name == configName && r.Config != nil {
			continue
		}
		if err := r.folder.write(h.Name, r.in); err != nil {
			return err
		}
	}
	if err := r.in.unseal(serverSeal); err != nil || r.Config == nil {
		return err
	}
	return r.folder.write(configName, bytes.NewReader(r.Config))
}

// usersFiles passes a user's entries to their worker, and stops at the first that is another's.
func (r *restorer) usersFiles(ctx context.Context, user string) (err error) {
	if slices.Contains(r.Skip, user) {
		return r.relay(user, tar.NewWriter(io.Discard))
	}
	if r.pool == nil {
		if r.pool, err = r.Workers(); err != nil {
			return err
		}
	}
	defer r.pool.Stop(user)
	err = r.pool.Machine(user).Unpack(ctx, func(out *tar.Writer) error { return r.relay(user, out) })
	if err == nil {
		r.served = append(r.served, user)
	}
	return err
}

func (r *restorer) relay(user string, out *tar.Writer) error {
	var checker parcel.Checker
	for prefix := userFolder(user); strings.HasPrefix(r.in.entry.Name, prefix); r.in.next() {
		h := *r.in.entry
		if h.Name = h.Name[len(prefix):]; h.Typeflag == tar.TypeLink {
			var own bool
			if h.Linkname, own = strings.CutPrefix(h.Linkname, prefix); !own {
				return r.in.fail(misplaced(r.in.entry))
			}
		}
		clean, err := checker.Admit(&h)
		if err != nil {
			return r.in.fail(fmt.Errorf("in the files of %s, %w", user, err))
		}
		if err := out.WriteHeader(clean); err != nil {
			return err
		}
		if _, err := io.CopyBuffer(out, r.in, r.buffer); err != nil {
			return err
		}
	}
	return r.in.err
}
