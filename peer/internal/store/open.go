package store

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/zkensemble/zkensemble/peer/internal/vfs"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// Loader rebuilds a member's state from its history.
type Loader interface {
	// Restore reads exactly a snapshot's body, from a buffered reader.
	// It is called again with an older snapshot if this one proves torn.
	Restore(zxid wire.Zxid, body io.Reader) error
	// Replay is given each transaction above that snapshot, in order. It must not keep the bytes.
	Replay(txn wire.Txn) error
}

// Recovered is what [Open] found.
type Recovered struct {
	// Empty means that there is no history, and that the Loader was not called.
	Empty bool
	// Initialize means that an empty member has Apache's marker, which lets it found an ensemble.
	Initialize bool
	// WasDamaged means that the member is empty because of [SetAside]. It must not found an ensemble.
	WasDamaged bool

	AcceptedEpoch, CurrentEpoch wire.Epoch
	// Last is the end of the history, or NoZxid on an empty member.
	Last wire.Zxid
	// FuzzyUntil is the last transaction that the snapshot may partly reflect. Only in Apache's is it above the
	// snapshot's own zxid, and it can be above Last.
	FuzzyUntil wire.Zxid

	// SnapshotBytes is the size of the snapshot that was restored. LogBytes and LogTxns measure what followed it.
	SnapshotBytes, LogBytes int64
	LogTxns                 int
	// HasLogs means that there was a log file, needed or not.
	HasLogs bool
	// Repairs has a sentence for each thing that Open put right.
	Repairs []string
}

// Open claims a member's directories and gives their history to l. All that it accepts is durable when it returns.
// If it refuses the directories, it has changed no file.
func Open(fsys vfs.FS, o Options, l Loader) (*Store, Recovered, error) {
	if o.Compression != CompressionOf(o.Compression.suffix()) {
		return nil, Recovered{}, fmt.Errorf("snapshot compression %q is neither %s nor %s", o.Compression, Gzip, Snappy)
	}
	if o.Retain <= 0 {
		o.Retain = defaultRetain
	}
	o.MaxTxn = cmp.Or(o.MaxTxn, defaultMaxTxn)
	dirs, err := claim(fsys, o)
	if err != nil {
		return nil, Recovered{}, err
	}
	s := &Store{layout: dirs, options: o, last: wire.NoZxid, log: logWriter{layout: dirs, noSync: o.NoSync}}
	r := recovery{Store: s, loader: l}
	if err := steps(r.inspect, r.load, r.prepare, r.settle); err != nil {
		return nil, Recovered{}, errors.Join(err, dirs.release())
	}
	return s, r.result(), nil
}

// A recovery is the work of Open: first it only reads, and then it settles what it has accepted.
type recovery struct {
	*Store
	loader Loader
	found  Recovered
	inv    inventory

	unstamped  []string
	base       zxidFile     // the snapshot that was restored; it has no path under TrustEmpty
	installing bool         // base is an interrupted install
	unreadable []badFile    // the snapshots newer than base
	cutMarker  *zxidFile    // of an interrupted cut
	logs       []*logReader // those that were replayed
}

func (r *recovery) result() Recovered {
	found := r.found
	found.Last, found.AcceptedEpoch, found.HasLogs = r.last, r.accepted.value, len(r.inv.logs.files(logPrefix)) > 0
	if !r.empty {
		found.CurrentEpoch = r.current.value
	}
	return found
}

func (r *recovery) inspect() (err error) {
	if r.unstamped, err = r.checkIdentity(r.options); err != nil {
		return err
	}
	return r.takeStock()
}

func (r *recovery) takeStock() (err error) {
	if r.inv, err = r.inventory(); err != nil {
		return err
	}
	err = steps(
		func() error { return r.checkPlaces(r.inv) },
		func() error { return r.accepted.load(r.layout, acceptedName) },
		func() error { return r.current.load(r.layout, currentName) },
		func() error { return r.floor.load(r.layout, floorName) })
	// If Apache has completed a sync here since we left the marker, the history is good.
	r.empty = len(r.inv.history()) == 0 || r.inv.snaps.has(emptyName) && !r.current.foreign()
	return err
}

func (r *recovery) load() error {
	if r.empty {
		return r.describeEmpty()
	}
	if r.accepted.exists && r.accepted.value < r.current.value {
		return damaged(r.accepted.path, "epoch %d is below the current epoch, %d", r.accepted.value, r.current.value)
	}
	if installs := r.inv.snaps.files(installPrefix); len(installs) > 0 && !r.current.foreign() {
		r.installing = true
		return r.restoreNewest(installs[len(installs)-1:])
	}
	if cuts := r.inv.snaps.files(cutPrefix); len(cuts) > 0 && !r.apacheRan() {
		r.cutMarker = &cuts[0]
	}
	return steps(func() error { return r.restoreNewest(r.inv.snaps.files(snapshotPrefix)) }, r.replay, r.checkFloor)
}

