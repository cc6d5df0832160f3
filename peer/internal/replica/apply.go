package replica

import (
	"fmt"

	"github.com/zkensemble/zkensemble/peer/internal/journal"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// machine is the replica as ZAB sees it.
type machine struct{ r *Replica }

func (m machine) Apply(txn wire.Txn) { m.r.apply(txn) }

func (m machine) Snapshot() journal.Snapshot {
	m.r.showConfig()
	return m.r.state.Tree().View()
}

// apply carries out a transaction, and answers the request that it came from if that was made here.
func (r *Replica) apply(txn wire.Txn) {
	if r.err != nil {
		return
	}
	c := r.clients.bySession[txn.Session()]
	requested := c != nil && r.catchUpTo(c, txn)
	if r.audit != nil {
		r.auditTxn(c, requested, txn)
	}
	if err := r.state.Apply(txn); err != nil {
		r.err = fmt.Errorf("apply zxid %v: %w", txn.Zxid(), err)
		r.closeClients(r.err)
		return
	}
	r.checkpoint.txns++
	r.checkpoint.bytes += int64(len(txn))
	if r.primary != nil && r.primary.preparer != nil {
		r.primary.preparer.Applied(txn.Zxid())
	}
	if requested {
		r.complete(c, txn)
	}
	switch {
	case c == nil:
	case txn.Op() == wire.OpCloseSession && c.attached:
		r.Disconnect(c, errSessionClosed)
	case txn.Op() == wire.OpCreateSession && txn.Cxid() < 0 && c.attached && !requested:
		r.Disconnect(c, errSessionMoved)
	}
	r.shedEvents()
}

// catchUpTo reports whether txn is the client's next write. If so, it first answers all that the client asked before it:
// those reads must not see the write, and its commit proves whatever a sync before it was waiting to learn.
func (r *Replica) catchUpTo(c *Client, txn wire.Txn) bool {
	next := c.head
	for next < c.forwarded && (c.queue[next].isLocal() || c.queue[next].Op == wire.OpSync) {
		next++
	}
	if next >= c.forwarded || !r.cameFrom(txn, &c.queue[next]) {
		return false
	}
	for !c.closed && c.head < next {
		r.answerLocally(c)
	}
	return !c.closed
}

func (r *Replica) cameFrom(txn wire.Txn, q *request) bool {
	switch op := txn.Op(); {
	case txn.Cxid() != q.Xid:
		return false
	case op == wire.OpError:
		// A zkpeer leader logs SessionMoved only for Apache members, whose connection may have used the same xid.
		return txn.ErrorCode() != wire.SessionMoved || r.ledByApache()
	default:
		// The leader's own expiry of the session has cxid 0, which a client may use too.
		return (op == wire.OpCloseSession) == (q.Op == wire.OpCloseSession) && (op == wire.OpCreateSession) == (q.Op == wire.OpCreateSession)
	}
}

func (r *Replica) complete(c *Client, txn wire.Txn) {
	req, latency := r.pop(c)
	switch {
	case !c.attached && txn.Op() == wire.OpCreateSession:
		r.attach(c)
	case !c.attached:
		r.refuseSession(c)
	case r.state.SessionMoved():
		r.Disconnect(c, errSessionMoved)
	default:
		r.answer(c, req, latency, func(out []byte) []byte { return r.state.AppendReplyTo(out, req) })
		if req.Op == wire.OpCloseSession {
			r.Disconnect(c, errSessionClosed)
		}
		r.drain(c)
	}
}
