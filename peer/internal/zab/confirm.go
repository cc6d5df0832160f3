package zab

import (
	"time"

	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// round numbers the leader's PINGs. It travels in the zxid field, which Apache's learners echo too.
type round int64

type rounds struct {
	started  round
	nextPing time.Duration
	waiters  []waiter
}

func (r *rounds) next() round { return r.started + 1 }

type waiter struct {
	round round
	zxid  wire.Zxid
	done  func()
}

// Confirm calls done once all that has been proposed so far is applied, and a quorum has shown,
// in a round that begins after this call, that no newer leader can have committed anything.
// It is never called if the leadership ends first.
func (l *Leader) Confirm(done func()) {
	l.rounds.waiters = append(l.rounds.waiters, waiter{l.rounds.next(), l.last, done})
}

// Confirming returns how many calls of [Leader.Confirm] are waiting.
func (l *Leader) Confirming() int { return len(l.rounds.waiters) }

// Answer sends a learner a packet when [Leader.Confirm] would call back.
func (l *Leader) Answer(p *Peer, packet wire.Packet) {
	l.Confirm(func() { send(p.link, packet) })
}

func (l *Leader) confirm() {
	r := &l.rounds
	if now := l.node.Now; now >= r.nextPing || len(r.waiters) > 0 && r.waiters[len(r.waiters)-1].round > r.started {
		r.nextPing = now + l.node.Timing.Tick/2
		l.beginRound((*Peer).Serving)
	}
	for l.err == nil && len(r.waiters) > 0 && l.confirmed(r.waiters[0]) {
		done := r.waiters[0].done
		r.waiters[0], r.waiters = waiter{}, r.waiters[1:]
		done()
	}
}

func (l *Leader) beginRound(asked func(*Peer) bool) {
	l.rounds.started++
	for _, p := range l.peers {
		if asked(p) {
			send(p.link, wire.Packet{Type: wire.PacketPing, Zxid: wire.Zxid(l.rounds.started)})
		}
	}
}

func (l *Leader) confirmed(w waiter) bool {
	return l.committed >= w.zxid && l.hasQuorum(func(p *Peer) bool { return p.echoed >= w.round })
}

func (l *Leader) echo(p *Peer, packet wire.Packet) {
	p.echoed = max(p.echoed, min(round(packet.Zxid), l.rounds.started))
	for d := wire.NewDecoder(packet.Data); p.Serving() && len(d.Rest()) > 0; {
		if t := d.Touch(); d.Err() == nil {
			l.primary.Touched(t)
		}
	}
}
