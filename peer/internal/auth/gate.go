package auth

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"syscall"

	"github.com/zkensemble/zkensemble/peer/internal/netio"
	"github.com/zkensemble/zkensemble/peer/zoocfg"
)

// acceptance is what a port takes.
type acceptance int

const (
	plaintextOnly acceptance = iota
	either
	tlsOnly
)

// handshakeRecord is the first byte of TLS, and of nothing that ZooKeeper or HTTP sends in plaintext.
const handshakeRecord = 0x16

// gate turns the sockets that a port accepts into connections.
type gate struct {
	takes  acceptance
	ask    zoocfg.ClientAuth
	stores *stores
}

// accept shakes hands if it should, within whatever deadline the socket has.
func (g gate) accept(socket net.Conn) (net.Conn, error) {
	if g.takes == plaintextOnly {
		return socket, nil
	}
	wire := newBuffered(socket)
	if err := wire.in.Fill(1); err != nil {
		return nil, err
	}
	switch {
	case wire.in.Bytes()[0] == handshakeRecord:
		return shakeHands(tls.Server(wire, g.stores.serverConfig(g.ask)), wire)
	case g.takes == either:
		return &replayed{Conn: socket, early: wire.in.Bytes()}, nil
	default:
		return nil, errors.New("it spoke plaintext to a port that takes only TLS")
	}
}

func shakeHands(conn *tls.Conn, wire *buffered) (net.Conn, error) {
	if err := conn.Handshake(); err != nil {
		return nil, fmt.Errorf("TLS handshake: %w", err)
	}
	wire.holding = true
	return &secured{Conn: conn, wire: wire}, nil
}

// IsHangUp reports whether a handshake failed only because its connection ended, as a port probe's does.
func IsHangUp(err error) bool {
	return slices.ContainsFunc([]error{io.EOF, net.ErrClosed, syscall.ECONNRESET, syscall.EPIPE, context.Canceled},
		func(cause error) bool { return errors.Is(err, cause) })
}

// certificateOf returns the verified certificate of the other end, or nil if it showed none.
func certificateOf(conn net.Conn) *x509.Certificate {
	if s, ok := conn.(*secured); ok {
		if chain := s.ConnectionState().PeerCertificates; len(chain) > 0 {
			return chain[0]
		}
	}
	return nil
}

// CloseWrite tells the other end that nothing more is coming, and goes on reading.
func CloseWrite(conn net.Conn) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return errors.ErrUnsupported
}

// replayed is a plaintext connection whose first bytes have been looked at.
type replayed struct {
	net.Conn
	early []byte
}

func (r *replayed) Read(p []byte) (int, error) {
	if len(r.early) == 0 {
		return r.Conn.Read(p)
	}
	n := copy(p, r.early)
	r.early = r.early[n:]
	return n, nil
}

func (r *replayed) CloseWrite() error { return CloseWrite(r.Conn) }

func (r *replayed) Offer(p []byte) int { return len(p) - len(netio.Offer(r.Conn, p)) }
