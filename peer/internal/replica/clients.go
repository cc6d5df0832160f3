package replica

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

var (
	errSlowClient    = errors.New("the client does not read what it is sent")
	errManyWatches   = errors.New("the client has set too many watches")
	errMostWatches   = errors.New("the member has too many watches, and this client has the most")
	errSilentClient  = errors.New("the client has been silent for its session's timeout")
	errHeldTooLong   = errors.New("there has been no leader for a sixth of the session's timeout")
	errSessionClosed = errors.New("the session has ended")
	errSessionMoved  = errors.New("the session has moved to another connection")
)

// IsClientFault reports whether a connection's end is one that an operator should hear of.
func IsClientFault(end error) bool {
	return errors.Is(end, errSlowClient) || errors.Is(end, errManyWatches) || errors.Is(end, errMostWatches) || errors.Is(end, errOtherEnsemble)
}

// clients is the member's open connections.
type clients struct {
	all       []*Client
	bySession map[wire.SessionID]*Client
	dirty     []*Client
	// eventBytes have been queued since the backlogs were last checked.
	eventBytes int
	pending    int
	maxWatches int64
	nextCheck  time.Duration

	// quietUntil limits the rate of reports of large replies, which are made under the read lock.
	quietUntil atomic.Int64

	touchedMu sync.Mutex
	touched   []*Client
}

func (cs *clients) add(c *Client) {
	c.index = len(cs.all)
	cs.all = append(cs.all, c)
	cs.bySession[c.caller.Session] = c
}

func (cs *clients) remove(c *Client) {
	if cs.bySession[c.caller.Session] != c {
		return
	}
	delete(cs.bySession, c.caller.Session)
	last := len(cs.all) - 1
	cs.all[c.index], cs.all[last].index = cs.all[last], c.index
	cs.all[last], cs.all = nil, cs.all[:last]
}

// changed has the client's connection woken at the end of the step.
func (cs *clients) changed(c *Client) {
	if !c.dirty {
		c.dirty = true
		cs.dirty = append(cs.dirty, c)
	}
}

func (cs *clients) wake() {
	for _, c := range cs.dirty {
		c.dirty = false
		c.wake(c.closed)
	}
	clear(cs.dirty)
	cs.dirty = cs.dirty[:0]
}

// touch notes that the client is alive. The read lock is enough.
func (cs *clients) touch(c *Client) {
	if !c.touched.Load() && !c.touched.Swap(true) {
		cs.touchedMu.Lock()
		cs.touched = append(cs.touched, c)
		cs.touchedMu.Unlock()
	}
}

func (cs *clients) collectTouches(now time.Duration, report func(wire.Touch)) {
	for _, c := range cs.touched {
		c.touched.Store(false)
		c.heardAt = now
		report(wire.Touch{Session: c.caller.Session, Timeout: c.timeout})
	}
	clear(cs.touched)
	cs.touched = cs.touched[:0]
}

// Disconnect closes a client's connection once its output is sent. Its session lives on.
func (r *Replica) Disconnect(c *Client, cause error) {
	if c.closed {
		return
	}
	c.closed = true
	if r.audit != nil {
		r.auditAbandoned(c)
	}
	r.state.Forget(&c.caller)
	r.clients.remove(c)
	r.clients.pending -= c.pending
	c.queue, c.head, c.forwarded, c.pending = nil, 0, 0, 0
	c.setEnd(cause)
	r.clients.changed(c)
}

func (r *Replica) closeClients(cause error) {
	r.service = closed
	for len(r.clients.all) > 0 {
		r.Disconnect(r.clients.all[len(r.clients.all)-1], cause)
	}
}

func (r *Replica) tickClients() {
	now := r.node.Now
	r.state.SweepWatches()
	r.maybeServeReadOnly()
	if r.service == readOnly {
		r.clients.collectTouches(now, func(wire.Touch) {})
	}
	holding := r.service == held || r.service == resuming
	if !holding && now < r.clients.nextCheck {
		return
	}
	r.clients.nextCheck = now + r.cfg.TickTime/2
	for _, c := range slices.Backward(r.clients.all) { // Disconnect moves the last one into the gap.
		switch {
		case holding && now-r.hold.since >= c.sessionTimeout()/holdShare:
			r.Disconnect(c, errHeldTooLong)
		case holding || c.touched.Load():
		case c.attached && r.Congested(c) && !r.canAnswerNext(c):
			r.clients.touch(c) // Its pings are not being read, which is not its fault.
		case now-c.heardAt > c.sessionTimeout()+2*r.cfg.TickTime:
			r.Disconnect(c, errSilentClient) // Its session may live on elsewhere, which an Apache leader does not tell.
		}
	}
}
