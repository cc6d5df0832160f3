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

const usualSeeds = 500

var (
	firstSeed   = flag.Uint64("first", 1, "the first seed to run")
	seedCount   = flag.Uint64("seeds", usualSeeds, "how many seeds to run")
	mostFailing = flag.Int("failures", 10, "stop after this many seeds have failed")
	checkReach  = flag.Bool("reach", true, "fail if the seeds miss a fault or a path that so many should reach")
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
	for seeds, names := range mustReach {
		for _, name := range names {
			if *checkReach && *seedCount >= seeds && total[name] == 0 {
				t.Errorf("%d seeds never reached %q", *seedCount, name)
			}
		}
	}
}

// A seed stands for a run only until the simulation or the server changes, so each fault of the server's has a scenario too.
func TestSeedsThatOnceFailed(t *testing.T) {
	for cause, seeds := range map[string][]uint64{
		"a connection was attached by an earlier one's resume":    {29, 950},
		"a reconfig that never committed kept a member out":       {7167, 11681, 12780},
		"a pending reconfig needed an observer's vote":            {1867, 3762, 4018, 4972, 5719, 8950, 12022, 12462},
		"the run asked for a membership that had lost its quorum": {10566, 26004},
		"a repeated promise left the leader waiting":              {2683, 3130, 4206, 6301},
		"the run misjudged when a hold had begun":                 {5989},
		"the run asked for a hand-off with no successor":          {12360},
		"the ledger refused an error of a session that had ended": {8775, 7069, 98970},
		"a vote for a candidate out of reach was never counted":   {12128},
		"the run took a dead connection for a healthy one":        {16, 344, 432, 456, 592, 928, 960, 1008, 1288, 1376, 1456},
	} {
		for _, seed := range seeds {
			if _, err := sim.Run(seed, nil); err != nil {
				t.Errorf("seed %d, in which %s: %v", seed, cause, err)
			}
		}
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
