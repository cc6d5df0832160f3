// Package migrate speaks, as a client, to an Apache ensemble whose data is to move: it checks it, and reconfigures it.
package migrate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/zkensemble/zkensemble/peer/internal/client"
	"github.com/zkensemble/zkensemble/peer/internal/tree"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
	"github.com/zkensemble/zkensemble/peer/quorum"
)

const (
	patience = 20 * time.Second
	maxReply = 1 << 20
)

// Ensemble is how to reach the old ensemble.
type Ensemble struct {
	// Servers are client addresses.
	Servers []string
	// Digest is "user:password", or empty.
	Digest string
}

type session struct{ *client.Session }

func dial(ctx context.Context, addr string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: patience / 4}).DialContext(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	return conn, conn.SetDeadline(time.Now().Add(patience))
}

func connect(ctx context.Context, addr string, timeout wire.Millis) (*session, error) {
	conn, err := dial(ctx, addr)
	if err != nil {
		return nil, err
	}
	s, err := client.Open(conn, client.Options{Timeout: timeout, Patience: patience})
	if err != nil {
		return nil, fmt.Errorf("%s gives no session: %w", addr, err)
	}
	return &session{s}, nil
}

// logIn connects to the first server that gives a session.
func (e Ensemble) logIn(ctx context.Context) (*session, error) {
	errs := []error{errors.New("no server of the old ensemble answers")}
	for _, addr := range e.Servers {
		s, err := connect(ctx, addr, wire.Millis(patience.Milliseconds()))
		if err != nil {
			errs = append(errs, err)
			continue
		}
		if e.Digest != "" {
			if code, _, err := s.Call(wire.OpAuth, client.DigestLogin(e.Digest)); err != nil || code != wire.OK {
				s.Close()
				return nil, errors.Join(fmt.Errorf("%s takes no digest credentials", addr), err)
			}
		}
		return s, nil
	}
	return nil, errors.Join(errs...)
}

func (s *session) call(op wire.OpCode, body []byte) (wire.Code, *wire.Decoder, error) {
	code, reply, err := s.Call(op, body)
	if code == wire.AuthRequired {
		err = errors.New("the old ensemble serves only clients that log in by SASL or TLS, which this one cannot: lift that rule for the move")
	}
	return code, reply, err
}

func (s *session) membership() (*quorum.Config, error) {
	code, reply, err := s.call(wire.OpGetData, wire.AppendBool(wire.AppendString(nil, tree.ConfigPath), false))
	if err == nil && code != wire.OK {
		err = fmt.Errorf("read %s: ZooKeeper error %d", tree.ConfigPath, code)
	}
	if err != nil {
		return nil, err
	}
	text := reply.Text()
	if text == "" {
		return nil, errors.New("the old server is standalone, so nothing can join it: adopt or restore its data directory")
	}
	return quorum.Parse(text)
}

// word sends a four-letter word.
func word(ctx context.Context, addr, letters string) (string, error) {
	conn, err := dial(ctx, addr)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	if _, err := io.WriteString(conn, letters); err != nil {
		return "", err
	}
	reply, err := io.ReadAll(io.LimitReader(conn, maxReply))
	return string(reply), err
}

// Reconfigure replaces the membership of the given version. It succeeds too if the membership is already the one wanted.
func (e Ensemble) Reconfigure(ctx context.Context, next *quorum.Config, from quorum.Version) error {
	s, err := e.logIn(ctx)
	if err != nil {
		return err
	}
	defer s.Close()
	if present, err := s.membership(); err != nil || present.SameMembers(next) {
		return err
	}
	request := wire.ReconfigRequest{NewMembers: strings.Join(strings.Fields(next.Lines()), ","), FromVersion: int64(from)}
	code, _, err := s.call(wire.OpReconfig, request.Append(nil))
	if err != nil {
		return fmt.Errorf("the reconfig may or may not have been made, since a change of leader takes its reply away: %w", err)
	}
	return reconfigError(code)
}

func reconfigError(code wire.Code) error {
	switch code {
	case wire.OK:
		return nil
	case wire.ReconfigDisabled:
		return errors.New("reconfig is off: restart the old members, one at a time, with reconfigEnabled=true, or adopt their volumes instead")
	case wire.NoAuth:
		return errors.New("the credentials may not reconfigure the old ensemble: give those of its superDigest, or of a user who may write " + tree.ConfigPath)
	case wire.BadVersion, wire.ReconfigInProgress:
		return errors.New("the old ensemble's membership is being changed by someone else")
	case wire.NewConfigNoQuorum:
		return errors.New("the new members are not in sync with the old leader")
	default:
		return fmt.Errorf("the old ensemble refuses a reconfig with ZooKeeper error %d", code)
	}
}
