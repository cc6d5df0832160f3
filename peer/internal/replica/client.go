package replica

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/zkensemble/zkensemble/peer/internal/state"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// request is one that has not been answered.
type request struct {
	wire.Request
	identities []wire.Identity
	arrived    time.Duration
	cost       int
	// seq numbers the client's requests, so that a late confirmation can say which sync it is for.
	seq int64
}

// refused stands in the queue for a request that gets an error in its turn. Its body is the code.
const refused = wire.OpError

func refusal(req wire.Request, code wire.Code) wire.Request {
	return wire.Request{Xid: req.Xid, Op: refused, Body: wire.AppendInt32(nil, code)}
}

// isLocal reports whether the request is answered without the leader.
func (q *request) isLocal() bool { return q.Op.IsRead() || q.Op == refused }

// Traffic counts a connection's packets, and the time from request to reply.
type Traffic struct {
	Received, Sent int64
	// Timed is the number of replies that the latencies cover.
	Timed                                      int64
	TotalLatency, MinLatency, MaxLatency, Last time.Duration
	LastOp                                     wire.OpCode
	LastXid                                    wire.Xid
	LastZxid                                   wire.Zxid
	LastReply                                  wire.Timestamp
}

func (t *Traffic) replied(req wire.Request, latency time.Duration) {
	t.Add(Traffic{Sent: 1, Timed: 1, TotalLatency: latency, MinLatency: latency, MaxLatency: latency})
	t.Last, t.LastOp, t.LastXid = latency, req.Op, req.Xid
}

// Add counts other's packets too.
func (t *Traffic) Add(other Traffic) {
	if other.Timed > 0 && (t.Timed == 0 || other.MinLatency < t.MinLatency) {
		t.MinLatency = other.MinLatency
	}
	t.Received, t.Sent, t.Timed = t.Received+other.Received, t.Sent+other.Sent, t.Timed+other.Timed
	t.TotalLatency, t.MaxLatency = t.TotalLatency+other.TotalLatency, max(t.MaxLatency, other.MaxLatency)
}

// Client is one client connection, from its connect request on.
type Client struct {
	// These belong to the replica's lock.
	caller   state.Caller
	connect  wire.ConnectRequest
	timeout  wire.Millis
	wake     func(ending bool)
	index    int // in clients.all
	attached bool
	closed   bool
	dirty    bool
	// leaving is set once closeSession has been submitted.
	leaving  bool
	admitted bool
	heardAt  time.Duration

	queue     []request // from head on, in the order they must be answered
	head      int
	forwarded int // queue[head:forwarded] have been sent to the present leader
	pending   int
	lastSeq   int64
	confirmed int64

	touched atomic.Bool

	// These belong to mu, since the connection's writer takes the output without the replica's lock.
	mu      sync.Mutex
	out     []byte
	events  int // how many bytes of out
	end     error
	stalled bool
	traffic Traffic
}

// Output is what a connection's writer has to do next.
type Output struct {
	Bytes []byte
	// End, if set, is why the connection must be closed once Bytes have been sent.
	End error
	// Stalled means that requests wait for these bytes to be sent, and then need [Replica.Attend].
	Stalled bool
}

// TakeOutput returns what has been queued, and uses spare for what comes next. It needs no lock.
func (c *Client) TakeOutput(spare []byte) Output {
	c.mu.Lock()
	defer c.mu.Unlock()
	o := Output{Bytes: c.out, End: c.end, Stalled: c.stalled}
	c.out, c.events, c.stalled = spare[:0], 0, false
	return o
}

// Traffic returns the connection's counters, and zeroes them if asked. It needs no lock.
func (c *Client) Traffic(reset bool) Traffic {
	c.mu.Lock()
	defer c.mu.Unlock()
	t := c.traffic
	if reset {
		c.traffic = Traffic{}
	}
	return t
}

// Session returns the session and its timeout, or zero before the handshake is over. The read lock is enough.
func (c *Client) Session() wire.Touch {
	if !c.attached {
		return wire.Touch{}
	}
	return wire.Touch{Session: c.caller.Session, Timeout: c.timeout}
}

// Queued returns the number of requests that wait. The read lock is enough.
func (c *Client) Queued() int { return len(c.queue) - c.head }

func (c *Client) sessionTimeout() time.Duration { return time.Duration(c.timeout) * time.Millisecond }

// reply queues the reply that encode appends, and returns its size and that of all the unsent output.
// The read lock is enough.
func (r *Replica) reply(c *Client, req wire.Request, latency time.Duration, encode func([]byte) []byte) (size, unsent int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	before := len(c.out)
	c.out = encode(c.out)
	c.traffic.Received++
	c.traffic.replied(req, latency)
	c.traffic.LastZxid, c.traffic.LastReply = r.state.Tree().Zxid(), r.wall
	return len(c.out) - before, len(c.out)
}

// stallIfFull reports whether the output is full, and if so has the writer say when it has taken it.
func (c *Client) stallIfFull() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stalled = len(c.out) >= fullOutput
	return c.stalled
}

func (c *Client) unsentEvents() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.events
}

func (c *Client) setEnd(cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.end = cause
}

// write returns a request of the queue as the leader gets it.
func (c *Client) write(i int) wire.Write {
	return wire.Write{Request: c.queue[i].Request, Session: c.caller.Session, Identities: c.queue[i].identities}
}

func (c *Client) push(q request) {
	if c.head > len(c.queue)/2 {
		kept := copy(c.queue, c.queue[c.head:])
		clear(c.queue[kept:])
		c.queue, c.forwarded, c.head = c.queue[:kept], max(c.forwarded-c.head, 0), 0
	}
	c.lastSeq++
	q.seq = c.lastSeq
	c.queue = append(c.queue, q)
}
