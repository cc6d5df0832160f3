package transport

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"time"

	"github.com/zkensemble/zkensemble/peer/internal/auth"
	"github.com/zkensemble/zkensemble/peer/internal/netio"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
	"github.com/zkensemble/zkensemble/peer/quorum"
)

// opened is a connection whose handshakes are over, with whatever arrived after them.
type opened struct {
	socket net.Conn
	early  []byte
}

func (o opened) reader(rest io.Reader) *netio.Reader {
	return netio.NewReader(io.MultiReader(bytes.NewReader(o.early), rest))
}

func (o opened) remoteHost() string {
	host, _, _ := net.SplitHostPort(o.socket.RemoteAddr().String())
	return host
}

func (t *Transport) openingTimeout() time.Duration { return openingTimeouts * t.cfg.PeerTimeout }

// accept opens a connection that a member has dialled. Apache's order is TLS, the greeting if the port has one, and SASL.
func (t *Transport) accept(socket net.Conn, readGreeting func(net.Conn, *netio.Reader) error) (opened, error) {
	return t.open(socket, t.cfg.Auth.Accept, func(conn net.Conn, in *netio.Reader) error {
		if readGreeting != nil {
			if err := readGreeting(conn, in); err != nil {
				return err
			}
		}
		return t.cfg.Auth.AwaitLogin(in, conn)
	})
}

// connect is the other end of [Transport.accept].
func (t *Transport) connect(ctx context.Context, id quorum.ServerID, addr string, greeting func(net.Conn) []byte) (opened, error) {
	socket, err := t.dial(ctx, id, addr)
	if err != nil {
		return opened{}, err
	}
	defer context.AfterFunc(ctx, func() { socket.Close() })()
	ctx, cancel := context.WithTimeout(ctx, t.openingTimeout())
	defer cancel()
	secure := func(socket net.Conn) (net.Conn, error) { return t.cfg.Auth.Connect(ctx, socket, t.claim(id)) }
	return t.open(socket, secure, func(conn net.Conn, in *netio.Reader) error {
		if greeting != nil {
			if _, err := conn.Write(greeting(conn)); err != nil {
				return err
			}
		}
		return t.cfg.Auth.LogIn(in, conn)
	})
}

func (t *Transport) open(socket net.Conn, secure func(net.Conn) (net.Conn, error), introduce func(net.Conn, *netio.Reader) error) (o opened, err error) {
	defer func() {
		if err != nil {
			t.refused(socket, err)
			socket.Close()
		}
	}()
	if err := socket.SetDeadline(time.Now().Add(t.openingTimeout())); err != nil {
		return o, err
	}
	conn, err := secure(socket)
	if err != nil {
		return o, err
	}
	in := netio.NewReader(conn)
	if err := introduce(conn, in); err != nil {
		return o, err
	}
	return opened{conn, in.Bytes()}, socket.SetDeadline(time.Time{})
}

// check returns an error if an accepted connection may not speak as a member.
func (t *Transport) check(conn net.Conn, id quorum.ServerID) error {
	ctx, cancel := context.WithTimeout(t.ctx, t.openingTimeout())
	defer cancel()
	return t.cfg.Auth.Check(ctx, conn, t.claim(id))
}

// claim finds a member's host in the membership or, if that has a wildcard, in zoo.cfg.
// A member that has left has none, whatever zoo.cfg said at the start: it may come back on another.
func (t *Transport) claim(id quorum.ServerID) auth.Claim {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !slices.ContainsFunc(t.members, func(m quorum.Member) bool { return m.ID == id }) {
		return auth.Claim{ID: id}
	}
	for _, m := range slices.Concat(t.members, t.cfg.Listed) {
		if m.ID == id && !quorum.IsWildcard(m.Host) {
			return auth.Claim{ID: id, Host: m.Host}
		}
	}
	return auth.Claim{ID: id}
}

// refused keeps quiet about probes and scanners, so that they do not crowd out a member whose settings are wrong.
func (t *Transport) refused(socket net.Conn, cause error) {
	const message = "Refused a connection between members"
	details := []any{"local", socket.LocalAddr().String(), "remote", socket.RemoteAddr().String(), "cause", cause.Error()}
	if auth.IsHangUp(cause) || errors.Is(cause, os.ErrDeadlineExceeded) || errors.Is(cause, wire.ErrMalformed) {
		t.cfg.Log.V(1).Info(message, details...)
	} else {
		t.report(message, details...)
	}
}
