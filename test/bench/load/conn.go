package load

import (
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"syscall"
	"time"

	"github.com/zkensemble/zkensemble/test/internal/zkraw"
)

const (
	// Patience bounds every wait for a server.
	Patience = time.Minute
	// SessionTimeout is the longest that a server grants at tickTime=2000. A Conn never pings by itself.
	SessionTimeout = 40 * time.Second

	replyHeaderSize = 16
	passwordSize    = 16
	eventXid        = -1
	maxFrame        = 1 << 28
	// A connection's buffer starts small, since there may be ten thousand, and grows while reads fill it.
	firstBuffer, ampleBuffer = 512, 128 << 10
)

// ErrWrongReply is wrapped by each error that blames the server's answer rather than the connection.
var ErrWrongReply = errors.New("wrong reply")

// A Conn is a connection and its session, for one goroutine at a time.
type Conn struct {
	addr    string
	tls     *tls.Config
	session zkraw.Session
	socket  net.Conn
	raw     syscall.RawConn
	renewAt time.Time // When to move the socket's deadline on.

	buffer, unread []byte
	readAt         time.Time
	out            []byte
	sent, answered int32
	events         int
}

// Dial starts a session in plaintext.
func Dial(addr string, timeout time.Duration) (*Conn, error) { return dial(addr, nil, timeout) }

func dial(addr string, secure *tls.Config, timeout time.Duration) (*Conn, error) {
	c := &Conn{addr: addr, tls: secure, buffer: make([]byte, firstBuffer)}
	c.session = zkraw.Session{Timeout: timeout, Password: make([]byte, passwordSize)}
	if err := c.connect(); err != nil {
		return nil, err
	}
	return c, nil
}

// Resume continues the session on a new connection to the same server.
func (c *Conn) Resume() error {
	c.Drop()
	*c = Conn{addr: c.addr, tls: c.tls, session: c.session, buffer: c.buffer}
	return c.connect()
}

func (c *Conn) connect() error {
	socket, err := (&net.Dialer{Timeout: Patience, KeepAlive: -1}).Dial("tcp", c.addr)
	if err != nil {
		return err
	}
	if c.socket = socket; c.tls != nil {
		c.socket = tls.Client(socket, c.tls)
	}
	if c.raw, err = socket.(*net.TCPConn).SyscallConn(); err == nil {
		err = c.handshake()
	}
	if err != nil {
		c.Drop()
		return fmt.Errorf("no session from %s (it may have no quorum, or be at maxClientCnxns): %w", c.addr, err)
	}
	return nil
}

func (c *Conn) handshake() error {
	s := &c.session
	hello := zkraw.Body{}.Int(0).Long(s.LastZxid).Int(int32(s.Timeout.Milliseconds())).Long(s.ID).Buffer(s.Password)
	c.out = zkraw.Body{}.Buffer(hello)
	if err := c.flush(time.Now()); err != nil {
		return err
	}
	reply, err := c.readFrame()
	switch {
	case err != nil:
		return err
	case len(reply) < 20+passwordSize:
		return fmt.Errorf("%w: a handshake of %d bytes", ErrWrongReply, len(reply))
	case binary.BigEndian.Uint32(reply[4:]) == 0:
		return zkraw.ErrExpired
	}
	s.ID = int64(binary.BigEndian.Uint64(reply[8:]))
	copy(s.Password, reply[20:])
	return nil
}

// Addr returns the server's address.
func (c *Conn) Addr() string { return c.addr }

// Drop closes the connection, if there is one, and leaves the session to expire.
func (c *Conn) Drop() {
	if c != nil && c.socket != nil {
		c.socket.Close()
	}
}

var closeSession = Any(zkraw.Request{Op: zkraw.OpCloseSession})

// Close ends the session.
func (c *Conn) Close() error {
	defer c.Drop()
	return c.Do(closeSession)
}

// Do sends the steps together and checks their replies.
func (c *Conn) Do(steps ...Step) error {
	for i := range steps {
		c.queue(&steps[i], 0)
	}
	err := c.flush(time.Now())
	for i := 0; i < len(steps) && err == nil; i++ {
		err = c.receive(&steps[i])
	}
	return err
}

// AwaitEvents waits for n more watch events.
func (c *Conn) AwaitEvents(n int) error {
	for ; c.events < n; c.events++ {
		frame, err := c.readFrame()
		if err != nil {
			return err
		}
		if xid := xidOf(frame); xid != eventXid {
			return fmt.Errorf("%w: xid %d where an event was due", ErrWrongReply, xid)
		}
	}
	c.events -= n
	return nil
}

