package journal_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/zkensemble/zkensemble/peer/internal/journal"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

type recorder struct {
	journal.Disk
	calls []string
	err   error
}

func (r *recorder) note(format string, v any) error {
	r.calls = append(r.calls, fmt.Sprintf(format, v))
	return r.err
}

func (r *recorder) Append(txn wire.Txn) error          { return r.note("append %v", txn.Zxid()) }
func (r *recorder) Truncate(z wire.Zxid) error         { return r.note("truncate %v", z) }
func (r *recorder) SetCurrentEpoch(e wire.Epoch) error { return r.note("epoch %v", e) }
func (r *recorder) Sync() error                        { return r.note("%s", "sync") }

func txn(z wire.Zxid) wire.Txn { return wire.TxnHeader{Zxid: z}.Append(nil) }

func TestAllThatWaitsIsOneBatchInOrderWithOneSync(t *testing.T) {
	var j journal.Journal
	j.Recovered(5)
	j.Truncate(3)
	j.Append(txn(4))
	j.SetCurrentEpoch(2)
	epoch := j.Mark()
	j.Append(txn(5))
	j.Append(txn(6))

	batch, disk := j.Take(0), &recorder{}
	j.Append(txn(7))
	if err := batch.Run(disk); err != nil || j.Durable(epoch) || j.Take(0) != nil {
		t.Fatalf("nothing is durable, and nothing more is given out, until the batch is finished: %v", err)
	}
	j.Finish()
	if want := []string{"truncate 0x3", "append 0x4", "epoch 2", "append 0x5", "append 0x6", "sync"}; !slices.Equal(disk.calls, want) {
		t.Errorf("the disk saw %q", disk.calls)
	}
	if !j.Durable(epoch) || j.Synced() != 6 || j.Idle() || !j.Ready() {
		t.Errorf("synced to %v, and 0x7 should still wait", j.Synced())
	}
}

func TestABatchStopsAtTheFirstFailure(t *testing.T) {
	var j journal.Journal
	j.Append(txn(1))
	j.SetCurrentEpoch(1)
	disk := &recorder{err: errors.New("no space")}
	if err := j.Take(0).Run(disk); !errors.Is(err, disk.err) || len(disk.calls) != 1 {
		t.Errorf("%v after %q", err, disk.calls)
	}
}

func TestPostponedTransactionsJoinABatchButStartNone(t *testing.T) {
	var j journal.Journal
	txn := func(z wire.Zxid) wire.Txn { return wire.AppendErrorTxn(nil, wire.TxnHeader{Zxid: z}, wire.SystemError) }
	j.Append(txn(1))
	if j.Postpone(1); j.Ready() {
		t.Error("a postponed transaction starts a batch")
	}
	j.Append(txn(2))
	if j.Take(0) == nil {
		t.Fatal("a transaction that is due starts none")
	}
	if j.Finish(); j.Synced() != 2 {
		t.Errorf("the batch ended at %v", j.Synced())
	}
}
