package replica

import (
	"time"

	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// This file tells the log what clients have done. Each write is audited by the member that it was sent to.

// auditTxn comes before txn is applied. requested means that it is the outcome of the first request in c's queue.
func (r *Replica) auditTxn(c *Client, requested bool, txn wire.Txn) {
	switch {
	case txn.Op() == wire.OpCloseSession && r.service != closed: // Not the past, as it is loaded or synced.
		r.audit.Closed(txn.Session(), r.state.Tree().Ephemerals(txn.Session()))
	case requested:
		r.audit.Applied(c.write(c.head), txn)
	}
}

// auditAbandoned keeps a client from escaping the audit by hanging up before its writes commit.
func (r *Replica) auditAbandoned(c *Client) {
	for i := c.head; i < c.forwarded; i++ {
		r.audit.Invoked(c.write(i))
	}
}

// reportQuotas names, at most once a minute, each quota that a write has gone past. That is all that a soft one does.
func (p *primary) reportQuotas() {
	now := p.r.node.Now
	if now < p.quotasQuietUntil {
		return
	}
	for _, b := range p.preparer.TakeBreaches() {
		p.quotasQuietUntil = now + time.Minute
		p.r.log.Info("Quota exceeded", "path", b.Root, "count", b.Total.Count, "bytes", b.Total.Bytes, "refused", b.Hard)
	}
}
