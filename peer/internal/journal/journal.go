// Package journal orders a member's disk work and hands it over in batches.
//
// The deciding code queues jobs and asks what is durable. Whoever owns the disk takes all that is waiting,
// runs it with one sync at the end, and reports back. That is group commit, with no timer.
package journal

import (
	"io"
	"time"

	"github.com/zkensemble/zkensemble/peer/internal/wire"
	"github.com/zkensemble/zkensemble/peer/quorum"
)

// Snapshot is the replicated state at one zxid. Whoever is given one closes it.
type Snapshot interface {
	Zxid() wire.Zxid
	WriteBody(w io.Writer) (digest uint64, err error)
	Close()
}

// Disk does the jobs. Each is durable on return, except that Append is so only after Sync.
type Disk interface {
	Append(wire.Txn) error
	Sync() error
	Truncate(last wire.Zxid) error
	SetAcceptedEpoch(wire.Epoch) error
	// SetCurrentEpoch first syncs what has been appended.
	SetCurrentEpoch(wire.Epoch) error
	SetMembership(*quorum.Config) error
	// Install replaces the whole history.
	Install(Snapshot) error
	// Checkpoint syncs the log, and may return before the snapshot has been saved.
	Checkpoint(Snapshot) error
}

const maxBacklog = 64 << 20

// Ticket marks a place in the queue.
type Ticket int64

// job is some transactions to append, and then perhaps one other thing to do.
type job struct {
	txns []wire.Txn
	then func(Disk) error
}

// Batch is all the work that was waiting at one moment.
type Batch struct {
	jobs   []job
	ticket Ticket
	last   wire.Zxid
	bytes  int
}

// Run does the work. It touches nothing of the [Journal], so it needs no lock.
func (b *Batch) Run(d Disk) error {
	for _, j := range b.jobs {
		for _, txn := range j.txns {
			if err := d.Append(txn); err != nil {
				return err
			}
		}
		if j.then != nil {
			if err := j.then(d); err != nil {
				return err
			}
		}
	}
	return d.Sync()
}

// Journal is the queue. At most one batch is out at a time. The zero value is ready to use.
type Journal struct {
	waiting Batch
	txns    []wire.Txn // appended since the last job in waiting
	spare   []wire.Txn
	running *Batch
	since   time.Duration
	done    Ticket
	synced  wire.Zxid
	// postponed is how many of the last jobs are no reason to start a batch.
	postponed Ticket
}

// Recovered says where the history on disk ends, before anything is appended.
func (j *Journal) Recovered(last wire.Zxid) { j.waiting.last, j.synced = last, last }

// Append queues txn, which must not change afterwards. Acknowledge it only once [Journal.Synced] reaches it.
func (j *Journal) Append(txn wire.Txn) {
	j.txns = append(j.txns, txn)
	j.waiting.ticket++
	j.waiting.last = txn.Zxid()
	j.waiting.bytes += len(txn)
}

// Truncate queues the removal of all after last.
func (j *Journal) Truncate(last wire.Zxid) {
	j.waiting.last = last
	j.add(func(d Disk) error { return d.Truncate(last) })
}

// Install queues the replacement of the whole history.
func (j *Journal) Install(s Snapshot) {
	j.waiting.last = s.Zxid()
	j.add(func(d Disk) error { return d.Install(s) })
}

// Checkpoint queues a snapshot of state that the log already leads to.
func (j *Journal) Checkpoint(s Snapshot) { j.add(func(d Disk) error { return d.Checkpoint(s) }) }

// SetAcceptedEpoch queues a promise.
func (j *Journal) SetAcceptedEpoch(e wire.Epoch) {
	j.add(func(d Disk) error { return d.SetAcceptedEpoch(e) })
}

// SetCurrentEpoch queues the record that the history so far is that epoch's.
func (j *Journal) SetCurrentEpoch(e wire.Epoch) {
	j.add(func(d Disk) error { return d.SetCurrentEpoch(e) })
}

// SetMembership queues the record of a committed membership.
func (j *Journal) SetMembership(c *quorum.Config) {
	j.add(func(d Disk) error { return d.SetMembership(c) })
}

func (j *Journal) add(then func(Disk) error) {
	j.waiting.jobs = append(j.waiting.jobs, job{j.txns, then})
	j.txns = nil
	j.waiting.ticket++
}

// Mark returns a ticket for all that has been queued so far.
func (j *Journal) Mark() Ticket { return j.waiting.ticket }

// Durable reports whether all up to the ticket is on disk.
func (j *Journal) Durable(t Ticket) bool { return j.done >= t }

// Idle reports whether all that was queued is on disk.
func (j *Journal) Idle() bool { return j.Durable(j.Mark()) }

// Synced returns where the history on disk ended after the last batch.
func (j *Journal) Synced() wire.Zxid { return j.synced }

// Full reports whether so much is waiting that whoever feeds the journal should pause.
func (j *Journal) Full() bool { return j.waiting.bytes > maxBacklog }

// BusyFor returns how long the disk has been on its present batch.
func (j *Journal) BusyFor(now time.Duration) time.Duration {
	if j.running == nil {
		return 0
	}
	return now - j.since
}

// Ready reports whether [Journal.Take] has a batch to give.
func (j *Journal) Ready() bool { return j.running == nil && !j.Durable(j.Mark()-j.postponed) }

// Postpone says, until the next call, that the last so many transactions can wait for more to join them.
func (j *Journal) Postpone(txns int) { j.postponed = Ticket(txns) }

// Take returns the next batch, or nil. Call [Journal.Finish] once it has run without error.
func (j *Journal) Take(now time.Duration) *Batch {
	if !j.Ready() {
		return nil
	}
	batch := j.waiting
	batch.jobs = append(batch.jobs, job{txns: j.txns})
	j.waiting.jobs, j.waiting.bytes = nil, 0
	j.txns, j.spare = j.spare, nil
	j.running, j.since = &batch, now
	return j.running
}

// Finish records that the batch that was out is durable.
func (j *Journal) Finish() {
	j.done, j.synced = j.running.ticket, j.running.last
	used := j.running.jobs[len(j.running.jobs)-1].txns
	clear(used)
	j.spare, j.running = used[:0], nil
}
