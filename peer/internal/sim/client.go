package sim

import (
	"bytes"
	"time"

	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// call is one request of a client.
type call struct {
	wire.Operation
	xid              wire.Xid
	called, returned time.Duration
	// floor is what was committed when the call was made.
	floor wire.Zxid
	// afterSync marks a read that directly follows a sync.
	afterSync bool

	// A write has its zxid and code from the ledger.
	zxid wire.Zxid
	code wire.Code
	saw  version
	// outcome is empty until the call has been answered, or its connection has ended.
	outcome string
}

func (c *call) changesNode() bool { return c.Op.IsWrite() && c.Op != wire.OpCloseSession }

func (c *call) madeInto(cxid wire.Xid, change *wire.Change) bool {
	same := change.Op == c.Op && bytes.Equal(change.Path, c.Path) && bytes.Equal(change.Data, c.Data)
	return cxid == c.xid && (same || change.Op == wire.OpError)
}

// client is a ZooKeeper client library that checks all it is told.
type client struct {
	*process
	timeout time.Duration
	// restartsXids is set for a library that numbers each connection's requests from one.
	restartsXids bool
	// roams is set if it finds another member by itself when its connection ends.
	roams bool
	// resting ends its workload.
	resting bool

	session  *session
	password []byte
	lastZxid wire.Zxid
	lastXid  wire.Xid
	watches  []watch

	socket          *socket
	server          *machine
	attached        bool
	waiting         []*call
	sentAt, heardAt time.Duration

	drops, expiries, events int
	// scripted are the calls of a script that it has not yet asked about.
	scripted []*call
	// wroteAt is when it made the last write that was answered.
	wroteAt time.Duration
}

func (w *world) newClient(name string, timeout time.Duration) *client {
	c := &client{process: w.spawn(w.newHost(name)), timeout: timeout}
	w.clients = append(w.clients, c)
	var tick func()
	tick = func() {
		c.after(c.timeout/12, tick)
		switch silence := c.now - c.heardAt; {
		case c.socket == nil:
		case silence >= c.timeout*2/3 || !c.attached && silence >= c.timeout/3:
			c.socket.end(errSilent)
		case c.attached && c.now-c.sentAt >= c.timeout/4:
			c.send(wire.Operation{Op: wire.OpPing})
		}
	}
	tick()
	return c
}

// connect leaves any connection that the client has, without a word, and dials a member.
func (c *client) connect(to *machine) {
	if c.socket != nil {
		if m := c.server.member; c.attached && !c.socket.far.closed && m != nil && m.replica.Holding() {
			c.stats["hold: its client moved away"]++
		}
		c.socket.abort(vanishTime)
		c.disconnected()
	}
	if !c.host.reaches(to.host) {
		c.roam()
		return
	}
	c.say("dials %d", to.id)
	s := c.open(to.host)
	c.socket, c.server, c.heardAt = s, to, c.now
	to.member.serveClient(s.far)
	s.onEnd = func(cause error) {
		if c.socket == s {
			c.say("loses its connection: %v", cause)
			c.drops++
			c.disconnected()
			c.roam()
		}
	}
	s.onData = func() {
		for payload, ok := c.nextFrame(s); ok; payload, ok = c.nextFrame(s) {
			if c.heardAt = c.now; c.attached {
				c.receive(wire.NewDecoder(payload))
			} else {
				c.attach(wire.NewDecoder(payload))
			}
		}
	}
	var id wire.SessionID
	if c.session != nil {
		id = c.session.id
	}
	frame, mark := wire.BeginFrame(nil)
	frame = wire.AppendInt32(wire.AppendInt64(wire.AppendInt32(frame, int32(0)), c.lastZxid), wire.Millis(c.timeout.Milliseconds()))
	s.Send(wire.EndFrame(wire.AppendString(wire.AppendInt64(frame, id), c.password), mark))
}

func (c *client) roam() {
	if c.roams {
		c.after(c.upTo(pick(c.world, c.latency, 100*time.Millisecond, 500*time.Millisecond)), func() {
			if c.socket == nil {
				c.connect(pick(c.world, c.machines...))
			}
		})
	}
}

func (c *client) disconnected() {
	for _, lost := range c.waiting {
		lost.outcome = "connection lost"
	}
	c.socket, c.attached, c.waiting = nil, false, nil
}

// forget has the next connection ask for a new session.
func (c *client) forget() { c.session, c.password, c.watches = nil, nil, nil }

func (c *client) attach(d wire.Decoder) {
	_, timeout, id, password := d.Int32(), d.Int32(), wire.SessionID(d.Int64()), d.Buffer()
	if c.must(d.Err()); timeout == 0 {
		c.say("is told that its session has expired")
		if c.session == nil || c.session.closedAt == 0 && bytes.Equal(c.password, c.session.password) {
			c.fail(sessionLife, "%s is told that a session has expired, and it has not", c.host.name)
		}
		c.expiries++
		c.forget()
		c.socket.Close()
		return
	}
	c.say("has session %v", id)
	if c.session = c.ledger.sessions[id]; c.session == nil {
		c.fail(durability, "%s is given session %v, which is not committed", c.host.name, id)
	}
	c.attached, c.password, c.session.password, c.session.unlogged = true, password, password, nil
	if c.restartsXids {
		c.lastXid = 0
	}
	if len(c.watches) > 0 {
		c.send(wire.Operation{Op: wire.OpSetWatches})
	}
}

func (c *client) send(o wire.Operation) *call {
	call := &call{Operation: o, xid: wire.XidPing, called: c.now, floor: c.ledger.last}
	if o.Op != wire.OpPing {
		c.lastXid++
		call.xid = c.lastXid
		if c.trace != nil {
			c.say("asks xid %d: %s %s %.12s", call.xid, opNames[o.Op], o.Path, o.Data)
		}
	}
	if n := len(c.waiting); n > 0 && c.waiting[n-1].Op == wire.OpSync && o.Op == wire.OpGetData {
		call.afterSync, call.called = true, c.waiting[n-1].called
	}
	if call.changesNode() {
		c.session.unlogged = append(c.session.unlogged, call)
	}
	c.waiting, c.sentAt = append(c.waiting, call), c.now

	frame, mark := wire.BeginFrame(make([]byte, 0, 64))
	switch frame = wire.AppendInt32(wire.AppendInt32(frame, call.xid), o.Op); o.Op {
	case wire.OpPing, wire.OpCloseSession:
	case wire.OpSetWatches:
		frame = c.appendWatches(frame)
	default:
		frame = o.Append(frame)
	}
	c.socket.Send(wire.EndFrame(frame, mark))
	return call
}
