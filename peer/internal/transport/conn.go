package transport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/zkensemble/zkensemble/peer/internal/engine"
	"github.com/zkensemble/zkensemble/peer/internal/journal"
	"github.com/zkensemble/zkensemble/peer/internal/netio"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

const (
	heartbeatsPerTimeout = 10
	// slowestHeartbeat suits the other end too, which still has the default timeout while a longer one is rolled out.
	slowestHeartbeat = 100 * time.Millisecond
	// chunkSize keeps a long queue from being copied as it grows.
	chunkSize = 256 << 10
)

var errClosed = errors.New("closed by this member")

// item is the next thing to write: some bytes, or a snapshot.
type item struct {
	bytes    []byte
	snapshot journal.Snapshot
}

// conn is a connection to another member, with a bounded queue and a goroutine that writes it. Sending never blocks,
// and may begin before there is a socket. Heartbeats come from that goroutine, so neither the replica's lock nor
// its disk can delay them, and any bytes at all count as a sign of life, so bulk data cannot either.
type conn struct {
	engine    *engine.Engine
	heartbeat []byte
	timeout   time.Duration
	limit     int
	work      netio.Signal
	ctx       context.Context // It is the connection's own lifetime, which Close ends.
	end       context.CancelCauseFunc

	mu      sync.Mutex
	queue   []item
	queued  int
	spare   []byte
	beating bool
	ended   bool
	// writing is set while the writer has an item, and pushing while the present step owes a call of Push.
	writing, pushing bool
	socket           net.Conn

	// watching belongs to the reading goroutine.
	watching bool
}

func (t *Transport) newConn(ctx context.Context, heartbeat []byte, limit int) *conn {
	c := &conn{engine: t.engine, heartbeat: heartbeat, timeout: t.cfg.PeerTimeout, limit: limit, work: netio.NewSignal()}
	c.ctx, c.end = context.WithCancelCause(ctx)
	return c
}

// Send queues a copy of b. It is called during a step.
func (c *conn) Send(b []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.enqueue(b); c.queued > netio.SmallWrite {
		c.work.Raise()
	} else if !c.pushing {
		c.pushing = true
		c.engine.PushAfterStep(c)
	}
}

// Push implements [engine.Outlet].
func (c *conn) Push() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pushing = false
	if !c.writing && len(c.queue) == 1 && c.queue[0].snapshot == nil {
		all := c.queue[0].bytes
		rest := netio.Offer(c.socket, all)
		if c.queue[0].bytes, c.queued = rest, len(rest); len(rest) == 0 {
			c.queue, c.spare = slices.Delete(c.queue, 0, 1), all[:0]
		}
	}
	if len(c.queue) > 0 {
		c.work.Raise()
	}
}

func (c *conn) enqueue(b []byte) {
	if c.queued > c.limit {
		c.end(fmt.Errorf("more than %d MiB were waiting to be sent", c.limit>>20))
	}
	if c.ended || c.queued > c.limit {
		return
	}
	last := len(c.queue) - 1
	if last < 0 || c.queue[last].snapshot != nil || len(c.queue[last].bytes) >= chunkSize {
		c.queue, c.spare = append(c.queue, item{bytes: c.spare}), nil
		last++
	}
	c.queue[last].bytes = append(c.queue[last].bytes, b...)
	c.queued += len(b)
}

// SendSnapshot queues a SNAP packet, and the snapshot's body and signature.
func (c *conn) SendSnapshot(s journal.Snapshot) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ended {
		s.Close()
		return
	}
	c.queue = append(c.queue, item{snapshot: s})
	c.work.Raise()
}

// Heartbeat starts the heartbeats.
func (c *conn) Heartbeat() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.beating {
		c.beating = true
		c.enqueue(c.heartbeat)
		c.work.Raise()
	}
}

// Close ends the connection, and drops what is queued.
func (c *conn) Close() { c.end(errClosed) }

// heardHeartbeat is for the reader: from now on the other end is expected to keep them up.
func (c *conn) heardHeartbeat() {
	if !c.watching {
		c.watching = true
		c.Heartbeat()
	}
}

// Read is for the reader. It fails if the other end has promised heartbeats and is silent.
func (c *conn) Read(p []byte) (int, error) {
	if c.watching {
		if err := c.socket.SetReadDeadline(time.Now().Add(c.timeout)); err != nil {
			return 0, err
		}
	}
	n, err := c.socket.Read(p)
	if c.watching && errors.Is(err, os.ErrDeadlineExceeded) {
		err = fmt.Errorf("silent for %v", c.timeout)
	}
	return n, err
}

// run writes the queue to socket and calls read, until either fails or the connection is closed. It returns the cause.
func (c *conn) run(socket net.Conn, read func() error) error {
	c.mu.Lock()
	c.socket = socket
	c.mu.Unlock()
	defer socket.Close()
	defer context.AfterFunc(c.ctx, func() { socket.Close() })()
	var writer sync.WaitGroup
	writer.Go(func() { c.end(c.write(socket)) })
	c.end(read())
	writer.Wait()
	c.discard()
	return context.Cause(c.ctx)
}

func (c *conn) write(socket net.Conn) error {
	ticker := time.NewTicker(min(c.timeout/heartbeatsPerTimeout, slowestHeartbeat))
	defer ticker.Stop()
	for {
		select {
		case <-c.ctx.Done():
			return nil
		case <-ticker.C:
			c.beat()
		case <-c.work:
		}
		var sent []byte
		for next, ok := c.take(sent); ok; next, ok = c.take(sent) {
			if err := next.writeTo(socket); err != nil {
				return err
			}
			sent = next.bytes
		}
	}
}

func (c *conn) beat() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.beating {
		c.enqueue(c.heartbeat)
	}
}

// take returns the next item, and keeps the buffer of the one before for use again.
func (c *conn) take(sent []byte) (next item, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if sent != nil && cap(sent) <= 8*chunkSize {
		c.spare = sent[:0]
	}
	if c.writing = len(c.queue) > 0; !c.writing {
		return item{}, false
	}
	next = c.queue[0]
	c.queue = slices.Delete(c.queue, 0, 1)
	c.queued -= len(next.bytes)
	return next, true
}

func (i item) writeTo(w io.Writer) error {
	if i.snapshot == nil {
		_, err := w.Write(i.bytes)
		return err
	}
	defer i.snapshot.Close()
	if _, err := w.Write(wire.Packet{Type: wire.PacketSnap, Zxid: i.snapshot.Zxid()}.Append(nil)); err != nil {
		return err
	}
	if _, err := i.snapshot.WriteBody(w); err != nil {
		return err
	}
	_, err := io.WriteString(w, wire.SnapshotSignature)
	return err
}

func (c *conn) discard() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, i := range c.queue {
		if i.snapshot != nil {
			i.snapshot.Close()
		}
	}
	c.queue, c.ended = nil, true
}
