package main

import (
	"context"
	"fmt"
	"strconv"

	"github.com/zkensemble/zkensemble/test/bench/load"
	"github.com/zkensemble/zkensemble/test/bench/report"
	"github.com/zkensemble/zkensemble/test/internal/zkraw"
)

const (
	smallValueSize = 100
	siblings       = 1000
)

// digitsFor returns enough [load.Digits] for the numbers below n.
func digitsFor(n int) string { return load.Digits(len(strconv.Itoa(n))) }

// repeat sends a step n times, numbered from zero, over pipelined connections.
func (s *site) repeat(ctx context.Context, step load.Step, n, depth int) (report.Figure, error) {
	crowd, err := s.dial(pipelinedConnections)
	if err != nil {
		return report.Figure{}, err
	}
	defer crowd.Close()
	return s.meter(func() (*load.Tally, error) {
		return crowd.Run(ctx, func(i int) load.Job {
			first, next := n*i/len(crowd), n*(i+1)/len(crowd)
			return load.Job{Steps: []load.Step{step}, Depth: depth, First: first, Count: next - first}
		})
	})
}

// grow creates n small nodes, a thousand to a parent, and returns the rate.
func (s *site) grow(ctx context.Context, n, depth int) (report.Figure, error) {
	parents := (n + siblings - 1) / siblings
	parent := s.root + "/" + digitsFor(parents)
	if _, err := s.repeat(ctx, load.Create(parent, nil, zkraw.Open, zkraw.Persistent), parents, depth); err != nil {
		return report.Figure{}, err
	}
	leaf := load.Create(parent+"/node-"+digitsFor(siblings-1), value(smallValueSize), zkraw.Open, zkraw.Persistent)
	return s.repeat(ctx, leaf, n, depth)
}

// lastingSite returns a site that is not cleaned up. The next scenario gets a new ensemble instead.
func (r *rig) lastingSite() (*site, error) {
	r.warmed = shape{}
	return r.newSite()
}

// growTree returns a lasting site with n nodes.
func (r *rig) growTree(ctx context.Context, n int) (*site, error) {
	s, err := r.lastingSite()
	if err == nil && n > 0 {
		_, err = s.grow(ctx, n, r.depth)
	}
	return s, err
}

// checkGrown checks that every member has all of the n nodes that grow created.
func (s *site) checkGrown(n int) error {
	want := n + (n+siblings-1)/siblings
	for i, m := range s.members {
		replies, err := (&site{members: s.members[i:]}).ask(zkraw.Path(zkraw.OpGetAllChildrenNumber, s.root))
		if err != nil {
			return err
		}
		if have := int(replies[0].Number); have != want {
			return fmt.Errorf("%v has %d nodes under %s, not %d", m, have, s.root, want)
		}
	}
	return nil
}
