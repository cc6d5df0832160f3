// Package browse is a ZooKeeper client for tools that only look. It sends one request at a time, and never reconnects.
package browse

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/zkensemble/zkensemble/peer/internal/client"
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
type Session struct{ client *client.Session }

// Open starts a session, which takes the connection over even if it fails.
func Open(conn net.Conn) (*Session, error) {
	s, err := client.Open(conn, client.Options{Timeout: wire.Millis(patience.Milliseconds()), Patience: patience, AllowsReadOnly: true})
	if err != nil {
		return nil, fmt.Errorf("start a session: %w", err)
	}
	return &Session{s}, nil
}

// Close ends the session and the connection. If the server does not hear of it, the session expires.
func (s *Session) Close() error { return s.client.Close() }

// AddDigest gives the session an identity of the digest scheme. A server takes any password, which then matches no ACL.
func (s *Session) AddDigest(user, password string) error {
	_, err := s.call(wire.OpAuth, client.DigestLogin(user+":"+password))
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
	code, reply, err := s.client.Call(op, body)
	if code != wire.OK {
		return nil, Refusal(code)
	}
	return reply, err
}
