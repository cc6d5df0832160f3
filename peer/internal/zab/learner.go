package zab

import (
	"errors"
	"fmt"
	"time"

	"github.com/zkensemble/zkensemble/peer/internal/journal"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
	"github.com/zkensemble/zkensemble/peer/quorum"
)

// Backup is the part of a follower or observer that serves clients.
type Backup interface {
	// UpToDate is called once, when the leader is known to be established, before what it has sent is applied.
	UpToDate(horizon wire.Zxid)
	// Touches appends the sessions heard from since the last call.
	Touches(dst []byte) []byte
	// Invalid is called when an Apache leader refuses to revalidate a session.
	Invalid(wire.SessionID)
}

// SyncMode is how a learner caught up.
type SyncMode string

// The ways to catch up.
const (
	Diff  SyncMode = "DIFF"
	Trunc SyncMode = "TRUNC"
	Snap  SyncMode = "SNAP"
)

// step is what a learner is waiting for.
type step int

const (
	awaitEpoch step = iota
	savePromise
	awaitSync
	awaitNewLeader
	saveHistory
	awaitUpToDate
	upToDate
)

// SuccessorError ends a learner whose Apache leader has been removed by a reconfig, and has named the next.
type SuccessorError struct {
	Vote wire.Vote
}

func (e SuccessorError) Error() string {
	return fmt.Sprintf("a reconfig passed the leadership to member %d", e.Vote.Leader)
}

// Learner is one attempt to follow or observe a leader.
type Learner struct {
	node     *Node
	backup   Backup
	link     Link
	leader   quorum.ServerID
	observer bool
	err      error

	step        step
	deadline    time.Duration
	reportBy    time.Duration
	saving      journal.Ticket
	promise     wire.AckEpoch
	epoch       wire.Epoch
	native      bool
	nativeAfter wire.Epoch
	mode        SyncMode
	config      *quorum.Config // from NEWLEADER

	// committed is the leader's word. It proves nothing until UPTODATE, so nothing is applied before.
	committed, acked wire.Zxid
	syncs            []func()
	out              packets
	forwarding       int // how many bytes of out are requests
	sentAt           time.Duration
}

// Learn begins an attempt to learn from a leader over a new link. The journal must be idle.
func Learn(n *Node, backup Backup, leader quorum.ServerID, link Link) *Learner {
	l := &Learner{
		node: n, backup: backup, link: link, leader: leader, observer: n.Membership.IsObserver(n.ID),
		deadline: n.Now + n.Timing.InitLimit,
	}
	l.out.add(wire.LearnerInfo{
		ID: n.ID, Observer: l.observer, AcceptedEpoch: n.AcceptedEpoch, ConfigVersion: n.Membership.Active.Version(),
		Badge: n.Badge(), Empty: n.Empty,
	}.Packet())
	return l
}

// Err returns why the attempt ended, or nil while it lasts.
func (l *Learner) Err() error { return l.err }

// Link returns the link to the leader.
func (l *Learner) Link() Link { return l.link }

// Epoch returns the leader's epoch, once it has been offered.
func (l *Learner) Epoch() wire.Epoch { return l.epoch }

// Native reports whether the leader is a zkpeer, once it has offered its epoch.
func (l *Learner) Native() bool { return l.native }

// Observer reports whether this member joined as an observer.
func (l *Learner) Observer() bool { return l.observer }

// Mode returns how the learner caught up.
func (l *Learner) Mode() SyncMode { return l.mode }

// Answered reports whether the leader has been heard on the link.
func (l *Learner) Answered() bool { return l.step > awaitEpoch }

// UpToDate reports whether the learner may serve.
func (l *Learner) UpToDate() bool { return l.step == upToDate }

// Stop ends the attempt and its link.
func (l *Learner) Stop(cause error) {
	if l.err == nil {
		l.err = cause
		l.link.Close()
	}
}

