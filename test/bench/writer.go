package main

import (
	"context"
	"fmt"
	"time"

	"github.com/zkensemble/zkensemble/test/bench/load"
	"github.com/zkensemble/zkensemble/test/internal/zkraw"
)

func epochOf(zxid int64) int64 { return zxid >> 32 }

// A writer changes one node through one member, a request at a time. When it is dropped, it is back
// within milliseconds of the member serving again, which flatters Apache: real clients wait up to a second.
type writer struct {
	addr, path string
	conn       *zkraw.Conn
	version    int32
	inDoubt    int32 // Writes since the last reply, which may or may not have happened.

	longestGap time.Duration
	reconnects int
}

func newWriter(addr, parent string) (*writer, error) {
	conn, err := zkraw.Dial(addr, zkraw.Session{Timeout: load.SessionTimeout})
	if err != nil {
		return nil, err
	}
	replies, err := exchange(conn, zkraw.Create(parent+"/writer-", nil, zkraw.EphemeralSequential))
	if err != nil {
		conn.Close()
		return nil, err
	}
	return &writer{addr: addr, path: replies[0].Path, conn: conn}, nil
}

func (w *writer) close() {
	_, _ = w.conn.Do(zkraw.Request{Op: zkraw.OpCloseSession}) // The session then expires instead.
	w.conn.Close()
}

// writeThroughElection returns once it has been writing in a new epoch for a while.
func (w *writer) writeThroughElection(ctx context.Context) error {
	epoch, lastInEpoch := epochOf(w.conn.Session.LastZxid), time.Now()
	return w.writeUntil(ctx, func(now time.Time) bool {
		if epochOf(w.conn.Session.LastZxid) == epoch {
			lastInEpoch = now
		}
		return now.Sub(lastInEpoch) > w.longestGap+calm
	})
}

// writeUntil writes until done, which it asks after each reply. It checks that no write is lost or repeated.
func (w *writer) writeUntil(ctx context.Context, done func(now time.Time) bool) error {
	request := zkraw.SetData(w.path, value(usualValueSize), zkraw.AnyVersion)
	for last := time.Now(); ctx.Err() == nil; {
		reply, err := w.conn.Do(request)
		if err != nil {
			if err := w.reconnect(ctx); err != nil {
				return err
			}
			continue
		}
		if reply.Err != zkraw.OK {
			return fmt.Errorf("a write through %s failed with code %d", w.addr, reply.Err)
		}
		if step := reply.Stat.Version - w.version; step < 1 || step > 1+w.inDoubt {
			return fmt.Errorf("a write through %s took its node from version %d to %d", w.addr, w.version, reply.Stat.Version)
		}
		now := time.Now()
		w.version, w.inDoubt, w.longestGap, last = reply.Stat.Version, 0, max(w.longestGap, now.Sub(last)), now
		if done(now) {
			return nil
		}
	}
	return ctx.Err()
}

func (w *writer) reconnect(ctx context.Context) error {
	w.conn.Close()
	w.inDoubt++
	w.reconnects++
	ctx, cancel := context.WithTimeout(ctx, load.SessionTimeout)
	defer cancel()
	return retry(ctx, func() error {
		conn, err := zkraw.Dial(w.addr, w.conn.Session)
		if err == nil {
			w.conn = conn
		}
		return err
	})
}
