package zab

import (
	"slices"

	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// A member may lose its disk after it has made a promise, and come back before its old link has ended. Two rules keep
// it from breaking that promise, and neither needs a clock:
//
//   - A leader acts on promises only if a quorum has held them all at one moment.
//   - An empty member is synced only once a quorum of the others has shown, since it came, that it is in this epoch.
//
// If the member's promise counted, that moment was before it lost its disk. The two quorums share another member,
// so the epoch that it syncs in is no older than the one it promised.

// promisesStand reports whether a quorum had promised when some round began, and was still there to echo it.
// One follower needs no round, because the leader held its own promise meanwhile. Apache cannot be asked.
func (l *Leader) promisesStand() bool {
	for r := range l.rounds.started + 1 {
		if l.hasQuorum(func(p *Peer) bool { return p.hasPromised() && (!p.Badge.Native || p.fresh <= r && r <= p.echoed) }) {
			return true
		}
	}
	return slices.ContainsFunc(l.peers, func(only *Peer) bool {
		return only.hasPromised() && l.hasQuorum(func(p *Peer) bool { return p == only })
	})
}

// askPromisers begins a round if a quorum needs one. Each later promise begins another, in case one of the first has gone.
func (l *Leader) askPromisers() {
	askable := func(p *Peer) bool { return p.hasPromised() && p.Badge.Native }
	unasked := func(p *Peer) bool { return askable(p) && p.fresh > l.rounds.started }
	if slices.ContainsFunc(l.peers, unasked) && l.hasQuorum((*Peer).hasPromised) && !l.promisesStand() {
		l.beginRound(askable)
	}
}

// maySync reports whether a learner can have forgotten no promise to a later leader.
// What the election told an empty one does not show that, since word of a deposed leader can be old.
func (l *Leader) maySync(p *Peer) bool {
	return !p.Empty || l.hasQuorum(func(other *Peer) bool { return other.echoed >= p.fresh })
}

// standByPromise answers the leader's round before the synchronisation.
func (l *Learner) standByPromise(ping wire.Packet) {
	l.out.add(wire.Packet{Type: wire.PacketPing, Zxid: ping.Zxid})
}
