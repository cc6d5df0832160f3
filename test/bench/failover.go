package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/zkensemble/zkensemble/test/bench/load"
	"github.com/zkensemble/zkensemble/test/bench/report"
	"github.com/zkensemble/zkensemble/test/internal/cluster"
	"github.com/zkensemble/zkensemble/test/internal/zkraw"
)

// calm is how long clients write before a fault, and after the election that follows it.
const calm = 300 * time.Millisecond

// A fault is what happens to the leader.
type fault struct {
	name, signal string
	target       float64
	inflict      func(*cluster.Member) error
}

var faults = []fault{
	{"sigterm", "SIGTERM", 25, (*cluster.Member).Stop},
	{"sigkill", "SIGKILL", 10, func(m *cluster.Member) error { m.Kill(); return nil }},
	{"sigstop", "SIGSTOP", 8, (*cluster.Member).Pause},
}

// A failover is an ensemble, with so many nodes and idle sessions, whose leaders suffer each fault in turn.
type failover struct {
	shape           shape
	nodes, sessions int
	faults          []fault
}

// scenario has two rows for each fault: the median gap, and the connections dropped in all trials together.
func (f failover) scenario(suffix, circumstances string) scenario {
	s := scenario{run: f.run, ownMembers: true, untuned: true}
	for _, fault := range f.faults {
		s.rows = append(s.rows,
			delay(fault.name+suffix, "Gap in writes when the leader gets "+fault.signal+circumstances, fault.target),
			mishaps(fault.name+suffix+"-dropped", "Other members' clients dropped at "+fault.signal+circumstances))
	}
	return s
}

func (f failover) run(ctx context.Context, r *rig) ([]report.Figure, error) {
	if err := r.start(ctx, f.shape); err != nil {
		return nil, err
	}
	s, err := r.growTree(ctx, f.nodes)
	if err != nil {
		return nil, err
	}
	idle, err := s.dial(f.sessions)
	if err != nil {
		return nil, err
	}
	defer idle.Drop()
	var figures []report.Figure
	for _, fault := range f.faults {
		gaps, dropped := make([]float64, r.trials), 0
		for i := range gaps {
			gap, n, err := fault.trial(ctx, r, s, idle)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", fault.signal, err)
			}
			gaps[i], dropped = gap.Seconds(), dropped+n
		}
		figures = append(figures, report.Figure{Value: median(gaps)}, report.Figure{Value: float64(dropped)})
	}
	return figures, nil
}

// trial has a client write through each follower while the leader suffers the fault.
// It returns the longest gap that any of them saw, and how many of the followers' clients lost their connection.
func (f fault) trial(ctx context.Context, r *rig, s *site, idle load.Crowd) (gap time.Duration, dropped int, err error) {
	leader, err := r.restore(ctx)
	if err != nil {
		return 0, 0, err
	}
	if err := revive(idle); err != nil {
		return 0, 0, err
	}
	var writers []*writer
	for _, m := range r.cluster.Others(leader) {
		w, err := newWriter(m.Addr(), s.root)
		if err != nil {
			return 0, 0, err
		}
		defer w.close()
		writers = append(writers, w)
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	_, err = load.Together(ctx, 1+len(writers), func(ctx context.Context, i int, _ *load.Tally) error {
		if i < len(writers) {
			return writers[i].writeThroughElection(ctx)
		}
		if err := sleep(ctx, calm); err != nil {
			return err
		}
		return f.inflict(leader)
	})
	leader.Kill()
	for _, w := range writers {
		gap, dropped = max(gap, w.longestGap), dropped+min(w.reconnects, 1)
	}
	bystanders := slices.DeleteFunc(slices.Clone(idle), func(c *load.Conn) bool { return c.Addr() == leader.Addr() })
	return gap, dropped + countDropped(bystanders), err
}

func countDropped(crowd load.Crowd) int {
	var dropped atomic.Int64
	_ = crowd.Each(func(_ int, c *load.Conn) error { // It returns only the errors that it is given.
		if c.Do(touch) != nil {
			dropped.Add(1)
		}
		return nil
	})
	return int(dropped.Load())
}

// revive reconnects those who were dropped, and replaces the sessions that expired while their member was down.
func revive(crowd load.Crowd) error {
	return crowd.Each(func(i int, c *load.Conn) error {
		if c.Do(touch) == nil {
			return nil
		}
		err := c.Resume()
		if errors.Is(err, zkraw.ErrExpired) {
			crowd[i], err = load.Dial(c.Addr(), load.SessionTimeout)
		}
		return err
	})
}
