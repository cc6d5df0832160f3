package sim

import (
	"errors"
	"time"

	"github.com/zkensemble/zkensemble/peer/internal/journal"
	"github.com/zkensemble/zkensemble/peer/internal/store"
	"github.com/zkensemble/zkensemble/peer/internal/vfs"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
	"github.com/zkensemble/zkensemble/peer/quorum"
)

var errInjected = errors.New("injected fault")

// diskFault strikes at one change to the file system.
type diskFault struct {
	// in counts down the changes.
	in int
	// Without powerCut, that one change fails, and the process ends as it sees fit.
	powerCut bool
}

func (m *machine) allowChange(vfs.Op, string) error {
	if f := m.fault; f != nil {
		if f.in--; f.in == 0 || f.in < 0 && f.powerCut {
			return errInjected
		}
	}
	return nil
}

func (m *machine) storeOptions() store.Options {
	return store.Options{DataDir: "/data", EnsembleID: "sim", ID: m.id, MaxTxn: maxMessage}
}

// disk is the store, with snapshots saved in the background. It tells the ledger what becomes durable.
type disk struct {
	*store.Store
	member *member
	busy   bool
	last   wire.Zxid
	saving journal.Snapshot
}

func (m *member) openDisk() (store.Recovered, error) {
	m.machine.fs.SetHook(m.machine.allowChange)
	s, found, err := store.Open(m.machine.fs, m.machine.storeOptions(), m.replica)
	if err == nil {
		m.disk = disk{Store: s, member: m, last: found.Last}
		m.machine.hasHistory = !found.Empty
		m.ledger.synced(m.machine, found.Last)
	}
	return found, err
}

func (m *member) diskFailed(err error) {
	if !errors.Is(err, errInjected) {
		m.must(err)
	}
	m.stats["disk faults"]++
	f := m.machine.fault
	m.machine.fault = nil
	m.exit(f != nil && f.powerCut, err)
}

// wakeDisk takes the next batch. Time passes before it reaches the disk, and again before the replica hears that it has.
func (m *member) wakeDisk() {
	if m.disk.busy || !m.replica.Journal().Ready() {
		return
	}
	m.disk.busy = true
	batch := m.replica.TakeDiskWork()
	m.onDisk(m.diskTime, func() error { return batch.Run(&m.disk) }, func() {
		m.disk.busy = false
		m.replica.Journal().Finish()
	})
}

func (m *member) onDisk(takes time.Duration, work func() error, done func()) {
	m.after(m.about(takes), func() {
		if m.machine.stalled {
			m.onDisk(20*time.Millisecond, work, done)
		} else if err := work(); err != nil {
			m.diskFailed(err)
		} else {
			m.after(m.about(m.diskTime/4), func() { m.step(done) })
		}
	})
}

func (d *disk) Append(txn wire.Txn) error {
	d.member.ledger.logged(d.member.id, d.last, txn)
	d.last = txn.Zxid()
	return d.Store.Append(txn)
}

func (d *disk) Sync() error {
	err := d.Store.Sync()
	if err == nil {
		d.member.ledger.synced(d.member.machine, d.last)
	}
	return err
}

func (d *disk) Truncate(last wire.Zxid) error {
	d.member.say("truncates its log to %v", last)
	d.last = last
	return d.Store.Truncate(last)
}

func (d *disk) SetCurrentEpoch(e wire.Epoch) error {
	err := d.Store.SetCurrentEpoch(e)
	if err == nil {
		d.member.say("has saved epoch %d with zxid %v", e, d.last)
		d.member.machine.hasHistory = true
	}
	return err
}

func (d *disk) SetMembership(c *quorum.Config) error {
	err := d.member.machine.allowChange(vfs.OpRename, "")
	if err == nil {
		d.member.say("has saved membership %v of voters %v", c.Version(), c.Voters())
		d.member.machine.stored = c
	}
	return err
}

func (d *disk) Install(s journal.Snapshot) error {
	defer s.Close()
	d.saving, d.last = nil, s.Zxid()
	d.member.machine.snapshots++
	return d.Store.Install(s)
}

func (d *disk) Checkpoint(s journal.Snapshot) error {
	m := d.member
	if !m.ledger.isCommitted(s.Zxid()) {
		m.fail(agreement, "%d takes a snapshot of %v, which is not committed", m.id, s.Zxid())
	}
	d.saving = s
	m.onDisk(10*m.diskTime, func() error {
		defer s.Close()
		if d.saving != s {
			return nil
		}
		m.say("saves a snapshot of %v", s.Zxid())
		m.machine.snapshots++
		m.stats["snapshots"]++
		if _, err := d.SaveSnapshot(s); err != nil {
			return err
		}
		return d.Purge()
	}, m.replica.CheckpointDone)
	return d.Roll()
}
