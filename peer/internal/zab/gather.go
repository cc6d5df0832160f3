package zab

import "time"

// A batch costs every member a sync and a few system calls, however little is in it. So work that arrives while a batch
// is on its way waits for that batch's answer, and leaves with it. Nothing waits on an idle ensemble, or for a timer.
const (
	// gatherBytes is enough work to be worth a batch of its own.
	gatherBytes = 64 << 10
	// gatherTime keeps a slow disk or network from being waited for twice.
	gatherTime = 2 * time.Millisecond
)

// unsent is what a leader has proposed since its last broadcast.
type unsent struct {
	txns, bytes int
	since       time.Duration
}

// gathering reports whether the latest proposals should wait for the commit of those before them.
func (l *Leader) gathering() bool {
	return l.handoff == nil && l.unsent.bytes < gatherBytes && l.node.Now-l.unsent.since < gatherTime && l.commitPoint() < l.sent
}

// gathering reports whether all that there is to send is writes, which can leave with the next ACK or at the next commit.
func (l *Learner) gathering() bool {
	return len(l.out) == l.forwarding && l.forwarding < gatherBytes && l.node.Now-l.sentAt < gatherTime && l.committed < l.node.History.Last()
}
