package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/zkensemble/zkensemble/test/bench/load"
	"github.com/zkensemble/zkensemble/test/bench/report"
	"github.com/zkensemble/zkensemble/test/internal/cluster"
	"github.com/zkensemble/zkensemble/test/internal/zkraw"
)

const (
	pipelinedConnections = 36
	serialConnections    = 150
	usualValueSize       = 256
)

// value returns bytes that do not compress, and that are the same in every run.
func value(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // It cannot fail.
	return data
}

// A pace is how long a load runs unmeasured, and then measured.
type pace struct{ leadIn, duration time.Duration }

func (o *options) pace() pace { return pace{o.duration / 3, o.duration} }

// run meters work, which must go on until its context ends.
func (p pace) run(ctx context.Context, s *site, work func(context.Context) (*load.Tally, error)) (report.Figure, error) {
	runFor := func(d time.Duration) (*load.Tally, error) {
		ctx, cancel := context.WithTimeout(ctx, d)
		defer cancel()
		return work(ctx)
	}
	if _, err := runFor(p.leadIn); err != nil {
		return report.Figure{}, err
	}
	return s.meter(func() (*load.Tally, error) { return runFor(p.duration) })
}

// Traffic is a steady load of reads and writes, in which each connection has nodes of its own.
type traffic struct {
	pace
	connections, depth int
	nodes              int // For each connection.
	valueSize          int
	levels             int // Of nodes between the site's and those in use.
	steps              func(paths []string, data []byte) []load.Step
}

func pipelined(o *options, steps func([]string, []byte) []load.Step) traffic {
	return traffic{pace: o.pace(), connections: pipelinedConnections, depth: o.depth, nodes: 10, valueSize: usualValueSize, steps: steps}
}

func sets(paths []string, data []byte) []load.Step {
	return mapped(paths, func(path string) load.Step { return load.Set(path, data) })
}

func gets(paths []string, data []byte) []load.Step {
	return mapped(paths, func(path string) load.Step { return load.Get(path, data, false) })
}

func writes(o *options) traffic { return pipelined(o, sets) }

func reads(o *options) traffic { return pipelined(o, gets) }

// mixed writes one of each connection's ten nodes and reads the other nine, and moves on to write the next.
func mixed(o *options) traffic {
	return pipelined(o, func(paths []string, data []byte) []load.Step {
		var steps []load.Step
		for i, path := range paths {
			steps = append(steps, load.Set(path, data))
			steps = append(steps, gets(paths[i+1:], data)...)
			steps = append(steps, gets(paths[:i], data)...)
		}
		return steps
	})
}

func multis(o *options) traffic { return multisOf(o, 3) }

// multisOf keeps about as many changes in flight as plain writes do.
func multisOf(o *options, size int) traffic {
	t := pipelined(o, func(paths []string, data []byte) []load.Step {
		return []load.Step{load.Multi(sets(paths, data)...)}
	})
	t.nodes, t.depth = size, max(1, o.depth/size)
	return t
}

func (t traffic) oneAtATime() traffic {
	t.connections, t.depth, t.nodes = serialConnections, 1, min(t.nodes, 2)
	return t
}

// plant creates the nodes, and returns their paths and each connection's job.
func (t traffic) plant(s *site) (paths []string, jobs []load.Job, err error) {
	const level = "/level"
	var creates []zkraw.Request
	for i := range t.levels {
		creates = append(creates, zkraw.Create(s.root+strings.Repeat(level, i+1), nil, zkraw.Persistent))
	}
	parent, data := s.root+strings.Repeat(level, t.levels), value(t.valueSize)
	for i := range t.connections * t.nodes {
		paths = append(paths, fmt.Sprintf("%s/node-%d", parent, i))
		creates = append(creates, zkraw.Create(paths[i], data, zkraw.Persistent))
	}
	for i := range t.connections {
		jobs = append(jobs, load.Job{Steps: t.steps(paths[i*t.nodes:][:t.nodes], data), Depth: t.depth, Count: load.Endless})
	}
	_, err = s.ask(creates...)
	return paths, jobs, err
}

func (t traffic) measure(ctx context.Context, s *site) (report.Figure, error) {
	return t.measureThrough(ctx, s, s.members)
}

// measureThrough ends by checking that each acknowledged write changed its node exactly once.
func (t traffic) measureThrough(ctx context.Context, s *site, members []*cluster.Member) (report.Figure, error) {
	paths, jobs, err := t.plant(s)
	if err != nil {
		return report.Figure{}, err
	}
	// Starting a session is a write, so its member has the new nodes.
	crowd, err := load.DialCrowd(addrsOf(members), s.tls, t.connections, load.SessionTimeout)
	if err != nil {
		return report.Figure{}, err
	}
	defer crowd.Close()
	var acknowledged int64
	figure, err := t.run(ctx, s, func(ctx context.Context) (*load.Tally, error) {
		tally, err := crowd.Run(ctx, func(i int) load.Job { return jobs[i] })
		acknowledged += tally.Changes
		return tally, err
	})
	if err != nil {
		return figure, err
	}
	return figure, s.checkVersions(paths, acknowledged)
}

func (s *site) checkVersions(paths []string, acknowledged int64) error {
	replies, err := s.ask(mapped(paths, func(path string) zkraw.Request { return zkraw.Get(zkraw.OpExists, path, false) })...)
	if err != nil {
		return err
	}
	var applied int64
	for _, reply := range replies {
		applied += int64(reply.Stat.Version)
	}
	if applied != acknowledged {
		return fmt.Errorf("%d writes were acknowledged, but the nodes' versions add up to %d", acknowledged, applied)
	}
	return nil
}

// followerWrite is the median time of a lone client's writes.
func followerWrite(o *options) measurement {
	return func(ctx context.Context, s *site) (report.Figure, error) {
		follower, err := s.follower()
		if err != nil {
			return report.Figure{}, err
		}
		t := writes(o)
		t.connections, t.depth = 1, 1
		figure, err := t.measureThrough(ctx, s, []*cluster.Member{follower})
		figure.Value = figure.P50.Seconds()
		return figure, err
	}
}
