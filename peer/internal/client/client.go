// Package client is a ZooKeeper session for tools. It sends one request at a time, and never reconnects.
// The usual clients cannot pad a request, or tell the timeout that they were granted.
package client

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"time"

	"github.com/zkensemble/zkensemble/peer/internal/acl"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

const xidAuth wire.Xid = -4

// Options describe a session.
type Options struct {
	// Timeout is the one to ask for.
	Timeout wire.Millis
	// Patience bounds each exchange.
	Patience time.Duration
	// AllowsReadOnly accepts a server that has no leader.
	AllowsReadOnly bool
}

// Session is one session on one connection.
type Session struct {
	// Granted is the session's timeout.
	Granted time.Duration

	conn     net.Conn
	patience time.Duration
	xid      wire.Xid
}

// Open starts a session, which takes the connection over even if it fails.
func Open(conn net.Conn, o Options) (*Session, error) {
	s := &Session{conn: conn, patience: o.Patience}
	hello := wire.AppendInt32(wire.AppendInt64(wire.AppendInt32(nil, int32(0)), wire.Zxid(0)), o.Timeout)
	hello = wire.AppendString(wire.AppendInt64(hello, wire.SessionID(0)), make([]byte, wire.PasswordSize))
	reply, err := s.exchange(wire.AppendBool(hello, o.AllowsReadOnly))
	if err != nil {
		return nil, err
	}
	_, granted := reply.Int32(), reply.Int32()
	s.Granted = time.Duration(granted) * time.Millisecond
	return s, nil
}

// Close ends the session and the connection. If the server does not hear of it, the session expires.
func (s *Session) Close() error {
	_, _, _ = s.Call(wire.OpCloseSession, nil)
	return s.conn.Close()
}

// DigestLogin returns the body of an auth request for "user:password".
func DigestLogin(credential string) []byte {
	return wire.AppendString(wire.AppendString(wire.AppendInt32(nil, int32(0)), acl.Digest), credential)
}

// Call returns the server's verdict and the body of its reply. An error means that there was no reply.
func (s *Session) Call(op wire.OpCode, body []byte) (wire.Code, *wire.Decoder, error) {
	s.xid++
	xid := s.xid
	switch op {
	case wire.OpPing:
		xid = wire.XidPing
	case wire.OpAuth:
		xid = xidAuth
	}
	reply, err := s.exchange(append(wire.AppendInt32(wire.AppendInt32(nil, xid), op), body...))
	if err != nil {
		return wire.OK, nil, err
	}
	_, _, code := reply.Int32(), reply.Int64(), wire.Code(reply.Int32())
	return code, reply, reply.Err()
}

// exchange closes the connection if it fails.
func (s *Session) exchange(request []byte) (*wire.Decoder, error) {
	var size uint32
	var reply bytes.Buffer // It grows only as bytes arrive, whatever the length claims.
	err := s.conn.SetDeadline(time.Now().Add(s.patience))
	if err == nil {
		// A server that refuses a long request stops reading it, so only the read can tell. That sees any other failure too.
		go func() { _, _ = s.conn.Write(wire.AppendString(nil, request)) }()
		err = binary.Read(s.conn, binary.BigEndian, &size)
	}
	if err == nil {
		_, err = io.CopyN(&reply, s.conn, int64(size))
	}
	if errors.Is(err, io.EOF) {
		err = errors.New("the member closed the connection")
	}
	if err != nil {
		s.conn.Close()
	}
	return new(wire.NewDecoder(reply.Bytes())), err
}
