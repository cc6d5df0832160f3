package store

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/zkensemble/zkensemble/peer/internal/vfs"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// Apache's names.
const (
	versionDir     = "version-2"
	logPrefix      = "log."
	snapshotPrefix = "snapshot."
	acceptedName   = "acceptedEpoch"
	currentName    = "currentEpoch"
	initializeName = "initialize"
)

// Our names. None may start like a log's or a snapshot's, or Apache would take it for one.
const (
	ownPrefix        = "zkpeer."
	identityName     = ownPrefix + "identity"
	floorName        = ownPrefix + "floor"
	emptyName        = ownPrefix + "empty"
	installPrefix    = ownPrefix + "install."
	cutPrefix        = ownPrefix + "cut."
	unreadablePrefix = ownPrefix + "unreadable."
	setAsidePrefix   = ownPrefix + "damaged-"
	tempSuffix       = ".tmp"
)

// layout is where a member's files are, and its claim on them.
type layout struct {
	fs              vfs.FS
	roots           []string // dataDir, then dataLogDir unless it is the same
	snapDir, logDir string
	locks           []io.Closer
}

func claim(fsys vfs.FS, o Options) (*layout, error) {
	if o.DataDir == "" {
		return nil, errors.New("dataDir is not set")
	}
	l := &layout{fs: fsys}
	for _, root := range []string{o.DataDir, cmp.Or(o.LogDir, o.DataDir)} {
		if len(l.roots) > 0 && fsys.SameDir(l.roots[0], root) {
			break
		}
		if err := l.lock(filepath.Clean(root)); err != nil {
			return nil, errors.Join(err, l.release())
		}
	}
	l.snapDir = filepath.Join(l.roots[0], versionDir)
	l.logDir = filepath.Join(l.roots[len(l.roots)-1], versionDir)
	return l, nil
}

func (l *layout) lock(root string) error {
	if err := l.fs.MkdirAll(root); err != nil {
		return err
	}
	lock, err := l.fs.Lock(root)
	if err != nil {
		return err
	}
	l.roots, l.locks = append(l.roots, root), append(l.locks, lock)
	return nil
}

func (l *layout) release() error {
	var err error
	for _, lock := range l.locks {
		err = errors.Join(err, lock.Close())
	}
	l.locks = nil
	return err
}

// path returns the path of a file that is kept beside the snapshots.
func (l *layout) path(name string) string { return filepath.Join(l.snapDir, name) }

func (l *layout) dirs() []string { return slices.Compact([]string{l.snapDir, l.logDir}) }

func (l *layout) syncDirs() error { return each(l.dirs(), l.fs.SyncDir) }

// mark durably creates an empty file, whose name is its whole meaning.
func (l *layout) mark(name string) error {
	f, err := l.fs.Create(l.path(name))
	if err != nil {
		return err
	}
	return steps(f.Close, func() error { return l.fs.SyncDir(l.snapDir) })
}

// rename durably renames a file within its directory.
func (l *layout) rename(from, to string) error {
	if err := l.fs.Rename(from, to); err != nil {
		return err
	}
	return l.fs.SyncDir(filepath.Dir(to))
}

// replace durably and atomically gives a file new contents.
func (l *layout) replace(path string, data []byte) error {
	temp := tempPath(filepath.Dir(path), "file")
	if err := vfs.WriteFile(l.fs, temp, data); err != nil {
		return err
	}
	return l.rename(temp, path)
}

// remove durably deletes those of the paths that exist.
func (l *layout) remove(paths ...string) error {
	var changed []string
	for _, path := range paths {
		switch err := l.fs.Remove(path); {
		case err == nil:
			changed = append(changed, filepath.Dir(path))
		case !errors.Is(err, fs.ErrNotExist):
			return err
		}
	}
	return each(slices.Compact(changed), l.fs.SyncDir)
}

func (l *layout) syncFile(path string) error {
	f, err := l.fs.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

func tempPath(dir, what string) string { return filepath.Join(dir, ownPrefix+what+tempSuffix) }

// A zxidFile is named PREFIX.ZXID, perhaps with a suffix.
type zxidFile struct {
	path string
	zxid wire.Zxid
}

func zxidName(prefix string, z wire.Zxid) string { return prefix + strconv.FormatInt(int64(z), 16) }

func parseName(name, prefix string) (wire.Zxid, bool) {
	rest, ok := strings.CutPrefix(name, prefix)
	if !ok {
		return 0, false
	}
	hex, _, _ := strings.Cut(rest, ".")
	z, err := strconv.ParseUint(hex, 16, 63)
	return wire.Zxid(z), err == nil
}

// A listing is the contents of a directory.
type listing struct {
	dir     string
	entries []vfs.Entry
}

// list takes a missing directory for an empty one.
func (l *layout) list(dir string) (listing, error) {
	entries, err := l.fs.List(dir)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return listing{dir, entries}, err
}

func (l listing) has(name string) bool {
	return slices.ContainsFunc(l.entries, func(e vfs.Entry) bool { return e.Name == name })
}

// files returns the files with a prefix, oldest first.
func (l listing) files(prefix string) []zxidFile {
	var files []zxidFile
	for _, e := range l.entries {
		if z, ok := parseName(e.Name, prefix); ok && !e.IsDir {
			files = append(files, zxidFile{filepath.Join(l.dir, e.Name), z})
		}
	}
	slices.SortStableFunc(files, func(a, b zxidFile) int { return cmp.Compare(a.zxid, b.zxid) })
	return files
}

func (l listing) temporaries() []string {
	var found []string
	for _, e := range l.entries {
		if strings.HasPrefix(e.Name, ownPrefix) && strings.HasSuffix(e.Name, tempSuffix) {
			found = append(found, filepath.Join(l.dir, e.Name))
		}
	}
	return found
}

// An inventory is the contents of both version-2 directories, which may be one.
type inventory struct{ snaps, logs listing }

func (l *layout) inventory() (inv inventory, err error) {
	if inv.snaps, err = l.list(l.snapDir); err != nil || l.logDir == l.snapDir {
		return inventory{inv.snaps, inv.snaps}, err
	}
	inv.logs, err = l.list(l.logDir)
	return inv, err
}

// history returns every file that holds or qualifies the history.
func (inv inventory) history() []zxidFile {
	return slices.Concat(inv.logs.files(logPrefix),
		inv.snaps.files(snapshotPrefix), inv.snaps.files(installPrefix), inv.snaps.files(cutPrefix))
}

// upTo returns how many of the sorted files are named for z or less.
func upTo(files []zxidFile, z wire.Zxid) int {
	if i := slices.IndexFunc(files, func(f zxidFile) bool { return f.zxid > z }); i >= 0 {
		return i
	}
	return len(files)
}

func paths(files []zxidFile) []string {
	all := make([]string, len(files))
	for i, f := range files {
		all[i] = f.path
	}
	return all
}

// steps runs each function in turn, until one fails.
func steps(all ...func() error) error {
	return each(all, func(step func() error) error { return step() })
}

func each[T any](items []T, do func(T) error) error {
	for _, item := range items {
		if err := do(item); err != nil {
			return err
		}
	}
	return nil
}

func damaged(path, format string, args ...any) error {
	return fmt.Errorf("%s is %w: %s", path, ErrDamaged, fmt.Sprintf(format, args...))
}
