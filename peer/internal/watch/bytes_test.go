package watch_test

import (
	"fmt"
	"testing"

	"github.com/zkensemble/zkensemble/peer/internal/watch"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

func TestBytesIsNearTheMemoryInUseAndReturnsToZero(t *testing.T) {
	const watches = 100_000
	for _, sharers := range []int{1, 100} {
		var table watch.Table[int]
		watchers := make([]watch.Watcher[int], sharers)
		path := func(i int) []byte { return fmt.Appendf(nil, "/%049d", i/sharers) }
		before := heap()
		for i := range watches {
			table.Add(&watchers[i%sharers], watch.Data, path(i))
		}
		if used, counted := int64(heap()-before), table.Bytes(); counted < used*3/4 || counted > used*3/2 {
			t.Errorf("with %d watchers for each path, %d bytes are counted and %d used", sharers, counted, used)
		}
		table.Trigger(nil, wire.NodeCreated, path(0))
		table.Remove(&watchers[0], watch.Data, path(watches-1))
		for i := range watchers {
			watchers[i].Forget()
		}
		for table.Sweeping() {
			table.Sweep()
		}
		if table.Bytes() != 0 {
			t.Errorf("with no watches left, %d bytes are counted", table.Bytes())
		}
	}
}

func TestAGreatManyWatchesEndAtOnceAndAreDroppedByDegrees(t *testing.T) {
	const watches = 50_000
	var table watch.Table[int]
	var leaver, comer watch.Watcher[int]
	for i := range watches {
		table.Add(&leaver, watch.Persistent, fmt.Append(nil, "/", i))
	}
	before := table.Bytes()
	leaver.Forget()
	for i := range watches {
		if len(table.Trigger(nil, wire.NodeCreated, fmt.Append(nil, "/", i))) > 0 {
			t.Fatal("a watcher that has gone hears an event")
		}
	}
	for i := range 5000 {
		if table.Add(&comer, watch.Data, fmt.Appendf(nil, "/%01000d", i)); !table.Sweeping() || table.Bytes() > before {
			t.Fatalf("watch %d took the table from %d to %d bytes; sweeping is %v", i, before, table.Bytes(), table.Sweeping())
		}
	}
	for range 10 {
		table.Sweep()
	}
	if table.Sweeping() || table.Bytes() != int64(comer.Bytes()) {
		t.Errorf("%d bytes are left, of which %d are in use", table.Bytes(), comer.Bytes())
	}
}
