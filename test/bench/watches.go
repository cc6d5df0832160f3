package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/zkensemble/zkensemble/test/bench/load"
	"github.com/zkensemble/zkensemble/test/bench/report"
	"github.com/zkensemble/zkensemble/test/internal/zkraw"
)

// A fanOut is rounds in which watchers, each with a session of its own, hear of changes to one node.
// Its figure is the median time from sending a round's first change until the last watcher has heard of the last.
// The percentiles are over all watchers, and the CPU, for each of them, includes setting the watch.
type fanOut struct {
	pace
	watchers, changes int
	watch             func(s *site, path string, data []byte) load.Step
}

func oneShotWatchers(o *options, n int) fanOut {
	return fanOut{o.pace(), n, 1, func(_ *site, path string, data []byte) load.Step { return load.Get(path, data, true) }}
}

func (f fanOut) measure(ctx context.Context, s *site) (report.Figure, error) {
	path, data := s.root+"/watched", value(usualValueSize)
	if _, err := s.ask(zkraw.Create(path, data, zkraw.Persistent)); err != nil {
		return report.Figure{}, err
	}
	crowd, err := s.dial(1 + f.watchers)
	if err != nil {
		return report.Figure{}, err
	}
	defer crowd.Close()
	watch, change := f.watch(s, path, data), load.Set(path, data)
	var rounds []float64
	figure, err := f.run(ctx, s, func(ctx context.Context) (*load.Tally, error) {
		tally := new(load.Tally)
		for rounds = nil; len(rounds) == 0 || ctx.Err() == nil; {
			took, err := f.round(crowd[0], crowd[1:], watch, change, tally)
			if err != nil {
				return nil, err
			}
			rounds = append(rounds, took.Seconds())
		}
		return tally, nil
	})
	if err != nil {
		return figure, err
	}
	figure.Value = median(rounds)
	return figure, nil
}

// round looks at the watchers' sockets in turn, which costs far less than a goroutine waiting on each.
// Each one's last event is read and checked after the clock has stopped.
func (f fanOut) round(writer *load.Conn, watchers load.Crowd, watch, change load.Step, tally *load.Tally) (time.Duration, error) {
	if err := watchers.Each(func(_ int, c *load.Conn) error { return c.Do(watch) }); err != nil {
		return 0, err
	}
	changes := slices.Repeat([]load.Step{change}, f.changes)
	start, written := time.Now(), make(chan error, 1)
	go func() { written <- writer.Do(changes...) }()
	var took time.Duration
	var err error
	for i := 0; i < len(watchers) && err == nil; i++ {
		if err = watchers[i].AwaitEvents(f.changes - 1); err == nil {
			err = watchers[i].AwaitArrival()
		}
		took = time.Since(start)
		tally.Latency.Record(took)
	}
	for i := 0; i < len(watchers) && err == nil; i++ {
		err = watchers[i].AwaitEvents(1)
	}
	return took, errors.Join(err, <-written)
}
