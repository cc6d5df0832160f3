package auth

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"sync"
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

// secured is a TLS connection that keeps batches whole. By itself, crypto/tls reads and writes one record at a time,
// which would cost a turn of the replica's lock, or a system call, for each.
type secured struct {
	*tls.Conn
	wire *buffered
}

// Read waits for one record, and adds those that have arrived with it.
func (s *secured) Read(p []byte) (int, error) {
	total, err := s.Conn.Read(p)
	if err != nil {
		return total, err
	}
	s.wire.impatient = true
	for total < len(p) {
		n, err := s.Conn.Read(p[total:])
		if total += n; err != nil {
			break // Any error but a timeout comes again at the next call.
		}
	}
	s.wire.impatient = false
	return total, nil
}

const (
	maxRecord   = 16 << 10
	maxGathered = 16 * maxRecord
)

var gatherings = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// Write sends many records in each system call.
func (s *secured) Write(p []byte) (written int, err error) {
	if len(p) <= maxRecord {
		return s.Conn.Write(p)
	}
	for chunk := range slices.Chunk(p, maxGathered) {
		s.wire.gather()
		_, err := s.Conn.Write(chunk)
		if err = errors.Join(err, s.wire.release()); err != nil {
			return written, err
		}
		written += len(chunk)
	}
	return written, nil
}

// Close sends no farewell, since that could wait for a peer that has stopped reading. Every message has its own length.
func (s *secured) Close() error { return s.wire.Close() }

func (s *secured) CloseWrite() error {
	return errors.Join(s.Conn.CloseWrite(), CloseWrite(s.wire.Conn))
}

// buffered is the socket under a TLS connection.
type buffered struct {
	net.Conn

	// These belong to the reading goroutine.
	in        *netio.Reader
	impatient bool

	mu       sync.Mutex // Reading can write too: an alert, or the answer to a key update.
	gathered *bytes.Buffer
}

func newBuffered(socket net.Conn) *buffered {
	return &buffered{Conn: socket, in: netio.NewReader(socket)}
}

func (b *buffered) Read(p []byte) (int, error) {
	if b.impatient && len(b.in.Bytes()) == 0 {
		return 0, os.ErrDeadlineExceeded // After a timeout, crypto/tls takes a record up where it left off.
	}
	return b.in.Read(p)
}

func (b *buffered) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.gathered != nil {
		return b.gathered.Write(p)
	}
	return b.Conn.Write(p)
}

func (b *buffered) gather() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.gathered = gatherings.Get().(*bytes.Buffer)
}

func (b *buffered) release() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	_, err := b.Conn.Write(b.gathered.Bytes())
	b.gathered.Reset()
	gatherings.Put(b.gathered)
	b.gathered = nil
	return err
}
