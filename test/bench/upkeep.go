package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/zkensemble/zkensemble/test/bench/load"
	"github.com/zkensemble/zkensemble/test/bench/report"
	"github.com/zkensemble/zkensemble/test/internal/cluster"
	"github.com/zkensemble/zkensemble/test/internal/zkraw"
)

// missedWrites is few enough for Apache to send as a DIFF: it keeps its last 500 in memory.
const missedWrites = 400

// upkeep measures snapshots and syncs of a tree of n nodes. A sync is timed from the start of the follower's process.
func upkeep(_ *options, size string, n int) scenario {
	tree := ", " + report.Count(n) + " znodes"
	return scenario{
		ownMembers: true,
		rows: []report.Row{
			delay("snapshot"+size, "Longest write while members take snapshots"+tree, asGood),
			delay("diff"+size, fmt.Sprintf("A follower's return by DIFF of %d writes%s", missedWrites, tree), asGood),
			delay("snap"+size, "An empty follower's return by SNAP"+tree, asGood),
		},
		run: func(ctx context.Context, r *rig) ([]report.Figure, error) {
			if err := r.warm(ctx, usual); err != nil {
				return nil, err
			}
			s, err := r.growTree(ctx, n)
			if err != nil {
				return nil, err
			}
			var figures []report.Figure
			for _, m := range []measurement{snapshotStall(r.options), catchUp(false), catchUp(true)} {
				figure, err := m(ctx, s)
				if err != nil {
					return nil, err
				}
				figures = append(figures, figure)
			}
			return figures, nil
		},
	}
}

// snapshotStall keeps up a moderate load until every member has taken a snapshot of its own accord.
func snapshotStall(o *options) measurement {
	return func(ctx context.Context, s *site) (report.Figure, error) {
		t := writes(o)
		t.connections, t.depth = 6, 50
		flood, err := t.flood(s)
		if err != nil {
			return report.Figure{}, err
		}
		return s.longestWait(ctx, s.smallWrite(), func(ctx context.Context) error {
			return during(ctx, func(ctx context.Context) error {
				_, err := flood(ctx)
				return err
			}, s.awaitSnapshots)
		})
	}
}

// snapshotSizes returns the size of each of a member's snapshots, by name.
func snapshotSizes(m *cluster.Member) map[string]int64 {
	sizes := map[string]int64{}
	names, _ := filepath.Glob(filepath.Join(m.DataDir(), "version-2", "snapshot.*")) // The pattern is sound.
	for _, name := range names {
		if info, err := os.Stat(name); err == nil {
			sizes[name] = info.Size()
		}
	}
	return sizes
}

// awaitSnapshots waits until each member has a new snapshot that has stopped growing.
func (s *site) awaitSnapshots(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	_, err := load.Together(ctx, len(s.members), func(ctx context.Context, i int, _ *load.Tally) error {
		old := snapshotSizes(s.members[i])
		for last := old; ; {
			if err := sleep(ctx, 250*time.Millisecond); err != nil {
				return fmt.Errorf("wait for a snapshot by %v: %w", s.members[i], err)
			}
			sizes := snapshotSizes(s.members[i])
			for name, size := range sizes {
				if _, isOld := old[name]; !isOld && size > 0 && size == last[name] {
					return nil
				}
			}
			last = sizes
		}
	})
	return err
}

// catchUp kills a follower, writes without it, and times its return until it takes a write.
func catchUp(wipe bool) measurement {
	return func(ctx context.Context, s *site) (report.Figure, error) {
		follower, err := s.follower()
		if err != nil {
			return report.Figure{}, err
		}
		follower.Kill()
		if wipe {
			if err := follower.Wipe(); err != nil {
				return report.Figure{}, err
			}
		}
		rest := &site{members: slices.DeleteFunc(slices.Clone(s.members), func(m *cluster.Member) bool { return m == follower })}
		if _, err := rest.ask(slices.Repeat([]zkraw.Request{zkraw.SetData(s.root, nil, zkraw.AnyVersion)}, missedWrites)...); err != nil {
			return report.Figure{}, err
		}
		took, err := timeStart(ctx, follower)
		if err != nil {
			return report.Figure{}, err
		}
		return report.Figure{Value: took[0]}, nil
	}
}