// apacheRan reports that Apache has been in an election here since we last were, so that our own files are out of date.
func (r *recovery) apacheRan() bool { return r.accepted.foreign() || r.current.foreign() }

func (r *recovery) describeEmpty() error {
	r.found.Empty = true
	for _, root := range r.roots {
		dir, err := r.list(root)
		if err != nil {
			return err
		}
		r.found.Initialize = r.found.Initialize || dir.has(initializeName)
		r.found.WasDamaged = r.found.WasDamaged || slices.ContainsFunc(dir.entries, isSetAside)
	}
	r.found.Initialize = r.found.Initialize && !r.found.WasDamaged
	return nil
}

func (r *recovery) checkFloor() error {
	floor := r.floor.value
	if r.cutMarker != nil {
		floor = r.cutMarker.zxid
	}
	if r.last >= floor || r.apacheRan() {
		return nil
	}
	return damaged(r.logDir, "the history ends at %v, but %s says that it reached %v: a log is missing or cut short "+
		"(if an older history was put here on purpose, remove that file)", r.last, r.floor.path, floor)
}

// prepare makes the directories durable as they are, and ours.
func (r *recovery) prepare() error {
	return steps(
		func() error { return each(r.dirs(), r.fs.MkdirAll) },
		func() error { return each(r.roots, r.fs.SyncDir) },
		r.syncDirs,
		func() error { return r.remove(append(r.inv.snaps.temporaries(), r.inv.logs.temporaries()...)...) },
		func() error { return r.stamp(r.unstamped, r.options) })
}

func (r *recovery) settle() error {
	if r.empty {
		return each(r.numberFiles(), r.syncFile)
	}
	return steps(
		func() error { return each(r.numberFiles(), r.syncFile) },
		r.settleSnapshots, r.settleLogs,
		func() error { return r.floor.set(r.layout, r.last) },
		r.removeMarkers, r.settleEpochs, r.removeInitialize)
}

// removeMarkers removes those that Apache has overtaken, before its traces in the epoch files go.
func (r *recovery) removeMarkers() error {
	stale := paths(append(r.inv.snaps.files(cutPrefix), r.inv.snaps.files(installPrefix)...))
	return r.remove(append(stale, r.path(emptyName))...)
}

func (r *recovery) numberFiles() []string {
	var found []string
	for _, name := range []string{acceptedName, currentName, floorName} {
		if r.inv.snaps.has(name) {
			found = append(found, r.path(name))
		}
	}
	return found
}

func (r *recovery) settleSnapshots() error {
	r.snapshot.Store(int64(r.base.zxid))
	if r.installing {
		return r.finishInstall(r.base)
	}
	if r.base.path == "" {
		return nil
	}
	return r.syncFile(r.base.path)
}

func (r *recovery) settleLogs() error {
	if err := each(r.logs, r.settleLog); err != nil {
		return err
	}
	if r.cutMarker != nil {
		c, err := r.planCut(r.last)
		if err != nil {
			return err
		}
		if err := r.finishCut(c, r.cutMarker.path); err != nil {
			return err
		}
	}
	// These go out of the way only now that the logs which stand in for them are durable.
	return each(r.unreadable, func(f badFile) error {
		r.note("%v; an older snapshot and the logs cover it", f.err)
		return r.rename(f.path, r.path(unreadablePrefix+filepath.Base(f.path)))
	})
}

func (r *recovery) settleLog(log *logReader) error {
	if log.torn {
		r.note("cut an unfinished write off %s at byte %d", log.path, log.offset)
	}
	if log.repair != nil {
		r.note("corrected one bit of %s at byte %d", log.path, log.repair.offset)
	}
	if !log.hasRecords() {
		return r.remove(log.path)
	}
	return r.mend(log, log.torn)
}

// settleEpochs derives the missing epochs as Apache does. They are written now, since the last zxid is about to move.
func (r *recovery) settleEpochs() error {
	current := r.current.value
	if !r.current.exists {
		current = r.last.Epoch()
	}
	if err := r.accepted.set(r.layout, max(r.accepted.value, current, r.last.Epoch())); err != nil {
		return err
	}
	return r.current.set(r.layout, current)
}

func (r *recovery) note(format string, args ...any) {
	r.found.Repairs = append(r.found.Repairs, fmt.Sprintf(format, args...))
}
