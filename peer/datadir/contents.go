// Package datadir works on the files of a member that is not running: it reads a backup or a data directory,
// and makes a new member's history out of it.
package datadir

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/zkensemble/zkensemble/peer/internal/acl"
	"github.com/zkensemble/zkensemble/peer/internal/state"
	"github.com/zkensemble/zkensemble/peer/internal/store"
	"github.com/zkensemble/zkensemble/peer/internal/tree"
	"github.com/zkensemble/zkensemble/peer/internal/vfs"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// Dirs are a member's dataDir and, if it has one, its dataLogDir.
type Dirs struct{ Data, Log string }

func (d Dirs) options() store.Options { return store.Options{DataDir: d.Data, LogDir: d.Log} }

// IsDataDir reports whether a server has kept its snapshots or logs in dir.
func IsDataDir(dir string) bool {
	info, err := os.Stat(filepath.Join(dir, "version-2"))
	return err == nil && info.IsDir()
}

// Contents are the state at the end of a history, in memory.
type Contents struct {
	tree *tree.Tree
	// The epochs are those of the member that held it.
	accepted, current wire.Epoch
}

// loader applies all of a log, committed or not, as a member would that went on to lead.
type loader struct{ state *state.State }

func (l *loader) Restore(zxid wire.Zxid, body io.Reader) error {
	t, err := tree.Read(body, zxid)
	if err == nil {
		l.state = state.New(t, state.Options{})
	}
	return err
}

func (l *loader) Replay(txn wire.Txn) error { return l.state.Apply(txn) }

// load returns nil if the directories hold no history.
func load(d Dirs) (*Contents, store.Recovered, error) {
	var l loader
	found, err := store.Read(vfs.OS{}, d.options(), &l)
	if err != nil || found.Empty {
		return nil, found, err
	}
	return &Contents{l.state.Tree(), max(found.AcceptedEpoch, found.CurrentEpoch, found.Last.Epoch()), found.CurrentEpoch}, found, nil
}

// ReadDirs loads the directories of an Apache or zkpeer member, and changes nothing in them.
func ReadDirs(d Dirs) (*Contents, error) {
	for _, dir := range []string{d.Data, d.Log} {
		if dir != "" && !IsDataDir(dir) {
			return nil, fmt.Errorf("%s is not a server's directory: it has no version-2 that can be read", dir)
		}
	}
	switch c, found, err := load(d); {
	case err != nil:
		return nil, err
	case c == nil:
		return nil, fmt.Errorf("%s holds no history", d.Data)
	case !found.HasLogs:
		return nil, fmt.Errorf("%s has snapshots and no logs, so the latest writes would be lost: "+
			"name the dataLogDir too or, if it is gone, name the newest snapshot's own file", d.Data)
	case found.FuzzyUntil > found.Last:
		return nil, fmt.Errorf("the snapshot in %s holds parts of transactions up to %v, but the logs end at %v: copy them again",
			d.Data, found.FuzzyUntil, found.Last)
	default:
		return c, nil
	}
}

// ReadSnapshot loads a backup or a snapshot file, whatever it is called, and verifies every checksum in it.
func ReadSnapshot(name string, r io.Reader) (*Contents, error) {
	var t *tree.Tree
	plain, err := store.Decompress(r)
	if err != nil {
		return nil, fmt.Errorf("%s is not a whole backup: %w", name, err)
	}
	zxid, err := store.ReadSnapshot(plain, func(body io.Reader) (err error) {
		t, err = tree.Read(body, 0)
		return err
	})
	if err == nil && zxid == wire.NoZxid {
		err = errors.New("it does not end with its zxid")
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not a whole backup: %w", name, err)
	}
	t.Advance(zxid)
	return &Contents{t, zxid.Epoch(), zxid.Epoch()}, nil
}

// dropSessions closes every session, which deletes the ephemeral nodes.
func (c *Contents) dropSessions() error {
	c.tree.Recognise353TTLs() // They are no session's, whether or not the new ensemble will let them expire.
	sessions := c.tree.EphemeralOwners()
	for id := range c.tree.Sessions() {
		sessions = append(sessions, id)
	}
	s := state.New(c.tree, state.Options{})
	for _, id := range sessions {
		if err := s.Apply(wire.TxnHeader{Session: id, Zxid: c.tree.Zxid(), Op: wire.OpCloseSession}.Append(nil)); err != nil {
			return err
		}
	}
	return nil
}

// Limits are those of the ensemble that is to serve some contents.
type Limits struct {
	// MaxBuffer is its jute.maxbuffer, or zero to check no sizes.
	MaxBuffer int
	// SkipACL is whether it enforces no ACL.
	SkipACL bool
}

// vet refuses nodes that clients could not write again, and warns of ACLs that the old servers may have ignored.
func (c *Contents) vet(limits Limits) (warnings []string, err error) {
	var largest, guardedPath string
	var size, guarded int
	for path, node := range c.tree.Nodes() {
		if path == "/zookeeper" || strings.HasPrefix(path, "/zookeeper/") {
			continue
		}
		if len(node.Data()) > size {
			largest, size = path, len(node.Data())
		}
		if string(node.ACL()) != string(open) {
			guardedPath = path
			guarded++
		}
	}
	if limits.MaxBuffer > 0 && size > limits.MaxBuffer {
		return nil, fmt.Errorf("the node %.200q holds %d bytes, but jute.maxbuffer is %d: raise it to the old servers' value", largest, size, limits.MaxBuffer)
	}
	if guarded > 0 && !limits.SkipACL {
		warnings = append(warnings, fmt.Sprintf("ACLs are enforced, and %d nodes are not open to all, such as %.200q", guarded, guardedPath))
	}
	return warnings, nil
}

var open = acl.Everyone(wire.PermAll)
