//go:build compat

package compat

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/zkensemble/zkensemble/test/internal/cluster"
	"github.com/zkensemble/zkensemble/test/internal/zkraw"
)

func TestHandshake(t *testing.T) {
	t.Parallel()
	c := startOurs(t, nil)
	m, other := c.Members[0], c.Members[1]

	if s := connect(t, m).Session; s.ReadOnly != nil {
		t.Error("the reply has a readOnly byte, though the request had none")
	}
	if s := resume(t, m, zkraw.Session{ReadOnly: new(true)}).Session; s.ReadOnly == nil || *s.ReadOnly {
		t.Error("the reply's readOnly byte is missing or set")
	}
	for asked, want := range map[time.Duration]time.Duration{time.Millisecond: 4 * time.Second, time.Hour: 40 * time.Second} {
		if got := resume(t, m, zkraw.Session{Timeout: asked}).Session.Timeout; got != want {
			t.Errorf("asked for a timeout of %v and got %v, want %v", asked, got, want)
		}
	}
	if _, err := zkraw.Dial(m.Addr(), zkraw.Session{LastZxid: 1 << 60}); !hungUp(err) {
		t.Errorf("a client from the future got %v", err)
	}

	first := connect(t, m)
	first.ok(zkraw.Path(zkraw.OpSync, "/"))
	if _, err := zkraw.Dial(other.Addr(), zkraw.Session{ID: first.Session.ID}); !errors.Is(err, zkraw.ErrExpired) {
		t.Errorf("the wrong password got %v", err)
	}
	second := resume(t, other, first.Session)
	if reply, err := first.Do(create("/stale")); !hungUp(err) {
		t.Errorf("a write on the connection that the session has left got %+v, %v", reply, err)
	}
	second.want(zkraw.NoNode, zkraw.Get(zkraw.OpExists, "/stale", false))
	second.end()
	if _, err := zkraw.Dial(other.Addr(), second.Session); !errors.Is(err, zkraw.ErrExpired) {
		t.Errorf("a closed session got %v", err)
	}
}

func TestAConnectDuringAnElectionIsAnsweredOrClosed(t *testing.T) {
	t.Parallel()
	c := startOurs(t, cluster.Settings{"tickTime": "1000", "peerTimeout": defaultPeerTimeout})
	leader := c.Leader(t)
	check(t, leader.Pause())
	var dials sync.WaitGroup
	for i := range 20 {
		m := c.Others(leader)[i%2]
		dials.Go(func() {
			time.Sleep(time.Duration(i) * 75 * time.Millisecond)
			conn, err := zkraw.Dial(m.Addr(), zkraw.Session{Timeout: 4 * time.Second})
			if err == nil {
				conn.Close()
			} else if os.IsTimeout(err) {
				t.Errorf("%v left a connect unanswered", m)
			}
		})
	}
	dials.Wait()
	leader.Kill()
	eventually(t, func() error {
		if count := cluster.Fields(word(t, c.Leader(t), "mntr"), "\t")["zk_global_sessions"]; count != "0" {
			return fmt.Errorf("%q sessions remain", count)
		}
		return nil
	})
}

// With the leader paused, writes stay pending for certain. The long timeouts keep its followers from noticing.
func TestPendingWritesDelayOnlyTheirOwnSession(t *testing.T) {
	t.Parallel()
	c := startOurs(t, cluster.Settings{"syncLimit": "60", "peerTimeout": "120000"})
	leader := c.Leader(t)
	follower := c.Others(leader)[0]
	writer, reader := connect(t, follower), connect(t, follower)
	check(t, leader.Pause())
	const writes = 200
	for range writes {
		writer.Queue(zkraw.Create("/n", nil, zkraw.Sequential))
	}
	writer.Queue(zkraw.Get(zkraw.OpGetChildren, "/", false))
	writer.Queue(create("/later"))
	check(t, writer.Flush())

	for range 20 {
		reader.ok(zkraw.Request{Op: zkraw.OpPing})
		reader.want(zkraw.NoNode, zkraw.Get(zkraw.OpExists, "/n0000000000", false))
	}

	check(t, leader.Resume())
	for i := range writes {
		if reply, err := writer.Receive(); err != nil || reply.Path != fmt.Sprintf("/n%010d", i) {
			t.Fatalf("create %d got %+v, %v", i, reply, err)
		}
	}
	if reply, err := writer.Receive(); err != nil || len(reply.Names) != writes+1 {
		t.Errorf("the read between the writes saw %d nodes, %v", len(reply.Names), err)
	}
}

