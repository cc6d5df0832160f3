package store

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"

	"github.com/zkensemble/zkensemble/peer/internal/vfs"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// Inspector reads a member's files by the rules of [Open], but takes no lock and changes nothing.
type Inspector struct{ store *Store }

// NewInspector reads snapshots from snapDir and logs from logDir. Each is the directory that holds the files, or has a version-2 that does.
func NewInspector(fsys vfs.FS, snapDir, logDir string) Inspector {
	l := &layout{fs: fsys}
	descend := func(dir string) string {
		if found, _ := l.list(dir); found.has(versionDir) { // If it cannot be listed, the next use says so.
			return filepath.Join(dir, versionDir)
		}
		return filepath.Clean(dir)
	}
	l.snapDir, l.logDir = descend(snapDir), descend(cmp.Or(logDir, snapDir))
	return Inspector{&Store{layout: l, options: Options{MaxTxn: math.MaxInt32}, last: wire.NoZxid}}
}

// Files returns the paths of the snapshots and of the logs, oldest first.
func (i Inspector) Files() (snapshots, logs []string, err error) {
	inv, err := i.store.inventory()
	return paths(append(inv.snaps.files(snapshotPrefix), inv.snaps.files(installPrefix)...)), paths(inv.logs.files(logPrefix)), err
}

// Load gives l the history that [Open] would, and fails where that would for any reason but the volume's identity.
func (i Inspector) Load(l Loader) (Recovered, error) {
	r := recovery{Store: i.store, loader: l}
	err := steps(r.takeStock, r.load)
	return r.result(), err
}

// IsLog reports whether a file is meant for a log, by its name or else by its first bytes.
func (i Inspector) IsLog(path string) (bool, error) {
	start, err := vfs.ReadFile(i.store.fs, path, int64(len(logMagic)))
	_, named := parseName(filepath.Base(path), logPrefix)
	return named || string(start) == logMagic, err
}

// ReadLog visits each transaction of one log, and says what [Open] would put right in it, if anything.
func (i Inspector) ReadLog(path string, visit func(wire.Txn) error) (repair string, err error) {
	first, named := parseName(filepath.Base(path), logPrefix)
	log, err := i.store.readLog(zxidFile{path, first}, func(r *logReader) error {
		if txn, _ := r.record(r.maxTxn); txn != nil && !named {
			r.zxid = txn.Zxid()
		}
		return r.through(math.MaxInt64, visit)
	})
	switch {
	case err != nil:
		return "", err
	case log.repair != nil:
		return fmt.Sprintf("one bit is wrong at byte %d, which a start corrects", log.repair.offset), nil
	case log.torn:
		return fmt.Sprintf("an unfinished write begins at byte %d, which a start cuts off", log.offset), nil
	}
	return "", nil
}

// ReadSnapshot has restore read one snapshot's body, whatever the file is called. It returns the last zxid that the snapshot may reflect,
// or NoZxid if neither its name nor its end says. With a nil restore, it only checks the file's last checksum.
func (i Inspector) ReadSnapshot(path string, restore func(body io.Reader) error) (wire.Zxid, error) {
	file, err := i.store.fs.Open(path)
	if err != nil {
		return wire.NoZxid, err
	}
	defer file.Close()
	zxid, named := parseName(filepath.Base(path), snapshotPrefix)
	if !named {
		zxid = wire.NoZxid
	}
	plain, err := Decompress(io.NewSectionReader(file, 0, math.MaxInt64))
	switch {
	case err != nil:
	case restore != nil:
		var last wire.Zxid
		last, err = ReadSnapshot(plain, restore)
		zxid = max(zxid, last)
	case !endsInSeal(plain):
		err = errors.New("its checksum is wrong or missing")
	}
	if err != nil {
		return zxid, damaged(path, "%v", err)
	}
	return zxid, nil
}
