// Package zkraw is a ZooKeeper client that hides nothing: it never pings, retries or reconnects by itself,
// sends bad requests as readily as good ones, and shows replies and events in the order in which they came.
//
// It shares no code with the server, so that a mistake in one cannot hide the same mistake in the other.
package zkraw

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"
)

// ErrExpired is the server's answer to resuming a session that is gone, or with the wrong password.
var ErrExpired = errors.New("session expired")

// patience bounds every wait for the server, so that silence fails a test instead of hanging it.
const patience = 30 * time.Second

// A Session is what a client presents when it connects. With ID zero, it asks for a new one.
type Session struct {
	ID       int64
	Password []byte
	Timeout  time.Duration // Thirty seconds if zero.
	LastZxid int64
	// ReadOnly is the handshake's optional last byte. In a request it allows a read-only server; in a reply it reveals one.
	ReadOnly *bool
}

// A Conn is one connection. One goroutine may send while another receives.
type Conn struct {
	// Session is the server's answer to the handshake. Receiving keeps LastZxid up to date.
	Session Session

	conn   net.Conn
	in     *bufio.Reader
	out    []byte
	xid    int32
	events []Event

	mu      sync.Mutex
	pending []sent
}

type sent struct {
	xid int32
	op  Op
}

// Dial connects to addr and starts or resumes a session.
func Dial(addr string, s Session) (*Conn, error) {
	conn, err := net.DialTimeout("tcp", addr, patience)
	if err != nil {
		return nil, err
	}
	c := &Conn{conn: conn, in: bufio.NewReaderSize(conn, 64<<10)}
	if err := c.handshake(s); err != nil {
		conn.Close()
		return nil, err
	}
	return c, nil
}

func (c *Conn) handshake(s Session) error {
	if s.Timeout == 0 {
		s.Timeout = 30 * time.Second
	}
	if s.Password == nil {
		s.Password = make([]byte, 16)
	}
	hello := Body{}.Int(0).Long(s.LastZxid).Int(int32(s.Timeout.Milliseconds())).Long(s.ID).Buffer(s.Password)
	if s.ReadOnly != nil {
		hello = hello.Bool(*s.ReadOnly)
	}
	c.out = Body{}.Buffer(hello)
	if err := c.Flush(); err != nil {
		return err
	}
	r, err := c.readFrame()
	if err != nil {
		return err
	}
	r.int()
	c.Session = Session{Timeout: time.Duration(r.int()) * time.Millisecond, ID: r.long(), Password: r.buffer(), LastZxid: s.LastZxid}
	if len(r.rest) > 0 {
		c.Session.ReadOnly = new(r.bool())
	}
	if err := r.finish(); err != nil || c.Session.Timeout > 0 {
		return err
	}
	return ErrExpired
}

// Close drops the connection and leaves the session open.
func (c *Conn) Close() error { return c.conn.Close() }

// Queue adds a request to those that [Conn.Flush] will send.
func (c *Conn) Queue(req Request) {
	c.xid++
	xid := c.xid
	switch req.Op {
	case OpPing:
		xid = -2
	case OpAuth:
		xid = -4
	}
	c.out = append(Body(c.out).Int(int32(8+len(req.Body))).Int(xid).Int(int32(req.Op)), req.Body...)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pending = append(c.pending, sent{xid, req.Op})
}

// Flush sends the queued requests in one write.
func (c *Conn) Flush() error {
	if err := c.conn.SetWriteDeadline(time.Now().Add(patience)); err != nil {
		return err
	}
	_, err := c.conn.Write(c.out)
	c.out = c.out[:0]
	return err
}

// Receive returns the reply to the oldest unanswered request, and keeps any events before it for [Conn.Events].
// Its error is about the connection or a malformed reply; the server's verdict is [Reply.Err].
func (c *Conn) Receive() (Reply, error) {
	for {
		r, err := c.readFrame()
		if err != nil {
			return Reply{}, err
		}
		xid, zxid, code := r.int(), r.long(), Code(r.int())
		if xid == -1 {
			c.events = append(c.events, Event{Zxid: zxid, Type: EventType(r.int()), State: r.int(), Path: r.string()})
			if err := r.finish(); err != nil {
				return Reply{}, fmt.Errorf("event: %w", err)
			}
			continue
		}
		op, err := c.answered(xid)
		if err != nil {
			return Reply{}, err
		}
		reply := Reply{Op: op, Zxid: zxid, Err: code}
		if code == OK {
			reply.decode(&r)
		}
		c.Session.LastZxid = max(c.Session.LastZxid, zxid)
		if err := r.finish(); err != nil {
			return reply, fmt.Errorf("reply to opcode %d: %w", op, err)
		}
		return reply, nil
	}
}

func (c *Conn) answered(xid int32) (Op, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.pending) == 0 || c.pending[0].xid != xid {
		return 0, fmt.Errorf("a reply has xid %d, but the unanswered requests are %v", xid, c.pending[:min(len(c.pending), 5)])
	}
	op := c.pending[0].op
	c.pending = c.pending[1:]
	return op, nil
}

// Do sends one request and receives its reply.
func (c *Conn) Do(req Request) (Reply, error) {
	c.Queue(req)
	if err := c.Flush(); err != nil {
		return Reply{}, err
	}
	return c.Receive()
}

// Events returns, and forgets, the events received so far.
func (c *Conn) Events() []Event {
	events := c.events
	c.events = nil
	return events
}

func (c *Conn) readFrame() (reader, error) {
	if c.in.Buffered() == 0 {
		if err := c.conn.SetReadDeadline(time.Now().Add(patience)); err != nil {
			return reader{}, err
		}
	}
	var length [4]byte
	if _, err := io.ReadFull(c.in, length[:]); err != nil {
		return reader{}, err
	}
	size := binary.BigEndian.Uint32(length[:])
	if size > 1<<28 {
		return reader{}, fmt.Errorf("%q is not the length of a frame", length)
	}
	frame := make([]byte, size)
	_, err := io.ReadFull(c.in, frame)
	return reader{rest: frame}, err
}
