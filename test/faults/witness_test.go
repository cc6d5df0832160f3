//go:build faults

package faults

import (
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/zkensemble/zkensemble/test/internal/cluster"
	"github.com/zkensemble/zkensemble/test/internal/zkraw"
)

const pipelineDepth = 16

// A witness keeps writes and reads of its own node in flight, and watches all witnesses' nodes. It never reconnects.
// Each write names the version before it, so one that is lost, repeated or reordered fails.
type witness struct {
	client
	member  *cluster.Member
	path    string
	written atomic.Int32
	ended   chan error

	events    map[string]int32
	lastEvent int64
}

// witnesses is one on each member.
type witnesses struct {
	e    *ensemble
	all  []*witness
	stop atomic.Bool
}

// witness starts them. Each rests for pause between rounds.
func (e *ensemble) witness(pause time.Duration) *witnesses {
	e.t.Helper()
	ws := &witnesses{e: e}
	e.dial(e.Members[0]).ok(create("/witness"))
	for _, m := range e.Members {
		w := &witness{client: e.dial(m), member: m, path: fmt.Sprint("/witness/", m.Server.ID), ended: make(chan error, 1), events: map[string]int32{}}
		w.ok(create(w.path))
		ws.all = append(ws.all, w)
	}
	for _, w := range ws.all {
		w.ok(zkraw.Path(zkraw.OpSync, "/"), watchAllUnder("/witness"))
	}
	for _, w := range ws.all {
		go func() {
			var err error
			for ; err == nil && !ws.stop.Load(); time.Sleep(pause) {
				err = w.round()
			}
			w.ended <- err
		}()
	}
	ws.awaitProgress()
	return ws
}

func (w *witness) round() error {
	first := w.written.Load()
	for version := first; version < first+pipelineDepth; version++ {
		w.Queue(zkraw.SetData(w.path, []byte(strconv.Itoa(int(version+1))), version))
		w.Queue(zkraw.Get(zkraw.OpGetData, w.path, false))
	}
	if err := w.Flush(); err != nil {
		return err
	}
	for i := range int32(2 * pipelineDepth) {
		version := first + i/2 + 1
		reply, err := w.Receive()
		if err == nil {
			err = w.countEvents()
		}
		switch {
		case err != nil:
			return err
		case reply.Err != zkraw.OK:
			return fmt.Errorf("code %d at version %d", reply.Err, version)
		case reply.Stat.Version != version || reply.Op == zkraw.OpGetData && string(reply.Data) != strconv.Itoa(int(version)):
			return fmt.Errorf("version %d with data %q where version %d was due", reply.Stat.Version, reply.Data, version)
		case w.events[w.path] != version:
			return fmt.Errorf("%d events came before the reply for version %d", w.events[w.path], version)
		}
		w.written.Store(version)
	}
	return nil
}

func (w *witness) countEvents() error {
	for _, event := range w.Events() {
		if event.Type != zkraw.DataChanged || event.Zxid <= w.lastEvent {
			return fmt.Errorf("%+v came after zxid %#x", event, w.lastEvent)
		}
		w.events[event.Path]++
		w.lastEvent = event.Zxid
	}
	return nil
}

// excuse gives up the witness on a member that is about to fail. The others must still hear of its writes.
func (ws *witnesses) excuse(m *cluster.Member) {
	ws.all = slices.DeleteFunc(ws.all, func(w *witness) bool { return w.member == m })
}

// awaitProgress waits until each witness has finished a round that it began after this call.
func (ws *witnesses) awaitProgress() {
	ws.e.t.Helper()
	for _, w := range ws.all {
		goal := w.written.Load() + 2*pipelineDepth
		eventually(w.t, "the client of "+w.member.String()+" writes", func() bool {
			if len(w.ended) > 0 {
				w.t.Fatalf("the client of %v: %v", w.member, <-w.ended)
			}
			return w.written.Load() >= goal
		})
	}
}

// finish checks that each witness is still at work, and has had exactly one event for every write of every witness.
func (ws *witnesses) finish() {
	t := ws.e.t
	t.Helper()
	ws.awaitProgress()
	ws.stop.Store(true)
	for _, w := range ws.all {
		must(t, <-w.ended)
		for _, m := range ws.e.Members {
			path := fmt.Sprint("/witness/", m.Server.ID)
			version := w.latest(path).Stat.Version
			if must(t, w.countEvents()); w.events[path] != version {
				t.Errorf("the client of %v had %d events for %d writes of %s", w.member, w.events[path], version, path)
			}
		}
		t.Logf("the client of %v made %d writes", w.member, w.written.Load())
	}
}
