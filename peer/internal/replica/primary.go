package replica

import (
	"cmp"
	"slices"
	"time"

	"github.com/zkensemble/zkensemble/peer/internal/prepare"
	"github.com/zkensemble/zkensemble/peer/internal/session"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
	"github.com/zkensemble/zkensemble/peer/internal/zab"
	"github.com/zkensemble/zkensemble/peer/quorum"
)

// primary is what only a leader does: it turns writes into transactions, and owns the sessions' lifetimes.
type primary struct {
	r      *Replica
	leader *zab.Leader

	// These are made when the leader is established.
	preparer *prepare.Preparer
	tracker  *session.Tracker
	// owners has the member that each session was created on or last moved to in this epoch.
	// Moves are logged, so a connection that the client left in an earlier epoch has been closed.
	owners    map[wire.SessionID]quorum.ServerID
	nextSweep time.Duration

	scratch []byte
	calls   []*call
	stats   LeaderStats

	quotasQuietUntil time.Duration
}

// call is an admin request that waits for its transactions.
type call struct{ done func(error) }

func (p *primary) Established() {
	r, now := p.r, p.r.node.Now
	reconfigure := p.reconfigure
	if !r.cfg.ReconfigEnabled {
		reconfigure = nil
	}
	p.preparer = prepare.New(r.state.Tree(), r.cfg.StateOptions(), reconfigure)
	p.owners = map[wire.SessionID]quorum.ServerID{}
	p.tracker = session.NewTracker(r.cfg.TickTime, now)
	for id, timeout := range r.state.Tree().Sessions() {
		p.tracker.Add(wire.Touch{Session: id, Timeout: timeout}, now)
	}
	p.nextSweep = now + r.cfg.Containers.CheckInterval
	r.elected(p.leader.Epoch())
	r.resumeService()
}

func (p *primary) Speculating() { p.r.closeClients(errUncertain) }

func (p *primary) Touched(t wire.Touch) { p.tracker.Touch(t, p.r.node.Now) }

func (p *primary) Dropped(id quorum.ServerID, cause error) {
	if p.leader.Established() {
		p.r.log.Info("Lost a learner", "id", id, "cause", cause.Error())
	}
}

func (p *primary) Forwarded(from *zab.Peer, w wire.Write) { p.submit(from.ID, from.Badge.Native, w) }

// Revalidate logs the move, as a zkpeer would have asked, so that the session's older connection closes.
func (p *primary) Revalidate(from *zab.Peer, t wire.Touch) {
	valid := p.preparer.SessionOpen(t.Session)
	if valid {
		p.submit(from.ID, false, wire.Write{Request: sessionRequest(session.ResumeXid(from.ID, 0), t.Timeout), Session: t.Session})
	}
	p.leader.Answer(from, wire.Packet{Type: wire.PacketRevalidate, Zxid: wire.NoZxid, Data: wire.AppendBool(wire.AppendInt64(nil, t.Session), valid)})
}

// submit proposes a write that came through the given member.
func (p *primary) submit(from quorum.ServerID, native bool, w wire.Write) {
	if !p.leader.Proposing() {
		return
	}
	if owner, known := p.owners[w.Session]; known && owner != from && w.Op != wire.OpCreateSession && w.Op != wire.OpCloseSession {
		// A zkpeer closes the connection when it applies the move. Apache needs a transaction for every request.
		if !native {
			header := wire.TxnHeader{Session: w.Session, Cxid: w.Xid, Zxid: p.leader.NextZxid(), Time: p.r.wall, Op: wire.OpError}
			p.leader.Propose(wire.AppendErrorTxn(nil, header, wire.SessionMoved))
		}
		return
	}
	switch txn := p.propose(w); txn.Op() {
	case wire.OpCreateSession:
		p.owners[w.Session] = from
		p.tracker.Add(wire.Touch{Session: w.Session, Timeout: txn.SessionTimeout()}, p.r.node.Now)
	case wire.OpCloseSession:
		delete(p.owners, w.Session)
		p.tracker.Remove(w.Session)
	default:
	}
}

// propose returns the transaction, which is good until the next call. The leader must be proposing.
func (p *primary) propose(w wire.Write) wire.Txn {
	p.scratch = p.preparer.Prepare(p.scratch[:0], w, p.leader.NextZxid(), p.r.wall)
	p.leader.Propose(p.scratch)
	size := len(p.scratch)
	p.stats = LeaderStats{Last: size, Min: min(cmp.Or(p.stats.Min, size), size), Max: max(p.stats.Max, size)}
	return p.scratch
}

func (p *primary) tick() {
	p.leader.Tick()
	if !p.leader.Proposing() {
		return
	}
	r, now := p.r, p.r.node.Now
	r.clients.collectTouches(now, p.Touched)
	for _, id := range p.tracker.Expire(now) {
		r.log.V(1).Info("Session expired", "session", id.String())
		p.submit(r.node.ID, true, wire.Write{Request: wire.Request{Op: wire.OpCloseSession}, Session: id})
	}
	p.reportQuotas()
	if sweep := r.cfg.Containers; now >= p.nextSweep {
		p.nextSweep = now + sweep.CheckInterval
		limit := max(int(sweep.CheckInterval.Minutes()*float64(sweep.MaxPerMinute)), 1)
		for _, path := range p.preparer.Sweep(r.wall, limit) {
			p.submit(r.node.ID, true, wire.Write{Request: wire.Request{Op: wire.OpDeleteContainer, Body: []byte(path)}})
		}
	}
}

// await calls done once all that has been proposed is applied, or with the reason if the leadership ends first.
func (p *primary) await(done func(error)) {
	c := &call{done}
	p.calls = append(p.calls, c)
	p.leader.Confirm(func() {
		p.calls = slices.DeleteFunc(p.calls, func(other *call) bool { return other == c })
		done(nil)
	})
}

func (p *primary) abandon(cause error) {
	for _, c := range p.calls {
		c.done(cause)
	}
}

func sessionRequest(xid wire.Xid, timeout wire.Millis) wire.Request {
	return wire.Request{Xid: xid, Op: wire.OpCreateSession, Body: wire.AppendInt32(nil, timeout)}
}
