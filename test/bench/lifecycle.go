package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/zkensemble/zkensemble/test/bench/load"
	"github.com/zkensemble/zkensemble/test/bench/report"
	"github.com/zkensemble/zkensemble/test/internal/cluster"
	"github.com/zkensemble/zkensemble/test/internal/zkraw"
)

// settling is how long members are left alone before their memory is read.
const settling = 2 * time.Second

// timeStart starts members, and returns how many seconds each took to acknowledge a write.
func timeStart(ctx context.Context, members ...*cluster.Member) ([]float64, error) {
	write := load.Any(zkraw.Create("/started-", nil, zkraw.EphemeralSequential))
	took, start := make([]float64, len(members)), time.Now()
	for _, m := range members {
		if err := m.Start(); err != nil {
			return nil, err
		}
	}
	_, err := load.Together(ctx, len(members), func(ctx context.Context, i int, _ *load.Tally) error {
		err := retry(ctx, func() error {
			if members[i].Crashed() != nil {
				return nil // There is no point in waiting.
			}
			conn, err := load.Dial(members[i].Addr(), load.SessionTimeout)
			if err != nil {
				return err
			}
			defer conn.Close()
			err = conn.Do(write)
			took[i] = time.Since(start).Seconds()
			return err
		})
		return errors.Join(err, members[i].Crashed())
	})
	return took, err
}

func (r *rig) settledMemory(ctx context.Context) (report.Figure, error) {
	err := sleep(ctx, settling)
	return report.Figure{Value: float64(usageOfMembers(r.cluster.Members).resident)}, err
}

// coldStart yields the time from starting empty members to the first write, and then their memory.
func coldStart(ctx context.Context, r *rig) ([]report.Figure, error) {
	var trials []float64
	for range r.trials {
		if err := r.prepare(usual); err != nil {
			return nil, err
		}
		took, err := timeStart(ctx, r.cluster.Members...)
		if err != nil {
			return nil, err
		}
		trials = append(trials, slices.Min(took))
	}
	idle, err := r.settledMemory(ctx)
	return []report.Figure{{Value: median(trials)}, idle}, err
}

// largeTree yields the rate of creating n nodes, the memory that then holds them,
// and the time from starting killed members until every one has taken a write.
func largeTree(ctx context.Context, r *rig, shape shape, n int) ([]report.Figure, error) {
	if err := r.warm(ctx, shape); err != nil {
		return nil, err
	}
	s, creation, err := r.growTree(ctx, n)
	if err != nil {
		return nil, err
	}
	resident, err := r.settledMemory(ctx)
	if err != nil {
		return nil, err
	}
	for _, m := range s.members {
		m.Kill()
	}
	took, err := timeStart(ctx, s.members...)
	if err != nil {
		return nil, err
	}
	return []report.Figure{creation, resident, {Value: slices.Max(took)}}, s.checkGrown(n)
}
