package sim

import (
	"bytes"
	"slices"
	"time"

	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// call is one request of a client.
type call struct {
	wire.Operation
	// steps are the operations of a multi, or the one of any other write.
	steps        []wire.Operation
	subscription subscription

	xid              wire.Xid
	called, returned time.Duration
	// floor is what was committed when the call was made.
	floor wire.Zxid
	// afterSync marks a read that directly follows a sync.
	afterSync bool

	// A write has its zxid, code and results from the ledger.
	zxid    wire.Zxid
	code    wire.Code
	results []result
	saw     version
	// outcome is empty until the call has been answered, or its connection has ended.
	outcome string
}

func (c *call) changesNode() bool { return c.Op.IsWrite() && c.Op != wire.OpCloseSession }

func (c *call) madeInto(cxid wire.Xid, changes []wire.Change) bool {
	return cxid == c.xid && slices.EqualFunc(c.steps, changes, func(o wire.Operation, change wire.Change) bool {
		samePath := bytes.Equal(change.Path, o.Path) || o.Mode.IsSequential() && bytes.HasPrefix(change.Path, o.Path)
		return change.Op == wire.OpError || change.Op == o.Op && samePath && bytes.Equal(change.Data, o.Data)
	})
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
	subscriber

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
func (c *client) forget() {
	c.session, c.password, c.watches, c.subscriber = nil, nil, nil, subscriber{}
}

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
	if len(c.subscriptions) > 0 {
		c.send(wire.Operation{Op: wire.OpSetWatches2})
	} else if len(c.watches) > 0 {
		c.send(wire.Operation{Op: wire.OpSetWatches})
	}
}

func (c *client) send(o wire.Operation) *call {
	return c.ask(&call{Operation: o, steps: []wire.Operation{o}})
}

func (c *client) multi(steps []wire.Operation) *call {
	return c.ask(&call{Operation: wire.Operation{Op: wire.OpMulti}, steps: steps})
}

func (c *client) ask(call *call) *call {
	o := call.Operation
	call.xid, call.called, call.floor = wire.XidPing, c.now, c.ledger.last
	if o.Op != wire.OpPing {
		c.lastXid++
		call.xid = c.lastXid
		if c.trace != nil {
			c.say("asks xid %d: %s", call.xid, describeCall(call))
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
	case wire.OpSetWatches, wire.OpSetWatches2:
		frame = c.appendWatches(frame)
	case wire.OpAddWatch, wire.OpRemoveWatches:
		frame = call.subscription.appendRequest(frame, o.Op)
	case wire.OpMulti:
		frame = wire.AppendMulti(frame, call.steps...)
	default:
		frame = o.Append(frame)
	}
	c.socket.Send(wire.EndFrame(frame, mark))
	return call
}
