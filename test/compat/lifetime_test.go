//go:build compat

package compat

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/zkensemble/zkensemble/test/internal/cluster"
	"github.com/zkensemble/zkensemble/test/internal/zkraw"
)

// Only the leader expires sessions and sweeps nodes, and it knows of reads and pings only through its learners.
func TestOnlyWhatIsAbandonedExpires(t *testing.T) {
	t.Parallel()
	for name, kinds := range map[string]struct{ learner, leader cluster.Kind }{
		"Ours": {ours, ours}, "UnderApache": {ours, apache}, "OverApache": {apache, ours},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := cluster.StartT(t, cluster.Options{
				Kinds: []cluster.Kind{kinds.learner, kinds.leader, kinds.learner}, Observers: 1,
				Settings: usual(cluster.Settings{"tickTime": "1000", "initLimit": "30", "znode.container.checkIntervalMs": "200"}),
			})
			if leader := c.Leader(t); leader != c.Members[1] {
				t.Fatalf("%v leads", leader)
			}
			wantOnlyTheAbandonedToExpire(t, c.Members[0], c.Members[2])
			converged(t, c)
		})
	}
}

func wantOnlyTheAbandonedToExpire(t *testing.T, learners ...*cluster.Member) {
	t.Helper()
	const timeout = 6 * time.Second
	witness := connect(t, learners[0])
	own := func(m *cluster.Member, path string) session {
		s := resume(t, m, zkraw.Session{Timeout: timeout})
		s.ok(zkraw.Create(path, nil, zkraw.Ephemeral))
		return s
	}
	for _, path := range []string{"/unused", "/emptied"} {
		witness.ok(zkraw.CreateWith(zkraw.OpCreateContainer, path, nil, zkraw.Open, zkraw.Container, 0))
	}
	for path, ttl := range map[string]time.Duration{"/brief": time.Second, "/lasting": time.Hour} {
		witness.ok(zkraw.CreateWith(zkraw.OpCreateTTL, path, nil, zkraw.Open, zkraw.TTL, ttl))
	}
	var readers, pingers []session
	for i, m := range learners {
		readers, pingers = append(readers, own(m, fmt.Sprint("/reader", i))), append(pingers, own(m, fmt.Sprint("/pinger", i)))
		own(m, fmt.Sprint("/emptied/silent", i))
	}

	// The silent sessions wrote last, so by the time they have gone, the others have outlived their own last writes.
	want := []string{"lasting", "pinger0", "pinger1", "reader0", "reader1", "unused", "zookeeper"}
	eventually(t, func() error {
		for i := range learners {
			readers[i].ok(zkraw.Get(zkraw.OpExists, "/", false))
			pingers[i].ok(zkraw.Request{Op: zkraw.OpPing})
		}
		names := witness.ok(zkraw.Get(zkraw.OpGetChildren, "/", false)).Names
		if slices.Sort(names); !slices.Equal(names, want) {
			return fmt.Errorf("the nodes are %v, want %v", names, want)
		}
		return nil
	})
	for _, s := range slices.Concat(readers, pingers) {
		s.end()
	}
}
