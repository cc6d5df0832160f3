package transport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"github.com/zkensemble/zkensemble/peer/internal/auth"
	"github.com/zkensemble/zkensemble/peer/internal/netio"
	"github.com/zkensemble/zkensemble/peer/internal/replica"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
	"github.com/zkensemble/zkensemble/peer/quorum"
)

const (
	firstRedial      = 20 * time.Millisecond
	maxElectionQueue = 4 << 20
	// maxRemotes bounds the members, listed or not, that can have an election connection.
	maxRemotes = 1024
)

// electionHeartbeat is a frame too short to be a notification. Only zkpeers are sent it.
var electionHeartbeat = wire.AppendString(nil, "\x00")

// remote is another member. One goroutine serves it, so a dead one delays nobody else. The transport's lock guards it.
type remote struct {
	id     quorum.ServerID
	addr   string
	listed bool
	// offer is a connection from it that is yet to be served, and called is set if it has asked to be dialled.
	offer  *greeted
	called bool
	// interrupt ends whatever its goroutine is doing, so that it sees the offer or the call.
	interrupt context.CancelFunc
	conn      *conn
	// host is at the other end of conn. misses counts the links in a row that went there and found no zkpeer leading.
	host   string
	misses atomic.Uint32
}

// greeted is a connection from another member that waits for that member's goroutine.
type greeted struct {
	opened
	done chan struct{}
}

func (t *Transport) remote(id quorum.ServerID) *remote {
	r := t.remotes[id]
	if r == nil {
		r = &remote{id: id, interrupt: func() {}}
		t.remotes[id] = r
		t.start(func() { t.keepConnected(r) })
	}
	return r
}

// ServeElection handles a connection to the election port. Only one that the higher ID dialled survives;
// one from the lower is a request to be called back.
func (t *Transport) ServeElection(socket net.Conn) {
	var greeting wire.Greeting
	o, err := t.accept(socket, func(conn net.Conn, in *netio.Reader) (err error) {
		if greeting, err = readGreeting(in); err != nil {
			return err
		}
		return t.check(conn, greeting.ID)
	})
	if err != nil {
		return
	}
	if greeting.ID == t.cfg.Self.ID {
		t.report("Another member has the same myid as this one", "id", greeting.ID,
			"itsAddress", socket.RemoteAddr().String(), "thisAddress", socket.LocalAddr().String())
		return
	}
	offer := &greeted{opened: o, done: make(chan struct{})}
	if t.pass(greeting, offer) {
		select {
		case <-offer.done:
		case <-t.ctx.Done():
		}
	}
}

func readGreeting(in *netio.Reader) (wire.Greeting, error) {
	for {
		g, size, err := wire.CutGreeting(in.Bytes())
		if err != nil {
			return g, err
		}
		if size <= len(in.Bytes()) {
			in.Consume(size)
			return g, nil
		}
		if err := in.Fill(size); err != nil {
			return g, err
		}
	}
}

// pass tells the sender's goroutine of a greeting, and reports whether that will use the connection.
func (t *Transport) pass(g wire.Greeting, offer *greeted) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.remotes[g.ID] == nil && len(t.remotes) >= maxRemotes {
		return false
	}
	r := t.remote(g.ID)
	if _, known := t.hosts[g.ID]; !known {
		t.noteHost(g.ID, offer.remoteHost())
	}
	if !r.listed {
		r.addr, _, _ = strings.Cut(g.Address, "|")
	}
	r.interrupt()
	if g.ID < t.self.ID {
		r.called = true
		return false
	}
	if r.offer != nil {
		close(r.offer.done)
	}
	r.offer = offer
	return true
}

func (t *Transport) keepConnected(r *remote) {
	pause := firstRedial
	for {
		ctx, offer, addr, wanted := t.nextAttempt(r)
		if !wanted {
			return
		}
		began := time.Now()
		if offer != nil {
			t.converse(ctx, r, offer.opened)
			close(offer.done)
		} else if o, err := t.connect(ctx, r.id, addr, t.greeting); err != nil {
			t.cfg.Log.V(2).Info("Cannot reach a member", "id", r.id, "cause", err.Error())
		} else if r.id < t.cfg.Self.ID {
			t.converse(ctx, r, o)
		} else {
			t.hangUp(ctx, o.socket)
		}
		if pause = min(2*pause, t.cfg.PeerTimeout); time.Since(began) > t.cfg.PeerTimeout {
			pause = firstRedial
		}
		if r.id > t.cfg.Self.ID {
			pause = t.cfg.PeerTimeout // It dials by itself, and a request that crossed its dial would break that connection.
		}
		netio.Sleep(ctx, pause)
	}
}

