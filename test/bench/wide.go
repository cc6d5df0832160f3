package main

import (
	"context"
	"crypto/sha1"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"

	"github.com/zkensemble/zkensemble/test/bench/load"
	"github.com/zkensemble/zkensemble/test/bench/report"
	"github.com/zkensemble/zkensemble/test/internal/zkraw"
)

// asGood is the target of the wide suite: to be no worse than Apache.
const asGood = 1

// wideSuite has the loads that the main table lacks, most of them at two sizes, to show how their cost grows.
func wideSuite(o *options) []scenario {
	sizes := func(small, large int, build func(*options, string, int) scenario) []scenario {
		return []scenario{build(o, "-small", small), build(o, "-large", large)}
	}
	return slices.Concat(
		sizes(10, 1000, deepPaths),
		sizes(10, 1000, longMultis),
		sizes(o.scaled(10), o.scaled(300), recursiveWatches),
		sizes(o.scaled(1000), o.scaled(100_000), manyChildren),
		sizes(o.scaled(1000), o.scaled(20_000), manyACLs),
		sizes(o.scaled(1000), o.scaled(10_000), massExpiry),
		sizes(64, 1023, largeValues), // With its path, a whole MiB would exceed jute.maxbuffer.
		sizes(o.scaled(10_000), o.scaled(200_000), upkeep),
		[]scenario{
			writesOn(o, shape{voters: 5}, "five-voters", "five voters"),
			writesOn(o, shape{voters: 3, slowDisk: true}, "slow-disk", "each sync "+syncDelay.String()+" slower"),
		},
	)
}

func deepPaths(o *options, size string, levels int) scenario {
	t := mixed(o)
	t.levels, t.depth = levels, max(1, o.depth/10)
	return single(rate("deep"+size, "Nine reads to one write, "+report.Count(levels)+" levels down", asGood), t.measure)
}

func longMultis(o *options, size string, n int) scenario {
	t := multisOf(o, n)
	t.connections = 6
	return single(rate("multi"+size, "multi of "+report.Count(n)+" writes", asGood), t.measure)
}

func recursiveWatches(o *options, size string, watchers int) scenario {
	const recursive = 1
	f := fanOut{o.pace(), watchers, 100, func(s *site, _ string, _ []byte) load.Step {
		return load.Any(zkraw.PathInt(zkraw.OpAddWatch, s.root, recursive))
	}}
	return single(delay("recursive"+size, "100 changes reaching "+report.Count(watchers)+" recursive watchers", asGood), f.measure)
}

func largeValues(o *options, size string, kib int) scenario {
	measurements := mapped([]traffic{writes(o), reads(o)}, func(t traffic) measurement {
		t.connections, t.depth, t.nodes, t.valueSize = 6, 2, 2, kib<<10
		return t.measure
	})
	of := " of " + report.Count(kib) + " KiB"
	return scenario{
		rows: []report.Row{rate("value-writes"+size, "Writes"+of, asGood), rate("value-reads"+size, "Reads"+of, asGood)},
		run: func(ctx context.Context, r *rig) ([]report.Figure, error) {
			return r.onWarm(ctx, usual, measurements...)
		},
	}
}

func writesOn(o *options, shape shape, name, circumstances string) scenario {
	return scenario{
		ownMembers: true,
		rows: []report.Row{
			rate(name+"-writes", "Writes, pipelined, "+circumstances, asGood),
			delay(name+"-follower-write", "One write at a time through a follower, "+circumstances, asGood),
		},
		run: func(ctx context.Context, r *rig) ([]report.Figure, error) {
			return r.onWarm(ctx, shape, writes(o).measure, followerWrite(o))
		},
	}
}

