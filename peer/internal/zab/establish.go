package zab

import (
	"errors"
	"fmt"

	"github.com/zkensemble/zkensemble/peer/internal/wire"
	"github.com/zkensemble/zkensemble/peer/quorum"
)

// establish takes the leader, and each learner, through discovery and synchronisation as far as they can go now.
func (l *Leader) establish() {
	n := l.node
	if l.err == nil && l.stage == introduced && l.hasQuorum(func(p *Peer) bool { return !p.Empty }) {
		l.chooseEpoch()
	}
	if l.stage >= offered {
		l.each(introduced, l.offer)
		l.each(promised, l.checkNotAhead)
	}
	if l.stage == offered {
		l.askPromisers()
	}
	if l.err == nil && l.stage == offered && n.Journal.Durable(l.ownStep) && l.promisesStand() {
		l.stage, l.ownStep = syncing, n.enter(l.epoch)
		l.deadline = n.Now + n.Timing.syncAllowance(true) // Each learner has its own, and the quorum ends with them.
	}
	if l.stage == offered && !l.hasQuorum((*Peer).hasPromised) && l.hasQuorum((*Peer).hasAnswered) {
		l.Resign(errors.New("the quorum needs a member that had accepted the epoch before")) // The next epoch is new to all.
	}
	if l.stage >= syncing {
		l.each(promised, l.synchronise)
	}
	if l.err == nil && l.stage == syncing && n.Journal.Durable(l.ownStep) && l.hasQuorum(func(p *Peer) bool { return p.stage == synced }) {
		l.beginServing()
	}
	if l.stage == serving {
		l.each(synced, l.release)
	}
}

// each calls step for the learners at a stage. A step may resign, which ends the round.
func (l *Leader) each(at stage, step func(*Peer)) {
	for _, p := range l.peers {
		if l.err == nil && p.stage == at {
			step(p)
		}
	}
}

func (l *Leader) chooseEpoch() {
	n := l.node
	highest := max(n.AcceptedEpoch, n.epochFloor, l.last.Epoch())
	for _, p := range l.peers {
		highest = max(highest, p.AcceptedEpoch)
	}
	l.epoch = highest + 1
	l.stage, l.ownStep = offered, n.accept(l.epoch)
	l.config = n.Membership.Active
	if n.Membership.Pending != nil {
		l.config = n.Membership.Pending
	} else if n.Reconfigurable && l.config.Version() == 0 {
		l.config = l.config.WithVersion(quorum.Version(l.epoch.Zxid(0)))
	}
}

func (l *Leader) offer(p *Peer) {
	if p.AcceptedEpoch > l.epoch {
		// It has promised a later epoch to a leader that failed, and could not join until an election passed that.
		l.node.epochFloor = p.AcceptedEpoch
		l.Resign(fmt.Errorf("member %d has accepted the later epoch %d", p.ID, p.AcceptedEpoch))
		return
	}
	p.stage = offered
	send(p.link, wire.LeaderInfo{Epoch: l.epoch, Badge: l.node.Badge(), NativeAfter: l.node.NativeAfter}.Packet())
	if p.Badge.Native {
		p.link.Heartbeat()
	}
}

// hasAnswered reports whether the learner has accepted the epoch, and has a history to compare.
func (p *Peer) hasAnswered() bool { return p.stage == promised && p.promise.Last != wire.NoZxid }

// hasPromised reports whether its promise counts. One that is repeated may first have been made to another leader.
func (p *Peer) hasPromised() bool { return p.hasAnswered() && !p.promise.Repeated }

// checkNotAhead resigns in favour of a voter with a later history. It does so even after the epoch has its quorum,
// since an Apache member of that quorum may have lost its disk and synced with someone else since.
func (l *Leader) checkNotAhead(p *Peer) {
	if l.stage == serving || l.follower(p.ID) == nil || !l.node.Membership.CanLead(p.ID) || p.promise.CurrentEpoch == l.epoch {
		return
	}
	if epoch := p.promise.CurrentEpoch; epoch > l.previousEpoch || epoch == l.previousEpoch && p.promise.Last > l.last {
		l.Resign(fmt.Errorf("member %d is ahead, at epoch %d and zxid %v", p.ID, epoch, p.promise.Last))
	}
}

// synchronise sends a learner the committed history that it lacks, NEWLEADER, and then what is outstanding.
// Older Apache followers cannot take an uncommitted proposal before NEWLEADER.
func (l *Leader) synchronise(p *Peer) {
	if !l.maySync(p) {
		return
	}
	n := l.node
	l.broadcast()
	for _, txn := range n.History.Between(l.startSync(p), l.committed) {
		l.out.add(wire.Packet{Type: wire.PacketProposal, Zxid: txn.Zxid(), Data: txn})
		l.out.add(wire.Packet{Type: wire.PacketCommit, Zxid: txn.Zxid()})
	}
	config := l.config
	if l.stage == serving {
		config = n.Membership.Active
	}
	l.out.add(wire.Packet{Type: wire.PacketNewLeader, Zxid: l.epoch.Zxid(0), Data: []byte(config.String())})
	if !p.Observer {
		l.addProposals(n.History.Between(l.committed, l.sent))
	}
	p.link.Send(l.out)
	l.out.reset()
	p.stage, p.horizon, p.acked = syncing, l.last, l.committed
	p.deadline = n.Now + n.Timing.syncAllowance(p.Badge.Native)
}

// startSync sends DIFF, TRUNC or SNAP, and returns where the learner's history then ends.
func (l *Leader) startSync(p *Peer) wire.Zxid {
	n, last := l.node, p.promise.Last
	// What it holds of the outstanding proposals is cut off and sent again: Apache commits only what came on this link.
	shared, inWindow := n.History.AtOrBefore(min(last, l.committed))
	switch {
	case last == wire.NoZxid || !inWindow:
	case shared == last || last.Counter() == 0: // The start of an epoch holds all that came before it, and no more.
		send(p.link, wire.Packet{Type: wire.PacketDiff, Zxid: l.committed})
		return shared
	case shared >= p.promise.Floor && shared.Counter() != 0 || shared == 0 && p.Badge.Native && p.promise.Floor == 0:
		send(p.link, wire.Packet{Type: wire.PacketTrunc, Zxid: shared})
		return shared
	case shared > n.History.Applied():
		// The snapshot replaces the learner's log, so it must hold all of that log that may be committed.
		l.primary.Speculating()
		if next := n.Membership.Pending; next != nil && p.ConfigVersion >= next.Version() {
			n.Adopt(next) // The learner knows it to be committed.
		}
		n.ApplyThrough(shared)
	}
	p.link.SendSnapshot(n.Machine.Snapshot())
	return n.History.Applied()
}

func (l *Leader) beginServing() {
	n := l.node
	n.commit(l.last)
	n.Adopt(l.config)
	l.stage = serving
	l.rounds.nextPing = n.Now
	l.primary.Established()
}

// release lets a learner serve.
func (l *Leader) release(p *Peer) {
	p.stage, p.deadline = serving, l.node.Now+l.node.Timing.SyncLimit
	l.rounds.nextPing = l.node.Now // A round that began without it may need it.
	send(p.link, wire.UpToDatePacket(p.horizon))
}
