// Package browse is a ZooKeeper client for tools that only look. It sends one request at a time, and never reconnects.
package browse

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/zkensemble/zkensemble/peer/internal/acl"
	"github.com/zkensemble/zkensemble/peer/internal/sasl"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// patience is the session's timeout, and bounds each exchange.
const patience = time.Minute

// Refusal is a server's answer to a request that failed.
type Refusal wire.Code //nolint:errname // It reads better so.

// The refusals that callers tell apart.
const (
	ErrNoNode       = Refusal(wire.NoNode)
	ErrNoAuth       = Refusal(wire.NoAuth)
	ErrAuthRequired = Refusal(wire.AuthRequired)
)

func (r Refusal) Error() string {
	switch wire.Code(r) {
	case wire.NoNode:
		return "there is no such node"
	case wire.NoAuth:
		return "the node's ACL does not allow it"
	case wire.AuthRequired:
		return "the ensemble takes only clients that have authenticated"
	case wire.AuthFailed:
		return "the login was refused"
	case wire.ConnectionLoss:
		return "the member has no leader"
	case wire.Unimplemented:
		return "the server does not offer this, or offers it only on loopback"
	default:
		return fmt.Sprintf("ZooKeeper error %d", r)
	}
}

// Session is one session on one connection.
type Session struct {
	conn net.Conn
	xid  wire.Xid
}

// Open starts a session, which takes the connection over even if it fails.
func Open(conn net.Conn) (*Session, error) {
	s := &Session{conn: conn}
	hello := wire.AppendInt32(wire.AppendInt64(wire.AppendInt32(nil, int32(0)), wire.Zxid(0)), wire.Millis(patience.Milliseconds()))
	hello = wire.AppendString(wire.AppendInt64(hello, wire.SessionID(0)), make([]byte, wire.PasswordSize))
	if _, err := s.exchange(wire.AppendBool(hello, true)); err != nil { // The last byte accepts a read-only server.
		conn.Close()
		return nil, fmt.Errorf("start a session: %w", err)
	}
	return s, nil
}

// Close ends the session and the connection. If the server does not hear of it, the session expires.
func (s *Session) Close() error {
	_, _ = s.call(wire.OpCloseSession, nil)
	return s.conn.Close()
}

// AddDigest gives the session an identity of the digest scheme. A server takes any password, which then matches no ACL.
func (s *Session) AddDigest(user, password string) error {
	_, err := s.call(wire.OpAuth, wire.AppendString(wire.AppendString(wire.AppendInt32(nil, int32(0)), acl.Digest), user+":"+password))
	return err
}

// LogIn proves who the session is by SASL DIGEST-MD5.
func (s *Session) LogIn(user, password string) error {
	challenge, err := s.call(wire.OpSASL, wire.AppendString(nil, ""))
	if err != nil {
		return err
	}
	response, confirm, err := sasl.Login{User: user, Password: password}.Respond(sasl.Clients, challenge.Buffer(), rand.Text())
	if err != nil {
		return err
	}
	proof, err := s.call(wire.OpSASL, wire.AppendString(nil, response))
	if errors.Is(err, ErrAuthRequired) {
		return Refusal(wire.AuthFailed)
	} else if err != nil {
		return err
	}
	return confirm(proof.Buffer())
}

func (s *Session) call(op wire.OpCode, body []byte) (*wire.Decoder, error) {
	s.xid++
	reply, err := s.exchange(append(wire.AppendInt32(wire.AppendInt32(nil, s.xid), op), body...))
	if err != nil {
		return nil, err
	}
	d := wire.NewDecoder(reply)
	if _, _, code := d.Int32(), d.Int64(), Refusal(d.Int32()); code != 0 {
		return nil, code
	}
	return &d, d.Err()
}

func (s *Session) exchange(request []byte) ([]byte, error) {
	var size uint32
	var reply bytes.Buffer // It grows only as bytes arrive, whatever the length claims.
	err := s.conn.SetDeadline(time.Now().Add(patience))
	if err == nil {
		_, err = s.conn.Write(wire.AppendString(nil, request))
	}
	if err == nil {
		err = binary.Read(s.conn, binary.BigEndian, &size)
	}
	if err == nil {
		_, err = io.CopyN(&reply, s.conn, int64(size))
	}
	if errors.Is(err, io.EOF) {
		err = errors.New("the member closed the connection")
	}
	return reply.Bytes(), err
}
