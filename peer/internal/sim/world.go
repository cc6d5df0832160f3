package sim

import (
	"container/heap"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime/debug"
	"time"

	"github.com/zkensemble/zkensemble/peer/internal/replica"
)

const (
	tickTime    = 500 * time.Millisecond
	peerTimeout = time.Second
	// patience is how long the simulation waits for what should happen.
	patience = 40 * time.Second
)

// settings are what differs from one run to the next, besides the faults.
type settings struct {
	reconfigurable, readOnlyMode bool
	window, snapCount, maxBuffer int
	// epochLength, if set, is how many zxids an epoch has.
	epochLength uint32
	// The usual time for bytes to cross the network, and for a batch to reach the disk.
	latency, diskTime time.Duration
	// erratic varies those times, splits writes, and starts again any member that ends.
	erratic bool
}

// world is one run.
type world struct {
	settings
	rand  *rand.Rand
	trace io.Writer
	now   time.Duration
	queue eventQueue
	seq   int64

	hosts    []*host
	machines []*machine
	clients  []*client
	triggers []*trigger
	ledger   *ledger
	history  history
	stats    Stats
}

// Stats counts what happened, so that a run can be seen to have tested something.
type Stats map[string]int

func newWorld(seed uint64, trace io.Writer) *world {
	w := &world{
		rand: rand.New(rand.NewPCG(seed, 0x7a6b)), trace: trace, stats: Stats{}, history: history{},
		settings: settings{
			window: replica.DefaultWindow, snapCount: 100_000, maxBuffer: 4096, latency: time.Millisecond, diskTime: time.Millisecond,
		},
	}
	w.ledger = newLedger(w)
	return w
}

// A rule is a promise that the simulation checks.
type rule string

const (
	oneLeader    rule = "one leader for each epoch"
	agreement    rule = "histories agree"
	durability   rule = "nothing committed is lost"
	membership   rule = "no membership is forgotten"
	sessionOrder rule = "each request once and in order"
	linearizable rule = "linearizable"
	watchEvents  rule = "watch events"
	sessionLife  rule = "session lifetime"
	unnoticed    rule = "elections go unnoticed"
	holding      rule = "a member with no leader is silent and lets go"
	progress     rule = "progress"
	survival     rule = "a member ends only for a fault"
	story        rule = "the script"
)

type violationError struct {
	rule   rule
	detail string
	at     time.Duration
}

func (v violationError) Error() string {
	return fmt.Sprintf("broken at %.4fs: %s: %s", v.at.Seconds(), v.rule, v.detail)
}

// fail ends the run.
func (w *world) fail(r rule, format string, args ...any) {
	panic(violationError{r, fmt.Sprintf(format, args...), w.now})
}

// play calls run, and returns the first violation. A panic in the shipped code is one too.
func (w *world) play(run func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
			return
		case violationError:
			err = cause
		default:
			err = violationError{survival, fmt.Sprintf("%v\n%s", cause, debug.Stack()), w.now}
		}
		w.describeMembers()
		w.note("", "%v", err)
	}()
	run()
	return nil
}

func (w *world) note(who, format string, args ...any) {
	if w.trace != nil {
		fmt.Fprintf(w.trace, "%8.4f %-3s %s\n", w.now.Seconds(), who, fmt.Sprintf(format, args...))
	}
}

// event is something to do, by a process or by the world itself.
type event struct {
	at      time.Duration
	seq     int64
	process *process
	do      func()
}

// eventQueue is a heap that is changed in place, which spares boxing each event.
type eventQueue []event

func (q *eventQueue) Len() int      { return len(*q) }
func (q *eventQueue) Swap(i, j int) { (*q)[i], (*q)[j] = (*q)[j], (*q)[i] }
func (q *eventQueue) Push(e any)    { *q = append(*q, e.(event)) }

func (q *eventQueue) Less(i, j int) bool {
	a, b := &(*q)[i], &(*q)[j]
	return a.at < b.at || a.at == b.at && a.seq < b.seq
}

func (q *eventQueue) Pop() any {
	*q = (*q)[:len(*q)-1]
	return nil
}

func (w *world) schedule(p *process, delay time.Duration, do func()) {
	w.seq++
	w.queue = append(w.queue, event{w.now + delay, w.seq, p, do})
	heap.Fix(&w.queue, len(w.queue)-1)
}

func (w *world) after(delay time.Duration, do func()) { w.schedule(nil, delay, do) }

// runFor lets time pass.
func (w *world) runFor(d time.Duration) {
	end := w.now + d
	for len(w.queue) > 0 && w.queue[0].at <= end {
		e := w.queue[0]
		heap.Pop(&w.queue)
		switch w.now = e.at; {
		case e.process == nil:
			e.do()
		case e.process.dead:
		case e.process.paused:
			e.process.backlog = append(e.process.backlog, e.do)
		default:
			e.do()
		}
	}
	w.now = end
}

// runUntil lets time pass until done holds, and reports whether it did within the limit. It asks less often as time goes on.
func (w *world) runUntil(limit time.Duration, done func() bool) bool {
	for start := w.now; !done(); {
		spent := w.now - start
		if spent >= limit {
			return false
		}
		w.runFor(min(time.Millisecond+spent/8, limit-spent))
	}
	return true
}

// about returns a time that is usually near the given one, and now and then far longer.
func (w *world) about(usual time.Duration) time.Duration {
	switch {
	case !w.erratic:
		return usual
	case w.oneIn(50):
		return w.upTo(10 * usual)
	default:
		return w.upTo(2 * usual)
	}
}

func (w *world) upTo(d time.Duration) time.Duration {
	return time.Duration(w.rand.Int64N(int64(d) + 1))
}

func (w *world) oneIn(n int) bool { return w.rand.IntN(n) == 0 }

// sometimes is never true in a script.
func (w *world) sometimes() bool { return w.erratic && w.oneIn(3) }

func pick[T any](w *world, from ...T) T { return from[w.rand.IntN(len(from))] }
