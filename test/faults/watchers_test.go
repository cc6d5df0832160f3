//go:build faults

package faults

import (
	"fmt"
	"testing"

	"github.com/zkensemble/zkensemble/test/internal/cluster"
	"github.com/zkensemble/zkensemble/test/internal/zkraw"
)

func TestOverloadByManyWatchersClosesTheGreediest(t *testing.T) {
	const clients, each, fit = 7, 1_000_000, 5
	e := start(t, 3, cluster.Options{})
	m := e.forbidHarm()
	modest, paths := e.dial(m), make([]string, 20_000)
	modest.ok(watchAllUnder("/"))
	for client := range clients {
		greedy := e.dial(m)
		for set := 0; set < each; set += len(paths) {
			for i := range paths {
				paths[i] = fmt.Sprint("/", client, "-", set+i)
			}
			greedy.ok(zkraw.SetWatches(zkraw.OpSetWatches, 0, nil, paths, nil))
		}
	}
	e.awaitMetric(m, "zk_watch_count", fit*each+1)
	if modest.ok(create("/1")); len(modest.Events()) != 1 {
		t.Error("another client's watch was lost")
	}
	wantWords(t, m.Log(), "this client has the most")
	e.wantPeakMemoryBelow(2048)
}
