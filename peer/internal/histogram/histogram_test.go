package histogram_test

import (
	"testing"
	"time"

	"github.com/zkensemble/zkensemble/peer/internal/histogram"
)

func TestABucketHoldsItsBoundAndNothingLonger(t *testing.T) {
	var h histogram.Histogram
	durations := []time.Duration{0, time.Hour}
	for bound := range h.Buckets() {
		durations = append(durations, bound-1, bound, bound+1)
	}
	var sum time.Duration
	for _, d := range durations {
		h.Observe(d)
		sum += d
	}
	for bound, got := range h.Buckets() {
		var want uint64
		for _, d := range durations {
			if d <= bound {
				want++
			}
		}
		if got != want {
			t.Errorf("%d are at most %v, want %d", got, bound, want)
		}
	}
	if h.Count != uint64(len(durations)) || h.Sum != sum {
		t.Errorf("got %d in %v, want %d in %v", h.Count, h.Sum, len(durations), sum)
	}
}
