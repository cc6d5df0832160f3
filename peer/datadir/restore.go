package datadir

import (
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"github.com/zkensemble/zkensemble/peer/adminapi"
	"github.com/zkensemble/zkensemble/peer/internal/store"
	"github.com/zkensemble/zkensemble/peer/internal/vfs"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
	"github.com/zkensemble/zkensemble/peer/quorum"
	"github.com/zkensemble/zkensemble/peer/zoocfg"
)

// Restore makes the contents the history of a new ensemble, with no session and no ephemeral node.
// If alone is not nil, that member is recorded as the only voter, where membershipInDataDir looks.
func (c *Contents) Restore(to Dirs, limits Limits, alone *quorum.Member, now time.Time) (adminapi.Restored, error) {
	if err := c.beginAnew(now); err != nil {
		return adminapi.Restored{}, err
	}
	asOf := c.tree.Zxid()
	c.tree.Advance(offTheRecord(asOf))
	done, err := c.fill(to, limits, alone)
	done.Zxid = asOf
	return done, err
}

// offTheRecord returns a zxid that is the same for each voter, and far beyond where the old history left z's epoch.
// Without its sessions, the tree is not the one that the old members had at z. If it went by that zxid,
// one that the restore had missed would be taken to share it, and would get a DIFF or a TRUNC where it needs a snapshot.
func offTheRecord(z wire.Zxid) wire.Zxid {
	return min(z+wire.MaxCounter/2+1, z.Epoch().Zxid(wire.MaxCounter))
}

// Adopt gives a member the contents as they are, sessions and epochs included, so that it can take the place of their holder.
func (c *Contents) Adopt(to Dirs, limits Limits) (adminapi.Restored, error) {
	return c.fill(to, limits, nil)
}

// epochZero is when the clock of [Contents.beginAnew] began. A zxid has room for 68 years of it.
var epochZero = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)

// beginAnew parts the contents from whatever followed them. A server turns away, for ever, a client that has seen a later
// zxid than its own. So the accepted epoch becomes a count of seconds, which is above any that elections or an earlier restore reached.
//
// The current epoch stays, since elections go by it: a voter that was restored last must not outrank those that have served since.
func (c *Contents) beginAnew(now time.Time) error {
	const leap = 1 << 16 // For a clock that is behind.
	epoch := wire.Epoch(now.Sub(epochZero) / time.Second)
	if epoch <= c.accepted {
		epoch = c.accepted + leap
	}
	c.accepted = epoch
	return c.dropSessions()
}

// fill writes only over nothing, or over what an earlier attempt with the same contents wrote and no member has added to.
func (c *Contents) fill(to Dirs, limits Limits, alone *quorum.Member) (adminapi.Restored, error) {
	warnings, err := c.vet(limits)
	if err != nil {
		return adminapi.Restored{}, err
	}
	switch there, found, err := load(to); {
	case err != nil:
		return adminapi.Restored{}, fmt.Errorf("%s is not empty, and nothing is overwritten: %w", to.Data, err)
	case there != nil && (found.HasLogs || there.fingerprint() != c.fingerprint()):
		return adminapi.Restored{}, fmt.Errorf("%s already holds a history, up to zxid %v, and nothing is overwritten", to.Data, found.Last)
	}
	return adminapi.Restored{Zxid: c.tree.Zxid(), Nodes: c.tree.NodeCount() - 1, Warnings: warnings}, c.install(to, alone)
}

type fingerprint struct {
	zxid     wire.Zxid
	digest   uint64
	sessions int
}

func (c *Contents) fingerprint() fingerprint {
	view := c.tree.View()
	defer view.Close()
	return fingerprint{view.Zxid(), view.Digest(), c.tree.SessionCount()}
}

// install replaces the directories' history. Empty ones count as empty until its last step.
func (c *Contents) install(to Dirs, alone *quorum.Member) (err error) {
	options, err := store.AsOwner(vfs.OS{}, to.options())
	if err != nil {
		return err
	}
	files, _, err := store.Open(vfs.OS{}, options, &loader{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, files.Close()) }()
	view := c.tree.View()
	defer view.Close()
	if err := files.Install(view); err != nil {
		return err
	}
	if alone != nil {
		if err := recordAlone(to, *alone, c.accepted); err != nil {
			return err
		}
	}
	return errors.Join(files.SetAcceptedEpoch(c.accepted), files.SetCurrentEpoch(c.current))
}

// soleVoter has a version above any in the history, so that empty members take it up.
func soleVoter(m quorum.Member, epoch wire.Epoch) (*quorum.Config, error) {
	var b quorum.Builder
	b.Add(m)
	members, err := b.Config()
	if err != nil {
		return nil, err
	}
	return members.WithVersion(quorum.Version(epoch.Zxid(0))), nil
}

func recordAlone(to Dirs, m quorum.Member, epoch wire.Epoch) error {
	members, err := soleVoter(m, epoch)
	if err != nil {
		return err
	}
	file := zoocfg.StoredMembership(to.Data, members)
	return WriteFile(file.Path, file.Content)
}

// WriteFile replaces a file atomically and durably.
func WriteFile(path string, content []byte) error {
	dir := filepath.Dir(path)
	if err := (vfs.OS{}).MkdirAll(dir); err != nil {
		return err
	}
	if err := renameio.WriteFile(path, content, 0o644, renameio.WithTempDir(dir), renameio.WithExistingPermissions()); err != nil {
		return err
	}
	return vfs.OS{}.SyncDir(dir)
}
