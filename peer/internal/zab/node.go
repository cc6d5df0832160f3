// Package zab is ZooKeeper Atomic Broadcast: discovery, synchronisation and broadcast, for leader and learner.
//
// A [Node] is what a member keeps from one epoch to the next. A [Leader] or a [Learner] lasts for one attempt at a role,
// and says through Err why it ended. Nothing here blocks: packets go to a [Link], and disk work to the journal.
package zab

import (
	"fmt"
	"time"

	"github.com/zkensemble/zkensemble/peer/internal/journal"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
	"github.com/zkensemble/zkensemble/peer/quorum"
)

// Link is an ordered connection between a leader and a learner. No method blocks or calls back.
type Link interface {
	// Send queues a copy of some encoded packets. A link whose queue is past its bound ends.
	Send(packets []byte)
	// SendSnapshot queues a SNAP packet, the snapshot's body and its signature, with no heartbeat between them.
	SendSnapshot(journal.Snapshot)
	// Heartbeat says that the other end is a zkpeer. From then on both ends send heartbeats, and silence ends the link.
	Heartbeat()
	Close()
}

// Timing is the limits from zoo.cfg.
type Timing struct {
	Tick, InitLimit, SyncLimit time.Duration
	// PeerTimeout is the silence that ends a link between zkpeers.
	PeerTimeout time.Duration
}

// syncAllowance is how long a synchronisation may take. Heartbeats show that a zkpeer is alive,
// so it may take the time that a large tree needs.
func (t Timing) syncAllowance(native bool) time.Duration {
	if native {
		return 30 * t.InitLimit
	}
	return t.InitLimit
}

// Machine is the replicated state.
type Machine interface {
	// Apply is given each committed transaction once, in order.
	Apply(wire.Txn)
	Snapshot() journal.Snapshot
}

// Node is a member's history and promises.
type Node struct {
	ID       quorum.ServerID
	Ensemble string
	Timing   Timing
	// Reconfigurable is false if the membership is zoo.cfg's, whatever the log or other members say.
	Reconfigurable bool
	Machine        Machine
	// EpochLength, if set, is how many zxids an epoch has in place of the four billion that the counter allows.
	EpochLength uint32

	History    *History
	Journal    *journal.Journal
	Membership Membership
	// AcceptedEpoch and CurrentEpoch include what is still in the journal.
	AcceptedEpoch, CurrentEpoch wire.Epoch
	// NativeAfter is an epoch after which this history is known to have had only zkpeers as its leaders.
	NativeAfter wire.Epoch
	// Empty is set until a member that started with no history has synced. It may have forgotten what it acknowledged.
	Empty bool
	// Now is the monotonic time of the step being taken.
	Now time.Duration

	// epochFloor is the highest epoch that a learner was found to have accepted after this member had chosen a lower one.
	epochFloor wire.Epoch
	// needsSnapshot is set when a leader's TRUNC or DIFF did not fit: Apache's may not, nor one from a restored history.
	needsSnapshot bool
}

// Position returns where the history ends, or NoZxid on an empty member.
func (n *Node) Position() wire.Zxid {
	if n.Empty {
		return wire.NoZxid
	}
	return n.History.Last()
}

// Badge returns what this member says of itself to other zkpeers.
func (n *Node) Badge() wire.Badge { return wire.Badge{Native: true, ID: n.ID, Ensemble: n.Ensemble} }

// Found gives an empty member the history of a new ensemble: s, which holds no transaction.
// used is the latest epoch that others have been in, which the member may have promised and forgotten.
func (n *Node) Found(s journal.Snapshot, used wire.Epoch) {
	n.install(s)
	n.accept(max(n.AcceptedEpoch, used))
	n.enter(0)
}

// Adopt makes c the active membership if it is newer. It must be known to be committed.
func (n *Node) Adopt(c *quorum.Config) {
	if !n.Reconfigurable || c.Version() <= n.Membership.Active.Version() {
		return
	}
	n.Membership.Active = c
	if at, pending := n.Membership.pendingAt(); pending && at <= wire.Zxid(c.Version()) {
		n.Membership.Pending = nil
	}
	n.Journal.SetMembership(c)
}