// Apache gives read-only clients a session only with local sessions enabled, and lets none resume one from before.
func TestReadOnlyMode(t *testing.T) {
	onlyOurs(t)
	t.Parallel()
	c := startOurs(t, cluster.Settings{"readonlymode.enabled": "true"})
	m := c.Members[0]
	isro := func(want string) {
		t.Helper()
		eventually(t, func() error {
			if got, _ := m.Word("isro"); got != want {
				return fmt.Errorf("isro says %q, want %q", got, want)
			}
			return nil
		})
	}
	isro("rw")
	s := connect(t, m)
	s.ok(create("/kept"))
	for _, other := range c.Others(m) {
		other.Kill()
	}
	isro("ro")

	if _, err := zkraw.Dial(m.Addr(), zkraw.Session{}); !hungUp(err) {
		t.Errorf("a client that did not allow read-only mode got %v", err)
	}
	s.Session.ReadOnly = new(true)
	resume(t, m, s.Session).ok(zkraw.Get(zkraw.OpExists, "/kept", false))
	s = resume(t, m, zkraw.Session{ReadOnly: new(true)})
	if !*s.Session.ReadOnly {
		t.Error("the handshake does not say read-only")
	}
	s.ok(zkraw.Get(zkraw.OpGetData, "/kept", false))
	s.want(zkraw.NotReadOnly, create("/refused"))
	s.want(zkraw.NotReadOnly, zkraw.Path(zkraw.OpSync, "/"))

	check(t, c.Start())
	isro("rw")
	connect(t, m).ok(create("/accepted"))
}

func TestSettingsThatClientsSee(t *testing.T) {
	t.Parallel()
	standalone := func(t *testing.T, settings cluster.Settings) *cluster.Member {
		t.Parallel()
		return cluster.StartT(t, cluster.Options{Kinds: []cluster.Kind{ours}, Settings: settings}).Members[0]
	}
	t.Run("Defaults", func(t *testing.T) {
		s := connect(t, standalone(t, nil))
		s.want(zkraw.Unimplemented, zkraw.CreateWith(zkraw.OpCreateTTL, "/ttl", nil, zkraw.Open, zkraw.TTL, time.Hour))
		s.ok(zkraw.Create("/big", make([]byte, 1<<20-100), zkraw.Persistent))
		if _, err := s.Do(zkraw.SetData("/big", make([]byte, 1<<20), 0)); !hungUp(err) {
			t.Errorf("a request over jute.maxbuffer got %v", err)
		}
	})
	t.Run("skipACL", func(t *testing.T) {
		s := connect(t, standalone(t, cluster.Settings{"skipACL": "yes"}))
		theirs := []zkraw.ACL{{Perms: zkraw.All, Scheme: "digest", ID: digestID(credential(0))}}
		s.ok(zkraw.CreateWith(zkraw.OpCreate, "/theirs", nil, theirs, zkraw.Persistent, 0))
		s.ok(zkraw.Get(zkraw.OpGetData, "/theirs", false))
		s.ok(zkraw.SetData("/theirs", nil, 0))
	})
	t.Run("enforce.auth", func(t *testing.T) {
		m := standalone(t, cluster.Settings{"enforce.auth.enabled": "true", "enforce.auth.schemes": "digest"})
		connect(t, m).want(zkraw.AuthRequired, zkraw.Get(zkraw.OpExists, "/", false))
		s := connect(t, m)
		s.ok(zkraw.Auth("digest", credential(0)))
		s.ok(create("/allowed"))
	})
	for _, key := range []string{"maxClientCnxns", "maxCnxns"} {
		t.Run(key, func(t *testing.T) {
			m := standalone(t, cluster.Settings{key: "3"})
			sessions := []session{connect(t, m), connect(t, m), connect(t, m)}
			if _, err := zkraw.Dial(m.Addr(), zkraw.Session{}); !hungUp(err) {
				t.Errorf("a connection over the limit got %v", err)
			}
			sessions[0].end()
			connect(t, m)
		})
	}
	t.Run("maxNeverUsedIntervalMs", func(t *testing.T) {
		s := connect(t, standalone(t, cluster.Settings{"znode.container.checkIntervalMs": "50", "znode.container.maxNeverUsedIntervalMs": "50"}))
		s.ok(zkraw.CreateWith(zkraw.OpCreateContainer, "/unused", nil, zkraw.Open, zkraw.Container, 0))
		eventually(t, func() error {
			if s.do(zkraw.Get(zkraw.OpExists, "/unused", false)).Err != zkraw.NoNode {
				return errors.New("the container is still there")
			}
			return nil
		})
	})
}
