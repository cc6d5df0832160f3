package sim_test

import (
	"bytes"
	"flag"
	"maps"
	"os"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/zkensemble/zkensemble/peer/internal/sim"
)

const usualSeeds = 400

var (
	firstSeed   = flag.Uint64("first", 1, "the first seed to run")
	seedCount   = flag.Uint64("seeds", usualSeeds, "how many seeds to run")
	mostFailing = flag.Int("failures", 10, "stop after this many seeds have failed")
	traced      = flag.Bool("trace", false, "print the trace of each scenario, or of the first seed alone")
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(1000) // A run leaves next to nothing alive, so by default the collector would hardly pause.
	m.Run()
}

func TestSeeds(t *testing.T) {
	if *traced {
		if _, err := sim.Run(*firstSeed, os.Stdout); err != nil {
			t.Fail()
		}
		return
	}
	total, failing := sim.Stats{}, 0
	for seed := *firstSeed; seed < *firstSeed+*seedCount; seed++ {
		stats, err := sim.Run(seed, nil)
		if err != nil {
			t.Errorf("seed %d: %v", seed, err)
			if failing++; failing == *mostFailing {
				t.Fatal("see one with: make sim-trace SEED=n")
			}
		}
		for name, count := range stats {
			total[name] += count
		}
	}
	for _, name := range slices.Sorted(maps.Keys(total)) {
		t.Logf("%10d %s", total[name], name)
	}
}

func TestASeedReplaysItsRunExactly(t *testing.T) {
	for seed := range uint64(16) {
		var first, second bytes.Buffer
		tracedStats, _ := sim.Run(seed, &first)
		_, _ = sim.Run(seed, &second)
		if first.Len() == 0 || !bytes.Equal(first.Bytes(), second.Bytes()) {
			t.Errorf("seed %d gave traces of %d and %d bytes that differ", seed, first.Len(), second.Len())
		}
		if stats, _ := sim.Run(seed, nil); !maps.Equal(stats, tracedStats) {
			t.Errorf("seed %d counts %v, and with a trace %v", seed, stats, tracedStats)
		}
	}
}
