//go:build compat

package compat

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/zkensemble/zkensemble/test/internal/cluster"
	"github.com/zkensemble/zkensemble/test/internal/zkraw"
)

// eachWay runs a test twice: with one of ours among Apache's, and with one of Apache's among ours.
func eachWay(t *testing.T, test func(t *testing.T, one, rest cluster.Kind)) {
	t.Parallel()
	t.Run("OneOfOurs", func(t *testing.T) { t.Parallel(); test(t, ours, apache) })
	t.Run("OneApache", func(t *testing.T) { t.Parallel(); test(t, apache, ours) })
}

func TestMixedEnsembleReplicatesUnderEitherKindOfLeader(t *testing.T) {
	eachWay(t, func(t *testing.T, one, rest cluster.Kind) {
		c := start(t, nil, one, rest, rest)
		for _, leader := range []*cluster.Member{c.Members[2], c.Members[0]} {
			elect(t, c, leader)
			for i, m := range c.Members {
				churn(t, m, uint64(i), 300)
				wantSessionToMove(t, m, c.Members[(i+1)%3])
			}
			converged(t, c)
			if a, b := digest(t, c.Members[0]), digest(t, c.Members[1]); a != b {
				t.Errorf("the digests are %s and %s", a, b)
			}
		}
	})
}

// wantSessionToMove checks that a session made on one member carries on at another, and takes its ephemeral node with it when it ends.
func wantSessionToMove(t *testing.T, from, to *cluster.Member) {
	t.Helper()
	s := connect(t, from)
	s.ok(zkraw.Create("/moving", nil, zkraw.Ephemeral))
	s.Close()
	s = resume(t, to, s.Session)
	s.ok(zkraw.SetData("/moving", []byte("moved"), 0))
	s.end()

	witness := connect(t, from)
	witness.want(zkraw.NoNode, zkraw.Get(zkraw.OpExists, "/moving", false))
	witness.end()
}

func TestWholeEnsembleRestartsAsTheOtherKind(t *testing.T) {
	t.Parallel()
	c := start(t, cluster.Settings{"snapCount": "300"}, apache, apache, apache)
	for i, kind := range []cluster.Kind{ours, apache} {
		churn(t, c.Members[0], uint64(i), 1000)
		tree := converged(t, c)
		for _, m := range c.Members {
			m.Kill()
		}
		for _, m := range c.Members {
			check(t, m.StartAs(kind))
		}
		c.Leader(t)
		wantTree(t, c, tree)
	}
}

func TestLearnerSyncsFromTheOtherKind(t *testing.T) {
	t.Parallel()
	for _, theirs := range []cluster.Kind{cluster.Apache39, cluster.Apache38} {
		t.Run(fmt.Sprint("From-", theirs), func(t *testing.T) { t.Parallel(); syncInEveryWay(t, ours, theirs) })
		t.Run(fmt.Sprint("To-", theirs), func(t *testing.T) { t.Parallel(); syncInEveryWay(t, theirs, ours) })
	}
}

// syncInEveryWay takes the learner's own word for how it synced.
func syncInEveryWay(t *testing.T, one, rest cluster.Kind) {
	c := cluster.StartT(t, cluster.Options{
		Kinds:    []cluster.Kind{one, rest, rest},
		Settings: usual(cluster.Settings{"snapCount": "500"}),
		Env:      []string{"ZK_LOG_LEVEL=info"},
	})
	learner := c.Members[0]
	rejoin := func(mode string) {
		t.Helper()
		check(t, learner.Start())
		c.Leader(t)
		if !syncedBy(learner, mode) {
			t.Fatalf("%v did not sync by %s", learner, mode)
		}
		write(t, learner, 1)
		converged(t, c)
	}

	elect(t, c, learner)
	strandWrite(t, c, learner)
	rejoin("TRUNC")
	if _, ok := dump(t, learner)["/stranded"]; ok {
		t.Error("a write that no quorum logged has come to life")
	}

	check(t, learner.Stop())
	churn(t, c.Leader(t), 1, 300)
	rejoin("DIFF")

	check(t, learner.Stop())
	outrunDiff(t, c.Leader(t))
	rejoin("SNAP")

	// What the SNAP left on disk, beside the older log, must do for a restart.
	learner.Kill()
	write(t, c.Leader(t), 20)
	rejoin("DIFF")

	learner.Kill()
	check(t, learner.Wipe())
	rejoin("SNAP")
}

// outrunDiff writes more than a leader keeps for a DIFF: Apache's 500 transactions, and our 16 MiB.
func outrunDiff(t *testing.T, leader *cluster.Member) {
	t.Helper()
	s := connect(t, leader)
	defer s.end()
	s.ok(create("/bulk"))
	for range 20 {
		s.ok(zkraw.SetData("/bulk", make([]byte, 1_000_000), zkraw.AnyVersion))
	}
	s.ok(zkraw.Delete("/bulk", zkraw.AnyVersion))
	churn(t, leader, 2, 1000)
}

