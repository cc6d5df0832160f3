package main

import (
	"context"

	"github.com/zkensemble/zkensemble/test/bench/report"
)

func suites(o *options) []suite {
	return []suite{
		{"main", mainSuite(o)},
		{"failover", failoverSuite()},
		{"tls", tlsSuite(o)},
		{"wide", wideSuite(o)},
		{"failover-large", largeFailoverSuite(o)},
		{"huge", []scenario{huge(o.scaled(10_000_000))}},
		{"soak", []scenario{soak(o)}},
	}
}

// mainSuite is in an order that lets all rows but the first two share one warm ensemble.
func mainSuite(o *options) []scenario {
	watchers, nodes := o.scaled(1500), o.scaled(1_000_000)
	return []scenario{
		{ownMembers: true, run: coldStart, rows: []report.Row{
			delay("cold-start", "Cold start to the first write", 10),
			memory("idle-memory", "An idle member's memory", 4),
		}},
		single(rate("writes", "Writes, pipelined, 36 connections", 5), writes(o).measure),
		single(rate("reads", "Reads, pipelined", 5), reads(o).measure),
		single(rate("mixed", "Nine reads to one write, pipelined", 6), mixed(o).measure),
		single(rate("multi", "multi of three writes, pipelined", 4), multis(o).measure),
		single(rate("serial-writes", "Writes, 150 connections, one request at a time", 3), writes(o).oneAtATime().measure),
		single(rate("serial-reads", "Reads, 150 connections, one request at a time", 1.4), reads(o).oneAtATime().measure),
		single(delay("follower-write", "One write at a time through a follower", 1.5), followerWrite(o)),
		single(delay("watchers", "One change reaching "+report.Count(watchers)+" watchers", 2), oneShotWatchers(o, watchers).measure),
		single(rate("sessions", "Connect, create an ephemeral, close", 4), churn(o)),
		{
			ownMembers: true,
			rows: []report.Row{
				rate("create", "Creating "+report.Count(nodes)+" znodes of 100 bytes", 6),
				memory("memory", "A member's resident memory with those znodes", 3),
				delay("restart", "Restarting all members on those znodes", 6),
			},
			run: func(ctx context.Context, r *rig) ([]report.Figure, error) { return largeTree(ctx, r, nodes) },
		},
	}
}

// tlsSuite has mutual TLS on every connection, on both servers.
func tlsSuite(o *options) []scenario {
	const target = 3
	return []scenario{{
		ownMembers: true,
		rows: []report.Row{
			rate("tls-writes", "Writes, pipelined, with TLS", target),
			rate("tls-reads", "Reads, pipelined, with TLS", target),
			rate("tls-mixed", "Nine reads to one write, pipelined, with TLS", target),
		},
		run: func(ctx context.Context, r *rig) ([]report.Figure, error) {
			return r.onWarm(ctx, shape{voters: 3, tls: true}, writes(o).measure, reads(o).measure, mixed(o).measure)
		},
	}}
}

// fewSessions is enough to show whether idle clients are dropped.
const fewSessions = 30

func failoverSuite() []scenario {
	return mapped(faults, func(f fault) scenario {
		return failover{shape: usual, sessions: fewSessions, faults: []fault{f}}.scenario("", "")
	})
}

func largeFailoverSuite(o *options) []scenario {
	large := failover{shape: usual, nodes: o.scaled(1_000_000), sessions: o.scaled(10_000), faults: faults}
	large.shape.jvmFlags = "-Xmx3g" // Otherwise the gap would be that of a full heap.
	quiet := large
	quiet.sessions = fewSessions
	five := failover{shape: shape{voters: 5}, sessions: fewSessions, faults: faults}
	return []scenario{
		quiet.scenario("-tree", ", "+report.Count(large.nodes)+" znodes"),
		large.scenario("-large", ", "+report.Count(large.nodes)+" znodes and "+report.Count(large.sessions)+" sessions"),
		five.scenario("-five", ", five voters"),
	}
}

func huge(nodes int) scenario {
	return scenario{
		ownMembers: true,
		rows: []report.Row{
			rate("huge-create", "Creating "+report.Count(nodes)+" znodes of 100 bytes", asGood),
			delay("huge-pause", "Longest read meanwhile", asGood),
			memory("huge-memory", "A member's resident memory with those znodes", asGood),
			delay("huge-restart", "Restarting all members on those znodes", asGood),
		},
		run: func(ctx context.Context, r *rig) ([]report.Figure, error) { return hugeTree(ctx, r, nodes) },
	}
}
