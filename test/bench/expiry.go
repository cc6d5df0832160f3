package main

import (
	"context"
	"fmt"
	"time"

	"github.com/zkensemble/zkensemble/test/bench/load"
	"github.com/zkensemble/zkensemble/test/bench/report"
	"github.com/zkensemble/zkensemble/test/internal/zkraw"
)

// betweenTicks is the shortest silence that is taken for the wait until the next tick, at which more sessions expire.
const betweenTicks = time.Second

// massExpiry abandons n sessions together, each with an ephemeral, and has a watcher see those go.
func massExpiry(_ *options, size string, n int) scenario {
	sessions := report.Count(n) + " sessions"
	s := pair(
		delay("expiry"+size, "From the first to the last of "+sessions+" expiring together", asGood),
		delay("expiry-stall"+size, "Longest write while "+sessions+" expire", asGood),
		func(ctx context.Context, s *site) (expiry, stall report.Figure, err error) {
			watcher, err := abandonSessions(s, n)
			if err != nil {
				return expiry, stall, err
			}
			defer watcher.Close()
			stall, err = s.longestWait(ctx, s.smallWrite(), func(context.Context) error {
				took, err := timeEvents(watcher, n)
				expiry.Value = took.Seconds()
				return err
			})
			return expiry, stall, err
		})
	s.ownMembers = true
	return s
}

// abandonSessions returns a connection that will get one event as each of them expires.
func abandonSessions(s *site, n int) (watcher *load.Conn, err error) {
	// The first session must last until the last has started.
	crowd, err := load.DialCrowd(addrsOf(s.members), s.tls, n, 4*time.Second+time.Duration(n)*time.Millisecond)
	if err != nil {
		return nil, err
	}
	defer crowd.Drop()
	path := func(i int) string { return fmt.Sprintf("%s/session-%d", s.root, i) }
	err = crowd.Each(func(i int, c *load.Conn) error { return c.Do(load.Create(path(i), nil, zkraw.Open, zkraw.Ephemeral)) })
	if err != nil {
		return nil, err
	}
	if watcher, err = load.Dial(s.members[0].Addr(), load.SessionTimeout); err != nil {
		return nil, err
	}
	watches := make([]load.Step, n)
	for i := range watches {
		watches[i] = load.Any(zkraw.Get(zkraw.OpExists, path(i), true))
	}
	if err = watcher.Do(watches...); err == nil {
		err = crowd.Each(func(_ int, c *load.Conn) error { return c.Do(touch) })
	}
	if err != nil {
		watcher.Drop()
	}
	return watcher, err
}

// timeEvents returns the time from the first of n events to the last, less any waits for a tick.
func timeEvents(watcher *load.Conn, n int) (time.Duration, error) {
	var busy time.Duration
	var last time.Time
	for range n {
		if _, err := watcher.AwaitEvents(1); err != nil {
			return 0, err
		}
		at := time.Now() // Not when it arrived, since all may arrive together.
		if gap := at.Sub(last); gap < betweenTicks {
			busy += gap
		}
		last = at
	}
	return busy, nil
}