// AwaitArrival waits until the next event has reached a plaintext connection, and leaves it to [Conn.AwaitEvents].
// Reading it would have the kernel send an ACK, which costs the client as much as the event cost the server.
func (c *Conn) AwaitArrival() error {
	if c.events > 0 || len(c.unread) > 0 {
		return nil
	}
	return c.raw.Read(func(fd uintptr) bool {
		_, _, err := syscall.Recvfrom(int(fd), c.buffer[:1], syscall.MSG_PEEK)
		return !errors.Is(err, syscall.EAGAIN) // The read meets any other error again.
	})
}

func xidOf(frame []byte) int32 { return int32(binary.BigEndian.Uint32(frame)) }

func (c *Conn) queue(s *Step, number int) {
	c.sent++
	c.out = s.appendTo(c.out, c.sent, number)
}

func (c *Conn) flush(now time.Time) error {
	if len(c.out) == 0 {
		return nil
	}
	if now.After(c.renewAt) {
		c.renewAt = now.Add(time.Second)
		if err := c.socket.SetDeadline(now.Add(Patience)); err != nil {
			return err
		}
	}
	if c.raw != nil && c.sent-c.answered == 1 {
		return c.raw.Read(c.writeAndPark)
	}
	return c.write()
}

func (c *Conn) write() error {
	_, err := c.socket.Write(c.out)
	c.out = c.out[:0]
	return err
}

// writeAndPark sends a lone request, and has its goroutine wait for the reply without first trying to read it.
// That saves a system call, and a connection whose replies come at once cannot keep the others from their turn.
// If the write fails, so does the next read.
func (c *Conn) writeAndPark(uintptr) (done bool) { return len(c.out) == 0 || c.write() != nil }

// receive checks the next reply, and counts the events before it.
func (c *Conn) receive(s *Step) error {
	frame, err := c.readFrame()
	for ; err == nil && xidOf(frame) == eventXid; frame, err = c.readFrame() {
		c.events++
	}
	if err != nil {
		return err
	}
	c.answered++
	zxid, code := int64(binary.BigEndian.Uint64(frame[4:])), zkraw.Code(binary.BigEndian.Uint32(frame[12:]))
	if xid := xidOf(frame); xid != c.answered {
		return fmt.Errorf("%w: xid %d where %d was due", ErrWrongReply, xid, c.answered)
	}
	if err := s.check(code, frame[replyHeaderSize:]); err != nil {
		return fmt.Errorf("%w: %w", ErrWrongReply, err)
	}
	if s.changes > 0 && zxid <= c.session.LastZxid {
		return fmt.Errorf("%w: a write has zxid %#x, after %#x", ErrWrongReply, zxid, c.session.LastZxid)
	}
	c.session.LastZxid = max(c.session.LastZxid, zxid)
	return nil
}

// frameSize is how many unread bytes the next frame takes, as far as is known yet.
func (c *Conn) frameSize() int {
	if len(c.unread) < 4 {
		return 4
	}
	return 4 + int(binary.BigEndian.Uint32(c.unread))
}

func (c *Conn) hasFrame() bool { return len(c.unread) >= c.frameSize() }

// readFrame returns at least a reply header's worth of bytes, which are good until the next call.
func (c *Conn) readFrame() ([]byte, error) {
	for !c.hasFrame() {
		if err := c.fill(); err != nil {
			return nil, err
		}
	}
	size := c.frameSize()
	frame := c.unread[4:size]
	c.unread = c.unread[size:]
	if len(frame) < replyHeaderSize {
		return nil, fmt.Errorf("%w: a frame of %d bytes", ErrWrongReply, len(frame))
	}
	return frame, nil
}

func (c *Conn) fill() error {
	size := c.frameSize()
	if size > maxFrame {
		return fmt.Errorf("%w: %q is not the length of a frame", ErrWrongReply, c.unread[:4])
	}
	if size > len(c.buffer) {
		c.buffer = make([]byte, size)
	}
	kept := copy(c.buffer, c.unread)
	n, err := c.socket.Read(c.buffer[kept:])
	c.unread, c.readAt = c.buffer[:kept+n], time.Now()
	if len(c.unread) == len(c.buffer) && len(c.buffer) < ampleBuffer {
		c.buffer = make([]byte, 2*len(c.buffer))
	}
	return err
}
