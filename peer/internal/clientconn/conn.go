package clientconn

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/zkensemble/zkensemble/peer/internal/admin"
	"github.com/zkensemble/zkensemble/peer/internal/netio"
	"github.com/zkensemble/zkensemble/peer/internal/replica"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

const (
	handshakeTimeout = 10 * time.Second
	// maxHandshake is far more than a connect request takes.
	maxHandshake = 1 << 10
	// linger is how long a closing connection gets to take its last bytes.
	linger            = time.Second
	largestIdleBuffer = 512 << 10
)

// conn is one connection. Its goroutine reads, answers plain reads and sends those replies itself.
// Other output is sent by whichever goroutine caused it, or, if that might block, by one that lasts only for that write.
type conn struct {
	server *Server
	socket net.Conn
	addr   netip.AddrPort
	since  time.Time
	secure bool
	client atomic.Pointer[replica.Client]
	in     *netio.Reader
	// woken is raised whenever the replica may have made room.
	woken netio.Signal

	writing   sync.Mutex
	spare     []byte
	scheduled atomic.Bool
	ended     atomic.Pointer[error]

	credentials
}

func (c *conn) serve() {
	c.in, c.woken = netio.NewReader(c.socket), netio.NewSignal()
	err := c.open()
	if client := c.client.Load(); client != nil {
		err = c.converse(client)
		c.server.engine.Step(func(r *replica.Replica) { r.Disconnect(client, err) })
		c.flush()
		err = client.TakeOutput(nil).End // The replica's reason, and not the failed write that followed from it.
	}
	if errors.Is(err, wire.ErrTooLarge) || errors.Is(err, wire.ErrMalformed) || replica.IsClientFault(err) {
		c.server.report(c, "Closed a client's connection", err.Error())
	} else if err != nil {
		c.server.cfg.Log.V(2).Info("A client's connection ended", "client", c.addr.String(), "cause", err.Error())
	}
	c.finish(err)
	// Closing with unread input would reset the connection, and could destroy the last reply on its way.
	_, _ = io.Copy(io.Discard, c.socket)
}

// open reads the connect request, or answers a four-letter word.
func (c *conn) open() error {
	if err := errors.Join(c.socket.SetDeadline(time.Now().Add(handshakeTimeout)), c.in.Fill(4)); err != nil {
		return err
	}
	if first := c.in.Bytes()[:4]; admin.IsFourLetterWord(first) {
		c.in.Consume(len(first))
		_, err := c.socket.Write(c.server.cfg.Admin.FourLetterWord(string(first), c.in))
		return err
	}
	_, size, err := wire.CutFrame(c.in.Bytes(), maxHandshake)
	if err := errors.Join(err, c.in.Fill(size)); err != nil {
		return fmt.Errorf("the connect request: %w", err)
	}
	payload, _, _ := wire.CutFrame(c.in.Bytes(), maxHandshake)
	c.in.Consume(size)
	req, err := wire.DecodeConnectRequest(payload)
	if err != nil {
		return fmt.Errorf("the connect request: %w", err)
	}
	if err := c.socket.SetDeadline(time.Time{}); err != nil {
		return err
	}
	c.server.engine.Step(func(r *replica.Replica) {
		c.client.Store(r.Connect(req, c.identities, c.wake))
	})
	return nil
}

// batch is one pass over the requests that have arrived.
type batch struct {
	need      int // the bytes to wait for before the next pass
	answered  bool
	deferred  bool
	congested bool
	err       error
	aside     *wire.Request // answered once the lock has been released
}

