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

// largeTree yields the rate of creating n nodes, and then the figures of holdAndRestart.
func largeTree(ctx context.Context, r *rig, n int) ([]report.Figure, error) {
	if err := r.warm(ctx, usual); err != nil {
		return nil, err
	}
	s, err := r.lastingSite()
	if err != nil {
		return nil, err
	}
	creation, err := s.grow(ctx, n, r.depth)
	if err != nil {
		return nil, err
	}
	return r.holdAndRestart(ctx, s, n, creation)
}

// hugeTree is largeTree with readers whose longest wait shows the collector's pauses.
// Apache gets the settings that such a tree needs: by default it would write snapshots without a break.
func hugeTree(ctx context.Context, r *rig, n int) ([]report.Figure, error) {
	if err := r.warm(ctx, shape{voters: 3, jvmFlags: "-Xmx6g -Dzookeeper.snapCount=2000000", purged: true, patient: true}); err != nil {
		return nil, err
	}
	s, err := r.lastingSite()
	if err != nil {
		return nil, err
	}
	var creation report.Figure
	pause, err := s.longestWait(ctx, touch, func(ctx context.Context) error {
		return r.purging(ctx, func(ctx context.Context) (err error) {
			creation, err = s.grow(ctx, n, r.depth)
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	return r.holdAndRestart(ctx, s, n, creation, pause)
}

// holdAndRestart appends two figures: the memory that holds a grown tree,
// and the time from starting killed members on it until every one has taken a write.
func (r *rig) holdAndRestart(ctx context.Context, s *site, n int, figures ...report.Figure) ([]report.Figure, error) {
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
	return append(figures, resident, report.Figure{Value: slices.Max(took)}), s.checkGrown(n)
}
