package store

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/zkensemble/zkensemble/peer/internal/vfs"
	"github.com/zkensemble/zkensemble/peer/quorum"
)

const (
	identityFormat  = "ensemble=%q\nmember=%d\n"
	maxIdentitySize = 4096
	// searchDepth reaches zookeeper/data/version-2, the deepest that a well-known chart or image puts its files.
	searchDepth = 3
)

// Stamp says whose a directory is.
type Stamp struct {
	Ensemble string
	Member   quorum.ServerID
}

func readStamp(fsys vfs.FS, root string) (s Stamp, err error) {
	path := filepath.Join(root, identityName)
	text, err := vfs.ReadFile(fsys, path, maxIdentitySize)
	if err != nil {
		return s, err
	}
	// This is not ErrDamaged, since files that may be another's are not ours to set aside.
	if _, err := fmt.Sscanf(string(text), identityFormat, &s.Ensemble, &s.Member); err != nil {
		return s, fmt.Errorf("%s does not say whose volume this is (%w); remove it if the volume is this member's", path, err)
	}
	return s, nil
}

// checkIdentity refuses another's volume, and returns the directories that do not yet say whose they are.
func (l *layout) checkIdentity(o Options) (unstamped []string, err error) {
	for _, root := range l.roots {
		path := filepath.Join(root, identityName)
		stamp, err := readStamp(l.fs, root)
		if errors.Is(err, fs.ErrNotExist) {
			unstamped = append(unstamped, root)
			continue
		} else if err != nil {
			return nil, err
		}
		switch ensemble, member := stamp.Ensemble, stamp.Member; {
		case ensemble != o.EnsembleID && ensemble != "" && o.EnsembleID != "":
			return nil, fmt.Errorf("%s says that this volume belongs to member %d of ensemble %q, but this is member %d of ensemble %q",
				path, member, ensemble, o.ID, o.EnsembleID)
		case member != o.ID:
			return nil, fmt.Errorf("%s says that this volume belongs to member %d, but myid says member %d "+
				"(if the files were given to another member on purpose, remove %[1]s)", path, member, o.ID)
		case ensemble == "" && o.EnsembleID != "":
			unstamped = append(unstamped, root)
		}
	}
	return unstamped, nil
}

func (l *layout) stamp(roots []string, o Options) error {
	if o.Standalone {
		return nil
	}
	return each(roots, func(root string) error {
		return l.replace(filepath.Join(root, identityName), fmt.Appendf(nil, identityFormat, o.EnsembleID, o.ID))
	})
}

// checkPlaces refuses directories whose history is not where the settings say.
func (l *layout) checkPlaces(inv inventory) error {
	if l.logDir != l.snapDir {
		logs, snapshots := inv.snaps.files(logPrefix), inv.logs.files(snapshotPrefix)
		switch {
		case len(logs) > 0 && len(snapshots) > 0:
			return fmt.Errorf("dataDir and dataLogDir are swapped: found %s and %s", logs[0].path, snapshots[0].path)
		case len(logs) > 0:
			return fmt.Errorf("%s is in dataDir, but logs belong in %s: move them, or correct dataLogDir", logs[0].path, l.logDir)
		case len(snapshots) > 0:
			return fmt.Errorf("%s is in dataLogDir, but snapshots belong in %s: are the two swapped?", snapshots[0].path, l.snapDir)
		}
	}
	// Beside a history that we have accepted before, or that has both its parts, copies elsewhere are someone's backups.
	whole := len(inv.logs.files(logPrefix)) > 0 && len(inv.snaps.files(snapshotPrefix)) > 0
	if whole || inv.snaps.has(floorName) && len(inv.history()) > 0 {
		return nil
	}
	for _, root := range l.roots {
		stray := l.findStray(root, searchDepth)
		if stray == "" && len(inv.history()) == 0 {
			stray = l.findStray(filepath.Join(root, "..", versionDir), 0)
		}
		if stray != "" {
			return fmt.Errorf("found ZooKeeper's file %s, but snapshots belong in %s and logs in %s: "+
				"move the files there or off the volume, or correct dataDir and dataLogDir", stray, l.snapDir, l.logDir)
		}
	}
	return nil
}

// findStray returns a log or snapshot that is under dir and out of place, if there is one.
func (l *layout) findStray(dir string, depth int) string {
	if slices.ContainsFunc(l.dirs(), func(own string) bool { return l.fs.SameDir(own, dir) }) {
		return ""
	}
	found, _ := l.list(dir) // What we may not read, such as lost+found, is not where a server kept its files.
	// Apache never gives its logs a suffix, as the rotation of text logs does.
	logs := slices.DeleteFunc(found.files(logPrefix), func(f zxidFile) bool { return filepath.Base(f.path) != zxidName(logPrefix, f.zxid) })
	if files := append(found.files(snapshotPrefix), logs...); len(files) > 0 {
		return files[0].path
	}
	for _, e := range found.entries {
		if e.IsDir && depth > 0 && !isSetAside(e) {
			if stray := l.findStray(filepath.Join(dir, e.Name), depth-1); stray != "" {
				return stray
			}
		}
	}
	return ""
}

func isSetAside(e vfs.Entry) bool { return strings.HasPrefix(e.Name, setAsidePrefix) }

// SetAside renames each version-2 directory to zkpeer.damaged-N, which leaves the member empty, and returns the new paths.
// It deletes nothing. A crash in the middle leaves logs without a snapshot, which [Open] again finds damaged.
func SetAside(fsys vfs.FS, o Options) (moved []string, err error) {
	l, err := claim(fsys, o)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, l.release()) }()
	if _, err := l.checkIdentity(o); err != nil {
		return nil, err
	}
	for _, root := range l.roots {
		dir, err := l.list(root)
		if err != nil {
			return moved, err
		}
		if !dir.has(versionDir) {
			continue
		}
		n := 1
		for dir.has(setAsidePrefix + strconv.Itoa(n)) {
			n++
		}
		to := filepath.Join(root, setAsidePrefix+strconv.Itoa(n))
		if err := l.rename(filepath.Join(root, versionDir), to); err != nil {
			return moved, err
		}
		moved = append(moved, to)
	}
	return moved, nil
}