func (c *conn) converse(client *replica.Client) error {
	e := c.server.engine
	for b := (batch{congested: true}); ; {
		for b.congested && c.ended.Load() == nil {
			if e.View(func(r *replica.Replica) { b.congested = r.Congested(client) }); b.congested {
				<-c.woken
			}
		}
		err := c.in.Fill(b.need)
		if ended := c.ended.Load(); ended != nil {
			return *ended
		} else if err != nil {
			return err
		}
		b = batch{}
		if e.View(func(r *replica.Replica) { c.pass(r, client, &b, false) }); b.deferred {
			e.Step(func(r *replica.Replica) { c.pass(r, client, &b, true) })
		}
		if b.answered {
			c.flush()
		}
		if b.aside != nil && b.aside.Op == wire.OpSASL {
			c.logIn(client, *b.aside)
		} else if b.aside != nil {
			c.survey(client, *b.aside)
		}
		if b.err != nil {
			return b.err
		}
	}
}

// pass offers the replica each request that has arrived. Without the write lock, it stops at the first that needs it.
func (c *conn) pass(r *replica.Replica, client *replica.Client, b *batch, locked bool) {
	for !b.congested {
		payload, size, err := wire.CutFrame(c.in.Bytes(), c.server.cfg.MaxFrame)
		if err != nil || size > len(c.in.Bytes()) {
			b.need, b.err = size, err
			return
		}
		req, err := wire.DecodeRequest(payload)
		if err != nil {
			b.err = fmt.Errorf("a request's header: %w", err)
			return
		}
		if req.Op == wire.OpSASL || req.Op == wire.OpSurvey {
			c.in.Consume(size)
			b.aside, b.deferred = new(req), false
			return
		}
		progress := r.Read(client, req)
		if b.deferred = progress == replica.Deferred; b.deferred && !locked {
			return
		}
		c.in.Consume(size)
		if b.deferred {
			r.Submit(client, req)
			b.congested = r.Congested(client)
		} else if b.answered = true; progress == replica.AnsweredFull {
			return
		}
	}
}

// wake is called under the replica's lock.
func (c *conn) wake(ending bool) {
	c.woken.Raise() // Even if its goodbye is postponed, since a member that fails says none.
	if ending {
		_ = c.socket.SetWriteDeadline(time.Now().Add(linger)) // It fails only on a socket that is closed already.
		if c.server.stopping.Load() {
			return
		}
	}
	if !c.scheduled.Swap(true) {
		c.server.engine.PushAfterStep(c)
	}
}

// Push implements engine.Outlet.
func (c *conn) Push() {
	if !c.writing.TryLock() {
		go c.flush()
		return
	}
	out := c.take()
	if out.Bytes = netio.Offer(c.socket, out.Bytes); len(out.Bytes) == 0 && out.End == nil && !out.Stalled {
		c.writing.Unlock()
		return
	}
	go c.send(out)
}

// flush sends all the output in one write.
func (c *conn) flush() {
	c.writing.Lock()
	c.send(c.take())
}

func (c *conn) take() replica.Output {
	c.scheduled.Store(false)
	out := c.client.Load().TakeOutput(c.spare)
	if c.spare = out.Bytes; cap(c.spare) > largestIdleBuffer && len(c.spare) < cap(c.spare)/4 {
		c.spare = nil
	}
	if c.ended.Load() != nil {
		out.Bytes = nil
	}
	return out
}

// send releases the writing lock, which its caller has taken.
func (c *conn) send(out replica.Output) {
	defer c.writing.Unlock()
	if len(out.Bytes) > 0 {
		if _, err := c.socket.Write(out.Bytes); err != nil && out.End == nil {
			out.End = err
		}
	}
	if out.End != nil {
		c.finish(out.End)
	} else if out.Stalled {
		c.server.engine.Step(func(r *replica.Replica) { r.Attend(c.client.Load()) })
	}
}

// finish tells the client that no more is coming, and gives it a moment to hang up.
func (c *conn) finish(cause error) {
	if !c.ended.CompareAndSwap(nil, &cause) {
		return
	}
	if half, ok := c.socket.(interface{ CloseWrite() error }); !ok || half.CloseWrite() != nil || c.socket.SetReadDeadline(time.Now().Add(linger)) != nil {
		c.socket.Close()
	}
	c.woken.Raise()
}
