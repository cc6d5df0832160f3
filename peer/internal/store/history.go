package store

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zkensemble/zkensemble/peer/internal/vfs"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// syncEvery bounds the unsynced part of a snapshot, and so how long the log's syncs can wait behind it.
const syncEvery = 2 << 20

// A pacedWriter fills a file, and syncs as it goes.
type pacedWriter struct {
	file         vfs.File
	size, synced int64
	err          error
}

func (w *pacedWriter) Write(p []byte) (n int, _ error) {
	if w.err != nil {
		return 0, w.err
	}
	n, w.err = w.file.WriteAt(p, w.size)
	if w.size += int64(n); w.err == nil && w.size-w.synced >= syncEvery {
		w.synced, w.err = w.size, w.file.Sync()
	}
	return n, w.err
}

// save durably writes a snapshot under a name with the given prefix. Only the disk's failures are final.
func (s *Store) save(snap Snapshot, prefix string) (path string, size int64, err error) {
	temp, method := tempPath(s.snapDir, "snapshot"), s.options.Compression
	var out pacedWriter
	if err := s.do(func() (err error) { out.file, err = s.fs.Create(temp); return err }); err != nil {
		return "", 0, err
	}
	err = method.compress(&out, func(w io.Writer) error { return writeSnapshot(w, snap, !s.options.NoDigest) })
	if err == nil && out.err == nil {
		out.err = out.file.Sync()
	}
	if diskErr := errors.Join(out.err, out.file.Close()); diskErr != nil {
		err = s.fail(diskErr)
	}
	if err != nil {
		_ = s.fs.Remove(temp) // A full disk needs the room back. Failing that, Open removes it.
		return "", 0, err
	}
	path = s.path(zxidName(prefix, snap.Zxid()) + method.suffix())
	return path, out.size, s.do(func() error { return s.rename(temp, path) })
}

// SaveSnapshot durably adds a snapshot of the history, and returns its size on disk.
// An error of snap's own abandons the snapshot and leaves the store usable.
func (s *Store) SaveSnapshot(snap Snapshot) (int64, error) {
	_, size, err := s.save(snap, snapshotPrefix)
	if err == nil {
		s.snapshot.Store(int64(snap.Zxid()))
	}
	return size, err
}

// Purge deletes all but the newest snapshots and the logs that those need.
func (s *Store) Purge() error {
	return s.do(func() error {
		inv, err := s.inventory()
		snapshots, logs := inv.snaps.files(snapshotPrefix), inv.logs.files(logPrefix)
		if err != nil || len(snapshots) == 0 {
			return err
		}
		oldest := max(0, len(snapshots)-s.options.Retain)
		needed := max(0, upTo(logs, snapshots[oldest].zxid)-1)
		if err := s.remove(paths(snapshots[:oldest])...); err != nil {
			return err
		}
		return s.remove(paths(logs[:needed])...)
	})
}

// Install replaces the whole history by a snapshot. A crash leaves either the old history or the new one.
func (s *Store) Install(snap Snapshot) error {
	return s.do(s.syncLog, s.log.close, s.markEmpty, func() error {
		path, _, err := s.save(snap, installPrefix)
		if err != nil {
			return err
		}
		return s.finishInstall(zxidFile{path, snap.Zxid()})
	})
}

// markEmpty keeps an empty member so, whatever it writes, until its first sync is complete.
func (s *Store) markEmpty() error {
	if !s.empty {
		return nil
	}
	if err := s.current.set(s.layout, 0); err != nil {
		return err
	}
	return s.mark(emptyName)
}

func (s *Store) finishInstall(install zxidFile) error {
	inv, err := s.inventory()
	if err != nil {
		return err
	}
	superseded := slices.DeleteFunc(inv.history(), func(f zxidFile) bool { return f == install })
	name := snapshotPrefix + strings.TrimPrefix(filepath.Base(install.path), installPrefix)
	s.last = install.zxid
	s.snapshot.Store(int64(install.zxid))
	return steps(
		func() error { return s.remove(paths(superseded)...) },
		func() error { return s.floor.set(s.layout, install.zxid) },
		func() error { return s.rename(install.path, s.path(name)) })
}

// Truncate durably drops every transaction above last, which may not be below the newest snapshot.
func (s *Store) Truncate(last wire.Zxid) error {
	if last >= s.last {
		return s.err()
	}
	return s.do(s.syncLog, s.log.close, func() error {
		snapshot := wire.Zxid(s.snapshot.Load())
		if last < snapshot {
			return fmt.Errorf("cannot truncate the log to %v, below the snapshot of %v", last, snapshot)
		}
		c, err := s.planCut(last)
		if err != nil {
			return err
		}
		s.last = max(snapshot, c.last)
		if err := s.mark(zxidName(cutPrefix, s.last)); err != nil {
			return err
		}
		return s.finishCut(c, s.path(zxidName(cutPrefix, s.last)))
	})
}

// A cut is where the logs are to end.
type cut struct {
	last  wire.Zxid  // the last transaction that stays
	log   *logReader // stands just after it, or is nil if no log stays
	later []zxidFile
}

func (s *Store) planCut(last wire.Zxid) (cut, error) {
	dir, err := s.list(s.logDir)
	logs := dir.files(logPrefix)
	kept := upTo(logs, last)
	c := cut{last: wire.NoZxid, later: logs[kept:]}
	if err != nil || kept == 0 {
		return c, err
	}
	c.log, err = s.readLog(logs[kept-1], func(r *logReader) error {
		return r.through(last, func(txn wire.Txn) error {
			c.last = txn.Zxid()
			return nil
		})
	})
	return c, err
}

func (s *Store) finishCut(c cut, marker string) error {
	if c.log != nil {
		if err := s.mend(c.log, true); err != nil {
			return err
		}
	}
	return steps(
		func() error { return s.remove(paths(c.later)...) },
		func() error { return s.floor.set(s.layout, s.last) },
		func() error { return s.remove(marker) })
}

// mend makes a log durably what its reader saw, and if asked ends it where the reader stands.
func (s *Store) mend(r *logReader, shorten bool) error {
	if !shorten && r.repair == nil {
		return s.syncFile(r.path)
	}
	f, err := s.fs.Edit(r.path)
	if err != nil {
		return err
	}
	if r.repair != nil {
		_, err = f.WriteAt([]byte{r.repair.value}, r.repair.offset)
	}
	if err == nil {
		err = f.Sync() // Before the seal goes, which is what a repair depends on.
	}
	if err == nil && shorten {
		err = steps(func() error { return f.Truncate(r.offset) }, f.Sync)
	}
	return errors.Join(err, f.Close())
}
