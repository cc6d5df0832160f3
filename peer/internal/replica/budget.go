package replica

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/zkensemble/zkensemble/peer/internal/acl"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// This file says how much of the member one connection, and all of them together, may take up.

const (
	// fullOutput is the unsent output at which a client's reads wait for it to be sent.
	fullOutput = 256 << 10
	// maxOutput is the unsent output at which a client is disconnected. Only events, and reads that its own later
	// writes have caught up with, go past fullOutput.
	maxOutput = 128 << 20
	// maxEvents bounds the unsent events of all connections together. It is checked after each shedEvery bytes of them.
	maxEvents = 256 << 20
	shedEvery = 16 << 20
	// maxWatches bounds the memory of all connections' watches together.
	maxWatches = 1 << 30
	// A connection is not read while it has maxClientPending bytes of requests waiting, or fairPending while the
	// member has maxPending. So stalled connections cannot take away the others' pipelining.
	maxClientPending = 2 << 20
	fairPending      = 16 << 10
	maxPending       = 32 << 20
	requestOverhead  = 256
)

var authScheme = wire.AppendString(nil, acl.Auth)

// costOf returns what a request counts for while it waits. A write takes its identities to the leader,
// and its transaction has another copy for each "auth" in an ACL.
func (r *Replica) costOf(req wire.Request, identities []wire.Identity) int {
	cost := len(req.Body) + requestOverhead
	switch {
	case walksManyNodes(req.Op):
		return maxClientPending // So that only one is answered in a step.
	case len(identities) > 1 && !req.Op.IsRead():
		size := 0
		for _, id := range identities {
			size += len(id.Scheme) + len(id.ID) + 12
		}
		return cost + size + min(size*bytes.Count(req.Body, authScheme), 2*r.cfg.MaxBuffer)
	default:
		return cost
	}
}

// walksManyNodes reports whether a read can take long and give a short reply, so that no bound on output spaces a run of them.
func walksManyNodes(op wire.OpCode) bool {
	return op == wire.OpGetAllChildrenNumber || op == wire.OpGetEphemerals
}

// Congested reports whether the shell should stop reading a connection until it is next woken. The read lock is enough.
func (r *Replica) Congested(c *Client) bool {
	return c.pending > 0 && !c.attached || c.pending >= maxClientPending || c.pending >= fairPending && r.clients.pending >= maxPending
}

func (r *Replica) outputLimit() int { return maxOutput + 4*r.cfg.MaxBuffer }

// shedEvents disconnects the clients that are furthest behind with their events, until the rest are within the bounds.
func (r *Replica) shedEvents() {
	if r.clients.eventBytes < shedEvery {
		return
	}
	r.clients.eventBytes = 0
	type backlog struct {
		client *Client
		bytes  int
	}
	var backlogs []backlog
	total := 0
	for _, c := range r.clients.all {
		if unsent := c.unsentEvents(); unsent > fullOutput {
			backlogs, total = append(backlogs, backlog{c, unsent}), total+unsent
		}
	}
	slices.SortStableFunc(backlogs, func(a, b backlog) int { return cmp.Compare(b.bytes, a.bytes) })
	for _, b := range backlogs {
		if total > maxEvents || b.bytes > r.outputLimit() {
			total -= b.bytes
			r.dropSlow(b.client)
		}
	}
}

// mayOverfillWatches reports whether a read must be taken in a step, at whose end [Replica.shedWatches] runs.
// Under the read lock, any number of connections could each add a great many watches at once.
func (r *Replica) mayOverfillWatches(op wire.OpCode) bool {
	return op == wire.OpSetWatches || op == wire.OpSetWatches2 || r.state.WatchBytes() > r.clients.maxWatches
}

// shedWatches disconnects the clients that watch the most, until the rest are within the bound.
// It waits while a closed connection's watches are being dropped, since new ones then only take their room.
func (r *Replica) shedWatches() {
	for r.state.WatchBytes() > r.clients.maxWatches && !r.state.SweepingWatches() {
		greediest := slices.MaxFunc(r.clients.all, func(a, b *Client) int { return cmp.Compare(a.caller.WatchBytes(), b.caller.WatchBytes()) })
		r.Disconnect(greediest, errMostWatches)
	}
}

// dropSlow frees a client's output at once. It then misses all after some point, as on any broken connection.
func (r *Replica) dropSlow(c *Client) {
	r.Disconnect(c, errSlowClient)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.out = nil
}
