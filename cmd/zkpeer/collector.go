package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// Go lets a heap double between collections. The tree has few pointers, so collecting is cheap, and a large heap
// need grow only by a quarter. A small one keeps enough headroom that a stream of writes does not collect all the time.
const (
	leastGCPercent, defaultGCPercent = 25, 100
	headroom                         = 40 << 20
)

func gcPercent(live uint64) int {
	return int(min(max(100*headroom/max(live, 1), leastGCPercent), defaultGCPercent))
}

// paceCollector follows the size of the heap, unless the user has set GOGC.
func paceCollector() {
	if os.Getenv("GOGC") == "" {
		afterCollection(defaultGCPercent)
	}
}

func afterCollection(percent int) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	next := gcPercent(live[0].Value.Uint64())
	if next != percent {
		debug.SetGCPercent(next)
	}
	runtime.AddCleanup(new(*byte), afterCollection, next) // The next collection frees it.
}
