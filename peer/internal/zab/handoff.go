package zab

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/zkensemble/zkensemble/peer/internal/wire"
	"github.com/zkensemble/zkensemble/peer/quorum"
)

// handoffWait bounds each of a hand-off's two waits. It grows with the stalls that the ensemble is told to expect.
func (t Timing) handoffWait() time.Duration { return max(200*time.Millisecond, t.PeerTimeout/5) }

// lastCounter leaves room for a hand-off's transaction below the counter that Apache refuses.
func (n *Node) lastCounter() uint32 { return cmp.Or(n.EpochLength, wire.MaxCounter) - 2 }

var (
	// ErrNoSuccessor means that no member could take over now.
	ErrNoSuccessor = errors.New("no synced voter can take over")

	errCounterSpent = errors.New("the epoch has run out of zxids")
	errLostVote     = errors.New("a reconfig took the leader's vote")
)

// handoff is a leader's way out. It cannot be called off, because requests have been discarded since it began.
type handoff struct {
	successor    *Peer // nil to leave it to the election
	cause        error
	deadline     time.Duration
	tipped       bool
	acknowledged bool
}

// Successor returns the synced voter that is furthest along. A zkpeer comes before Apache, which would end every hold.
func (l *Leader) Successor() (quorum.ServerID, bool) {
	var best *Peer
	for _, p := range l.peers {
		if l.canSucceed(p) && (best == nil || p.outranks(best)) {
			best = p
		}
	}
	if best == nil {
		return 0, false
	}
	return best.ID, true
}

func (p *Peer) outranks(other *Peer) bool {
	if p.Badge.Native != other.Badge.Native {
		return p.Badge.Native
	}
	return p.acked > other.acked
}

// HandOff stops proposing, lets what is outstanding commit, and resigns so that the given member wins the election.
func (l *Leader) HandOff(to quorum.ServerID, cause error) error {
	p := l.peer(to)
	if !l.Proposing() || p == nil || !l.canSucceed(p) {
		return fmt.Errorf("hand off to member %d: %w", to, ErrNoSuccessor)
	}
	l.leave(p, cause)
	return nil
}

// Leave is [Leader.HandOff] to the best successor, or to none if there is none.
func (l *Leader) Leave(cause error) {
	if !l.Established() {
		l.Resign(cause)
	} else if to, ok := l.Successor(); !ok || l.HandOff(to, cause) != nil {
		l.leave(nil, cause)
	}
}

func (l *Leader) canSucceed(p *Peer) bool {
	return p.Serving() && !p.Observer && l.node.Membership.Active.CanLead(p.ID)
}

func (l *Leader) leave(successor *Peer, cause error) {
	if l.handoff == nil {
		l.handoff = &handoff{successor: successor, cause: cause, deadline: l.node.Now + l.node.Timing.handoffWait()}
	}
}

func (l *Leader) stepAside() {
	if l.err != nil {
		return
	}
	if !l.node.Membership.Active.CanLead(l.node.ID) {
		l.Leave(errLostVote)
	}
	h, now := l.handoff, l.node.Now
	switch {
	case h == nil:
	case h.tipped:
		if h.acknowledged || now >= h.deadline || l.peer(h.successor.ID) != h.successor {
			l.Resign(h.cause)
		}
	case now < h.deadline && (l.committed < l.last || len(l.rounds.waiters) > 0):
	case h.successor == nil:
		l.Resign(h.cause)
	default:
		// One transaction that nobody else has makes the successor the best candidate. It does nothing, and ends the epoch.
		noop := wire.AppendErrorTxn(nil, wire.TxnHeader{Zxid: l.NextZxid(), Op: wire.OpError}, wire.SystemError)
		send(h.successor.link, wire.Packet{Type: wire.PacketProposal, Zxid: l.NextZxid(), Data: noop})
		h.tipped, h.deadline = true, now+l.node.Timing.handoffWait()
	}
}