// nextAttempt says what to do for a remote, or forgets it if it is not listed and has asked for nothing.
func (t *Transport) nextAttempt(r *remote) (ctx context.Context, offer *greeted, addr string, wanted bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	r.interrupt()
	if t.ctx.Err() != nil || !r.listed && !r.called && r.offer == nil {
		delete(t.remotes, r.id)
		delete(t.hosts, r.id)
		return nil, nil, "", false
	}
	ctx, r.interrupt = context.WithCancel(t.ctx)
	offer, r.offer, r.called = r.offer, nil, false
	return ctx, offer, r.addr, true
}

// greeting is what this member says first on a socket that it has dialled.
func (t *Transport) greeting(socket net.Conn) []byte {
	t.mu.Lock()
	self := t.self
	t.mu.Unlock()
	if quorum.IsWildcard(self.Host) {
		self.Host, _, _ = net.SplitHostPort(socket.LocalAddr().String())
	}
	return wire.Greeting{ID: self.ID, Address: self.ElectionAddr()}.Append(nil)
}

// hangUp lets the other end close first. Closing with input unread, such as a TLS session ticket,
// would reset the connection, perhaps before the greeting has been read.
func (t *Transport) hangUp(ctx context.Context, socket net.Conn) {
	defer socket.Close()
	defer context.AfterFunc(ctx, func() { socket.Close() })()
	if auth.CloseWrite(socket) == nil && socket.SetReadDeadline(time.Now().Add(t.openingTimeout())) == nil {
		_, _ = io.Copy(io.Discard, socket)
	}
}

// converse carries notifications until the connection ends.
func (t *Transport) converse(ctx context.Context, r *remote, o opened) {
	c := t.newConn(ctx, electionHeartbeat, maxElectionQueue)
	t.setConn(r, c, o.remoteHost())
	t.engine.Step(func(rep *replica.Replica) { rep.PeerUp(r.id) })
	err := c.run(o.socket, func() error { return t.readNotifications(r.id, c, o.reader(c)) })
	t.setConn(r, nil, "")
	t.engine.Step(func(rep *replica.Replica) { rep.PeerDown(r.id) })
	if errors.Is(err, errImpostor) {
		t.report("Refused a member", "address", o.socket.RemoteAddr().String(), "cause", err.Error())
	}
	t.cfg.Log.V(1).Info("An election connection ended", "id", r.id, "cause", err.Error())
}

func (t *Transport) setConn(r *remote, c *conn, host string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	r.conn, r.host = c, host
}

var errImpostor = errors.New("it is not who it should be")

// readNotifications withholds a zkpeer's word until its first heartbeat, which shows that it hears this member.
// A candidate that can speak and not hear would win every election, and lead nobody.
func (t *Transport) readNotifications(from quorum.ServerID, c *conn, in *netio.Reader) error {
	var latest *wire.Notification
	for {
		payload, size, err := wire.CutFrame(in.Bytes(), wire.MaxNotification)
		switch {
		case err != nil:
		case size > len(in.Bytes()):
			err = in.Fill(size)
		case size == len(electionHeartbeat):
			c.heardHeartbeat()
			in.Consume(size)
		default:
			latest, err = t.admit(from, c, payload)
			in.Consume(size)
		}
		if err != nil {
			return err
		}
		if latest != nil && (c.watching || !latest.Badge.Native) {
			t.engine.Step(func(r *replica.Replica) { r.Notification(from, *latest) })
			latest = nil
		}
	}
}

func (t *Transport) admit(from quorum.ServerID, c *conn, payload []byte) (*wire.Notification, error) {
	n, err := wire.DecodeNotification(payload)
	switch {
	case err != nil:
		return nil, err
	case n.Badge.Foreign(t.cfg.Ensemble):
		return nil, fmt.Errorf("%w: it belongs to ensemble %q, and this member to %q", errImpostor, n.Badge.Ensemble, t.cfg.Ensemble)
	case n.Badge.Native && n.Badge.ID != from:
		return nil, fmt.Errorf("%w: member %d answered at the address of member %d", errImpostor, n.Badge.ID, from)
	case n.Badge.Native:
		c.Heartbeat()
	}
	return &n, nil
}
