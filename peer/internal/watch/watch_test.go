package watch_test

import (
	"runtime"
	"slices"
	"strconv"
	"testing"

	"github.com/zkensemble/zkensemble/peer/internal/watch"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

func heap() int {
	var m runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&m)
	return int(m.HeapAlloc)
}

func TestMemoryReturnsWhenWatchersLeave(t *testing.T) {
	var table watch.Table[int]
	var stayer watch.Watcher[int]
	table.Add(&stayer, watch.Data, []byte("/0"))
	before := heap()
	leavers := make([]watch.Watcher[int], 1000)
	for i := range 100_000 {
		table.Add(&leavers[i%len(leavers)], watch.Data, []byte("/"+strconv.Itoa(i)))
	}
	for i := range leavers {
		leavers[i].Forget()
	}
	if kept := heap() - before; kept > 256<<10 {
		t.Errorf("%d bytes are still held", kept)
	}
	if table.Count(watch.Data) != 1 || !table.Has(&stayer, watch.Data, []byte("/0")) {
		t.Error("the one watch that should remain is not the only one")
	}
}

func TestOthersStillHearWhenSomeLeave(t *testing.T) {
	var table watch.Table[int]
	path := []byte("/a")
	watchers := make([]watch.Watcher[int], 5)
	for i := range watchers {
		watchers[i].Owner = i
		table.Add(&watchers[i], watch.Persistent, path)
	}
	watchers[1].Forget()
	watchers[4].Forget()
	if got := table.Trigger(nil, wire.NodeCreated, path); !slices.Equal(got, []int{0, 3, 2}) {
		t.Errorf("the event went to %v", got)
	}
}

func TestOnlyTheGreedyWatcherIsOverTheLimit(t *testing.T) {
	var table watch.Table[int]
	var greedy, modest watch.Watcher[int]
	path := make([]byte, watch.MaxBytes/16)
	for i := range 16 {
		if greedy.OverLimit() {
			t.Fatalf("over the limit after %d watches", i)
		}
		table.Add(&greedy, watch.Data, path[i:])
	}
	table.Add(&modest, watch.Data, path)
	if !greedy.OverLimit() || modest.OverLimit() {
		t.Errorf("over the limit: greedy %v, modest %v", greedy.OverLimit(), modest.OverLimit())
	}
}
