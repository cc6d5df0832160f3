package auth

import (
	"bytes"
	"crypto/tls"
	"errors"
	"net"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/zkensemble/zkensemble/peer/internal/netio"
)

const (
	// maxChunk is how much is encrypted for one system call.
	maxChunk = 256 << 10
	// maxHeld is reached only by a peer that keeps asking for new keys while nothing is sent to it.
	maxHeld         = 2 * maxChunk
	farewellTimeout = time.Second
)

// secured is a TLS connection that keeps batches whole. By itself, crypto/tls reads and writes one record at a time,
// which would cost a turn of the replica's lock, or a system call, for each.
type secured struct {
	*tls.Conn
	wire *buffered

	sending sync.Mutex
	// ahead is how many bytes of the next Write an Offer has encrypted already, and unsent what the socket left of those.
	ahead  int
	unsent []byte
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

func (s *secured) Write(p []byte) (written int, err error) {
	s.sending.Lock()
	defer s.sending.Unlock()
	if s.ahead > 0 {
		if _, err := s.wire.Conn.Write(s.unsent); err != nil {
			return 0, err
		}
		written, s.ahead, s.unsent = s.ahead, 0, nil
	}
	for chunk := range slices.Chunk(p[written:], maxChunk) {
		if _, err := s.Conn.Write(chunk); err != nil {
			return written, err
		}
		if err := s.wire.flush(); err != nil {
			return written, err
		}
		written += len(chunk)
	}
	return written, nil
}

// Offer is for [netio.Offer]. Encrypting cannot be undone, so if the socket does not take it all,
// this reports none taken, and the Write that must follow sends the rest.
func (s *secured) Offer(p []byte) int {
	if len(p) == 0 || !s.sending.TryLock() {
		return 0
	}
	defer s.sending.Unlock()
	if s.ahead > 0 {
		return 0
	}
	if _, err := s.Conn.Write(p); err != nil {
		return 0
	}
	records := s.wire.take()
	defer recycle(records)
	if rest := netio.Offer(s.wire.Conn, records.Bytes()); len(rest) > 0 {
		s.ahead, s.unsent = len(p), slices.Clone(rest)
		return 0
	}
	return len(p)
}

// Close sends no farewell, since that could wait for a peer that has stopped reading. Every message has its own length.
func (s *secured) Close() error { return s.wire.Close() }

func (s *secured) CloseWrite() error {
	s.sending.Lock()
	defer s.sending.Unlock()
	if s.ahead > 0 {
		return CloseWrite(s.wire.Conn) // A farewell cannot follow half a record.
	}
	return errors.Join(s.Conn.CloseWrite(), s.SetWriteDeadline(time.Now().Add(farewellTimeout)), s.wire.flush(), CloseWrite(s.wire.Conn))
}

// buffered is the socket under a TLS connection.
type buffered struct {
	net.Conn
	// holding is set once the handshake is over. From then on Write only keeps records, so crypto/tls never waits
	// for the socket with its write lock held, as it would when a Read answers a key update.
	holding bool

	// These belong to the reading goroutine.
	in        *netio.Reader
	impatient bool

	mu   sync.Mutex
	held *bytes.Buffer // Nil when empty, so that an idle connection has none.
}

var heldBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func recycle(records *bytes.Buffer) {
	records.Reset()
	heldBuffers.Put(records)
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
	if !b.holding {
		return b.Conn.Write(p)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.held == nil {
		b.held = heldBuffers.Get().(*bytes.Buffer)
	}
	if b.held.Len() > maxHeld {
		return 0, errors.New("the other end asks for new TLS keys without end")
	}
	return b.held.Write(p)
}

// take returns the records that are held, for the caller to send and recycle.
func (b *buffered) take() *bytes.Buffer {
	b.mu.Lock()
	defer b.mu.Unlock()
	records := b.held
	if b.held = nil; records == nil {
		return new(bytes.Buffer)
	}
	return records
}

func (b *buffered) flush() error {
	records := b.take()
	defer recycle(records)
	_, err := records.WriteTo(b.Conn)
	return err
}
