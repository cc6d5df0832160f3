package store

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// A badFile is a damaged snapshot.
type badFile struct {
	zxidFile
	err error
}

// restoreNewest gives the loader the newest of the snapshots that is whole.
func (r *recovery) restoreNewest(snapshots []zxidFile) error {
	for _, f := range slices.Backward(snapshots) {
		err := r.restore(f)
		if !errors.Is(err, ErrDamaged) {
			r.base, r.last = f, f.zxid
			return err
		}
		r.unreadable = append(r.unreadable, badFile{f, err})
	}
	if len(r.unreadable) > 0 {
		return r.unreadable[0].err
	}
	if !r.options.TrustEmpty {
		return damaged(r.snapDir, "it has no snapshot for the logs in %s to build on "+
			"(only logs that come from ZooKeeper 3.4 need none, and snapshot.trust.empty=true)", r.logDir)
	}
	r.last = 0
	return nil
}

// A watchedReader tells the disk's failures from those of whatever decodes its bytes.
type watchedReader struct {
	io.Reader
	err error
}

func (w *watchedReader) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		w.err = err
	}
	return n, err
}

func (r *recovery) restore(f zxidFile) (err error) {
	file, err := r.fs.Open(f.path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	if r.found.SnapshotBytes, err = file.Size(); err != nil {
		return err
	}
	var disk watchedReader
	fromStart := func() (io.Reader, error) {
		disk.Reader = io.NewSectionReader(file, 0, r.found.SnapshotBytes)
		return CompressionOf(f.path).Decompress(&disk)
	}
	plain, err := fromStart()
	if err == nil {
		r.found.FuzzyUntil, err = ReadSnapshot(plain, func(body io.Reader) error { return r.loader.Restore(f.zxid, body) })
	}
	if err == nil {
		r.found.FuzzyUntil = max(r.found.FuzzyUntil, f.zxid)
		return nil
	}
	// A file that is as it was written is not damaged, even if the loader cannot take it.
	if again, againErr := fromStart(); againErr == nil && endsInSeal(again) || disk.err != nil {
		return fmt.Errorf("load %s: %w", f.path, errors.Join(err, disk.err))
	}
	return damaged(f.path, "%v", err)
}

// replay gives the loader all that the logs hold above the snapshot.
func (r *recovery) replay() error {
	logs, limit := r.inv.logs.files(logPrefix), wire.Zxid(math.MaxInt64)
	if r.cutMarker != nil {
		limit = r.cutMarker.zxid
	}
	logs = logs[:upTo(logs, limit)]
	// A damaged snapshot may have come from a leader, across a gap in the logs. Only its own transaction disproves that.
	unproven := slices.DeleteFunc(slices.Clone(r.unreadable), func(f badFile) bool { return f.zxid == r.base.zxid })
	for _, f := range logs[max(0, upTo(logs, r.base.zxid+1)-1):] {
		log, err := r.readLog(f, func(log *logReader) error {
			if log.prev > r.last {
				return damaged(r.logDir, "%s continues from %v, but what comes before it ends at %v", f.path, log.prev, r.last)
			}
			return log.through(limit, func(txn wire.Txn) error {
				for len(unproven) > 0 && unproven[len(unproven)-1].zxid == txn.Zxid() {
					unproven = unproven[:len(unproven)-1]
				}
				return r.apply(txn, f)
			})
		})
		if err != nil && len(unproven) > 0 {
			return errors.Join(unproven[0].err, err)
		} else if err != nil {
			return err
		}
		r.logs = append(r.logs, log)
	}
	if len(unproven) > 0 {
		return fmt.Errorf("%w; the logs do not lead to it from an older snapshot", unproven[0].err)
	}
	return nil
}

func (r *recovery) apply(txn wire.Txn, from zxidFile) error {
	z := txn.Zxid()
	if z <= r.base.zxid && r.last == r.base.zxid {
		return nil
	}
	if z == r.last && txn.Op() == wire.OpError {
		return nil // Apache gives the failure of a request that it cannot decode the zxid of the transaction before.
	}
	if !z.Follows(r.last) {
		return damaged(r.logDir, "there is a gap between %v and %v, which is in %s", r.last, z, from.path)
	}
	if err := r.loader.Replay(txn); err != nil {
		return fmt.Errorf("replay %v from %s: %w", z, from.path, err)
	}
	r.last = z
	r.found.LogTxns++
	r.found.LogBytes += int64(len(txn))
	return nil
}
