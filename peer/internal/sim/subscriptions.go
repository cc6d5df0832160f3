package sim

import (
	"slices"
	"strings"

	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// subscription is a persistent watch.
type subscription struct {
	path      string
	recursive bool
}

func (s subscription) covers(c change) bool {
	if !s.recursive {
		return c.path == s.path
	}
	return c.event != wire.NodeChildrenChanged && (s.path == root || c.path == s.path || strings.HasPrefix(c.path, s.path+"/"))
}

// appendRequest encodes the body of an addWatch or a removeWatches.
func (s subscription) appendRequest(dst []byte, op wire.OpCode) []byte {
	var kind int32
	if op == wire.OpRemoveWatches {
		kind = 4
	}
	if s.recursive {
		kind++
	}
	return wire.AppendInt32(wire.AppendString(dst, s.path), kind)
}

// subscriber is what a client must hear through its persistent watches: each change once and in order, while it is connected.
type subscriber struct {
	subscriptions []subscription
	// owed are the changes up to reckoned that it has yet to hear of.
	owed     []change
	reckoned wire.Zxid
}

func (c *client) subscribe(op wire.OpCode, s subscription) *call {
	return c.ask(&call{Operation: wire.Operation{Op: op, Path: []byte(s.path)}, subscription: s})
}

func (c *client) reckonThrough(z wire.Zxid) {
	for _, change := range c.ledger.tree.changesBetween(c.reckoned, z) {
		if slices.ContainsFunc(c.subscriptions, func(s subscription) bool { return s.covers(change) }) {
			c.owed = append(c.owed, change)
		}
	}
	c.reckoned = max(c.reckoned, z)
}

// checkSubscriptions fails if a reply shows the client a state that it has not had every event for.
func (c *client) checkSubscriptions(call *call, zxid wire.Zxid, code wire.Code) {
	if c.reckonThrough(zxid); call.Op == wire.OpSetWatches2 {
		c.owed = nil // The protocol does not tell a persistent watch what happened while its client was away.
	}
	if len(c.owed) > 0 {
		c.fail(watchEvents, "%s is answered from %v with no event for %v", c.host.name, zxid, c.owed[0])
	}
	switch i := slices.Index(c.subscriptions, call.subscription); {
	case call.Op == wire.OpAddWatch && i < 0:
		c.subscriptions = append(c.subscriptions, call.subscription)
	case call.Op != wire.OpRemoveWatches:
	case (code == wire.OK) != (i >= 0):
		c.fail(watchEvents, "%s hears %q on removing the watch %v", c.host.name, call.outcome, call.subscription)
	case i >= 0:
		c.subscriptions = slices.Delete(c.subscriptions, i, i+1)
	}
}

// wasOwed reports whether an event is one that a persistent watch was due, and fails if another was due before it.
func (c *client) wasOwed(event change) bool {
	c.reckonThrough(event.zxid)
	i := slices.Index(c.owed, event)
	if i < 0 {
		return false
	}
	// A session's ephemerals go in any order.
	if first := c.owed[0]; i > 0 && (first.zxid != event.zxid || c.ledger.entries[event.zxid].txn.Op() != wire.OpCloseSession) {
		c.fail(watchEvents, "%s has an event for %v before the one for %v", c.host.name, event, first)
	}
	c.owed = slices.Delete(c.owed, i, i+1)
	c.stats["watch events: persistent"]++
	if m := c.server.member; m != nil && m.status.Epoch > c.lastZxid.Epoch() {
		c.stats["hold: a persistent watch heard on after an election"]++
	}
	return true
}