// Forward sends a write to the leader. Its transaction comes back like any other.
func (l *Learner) Forward(w wire.Write) {
	before := len(l.out)
	l.out = wire.AppendRequestPacket(l.out, w)
	l.forwarding += len(l.out) - before
}

// Sync forwards a sync request, and calls done once all that the leader had proposed by then is applied here.
func (l *Learner) Sync(w wire.Write, done func()) {
	l.Forward(w)
	l.syncs = append(l.syncs, done)
}

// Revalidate asks an Apache leader to give a session to this member. A refusal goes to [Backup.Invalid].
func (l *Learner) Revalidate(t wire.Touch) {
	l.out.add(wire.Packet{Type: wire.PacketRevalidate, Zxid: wire.NoZxid, Data: t.Append(nil)})
}

// Receive handles a packet from the leader, other than SNAP.
func (l *Learner) Receive(p wire.Packet) {
	if l.err != nil {
		return
	}
	var err error
	switch {
	case l.step == awaitEpoch && p.Type == wire.PacketLeaderInfo:
		err = l.promiseEpoch(p)
	case l.step == awaitSync && p.Type == wire.PacketPing:
		l.standByPromise(p)
	case l.step == awaitSync && p.Type == wire.PacketDiff:
		l.beginSync(Diff)
	case l.step == awaitSync && p.Type == wire.PacketTrunc:
		err = l.truncate(p.Zxid)
	case l.step == awaitNewLeader && p.Type == wire.PacketNewLeader:
		err = l.acceptLeader(p)
	case l.step == awaitUpToDate && p.Type == wire.PacketUpToDate:
		err = l.beginServing(p)
	case l.step >= awaitNewLeader:
		err = l.follow(p)
	default:
		err = fmt.Errorf("the leader sent a packet of type %d out of turn", p.Type)
	}
	if err != nil {
		l.Stop(err)
	}
}

// Flush acts on all that has happened since the last call, as one batch.
func (l *Learner) Flush() {
	n := l.node
	if l.err != nil {
		return
	}
	switch {
	case l.step == savePromise && n.Journal.Durable(l.saving):
		l.step = awaitSync
		l.out.add(l.promise.Packet())
	case l.step == saveHistory && n.Journal.Durable(l.saving):
		l.step = awaitUpToDate
		l.out.add(wire.Packet{Type: wire.PacketAck, Zxid: l.epoch.Zxid(0)})
	}
	if l.step >= awaitUpToDate && !l.observer {
		l.acknowledge(n.Journal.Synced())
	}
	if len(l.out) > 0 && !l.gathering() {
		l.link.Send(l.out)
		l.out.reset()
		l.forwarding, l.sentAt = 0, n.Now
	}
	if l.step == upToDate && n.Membership.IsObserver(n.ID) != l.observer {
		l.Stop(errors.New("a reconfig changed this member's role"))
	}
}

// acknowledge works from zxids alone: proposals are all of the leader's epoch, so they have no gaps.
func (l *Learner) acknowledge(synced wire.Zxid) {
	if l.native {
		l.acked = max(l.acked, synced-1)
	}
	for l.acked < synced {
		l.acked++
		l.out.add(wire.Packet{Type: wire.PacketAck, Zxid: l.acked})
	}
}

// reportTouches answers a PING. Round zero confirms nothing.
func (l *Learner) reportTouches(round wire.Zxid) {
	l.out.add(wire.Packet{Type: wire.PacketPing, Zxid: round, Data: l.backup.Touches([]byte{})})
	l.reportBy = l.node.Now + l.node.Timing.Tick*3/4
}

// Tick checks the deadlines.
func (l *Learner) Tick() {
	// The leader's PINGs wait behind its proposals, and a lagging member's clients must not lose their sessions for that.
	if l.native && l.step == upToDate && l.node.Now >= l.reportBy {
		l.reportTouches(0)
	}
	if l.node.Now >= l.deadline {
		l.Stop(errors.New("the leader sent nothing within initLimit or syncLimit"))
	}
}
