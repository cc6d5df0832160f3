package main

import (
	"context"
	"fmt"
	"time"

	"github.com/zkensemble/zkensemble/test/bench/load"
	"github.com/zkensemble/zkensemble/test/bench/report"
	"github.com/zkensemble/zkensemble/test/internal/zkraw"
)

// massExpiry abandons n sessions together, each with an ephemeral, and has bystanders write until a watcher has seen those go.
func massExpiry(_ *options, size string, n int) scenario {
	row := delay("expiry"+size, "Longest write while "+report.Count(n)+" sessions expire", asGood)
	s := single(row, func(ctx context.Context, s *site) (report.Figure, error) {
		watcher, err := abandonSessions(s, n)
		if err != nil {
			return report.Figure{}, err
		}
		defer watcher.Close()
		return s.longestWait(ctx, s.smallWrite(), func(context.Context) error { return watcher.AwaitEvents(n) })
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
