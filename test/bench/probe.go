package main

import (
	"context"
	"sync"
	"time"

	"github.com/zkensemble/zkensemble/test/bench/load"
	"github.com/zkensemble/zkensemble/test/bench/report"
)

// during runs background, which must go on until its context ends, for as long as work takes.
func during(ctx context.Context, background, work func(context.Context) error) error {
	ctx, finish := context.WithCancel(ctx)
	defer finish()
	_, err := load.Together(ctx, 2, func(ctx context.Context, i int, _ *load.Tally) error {
		if i == 0 {
			return background(ctx)
		}
		err := work(ctx)
		if err == nil {
			finish()
		}
		return err
	})
	return err
}

// longestWait has a bystander on each member send a request every few milliseconds while work runs.
// Its figure is the longest that one of them waited for a reply.
func (s *site) longestWait(ctx context.Context, step load.Step, work func(context.Context) error) (report.Figure, error) {
	crowd, err := s.dial(len(s.members))
	if err != nil {
		return report.Figure{}, err
	}
	defer crowd.Close()
	var waits load.Histogram
	var mu sync.Mutex
	err = during(ctx, func(ctx context.Context) error {
		return crowd.Each(func(_ int, c *load.Conn) error {
			for more := true; more; more = sleep(ctx, 5*time.Millisecond) == nil {
				start := time.Now()
				if err := c.Do(step); err != nil {
					return err
				}
				mu.Lock()
				waits.Record(time.Since(start))
				mu.Unlock()
			}
			return nil
		})
	}, work)
	return report.Figure{Value: waits.Quantile(1).Seconds(), P50: waits.Quantile(0.5), P99: waits.Quantile(0.99)}, err
}

// smallWrite is a bystander's write.
func (s *site) smallWrite() load.Step { return load.Set(s.root, value(smallValueSize)) }

// flood plants the traffic's nodes, and returns a function that runs it until its context ends.
func (t traffic) flood(s *site) (func(context.Context) (*load.Tally, error), error) {
	_, jobs, err := t.plant(s)
	return func(ctx context.Context) (*load.Tally, error) {
		crowd, err := s.dial(t.connections)
		if err != nil {
			return new(load.Tally), err
		}
		defer crowd.Close()
		return crowd.Run(ctx, func(i int) load.Job { return jobs[i] })
	}, err
}
