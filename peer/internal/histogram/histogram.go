// Package histogram counts durations in plain integers, under whatever lock its user holds already.
package histogram

import (
	"iter"
	"math/bits"
	"time"
)

// Each bucket's bound is twice the last, from 125 µs to 65 s.
const (
	firstBound = 125 * time.Microsecond
	bounds     = 20
)

// Histogram is empty as its zero value.
type Histogram struct {
	Count  uint64
	Sum    time.Duration
	counts [bounds + 1]uint64
}

// Observe adds one duration.
func (h *Histogram) Observe(d time.Duration) {
	h.Count++
	h.Sum += d
	h.counts[min(bits.Len64(uint64(max(d-1, 0)/firstBound)), bounds)]++
}

// Buckets yields each bound, with the number of durations that were no longer.
func (h *Histogram) Buckets() iter.Seq2[time.Duration, uint64] {
	return func(yield func(time.Duration, uint64) bool) {
		var total uint64
		for i, n := range h.counts[:bounds] {
			if total += n; !yield(firstBound<<i, total) {
				return
			}
		}
	}
}
