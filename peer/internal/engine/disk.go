package engine

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/go-logr/logr"

	"github.com/zkensemble/zkensemble/peer/internal/histogram"
	"github.com/zkensemble/zkensemble/peer/internal/journal"
	"github.com/zkensemble/zkensemble/peer/internal/replica"
	"github.com/zkensemble/zkensemble/peer/internal/store"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
	"github.com/zkensemble/zkensemble/peer/quorum"
)

// Files is where the journal's work goes.
type Files struct {
	Store *store.Store
	// SaveMembership durably records a committed membership.
	SaveMembership func(*quorum.Config) error
	// Purge has old files deleted after each snapshot.
	Purge bool
	// Saved is told of each snapshot that has reached the disk.
	Saved func(wire.Zxid)
	Log   logr.Logger
}

// DiskTimings are how long the disk's work has taken since the member started.
type DiskTimings struct{ Syncs, Snapshots histogram.Histogram }

// DiskTimings returns a copy. It needs the read lock.
func (e *Engine) DiskTimings() DiskTimings { return e.timings }

// RunDisk does the journal's work until ctx ends. Any failure is final: memory is then ahead of the disk.
func (e *Engine) RunDisk(ctx context.Context, files Files) error {
	running, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	d := &disk{Store: files.Store, files: files, engine: e, fail: fail, abandon: func() {}}
	defer d.stopSnapshot()
	for {
		select {
		case <-running.Done():
			if ctx.Err() != nil {
				return nil
			}
			return context.Cause(running)
		case <-e.diskWork:
		}
		var batch *journal.Batch
		e.Step(func(r *replica.Replica) { batch = r.TakeDiskWork() })
		if batch == nil {
			continue
		}
		if err := batch.Run(d); err != nil {
			return err
		}
		e.Step(func(r *replica.Replica) {
			r.Journal().Finish()
			if d.appended {
				e.timings.Syncs.Observe(d.synced)
			}
		})
		d.appended = false
	}
}

// disk is the store, with snapshots saved on a goroutine of their own.
type disk struct {
	*store.Store
	files   Files
	engine  *Engine
	fail    func(error)
	saving  sync.WaitGroup
	abandon func()
	// appended is set if the present batch has transactions, and synced is how long its sync took.
	appended bool
	synced   time.Duration
}

func (d *disk) Append(txn wire.Txn) error {
	d.appended = true
	return d.Store.Append(txn)
}

func (d *disk) Sync() error {
	began := time.Now()
	err := d.Store.Sync()
	d.synced = time.Since(began)
	return err
}

func (d *disk) SetMembership(c *quorum.Config) error { return d.files.SaveMembership(c) }

func (d *disk) Install(s journal.Snapshot) error {
	defer s.Close()
	d.stopSnapshot()
	if err := d.Store.Install(s); err != nil {
		return err
	}
	d.files.Saved(s.Zxid())
	return nil
}

func (d *disk) Checkpoint(s journal.Snapshot) error {
	if err := d.Roll(); err != nil {
		s.Close()
		return err
	}
	ctx, abandon := context.WithCancel(context.Background())
	d.abandon = abandon
	d.saving.Go(func() {
		defer abandon()
		if err := d.save(abandonable{s, ctx.Err}); err != nil && !errors.Is(err, context.Canceled) {
			d.fail(err)
		}
		s.Close()
		d.engine.Step((*replica.Replica).CheckpointDone)
	})
	return nil
}

func (d *disk) save(s store.Snapshot) error {
	began := time.Now()
	size, err := d.SaveSnapshot(s)
	if err != nil {
		return err
	}
	d.engine.Step(func(*replica.Replica) { d.engine.timings.Snapshots.Observe(time.Since(began)) })
	d.files.Log.V(1).Info("Saved a snapshot", "zxid", s.Zxid().String(), "bytes", size)
	d.files.Saved(s.Zxid())
	if d.files.Purge {
		return d.Purge()
	}
	return nil
}

func (d *disk) stopSnapshot() {
	d.abandon()
	d.saving.Wait()
}

// abandonable is a snapshot whose writing fails once abandoned does.
type abandonable struct {
	journal.Snapshot
	abandoned func() error
}

func (a abandonable) WriteBody(w io.Writer) (uint64, error) {
	return a.Snapshot.WriteBody(writerFunc(func(p []byte) (int, error) {
		if err := a.abandoned(); err != nil {
			return 0, err
		}
		return w.Write(p)
	}))
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }
