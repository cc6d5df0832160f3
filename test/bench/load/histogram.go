package load

import (
	"math"
	"math/bits"
	"time"
)

const (
	precision = 6  // Each doubling has 1<<precision buckets.
	longest   = 40 // 1<<longest nanoseconds are 18 minutes.
)

// A Histogram counts durations to within one percent. Its zero value is empty.
type Histogram struct {
	buckets [(longest - precision + 1) << precision]int64
}

// Record counts one duration.
func (h *Histogram) Record(d time.Duration) {
	ns := uint64(min(max(d, 0), 1<<longest-1))
	shift := max(bits.Len64(ns)-precision-1, 0)
	h.buckets[shift<<precision+int(ns>>shift)]++
}

// Add includes other in h.
func (h *Histogram) Add(other *Histogram) {
	for i, n := range &other.buckets {
		h.buckets[i] += n
	}
}

// Count returns how many durations were recorded.
func (h *Histogram) Count() (count int64) {
	for _, n := range &h.buckets {
		count += n
	}
	return count
}

// Quantile returns the duration that a share q of the recorded ones do not exceed, or zero if there are none.
func (h *Histogram) Quantile(q float64) time.Duration {
	rank := int64(math.Ceil(q * float64(h.Count())))
	for i, n := range &h.buckets {
		if rank -= n; rank <= 0 {
			shift := max(i>>precision-1, 0)
			return time.Duration((i-shift<<precision)<<shift + 1<<shift/2)
		}
	}
	return 0
}
