package sim

import (
	"slices"
	"strings"

	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// watch waits for the first change to a node, or to the root's children, after a zxid.
type watch struct {
	path   string
	since  wire.Zxid
	absent bool
}

// receive checks a reply or an event against the ledger.
func (c *client) receive(d wire.Decoder) {
	xid, zxid, code := wire.Xid(d.Int32()), wire.Zxid(d.Int64()), wire.Code(d.Int32())
	if xid == wire.XidNotification {
		event, _, path := wire.EventType(d.Int32()), d.Int32(), d.Text()
		c.notified(change{zxid, path, event})
		return
	}
	if len(c.waiting) == 0 || c.waiting[0].xid != xid {
		c.fail(sessionOrder, "%s gets a reply to xid %d out of turn", c.host.name, xid)
	}
	call := c.waiting[0]
	c.waiting = c.waiting[1:]
	call.returned, call.outcome = c.now, describeCode(code)
	if c.trace != nil && call.Op != wire.OpPing {
		c.say("hears xid %d: %s at %v", xid, call.outcome, zxid)
	}
	if code == wire.Unimplemented {
		return // It was refused before it reached the history.
	}
	c.checkPosition(call, zxid, code)
	c.checkWatches(call, zxid)
	c.checkSubscriptions(call, zxid, code)
	switch c.lastZxid = zxid; call.Op {
	case wire.OpGetData, wire.OpExists, wire.OpGetChildren:
		c.checkRead(call, code, d)
	case wire.OpCreate, wire.OpSetData, wire.OpMulti:
		c.checkResults(call, code, d)
	case wire.OpCloseSession:
		c.forget()
		c.socket.Close()
	default:
	}
}

func (c *client) checkPosition(call *call, zxid wire.Zxid, code wire.Code) {
	name := c.host.name
	switch {
	case !c.ledger.isCommitted(zxid):
		c.fail(durability, "%s is answered from %v, which is not committed", name, zxid)
	case zxid < c.lastZxid || zxid == c.lastZxid && call.changesNode():
		c.fail(sessionOrder, "%s is answered from %v, having seen %v", name, zxid, c.lastZxid)
	case call.Op == wire.OpSync && zxid < call.floor:
		c.fail(linearizable, "%s syncs to %v, and %v was committed before it asked", name, zxid, call.floor)
	case !call.changesNode():
	case call.zxid != zxid || call.code != code:
		c.fail(sessionOrder, "%s hears %q at %v for xid %d, and the history has %q at %v",
			name, call.outcome, zxid, call.xid, describeCode(call.code), call.zxid)
	default:
		c.wroteAt = call.called
		if call.floor.Epoch() < zxid.Epoch() {
			c.stats["hold: a write went to the next leader"]++
		} else if m := c.server.member; m != nil && zxid.Epoch() < m.status.Epoch {
			c.stats["hold: a write was answered from the last leader's history"]++
		}
	}
}

func (c *client) checkResults(call *call, code wire.Code, d wire.Decoder) {
	if code != wire.OK {
		return
	}
	heard := make([]result, len(call.steps))
	for i := range heard {
		op := call.Op
		if op == wire.OpMulti {
			op, _, _ = wire.OpCode(d.Int32()), d.Bool(), d.Int32()
		}
		switch op {
		case wire.OpCreate:
			heard[i].created = d.Text()
		case wire.OpSetData:
			heard[i].number = d.Stat().Version
		case wire.OpError:
			heard[i].code = wire.Code(d.Int32())
		default:
		}
	}
	if c.must(d.Err()); !slices.Equal(heard, call.results) {
		c.fail(agreement, "%s hears %+v for xid %d, and the history has %+v", c.host.name, heard, call.xid, call.results)
	}
	call.outcome = describeCode(failure(heard))
}

func (c *client) checkRead(call *call, code wire.Code, d wire.Decoder) {
	path := string(call.Path)
	want := c.ledger.tree.at(path, c.lastZxid)
	switch {
	case code != wire.OK:
	case call.Op == wire.OpGetData:
		call.saw = versionOf(d.Buffer(), d.Stat())
	case call.Op == wire.OpExists:
		call.saw = versionOf([]byte(want.data), d.Stat())
	default:
		var children []string
		for name := range d.Paths().All() {
			if string(name) != "zookeeper" {
				children = append(children, root+string(name))
			}
		}
		slices.Sort(children)
		call.saw, want = version{exists: true, data: strings.Join(children, " ")}, version{exists: true, data: want.data}
	}
	if call.saw != want {
		c.fail(agreement, "at %v, %s reads %s as %v, and the history has %v", c.lastZxid, c.host.name, path, call.saw, want)
	}
	if call.afterSync {
		c.history.add(call, call.Operation, code)
	}
	if call.Watch && (want.exists || call.Op == wire.OpExists) && c.watchOn(path) < 0 {
		c.watches = append(c.watches, watch{path, c.lastZxid, !want.exists})
	}
}

func (c *client) watchOn(path string) int {
	return slices.IndexFunc(c.watches, func(w watch) bool { return w.path == path })
}

// checkWatches fails if a reply shows the client a state in which a watch should have fired.
func (c *client) checkWatches(call *call, zxid wire.Zxid) {
	for i, w := range c.watches {
		// The protocol cannot tell of a node that came and went while the client was away.
		if (call.Op == wire.OpSetWatches || call.Op == wire.OpSetWatches2) && w.absent && !c.ledger.tree.at(w.path, zxid).exists {
			c.watches[i].since = zxid
		} else if change, changed := c.ledger.tree.changeAfter(w.path, w.since); changed && change.zxid <= zxid {
			c.fail(watchEvents, "%s is answered from %v with no event for %s, which changed at %v", c.host.name, zxid, w.path, change.zxid)
		}
	}
}

// notified checks an event. One stands for all of the client's watches that it concerns.
func (c *client) notified(event change) {
	c.say("hears that %s changed", event.path)
	if strings.HasPrefix(event.path, "/zookeeper/") {
		return // The model has no such nodes.
	}
	owed := c.wasOwed(event)
	if i := c.watchOn(event.path); i >= 0 && (event.path == root) == (event.event == wire.NodeChildrenChanged) {
		c.checkFirstChange(c.watches[i], event)
		c.watches = slices.Delete(c.watches, i, i+1)
	} else if !owed {
		c.fail(watchEvents, "%s has an event for %v, which is due to none of its watches", c.host.name, event)
	}
	c.events++
	c.stats["watch events"]++
}

func (c *client) checkFirstChange(w watch, event change) {
	first, changed := c.ledger.tree.changeAfter(w.path, w.since)
	want := wire.NodeDataChanged
	switch {
	case w.path == root:
		want = wire.NodeChildrenChanged
	case w.absent:
		want = wire.NodeCreated
	case !first.exists:
		want = wire.NodeDeleted
	}
	// An event that setWatches gives has no zxid, and sums up all that was missed.
	if !changed || event.zxid != wire.NoZxid && (event.zxid != first.zxid || event.event != want) {
		c.fail(watchEvents, "%s has an event for %v, and the first change after %v was at %v", c.host.name, event, w.since, first.zxid)
	}
}

// appendWatches encodes the body of a setWatches, or if there are persistent watches, of a setWatches2.
func (c *client) appendWatches(dst []byte) []byte {
	const data, absent, children, persistent, recursive = 0, 1, 2, 3, 4
	var lists [recursive + 1][]string
	for _, w := range c.watches {
		kind := data
		if w.path == root {
			kind = children
		} else if w.absent {
			kind = absent
		}
		lists[kind] = append(lists[kind], w.path)
	}
	for _, s := range c.subscriptions {
		kind := persistent
		if s.recursive {
			kind = recursive
		}
		lists[kind] = append(lists[kind], s.path)
	}
	dst = wire.AppendInt64(dst, c.lastZxid)
	for kind, paths := range lists {
		if kind < persistent || len(c.subscriptions) > 0 {
			dst = wire.AppendInt32(dst, int32(len(paths)))
		}
		for _, path := range paths {
			dst = wire.AppendString(dst, path)
		}
	}
	return dst
}
