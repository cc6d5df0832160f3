//go:build faults

package faults

import (
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/zkensemble/zkensemble/test/register"
)

// callsPerNode keeps the calls of unknown outcome on any one node, and so the search for an order, small.
const callsPerNode = 200

func nodeOf(call int64) string { return fmt.Sprint("/", call/callsPerNode) }

var mix = []register.Kind{
	register.Create, register.Set, register.Set, register.Set, register.Get, register.Get, register.Get, register.Delete,
}

// A history is what some go-zookeeper clients have asked and been told. They all work on one node, and then on the next.
type history struct {
	e        *ensemble
	began    time.Time
	made     atomic.Int64
	answered atomic.Int64
	stopping atomic.Bool
	running  sync.WaitGroup

	mu    sync.Mutex
	calls map[string][]register.Call
}

func (e *ensemble) connect(addrs []string, timeout time.Duration) *zk.Conn {
	conn, _, err := zk.Connect(addrs, timeout, zk.WithLogger(log.New(io.Discard, "", 0)))
	must(e.t, err)
	e.t.Cleanup(conn.Close)
	return conn
}

func (e *ensemble) record(clients int) *history {
	h := &history{e: e, began: time.Now(), calls: map[string][]register.Call{}}
	e.t.Cleanup(h.stop)
	for i := range clients {
		conn, dice := e.connect(e.Addrs(), 6*time.Second), rand.New(rand.NewPCG(*seed, uint64(i)))
		h.running.Go(func() {
			defer conn.Close()
			for seen := int32(0); !h.stopping.Load(); time.Sleep(time.Duration(dice.IntN(4000)) * time.Microsecond) {
				n := h.made.Add(1)
				c := register.Call{Kind: mix[dice.IntN(len(mix))], Data: fmt.Sprint(n), Version: register.AnyVersion}
				if dice.IntN(2) == 0 {
					c.Version = seen
				}
				if c = h.do(conn, nodeOf(n), c); c.Kind == register.Get {
					seen = c.Version
				}
			}
		})
	}
	return h
}

// do makes a call, and records it with its outcome.
func (h *history) do(conn *zk.Conn, path string, c register.Call) register.Call {
	c.Called = time.Since(h.began)
	var err error
	switch c.Kind {
	case register.Create:
		_, err = conn.Create(path, []byte(c.Data), zk.FlagPersistent, zk.WorldACL(zk.PermAll))
	case register.Set:
		_, err = conn.Set(path, []byte(c.Data), c.Version)
	case register.Delete:
		err = conn.Delete(path, c.Version)
	case register.Get:
		c.Data, c.Version, err = syncAndGet(conn, path)
	}
	c.Outcome, c.Returned = outcomes[err], time.Since(h.began)
	if c.Outcome != register.Unknown {
		h.answered.Add(1)
	} else if c.Kind == register.Get || errors.Is(err, zk.ErrNoServer) { // The latter was never sent.
		return c
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.calls[path] = append(h.calls[path], c)
	return c
}

var outcomes = map[error]register.Outcome{
	nil: register.OK, zk.ErrNoNode: register.NoNode, zk.ErrNodeExists: register.NodeExists, zk.ErrBadVersion: register.BadVersion,
}

func syncAndGet(conn *zk.Conn, path string) (data string, version int32, err error) {
	session := conn.SessionID()
	if _, err := conn.Sync(path); err != nil {
		return "", 0, err
	}
	content, stat, err := conn.Get(path)
	if conn.SessionID() != session {
		err = zk.ErrSessionExpired // The sync says nothing about another session's read.
	}
	if err != nil {
		return "", 0, err
	}
	return string(content), stat.Version, nil
}

func (h *history) awaitProgress() {
	h.e.t.Helper()
	goal := h.answered.Load() + callsPerNode
	eventually(h.e.t, "the clients are served", func() bool { return h.answered.Load() >= goal })
}

func (h *history) stop() {
	h.stopping.Store(true)
	h.running.Wait()
}

// connectLast returns a session for after the clients have stopped.
func (h *history) connectLast() *zk.Conn {
	conn := h.e.connect(h.e.Addrs(), longestSession)
	eventually(h.e.t, "the last client has a session", func() bool { return conn.State() == zk.StateHasSession })
	return conn
}

// insist repeats a call until it is answered.
func (h *history) insist(conn *zk.Conn, path string, kind register.Kind) {
	eventually(h.e.t, "a call on "+path+" is answered", func() bool {
		return h.do(conn, path, register.Call{Kind: kind}).Outcome != register.Unknown
	})
}

// check reads every node once more, and looks for an order of all the calls.
func (h *history) check() error {
	conn, recorded := h.connectLast(), 0
	defer conn.Close()
	for n := int64(0); n <= h.made.Load(); n += callsPerNode {
		path := nodeOf(n)
		h.insist(conn, path, register.Get)
		if !register.Linearizable(h.calls[path]) {
			return fmt.Errorf("the calls on %s fit no order: %+v", path, h.calls[path])
		}
		recorded += len(h.calls[path])
	}
	h.e.t.Logf("%d answered calls, and %d writes of unknown outcome, are linearizable", h.answered.Load(), recorded-int(h.answered.Load()))
	return nil
}
