package load

import (
	"context"
	"crypto/tls"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
)

// Endless is a [Job.Count] that only the context's deadline ends.
const Endless = 1 << 30

// A Job is one connection's work: Count requests, taken from Steps in a circle and numbered from First,
// with Depth of them unanswered at any time.
type Job struct {
	Steps        []Step
	Depth        int
	First, Count int
}

// A Tally is what was done.
type Tally struct {
	Latency Histogram // One entry for each operation.
	Changes int64     // How many versions the acknowledged writes added to existing nodes.
}

// Add includes other in t.
func (t *Tally) Add(other *Tally) {
	t.Latency.Add(&other.Latency)
	t.Changes += other.Changes
}

// Run does the job. Once ctx ends it sends no more, and returns without error when all that it sent is answered.
// Whatever one read of the socket answers is replaced by one write, and the clock is read once for each.
func (c *Conn) Run(ctx context.Context, job Job, tally *Tally) error {
	sentAt := make([]time.Time, job.Depth)
	var sent, answered int
	for {
		now := time.Now()
		if sent > 0 && ctx.Err() != nil { // However late it starts, there is something to measure.
			job.Count = sent
		}
		for ; sent < min(job.Count, answered+job.Depth); sent++ {
			c.queue(&job.Steps[sent%len(job.Steps)], job.First+sent)
			sentAt[sent%job.Depth] = now
		}
		if err := c.flush(now); err != nil || answered == sent {
			return err
		}
		for more := true; more; more = answered < sent && c.hasFrame() {
			step := &job.Steps[answered%len(job.Steps)]
			if err := c.receive(step); err != nil {
				return err
			}
			tally.Latency.Record(c.readAt.Sub(sentAt[answered%job.Depth]))
			tally.Changes += step.changes
			answered++
		}
	}
}

// Together runs n workers at once and adds up their tallies. The first error ends the others' context.
func Together(ctx context.Context, n int, work func(ctx context.Context, i int, tally *Tally) error) (*Tally, error) {
	tallies := make([]Tally, n)
	group, ctx := errgroup.WithContext(ctx)
	for i := range n {
		group.Go(func() error { return work(ctx, i, &tallies[i]) })
	}
	err := group.Wait()
	total := new(Tally)
	for i := range tallies {
		total.Add(&tallies[i])
	}
	return total, err
}

// A Crowd is many connections.
type Crowd []*Conn

// crowdParallelism keeps a crowd's connects within Java's default listen backlog of 50.
const crowdParallelism = 48

// DialCrowd starts n sessions, taking the addresses in turn. They use TLS unless secure is nil.
func DialCrowd(addrs []string, secure *tls.Config, n int, timeout time.Duration) (Crowd, error) {
	crowd := make(Crowd, n)
	err := crowd.Each(func(i int, _ *Conn) (err error) {
		crowd[i], err = dial(addrs[i%len(addrs)], secure, timeout)
		return err
	})
	if err != nil {
		crowd.Drop()
		return nil, err
	}
	return crowd, nil
}

// Each calls do for every connection, a few dozen at a time, until one fails.
func (crowd Crowd) Each(do func(i int, c *Conn) error) error {
	group, ctx := errgroup.WithContext(context.Background())
	group.SetLimit(crowdParallelism)
	for i := 0; i < len(crowd) && ctx.Err() == nil; i++ {
		group.Go(func() error { return do(i, crowd[i]) })
	}
	return group.Wait()
}

// Run gives each connection a job, and runs them all at once.
func (crowd Crowd) Run(ctx context.Context, job func(i int) Job) (*Tally, error) {
	return Together(ctx, len(crowd), func(ctx context.Context, i int, tally *Tally) error {
		if err := crowd[i].Run(ctx, job(i), tally); err != nil {
			return fmt.Errorf("a client of %s: %w", crowd[i].addr, err)
		}
		return nil
	})
}

// Close ends the sessions, so that they do not expire in the middle of another measurement.
func (crowd Crowd) Close() {
	_ = crowd.Each(func(_ int, c *Conn) error {
		_ = c.Close() // The session then expires instead.
		return nil
	})
}

// Drop closes the connections and leaves the sessions to expire.
func (crowd Crowd) Drop() {
	for _, c := range crowd {
		c.Drop()
	}
}