// strandWrite has the leader log a write that nobody else ever sees, kills it, and restarts the others.
func strandWrite(t *testing.T, c *cluster.Cluster, leader *cluster.Member) {
	t.Helper()
	s := connect(t, leader)
	converged(t, c)
	for _, m := range c.Others(leader) {
		check(t, m.Pause())
	}
	s.Queue(zkraw.Create("/stranded", nil, zkraw.Persistent))
	check(t, s.Flush())
	eventually(t, func() error {
		logs, _ := filepath.Glob(filepath.Join(leader.DataLogDir(), "version-2", "log.*"))
		for _, file := range logs {
			if data, _ := os.ReadFile(file); bytes.Contains(data, []byte("/stranded")) {
				return nil
			}
		}
		return fmt.Errorf("%v has not logged the write", leader)
	})
	for _, m := range c.Members {
		m.Kill()
	}
	for _, m := range c.Others(leader) {
		check(t, m.Start())
	}
	c.Leader(t)
}

func syncedBy(m *cluster.Member, mode string) bool {
	pattern := `Synchronised.*mode\W+` + mode
	if m.Kind() != cluster.ZKPeer {
		pattern = map[string]string{"DIFF": "Getting a diff", "TRUNC": "Truncating log", "SNAP": "Getting a snapshot"}[mode]
	}
	return regexp.MustCompile(pattern).MatchString(m.Log())
}

func TestRollingReplacementAndBackLosesNothing(t *testing.T) {
	t.Parallel()
	for _, theirs := range []cluster.Kind{cluster.Apache39, cluster.Apache38} {
		t.Run(string(theirs), func(t *testing.T) {
			t.Parallel()
			c := start(t, cluster.Settings{"snapCount": "1000"}, theirs, theirs, theirs)
			load := startLoad(t, c)
			for _, kind := range []cluster.Kind{ours, theirs} {
				for _, m := range c.Members {
					// 3.8.0 cannot reliably sync from its own kind under load (ZOOKEEPER-4394).
					load.paused.Store(kind == cluster.Apache38)
					replace(t, c, m, kind)
					load.paused.Store(false)
					load.awaitProgress(t)
				}
			}
			load.stop()
			load.verify(t, converged(t, c))
		})
	}
}

// A load is a few sessions that each own an ephemeral node and keep creating others.
type load struct {
	writers []*writer
	paused  atomic.Bool
	stop    func()
}

type writer struct {
	conn    *zk.Conn
	session int64
	root    string
	count   atomic.Int64
	acked   []string
}

func startLoad(t *testing.T, c *cluster.Cluster) *load {
	t.Helper()
	var running sync.WaitGroup
	var stopped atomic.Bool
	l := &load{stop: func() { stopped.Store(true); running.Wait() }}
	t.Cleanup(l.stop)
	for _, m := range c.Members { // Once there is a load, it keeps them awake.
		defer wakeIfAsleep(m)()
	}
	for i := range 4 {
		w := &writer{conn: goClient(t, c.Addrs()...), root: fmt.Sprint("/writer", i)}
		_, err := w.conn.Multi(
			&zk.CreateRequest{Path: w.root, Acl: anyone},
			&zk.CreateRequest{Path: w.root + "/alive", Acl: anyone, Flags: zk.FlagEphemeral})
		check(t, err)
		w.session = w.conn.SessionID()
		l.writers = append(l.writers, w)
		running.Go(func() {
			for ; !stopped.Load(); time.Sleep(10 * time.Millisecond) {
				if l.paused.Load() {
					continue
				}
				if path, err := w.conn.Create(w.root+"/n", nil, zk.FlagSequence, anyone); err == nil {
					w.acked = append(w.acked, path)
					w.count.Add(1)
				}
			}
		})
	}
	return l
}

func (l *load) awaitProgress(t *testing.T) {
	t.Helper()
	for _, w := range l.writers {
		goal := w.count.Load() + 10
		eventually(t, func() error {
			if w.count.Load() < goal {
				return fmt.Errorf("the writer of %s is stuck in state %v", w.root, w.conn.State())
			}
			return nil
		})
	}
}

func (l *load) verify(t *testing.T, tree map[string]string) {
	t.Helper()
	for _, w := range l.writers {
		if w.conn.SessionID() != w.session {
			t.Errorf("the writer of %s lost its session", w.root)
		}
		if !slices.IsSorted(w.acked) || len(slices.Compact(slices.Clone(w.acked))) != len(w.acked) {
			t.Errorf("sequence numbers under %s went back or were given twice", w.root)
		}
		for _, path := range append(w.acked, w.root+"/alive") {
			if _, ok := tree[path]; !ok {
				t.Errorf("%s was acknowledged and is gone", path)
			}
		}
	}
}

func TestObserverFollowsTheOtherKind(t *testing.T) {
	eachWay(t, func(t *testing.T, one, rest cluster.Kind) {
		c := cluster.StartT(t, cluster.Options{Kinds: []cluster.Kind{rest, rest, one}, Observers: 1, Settings: usual(nil)})
		observer := c.Members[2]
		if status, err := observer.Status(); status.Mode != cluster.Observer {
			t.Fatalf("got %+v, %v", status, err)
		}
		churn(t, observer, 1, 300)
		check(t, observer.Stop())
		write(t, c.Leader(t), 20)
		check(t, observer.Start())
		c.Leader(t)
		wantSessionToMove(t, observer, c.Members[0])
		converged(t, c)
	})
}
