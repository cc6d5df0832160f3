package sim

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/zkensemble/zkensemble/peer/internal/journal"
	"github.com/zkensemble/zkensemble/peer/internal/store"
	"github.com/zkensemble/zkensemble/peer/internal/vfs"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
	"github.com/zkensemble/zkensemble/peer/quorum"
)

var errInjected = errors.New("injected fault")

// volume is a machine's files, and what they are known to hold.
type volume struct {
	fs *vfs.Mem
	// listed is zoo.cfg's membership, and stored the one that the member has saved.
	listed, stored *quorum.Config
	// hasHistory is set once the files would start a member that is not empty.
	hasHistory bool
	// A start must find at least these.
	last     wire.Zxid
	accepted wire.Epoch
	// damaged is set from when a file is harmed until the member has started.
	damaged bool
}

// diskFault strikes at one change to the file system.
type diskFault struct {
	// in counts down the changes.
	in int
	// Without powerCut, that one change fails, and the process ends as it sees fit.
	powerCut bool
	struck   vfs.Op
}

func (m *machine) allowChange(op vfs.Op, _ string) error {
	if f := m.fault; f != nil {
		if f.in--; f.in == 0 || f.in < 0 && f.powerCut {
			f.struck = cmp.Or(f.struck, op)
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
	if err != nil {
		return found, err
	}
	v := &m.machine.volume
	if found.AcceptedEpoch < v.accepted || found.Last < v.last && (v.hasHistory || !found.Empty) {
		m.fail(durability, "%d starts with epoch %d and zxid %v, having synced %d and %v", m.id, found.AcceptedEpoch, found.Last, v.accepted, v.last)
	}
	for _, repair := range found.Repairs {
		m.say("%s", repair)
		m.stats["recovery: "+cmp.Or(repairNames[strings.Fields(repair)[0]], "an older snapshot")]++
	}
	m.disk = disk{Store: s, member: m, last: found.Last}
	v.hasHistory, v.last, v.damaged = !found.Empty, found.Last, false
	m.machine.promised = max(m.machine.promised, found.AcceptedEpoch)
	m.ledger.synced(m.machine, found.Last)
	return found, nil
}

var repairNames = map[string]string{"cut": "a torn write", "corrected": "a flipped bit"}

// setAside moves a member's files out of the way, which leaves it empty.
func (w *world) setAside(m *machine) {
	m.hasHistory, m.last, m.accepted, m.fault = false, wire.NoZxid, 0, nil
	_, err := store.SetAside(m.fs, m.storeOptions())
	w.understood(err)
}

func (m *member) diskFailed(err error) {
	if !errors.Is(err, errInjected) {
		m.must(err)
	}
	f := m.machine.fault
	if m.machine.fault = nil; f.powerCut {
		m.stats["disk: power cut before "+string(f.struck)]++
	} else {
		m.stats["disk: failed "+string(f.struck)]++
	}
	m.exit(f.powerCut, err)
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
		d.member.machine.last = d.last
		d.member.ledger.synced(d.member.machine, d.last)
	}
	return err
}

func (d *disk) Truncate(last wire.Zxid) error {
	d.member.say("truncates its log to %v", last)
	d.last, d.member.machine.last = last, min(last, d.member.machine.last)
	return d.Store.Truncate(last)
}

func (d *disk) SetAcceptedEpoch(e wire.Epoch) error {
	err := d.Store.SetAcceptedEpoch(e)
	if m := d.member.machine; err == nil {
		m.accepted, m.promised = e, max(m.promised, e)
	}
	return err
}

func (d *disk) SetCurrentEpoch(e wire.Epoch) error {
	err := d.Store.SetCurrentEpoch(e)
	if err == nil {
		d.member.say("has saved epoch %d with zxid %v", e, d.last)
		d.member.machine.hasHistory, d.member.machine.last = true, d.last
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
	d.member.machine.last = min(d.last, d.member.machine.last)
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