// pair is a scenario with two rows that one experiment yields, on the shared ensemble.
func pair(first, second report.Row, m func(context.Context, *site) (a, b report.Figure, err error)) scenario {
	return scenario{rows: []report.Row{first, second}, run: func(ctx context.Context, r *rig) ([]report.Figure, error) {
		var b report.Figure
		figures, err := r.onWarm(ctx, usual, func(ctx context.Context, s *site) (a report.Figure, err error) {
			a, b, err = m(ctx, s)
			return a, err
		})
		return append(figures, b), err
	}}
}

// steadily meters endless jobs.
func (p pace) steadily(ctx context.Context, s *site, crowd load.Crowd, job func(i int) load.Job) (report.Figure, error) {
	return p.run(ctx, s, func(ctx context.Context) (*load.Tally, error) { return crowd.Run(ctx, job) })
}

func manyChildren(o *options, size string, n int) scenario {
	return pair(
		rate("children-create"+size, "Creating "+report.Count(n)+" children of one parent", asGood),
		rate("children-list"+size, "getChildren on "+report.Count(n)+" children", asGood),
		func(ctx context.Context, s *site) (creation, listing report.Figure, err error) {
			name := "child-" + digitsFor(n)
			if creation, err = s.repeat(ctx, load.Create(s.root+"/"+name, nil, zkraw.Open, zkraw.Persistent), n, o.depth); err != nil {
				return creation, listing, err
			}
			crowd, err := s.dial(6)
			if err != nil {
				return creation, listing, err
			}
			defer crowd.Close()
			job := load.Job{Steps: []load.Step{load.Children(s.root, n, len(name))}, Depth: 2, Count: load.Endless}
			listing, err = o.pace().steadily(ctx, s, crowd, func(int) load.Job { return job })
			return creation, listing, err
		})
}

const (
	aclEntries       = 20
	user, credential = "bench", "bench:bench"
)

// longACL admits user only by its last entry. Its first one, which it also returns, has digits for numbers below n.
func longACL(n int) (acl []zkraw.ACL, numbered string) {
	sum := sha1.Sum([]byte(credential))
	hash := ":" + base64.StdEncoding.EncodeToString(sum[:])
	numbered = "owner-" + digitsFor(n) + hash
	acl = append(acl, zkraw.ACL{Perms: zkraw.All, Scheme: "digest", ID: numbered})
	for i := range aclEntries - 2 {
		acl = append(acl, zkraw.ACL{Perms: zkraw.Read, Scheme: "digest", ID: "reader-" + strconv.Itoa(i) + hash})
	}
	return append(acl, zkraw.ACL{Perms: zkraw.All, Scheme: "digest", ID: user + hash}), numbered
}

func manyACLs(o *options, size string, n int) scenario {
	nodes := fmt.Sprintf("%s znodes, each with its own ACL of %d entries", report.Count(n), aclEntries)
	return pair(
		rate("acl-create"+size, "Creating "+nodes, asGood),
		rate("acl-reads"+size, "Reads of "+nodes, asGood),
		func(ctx context.Context, s *site) (creation, reading report.Figure, err error) {
			acl, numbered := longACL(n)
			path, data := s.root+"/"+digitsFor(n), value(smallValueSize)
			if creation, err = s.repeat(ctx, load.Create(path, data, acl, zkraw.Persistent).Numbered(numbered), n, o.depth); err != nil {
				return creation, reading, err
			}
			crowd, err := s.dial(pipelinedConnections)
			if err != nil {
				return creation, reading, err
			}
			defer crowd.Close()
			if err := crowd.Each(func(_ int, c *load.Conn) error { return c.Do(load.Any(zkraw.Auth("digest", credential))) }); err != nil {
				return creation, reading, err
			}
			var paths []string
			for i := range n {
				paths = append(paths, fmt.Sprintf("%s/%0*d", s.root, len(digitsFor(n)), i))
			}
			steps := slices.Repeat(gets(paths, data), 2)
			reading, err = o.pace().steadily(ctx, s, crowd, func(i int) load.Job {
				return load.Job{Steps: steps[n*i/len(crowd):][:n], Depth: o.depth, Count: load.Endless}
			})
			return creation, reading, err
		})
}
