// Package engine gives a replica its lock, its clock and its disk.
//
// There is no loop that owns the replica. Whichever goroutine has input takes the lock and steps it, which saves a
// hand-over at each stage of a write. Batches form by themselves where goroutines write: at the disk and the sockets.
package engine

import (
	"context"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/zkensemble/zkensemble/peer/adminapi"
	"github.com/zkensemble/zkensemble/peer/internal/netio"
	"github.com/zkensemble/zkensemble/peer/internal/replica"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// Engine guards one replica.
type Engine struct {
	mu       sync.RWMutex
	replica  *replica.Replica
	born     time.Time
	diskWork netio.Signal
	// finished is raised once the replica has stopped or failed.
	finished netio.Signal
	// status is the replica's at the last tick, less its zxid, and changed is closed when that next differs.
	status  adminapi.Status
	changed chan struct{}
	// outlets have been given output during the present step.
	outlets []Outlet
	timings DiskTimings
}

// An Outlet is a connection with a queue of output.
type Outlet interface {
	// Push starts the output on its way, and does not block.
	Push()
}

// pushShare is how many outlets one goroutine pushes.
const pushShare = 64

// PushAfterStep has o pushed by the goroutine that is taking the present step, once it has let go of the lock.
// That saves waking another thread at each stage of a write.
func (e *Engine) PushAfterStep(o Outlet) { e.outlets = append(e.outlets, o) }

func push(outlets []Outlet) {
	for _, o := range outlets {
		o.Push()
	}
}

// New returns an engine for the replica that build makes, given the engine and the time.
func New(build func(*Engine, replica.Time) *replica.Replica) *Engine {
	e := &Engine{born: time.Now(), diskWork: netio.NewSignal(), finished: netio.NewSignal(), changed: make(chan struct{})}
	e.replica = build(e, e.now())
	return e
}

func (e *Engine) now() replica.Time {
	now := time.Now()
	return replica.Time{Monotonic: now.Sub(e.born), Wall: wire.Timestamp(now.UnixMilli())}
}

// Step gives the replica some inputs, as one batch.
func (e *Engine) Step(inputs func(*replica.Replica)) {
	var own [pushShare]Outlet
	e.mu.Lock()
	e.step(inputs)
	n := copy(own[:], e.outlets)
	others := slices.Clone(e.outlets[n:])
	clear(e.outlets)
	e.outlets = e.outlets[:0]
	e.mu.Unlock()
	for share := range slices.Chunk(others, pushShare) {
		go push(share)
	}
	push(own[:n])
}

func (e *Engine) step(inputs func(*replica.Replica)) {
	r := e.replica
	r.SetTime(e.now())
	inputs(r)
	r.Flush()
	if r.Journal().Ready() {
		e.diskWork.Raise()
	}
	if r.Stopped() || r.Err() != nil {
		e.finished.Raise()
	}
}

// View calls look under the read lock.
func (e *Engine) View(look func(*replica.Replica)) {
	e.mu.RLock()
	defer e.mu.RUnlock()
	look(e.replica)
}

// Status returns the replica's status, and a channel that closes within a tick of any change but of its zxid.
func (e *Engine) Status() (adminapi.Status, <-chan struct{}) {
	e.mu.RLock()
	defer e.mu.RUnlock()
	return e.replica.Status(), e.changed
}

func (e *Engine) tick(r *replica.Replica) {
	r.Tick()
	status := r.Status()
	if status.Zxid = 0; !reflect.DeepEqual(status, e.status) {
		close(e.changed)
		e.status, e.changed = status, make(chan struct{})
	}
}

// RunClock ticks the replica until it has stopped or failed, or ctx ends.
func (e *Engine) RunClock(ctx context.Context) (err error) {
	ticker := time.NewTicker(replica.TickEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			e.Step(e.tick)
		case <-e.finished:
			e.View(func(r *replica.Replica) { err = r.Err() })
			return err
		case <-ctx.Done():
			return nil
		}
	}
}
