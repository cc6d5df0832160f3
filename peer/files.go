package peer

import (
	"errors"
	"fmt"
	"os"

	"github.com/zkensemble/zkensemble/peer/datadir"
	"github.com/zkensemble/zkensemble/peer/internal/replica"
	"github.com/zkensemble/zkensemble/peer/internal/store"
	"github.com/zkensemble/zkensemble/peer/internal/vfs"
	"github.com/zkensemble/zkensemble/peer/quorum"
)

// openStore loads the member's history into a replica that fresh makes, which it calls again if it sets damaged files aside.
func (m *member) openStore(fresh func() *replica.Replica) (*store.Store, store.Recovered, error) {
	cfg := &m.cfg
	options := store.Options{
		DataDir: cfg.DataDir, LogDir: cfg.DataLogDir, Retain: cfg.SnapRetainCount,
		Compression: store.Compression(cfg.SnapshotCompression), NoSync: !cfg.ForceSync, TrustEmpty: cfg.SnapshotTrustEmpty,
		MaxTxn: m.maxPacket(), EnsembleID: m.stamp(), ID: cfg.Self.ID, Standalone: cfg.Members == nil,
	}
	files, found, err := store.Open(vfs.OS{}, options, fresh())
	// A member that is a quorum by itself has nobody to sync from.
	alone := cfg.Members == nil || cfg.Members.IsQuorum(func(id quorum.ServerID) bool { return id == cfg.Self.ID })
	if errors.Is(err, store.ErrDamaged) && cfg.RepairDamagedFiles && !alone {
		moved, asideErr := store.SetAside(vfs.OS{}, options)
		if asideErr != nil {
			return nil, found, errors.Join(err, asideErr)
		}
		cfg.Log.Error(err, "Set damaged files aside, and will sync from the other members", "movedTo", moved)
		files, found, err = store.Open(vfs.OS{}, options, fresh())
	}
	for _, repair := range found.Repairs {
		cfg.Log.Info("Repaired the data directory", "repair", repair)
	}
	return files, found, err
}

// saveMembership records a membership where [Load] will find it.
func (m *member) saveMembership(members *quorum.Config) error {
	var current []byte
	var err error
	if !m.cfg.MembershipInDataDir {
		current, err = os.ReadFile(m.cfg.Path)
	}
	files, recordErr := m.cfg.Record(current, members)
	err = errors.Join(err, recordErr)
	for _, f := range files {
		if err == nil {
			err = datadir.WriteFile(f.Path, f.Content)
		}
	}
	if err != nil {
		return fmt.Errorf("record the membership (if zoo.cfg is read-only, set membershipInDataDir=true): %w", err)
	}
	return nil
}
