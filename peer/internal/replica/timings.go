package replica

import (
	"time"

	"github.com/zkensemble/zkensemble/peer/internal/histogram"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// Timings are how long things have taken since the member started.
type Timings struct {
	// WaitingReads waited behind their session's writes, or for an election. Other reads see no clock.
	Writes, Syncs, WaitingReads histogram.Histogram
	Elections                   histogram.Histogram
}

// Timings returns a copy. The read lock is enough.
func (r *Replica) Timings() Timings { return r.timings }

func (t *Timings) answered(op wire.OpCode, latency time.Duration) {
	switch {
	case op.IsWrite() || op == wire.OpCreateSession:
		t.Writes.Observe(latency)
	case op == wire.OpSync:
		t.Syncs.Observe(latency)
	case op.IsRead() && op != wire.OpPing:
		t.WaitingReads.Observe(latency)
	}
}
