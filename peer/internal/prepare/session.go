package prepare

import (
	"slices"

	"github.com/zkensemble/zkensemble/peer/internal/tree"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// sessionDraft is a session as it will be once the pending transactions have been applied.
type sessionDraft struct {
	id     wire.SessionID
	zxid   wire.Zxid
	closed bool
	// newestEphemeral starts the chain of the drafts that create its nodes.
	newestEphemeral serial
}

type pendingSessions struct {
	latest map[wire.SessionID]sessionDraft
	drafts queue[sessionDraft]
}

func (p *pendingSessions) save(d sessionDraft, h *wire.TxnHeader) {
	if p.latest == nil {
		p.latest = map[wire.SessionID]sessionDraft{}
	}
	d.id, d.zxid = h.Session, h.Zxid
	p.latest[d.id] = d
	p.drafts.push(d)
}

func (p *pendingSessions) release(zxid wire.Zxid) {
	for p.drafts.len() > 0 && p.drafts.oldest().zxid <= zxid {
		if id := p.drafts.oldest().id; p.latest[id].zxid <= zxid {
			delete(p.latest, id)
		}
		p.drafts.dropOldest()
	}
}

// SessionOpen reports whether a session will exist once the pending transactions have been applied.
func (p *Preparer) SessionOpen(id wire.SessionID) bool {
	if d, pending := p.sessions.latest[id]; pending {
		return !d.closed
	}
	_, exists := p.tree.SessionTimeout(id)
	return exists
}

func (p *Preparer) callerOpen() bool { return p.header.Session == 0 || p.SessionOpen(p.header.Session) }

// createSession opens a session. With a negative xid it resumes one, which must then be open.
func (p *Preparer) createSession(dst, body []byte) ([]byte, wire.Code) {
	d := wire.NewDecoder(body)
	timeout := d.Int32()
	session := p.sessions.latest[p.header.Session]
	switch {
	case d.Err() != nil:
		return dst, wire.MarshallingError
	case p.header.Session == 0, session.closed, p.header.Cxid < 0 && !p.SessionOpen(p.header.Session):
		return dst, wire.SessionExpired
	}
	p.sessions.save(session, &p.header)
	return wire.AppendInt32(dst, timeout), wire.OK
}

// noteEphemerals adds the ephemeral nodes created after mark to the caller's chain.
func (p *Preparer) noteEphemerals(mark serial) {
	for s := mark + 1; s <= p.nodes.drafts.newest(); s++ {
		if d := p.nodes.drafts.at(s); d.born == s && d.Lifetime.Kind == tree.Ephemeral {
			session := p.sessions.latest[p.header.Session]
			d.olderEphemeral, session.newestEphemeral = session.newestEphemeral, s
			p.sessions.save(session, &p.header)
		}
	}
}

// closeSession deletes the caller's nodes, and lists as many as fit in jute.maxbuffer (ZOOKEEPER-4306).
// Members delete the rest all the same.
func (p *Preparer) closeSession(dst []byte) []byte {
	limit := len(dst) - wire.TxnHeaderSize + p.options.maxBuffer()
	dst, listed := wire.BeginVector(dst)
	var node draft
	remove := func() {
		if len(dst)+4+len(node.path) <= limit {
			dst = wire.AppendString(dst, node.path)
			listed.Len++
		}
		p.detach(&node)
	}
	id, gone := p.header.Session, p.nodes.drafts.gone
	for path := range p.tree.Ephemerals(id) {
		if p.nodes.load(&node, path) && node.born <= gone {
			remove()
		}
	}
	var inFlight []serial
	for s := p.sessions.latest[id].newestEphemeral; s > gone; s = p.nodes.drafts.at(s).olderEphemeral {
		inFlight = append(inFlight, s)
	}
	for _, s := range slices.Backward(inFlight) {
		if p.nodes.load(&node, p.nodes.drafts.at(s).path) && node.born == s {
			remove()
		}
	}
	p.sessions.save(sessionDraft{closed: true}, &p.header)
	return listed.End(dst)
}