// Observe takes note of a reconfig transaction in the log.
func (n *Node) Observe(txn wire.Txn) error {
	if txn.Op() != wire.OpReconfig || !n.Reconfigurable || txn.Zxid() <= wire.Zxid(n.Membership.Active.Version()) {
		return nil
	}
	text, err := txn.ConfigText()
	if err != nil {
		return fmt.Errorf("reconfig at zxid %v: %w", txn.Zxid(), err)
	}
	next, err := quorum.Parse(text)
	if err != nil {
		return fmt.Errorf("reconfig at zxid %v: %w", txn.Zxid(), err)
	}
	if n.Membership.Pending != nil {
		n.Adopt(n.Membership.Pending) // A leader proposes a reconfig only once the last has committed.
	}
	n.Membership.Pending = next.WithVersion(quorum.Version(txn.Zxid()))
	return nil
}

// ApplyThrough applies the history up to and including last, or as far as [Node.ApplyNext] goes.
func (n *Node) ApplyThrough(last wire.Zxid) {
	for n.ApplyNext(last) {
	}
}

// ApplyNext applies one transaction up to limit, and reports whether it did. It stops before a pending reconfig:
// only a log can say that one is pending, so a member that got it inside a snapshot would not know of it.
func (n *Node) ApplyNext(limit wire.Zxid) bool {
	if at, pending := n.Membership.pendingAt(); pending {
		limit = min(limit, at-1)
	}
	txn, ok := n.History.Advance(limit)
	if ok {
		n.Machine.Apply(txn)
	}
	return ok
}

func (n *Node) commit(last wire.Zxid) {
	if at, pending := n.Membership.pendingAt(); pending && at <= last {
		n.Adopt(n.Membership.Pending)
	}
	n.ApplyThrough(last)
}

func (n *Node) log(txn wire.Txn) error {
	if err := n.Observe(txn); err != nil {
		return err
	}
	n.Journal.Append(n.History.Append(txn))
	return nil
}

func (n *Node) truncate(last wire.Zxid) {
	n.dropPendingAfter(last)
	n.History.Truncate(last)
	n.Journal.Truncate(last)
}

func (n *Node) install(s journal.Snapshot) {
	n.dropPendingAfter(0)
	n.History.Reset(s.Zxid())
	n.Journal.Install(s)
	n.needsSnapshot = false
}

func (n *Node) dropPendingAfter(last wire.Zxid) {
	if at, pending := n.Membership.pendingAt(); pending && at > last {
		n.Membership.Pending = nil
	}
}

func (n *Node) accept(e wire.Epoch) journal.Ticket {
	n.AcceptedEpoch = e
	n.Journal.SetAcceptedEpoch(e)
	return n.Journal.Mark()
}

// enter records that the history is that of epoch e. The journal's order puts the history on disk first.
func (n *Node) enter(e wire.Epoch) journal.Ticket {
	if n.Empty || e != n.CurrentEpoch {
		n.Journal.SetCurrentEpoch(e)
	}
	n.CurrentEpoch, n.Empty = e, false
	return n.Journal.Mark()
}

// packets encodes a run of packets for one Send, in a buffer that is used again.
type packets []byte

const largestIdleBuffer = 4 << 20

func (b *packets) add(p wire.Packet) { *b = p.Append(*b) }

func (b *packets) reset() {
	if *b = (*b)[:0]; cap(*b) > largestIdleBuffer {
		*b = nil
	}
}

// addEach adds the ACKs or COMMITs for a run of transactions: one for each to Apache, and only the last to a zkpeer.
func (b *packets) addEach(t wire.PacketType, txns []wire.Txn, native bool) {
	if native && len(txns) > 1 {
		txns = txns[len(txns)-1:]
	}
	for _, txn := range txns {
		b.add(wire.Packet{Type: t, Zxid: txn.Zxid()})
	}
}

func send(link Link, p wire.Packet) { link.Send(p.Append(nil)) }
