package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/zkensemble/zkensemble/test/bench/load"
	"github.com/zkensemble/zkensemble/test/bench/report"
	"github.com/zkensemble/zkensemble/test/internal/zkraw"
)

// touch is the cheapest request. It keeps a session alive, and shows that its connection is.
var touch = load.Any(zkraw.Get(zkraw.OpExists, "/", false))

// churn has clients connect, create an ephemeral and close, over and over.
// Each client reuses one path, so a close that left its ephemeral behind would fail the next create.
func churn(o *options) measurement {
	return func(ctx context.Context, s *site) (report.Figure, error) {
		return o.pace().run(ctx, s, func(ctx context.Context) (*load.Tally, error) {
			return load.Together(ctx, pipelinedConnections, func(ctx context.Context, i int, tally *load.Tally) error {
				addr := s.members[i%len(s.members)].Addr()
				create := load.Create(fmt.Sprintf("%s/client-%d", s.root, i), nil, zkraw.Open, zkraw.Ephemeral)
				for more := true; more; more = ctx.Err() == nil {
					start := time.Now()
					conn, err := load.Dial(addr, load.SessionTimeout)
					if err != nil {
						return err
					}
					if err := errors.Join(conn.Do(create), conn.Close()); err != nil {
						return err
					}
					tally.Latency.Record(time.Since(start))
				}
				return nil
			})
		})
	}
}
