package zab

import (
	"github.com/zkensemble/zkensemble/peer/internal/wire"
	"github.com/zkensemble/zkensemble/peer/quorum"
)

// Proposing reports whether [Leader.Propose] may be called. Once false on an established leader it stays so,
// and requests are discarded: their members send them again to the next leader.
func (l *Leader) Proposing() bool { return l.stage == serving && l.err == nil && l.handoff == nil }

// NextZxid returns the zxid that the next proposal must have.
func (l *Leader) NextZxid() wire.Zxid { return max(l.last, l.epoch.Zxid(0)) + 1 }

// Propose logs a copy of txn, and has [Leader.Flush] send it.
func (l *Leader) Propose(txn wire.Txn) {
	if err := l.node.log(txn); err != nil {
		l.Resign(err)
		return
	}
	l.last = txn.Zxid()
	l.unsent.txns++
	l.unsent.bytes += len(txn)
	if l.last.Counter() >= l.node.lastCounter() {
		l.leave(nil, errCounterSpent)
	}
}

func (l *Leader) request(p *Peer, packet wire.Packet) error {
	w, err := p.writes.Decode(packet)
	switch {
	case err != nil || !l.Proposing():
	case w.Op == wire.OpSync:
		l.Answer(p, wire.Packet{Type: wire.PacketSync})
	default:
		l.primary.Forwarded(p, w)
	}
	return err
}

// acknowledged handles an ACK. A follower logs in order, so one stands for all before it.
func (l *Leader) acknowledged(p *Peer, z wire.Zxid) {
	switch {
	case z == l.epoch.Zxid(0) && p.stage == syncing:
		p.stage = synced
	case z <= l.sent:
		p.acked = max(p.acked, z)
	case l.handoff != nil && z == l.NextZxid():
		l.handoff.acknowledged = true
	}
}

func (l *Leader) broadcast() {
	txns := l.node.History.Between(l.sent, l.last)
	l.sent, l.unsent = l.last, unsent{since: l.node.Now}
	l.sendTo(func(p *Peer) bool { return !p.Observer }, txns, l.addProposals)
}

// commit applies what a quorum has synced, and tells the learners. It stops at a reconfig, since the quorum changes there.
func (l *Leader) commit() {
	// While the leader's own disk is far behind, holding commits back holds the clients back.
	for l.err == nil && !l.node.Journal.Full() {
		through, _ := l.node.History.AtOrBefore(min(l.commitPoint(), l.sent)) // A leader may be a quorum by itself.
		if through <= l.committed {
			return
		}
		txns := l.node.History.Between(l.committed, through)
		l.sendTo(func(p *Peer) bool { return !p.Observer && p.Badge.Native }, txns, func(txns []wire.Txn) {
			l.out.addEach(wire.PacketCommit, txns, true)
		})
		l.sendTo(func(p *Peer) bool { return !p.Observer && !p.Badge.Native }, txns, l.addApacheCommits)
		l.sendTo(func(p *Peer) bool { return p.Observer }, txns, l.addInforms)
		l.committed = through
		l.node.commit(through)
	}
}

func (l *Leader) commitPoint() wire.Zxid {
	m := &l.node.Membership
	point := agreed(m.Active, l.syncedBy)
	if at, pending := m.pendingAt(); pending && point >= at {
		if agreed(m.Pending, l.syncedBy) >= at {
			return at
		}
		return at - 1
	}
	return max(point, l.committed)
}

func (l *Leader) syncedBy(id quorum.ServerID) wire.Zxid {
	if id == l.node.ID {
		return l.node.Journal.Synced()
	}
	if p := l.follower(id); p != nil && p.stage >= synced {
		return p.acked
	}
	return 0
}

// sendTo encodes txns once, if any learner that has been sent its history wants that form.
func (l *Leader) sendTo(wants func(*Peer) bool, txns []wire.Txn, encode func([]wire.Txn)) {
	for _, p := range l.peers {
		if len(txns) > 0 && p.stage >= syncing && wants(p) {
			if len(l.out) == 0 {
				encode(txns)
			}
			p.link.Send(l.out)
		}
	}
	l.out.reset()
}

func (l *Leader) addProposals(txns []wire.Txn) {
	for _, txn := range txns {
		l.out.add(wire.Packet{Type: wire.PacketProposal, Zxid: txn.Zxid(), Data: txn})
	}
}

// addApacheCommits names this member as the leader after a reconfig. If it has lost its vote, it hands off afterwards.
func (l *Leader) addApacheCommits(txns []wire.Txn) {
	last := txns[len(txns)-1]
	if last.Op() != wire.OpReconfig {
		l.out.addEach(wire.PacketCommit, txns, false)
		return
	}
	l.out.addEach(wire.PacketCommit, txns[:len(txns)-1], false)
	l.out.add(wire.Packet{Type: wire.PacketCommitAndActivate, Zxid: last.Zxid(), Data: wire.AppendInt64(nil, l.node.ID)})
}

func (l *Leader) addInforms(txns []wire.Txn) {
	for _, txn := range txns {
		p := wire.Packet{Type: wire.PacketInform, Zxid: txn.Zxid(), Data: txn}
		if txn.Op() == wire.OpReconfig {
			p.Type, p.Data = wire.PacketInformAndActivate, append(wire.AppendInt64(nil, l.node.ID), txn...)
		}
		l.out.add(p)
	}
}
