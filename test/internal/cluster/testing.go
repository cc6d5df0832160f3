package cluster

import (
	"context"
	"fmt"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"
)

// QuickJVM is a value for JVMFLAGS that starts Java sooner and runs it slower. It is not for benchmarks.
const QuickJVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData"

var ensembles atomic.Int32

// NewT is [New] for a test, in a temporary directory. When the test ends, the members are killed;
// one that had crashed fails the test, and a failed test shows the end of each member's output.
func NewT(t testing.TB, opts Options) *Cluster {
	t.Helper()
	if opts.Dir == "" {
		// A test may have several ensembles. The directory is kept with go test -artifacts.
		opts.Dir = filepath.Join(t.ArtifactDir(), fmt.Sprint("ensemble", ensembles.Add(1)))
	}
	opts.Env = append([]string{"JVMFLAGS=" + QuickJVM}, opts.Env...)
	c, err := New(opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		for _, m := range c.Members {
			if err := m.Crashed(); err != nil {
				t.Error(err)
			} else if t.Failed() {
				t.Logf("%v ended with:\n%s", m, tail(m.Log(), 25))
			}
		}
		c.Close()
	})
	return c
}

// StartT is [NewT], and then starts the members and waits for them to serve.
func StartT(t testing.TB, opts Options) *Cluster {
	t.Helper()
	c := NewT(t, opts)
	if err := c.Start(); err != nil {
		t.Fatal(err)
	}
	c.Leader(t)
	return c
}

// Leader is [Cluster.AwaitLeader] for a test.
func (c *Cluster) Leader(t testing.TB) *Member {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 90*time.Second)
	defer cancel()
	leader, err := c.AwaitLeader(ctx)
	if err != nil {
		t.Fatal(err)
	}
	return leader
}
