package replica

import (
	"fmt"
	"time"

	"github.com/zkensemble/zkensemble/peer/internal/prepare"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// Progress is what became of a request that was offered to [Replica.Read].
type Progress int

// The outcomes.
const (
	// Deferred means that nothing was done, and that the request needs [Replica.Submit].
	Deferred Progress = iota
	Answered
	// AnsweredFull means that the output should be sent, and the lock given up, before the next request.
	AnsweredFull
)

// Read answers a request if it is a read with nothing to wait for. The read lock is enough.
// It wakes nobody: the caller sends the output itself.
func (r *Replica) Read(c *Client, req wire.Request) Progress {
	if !req.Op.IsRead() || c.pending > 0 || c.closed || !c.admitted || r.service != serving && r.service != readOnly || r.mayOverfillWatches(req.Op) {
		return Deferred
	}
	r.clients.touch(c)
	if r.read(c, req, 0) >= fullOutput || c.caller.OverLimit() || walksManyNodes(req.Op) {
		return AnsweredFull
	}
	return Answered
}

// read answers a read, and returns the size of the unsent output. The read lock is enough.
func (r *Replica) read(c *Client, req wire.Request, latency time.Duration) int {
	size, unsent := r.reply(c, req, latency, func(out []byte) []byte { return r.state.Read(out, &c.caller, req) })
	if size > r.cfg.MaxBuffer {
		r.reportLargeReply(c, req, size)
	}
	if c.caller.OverLimit() {
		c.setEnd(errManyWatches)
	}
	return unsent
}

// reportLargeReply helps to explain a client that reconnects for ever: it drops a reply that it finds too large.
func (r *Replica) reportLargeReply(c *Client, req wire.Request, size int) {
	quiet, now := r.clients.quietUntil.Load(), int64(r.node.Now)
	if now >= quiet && r.clients.quietUntil.CompareAndSwap(quiet, now+int64(time.Minute)) {
		d := wire.NewDecoder(req.Body)
		r.log.Info("A reply is larger than jute.maxbuffer, and its client may refuse it",
			"path", d.Text(), "bytes", size, "client", c.caller.Identities[0].ID, "session", c.caller.Session.String())
	}
}

// Submit takes a client's next request, of any kind. The body is only borrowed.
func (r *Replica) Submit(c *Client, req wire.Request) {
	if c.closed || c.leaving {
		return
	}
	r.clients.touch(c)
	switch {
	case req.Op == wire.OpAuth:
		r.login(c, req)
	case !c.admitted:
		r.reject(c, req, wire.AuthRequired, errAuthRequired)
	case req.Op == wire.OpReconfig && r.cfg.Admin.OperatorOnly:
		r.enqueue(c, refusal(req, wire.ReconfigDisabled))
	case r.ledByApache() && req.Op.IsWrite() && !prepare.WellFormed(req):
		// An Apache leader gives such a request's error a zxid that it has used, which stops its followers.
		r.enqueue(c, refusal(req, wire.MarshallingError))
	case req.Op.IsRead() || req.Op.IsWrite() || req.Op == wire.OpSync:
		c.leaving = req.Op == wire.OpCloseSession
		r.enqueue(c, req)
	default:
		r.reject(c, req, wire.Unimplemented, fmt.Errorf("the client sent opcode %d", req.Op))
	}
}

// Attend goes on with a client whose output was stalled and has been sent.
func (r *Replica) Attend(c *Client) {
	if c.attached && !c.closed {
		r.clients.touch(c) // It reads, even if its pings are not being read.
	}
	r.drain(c)
}

func (r *Replica) enqueue(c *Client, req wire.Request) {
	req.Body = r.bodies.Copy(req.Body)
	q := request{Request: req, identities: c.caller.Identities, arrived: r.node.Now, cost: r.costOf(req, c.caller.Identities)}
	c.pending += q.cost
	r.clients.pending += q.cost
	c.push(q)
	if r.service == serving {
		r.forward(c)
	}
	if c.Queued() == 1 {
		r.drain(c)
	}
}

// forward sends the leader the client's writes and syncs that it does not have. They do not wait for earlier ones.
func (r *Replica) forward(c *Client) {
	for c.forwarded = max(c.forwarded, c.head); c.forwarded < len(c.queue); c.forwarded++ {
		q, w := &c.queue[c.forwarded], c.write(c.forwarded)
		switch {
		case q.isLocal():
		case q.Op == wire.OpSync:
			r.forwardSync(c, w, q.seq)
		case r.learner != nil:
			r.learner.Forward(w)
		default:
			r.primary.submit(r.node.ID, true, w)
		}
	}
}

func (r *Replica) forwardSync(c *Client, w wire.Write, seq int64) {
	r.sync(w, func() {
		c.confirmed = max(c.confirmed, seq)
		r.drain(c)
	})
}

// drain answers the requests at the head of the client's queue that wait for nothing more.
func (r *Replica) drain(c *Client) {
	for c.Queued() > 0 && r.service != held && r.canAnswerNext(c) && !c.stallIfFull() {
		r.answerLocally(c)
	}
}

// canAnswerNext reports whether the request at the head of the queue waits for nothing but room in the output.
func (r *Replica) canAnswerNext(c *Client) bool {
	q := &c.queue[c.head]
	return q.isLocal() || q.Op == wire.OpSync && q.seq <= c.confirmed || r.service == readOnly
}

// answerLocally answers the request at the head of the queue, which needs no transaction.
func (r *Replica) answerLocally(c *Client) {
	req, latency := r.pop(c)
	zxid := r.state.Tree().Zxid()
	switch {
	case !c.attached:
		r.attach(c)
	case req.Op.IsRead():
		r.queued(c, r.read(c, req, latency))
	case req.Op == refused:
		body := wire.NewDecoder(req.Body)
		r.answer(c, req, latency, func(out []byte) []byte { return wire.AppendBareReply(out, req.Xid, zxid, wire.Code(body.Int32())) })
	case r.service == readOnly && req.Op == wire.OpCloseSession:
		r.reject(c, req, wire.OK, errSessionClosed)
	case r.service == readOnly:
		r.answer(c, req, latency, func(out []byte) []byte { return wire.AppendBareReply(out, req.Xid, zxid, wire.NotReadOnly) })
	default:
		r.answer(c, req, latency, func(out []byte) []byte { return appendSyncReply(out, req, zxid) })
	}
}

func appendSyncReply(out []byte, req wire.Request, zxid wire.Zxid) []byte {
	d := wire.NewDecoder(req.Body)
	path := d.Buffer()
	if d.Err() != nil {
		return wire.AppendBareReply(out, req.Xid, zxid, wire.MarshallingError)
	}
	out, mark := wire.BeginReply(out, req.Xid, zxid, wire.OK)
	return wire.EndFrame(wire.AppendBuffer(out, path), mark)
}

func (r *Replica) pop(c *Client) (req wire.Request, latency time.Duration) {
	q := &c.queue[c.head]
	req, latency = q.Request, r.node.Now-q.arrived
	r.timings.answered(req.Op, latency)
	c.pending -= q.cost
	r.clients.pending -= q.cost
	*q = request{}
	c.head++
	return req, latency
}

func (r *Replica) answer(c *Client, req wire.Request, latency time.Duration, encode func([]byte) []byte) {
	if !c.closed {
		_, unsent := r.reply(c, req, latency, encode)
		r.queued(c, unsent)
	}
}

// queued has new output sent, and closes a connection that has gone past a limit.
func (r *Replica) queued(c *Client, unsent int) {
	r.clients.changed(c)
	if unsent > r.outputLimit() {
		r.dropSlow(c)
	} else if c.caller.OverLimit() {
		r.Disconnect(c, errManyWatches)
	}
}

func (r *Replica) sendEvent(c *Client, frame []byte) {
	c.mu.Lock()
	c.out = append(c.out, frame...)
	c.traffic.Sent++
	c.events += len(frame)
	c.mu.Unlock()
	r.clients.changed(c)
	r.clients.eventBytes += len(frame)
}
