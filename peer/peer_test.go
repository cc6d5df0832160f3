package peer_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"go.uber.org/goleak"

	"github.com/zkensemble/zkensemble/peer"
	"github.com/zkensemble/zkensemble/peer/adminapi"
	"github.com/zkensemble/zkensemble/peer/peertest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var open = zk.WorldACL(zk.PermAll)

type silent struct{}

func (silent) Printf(string, ...any) {}

// client is a session that counts its lost connections.
type client struct {
	*zk.Conn
	drops atomic.Int32
}

func connect(t *testing.T, addrs ...string) *client {
	t.Helper()
	c := &client{}
	conn, _, err := zk.Connect(addrs, 30*time.Second, zk.WithLogger(silent{}), zk.WithEventCallback(func(e zk.Event) {
		if e.State == zk.StateDisconnected {
			c.drops.Add(1)
		}
	}))
	must(t, err)
	c.Conn = conn
	t.Cleanup(conn.Close)
	_, err = c.Sync("/")
	must(t, err)
	return c
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (c *client) create(t *testing.T, path string, flags int32) string {
	t.Helper()
	created, err := c.Create(path, []byte(path), flags, open)
	must(t, err)
	return created
}

func (c *client) has(t *testing.T, path string) bool {
	t.Helper()
	_, err := c.Sync(path)
	must(t, err)
	exists, _, err := c.Exists(path)
	must(t, err)
	return exists
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never came true: %s", what)
		}
	}
}

// loadedStatus is for a member that has been started, and is not expected to serve.
func loadedStatus(t *testing.T, m *peertest.Member) (status adminapi.Status) {
	t.Helper()
	eventually(t, "the member has loaded its files", func() bool {
		var err error
		status, err = m.Admin().Status(t.Context())
		return err == nil && status.State != adminapi.Loading
	})
	return status
}

func expectSameTrees(t *testing.T, members ...*peertest.Member) {
	t.Helper()
	eventually(t, "every member has the same tree", func() bool {
		digests := map[adminapi.Digest]bool{}
		for _, m := range members {
			digest, err := m.Admin().Digest(t.Context())
			must(t, err)
			digests[digest] = true
		}
		return len(digests) == 1
	})
}

// keepWriting has several goroutines add one to the version of path until the result is called, which returns their count.
func keepWriting(t *testing.T, c *client, path string) (stop func() int32) {
	var writers sync.WaitGroup
	var done atomic.Bool
	var count atomic.Int32
	for range 8 {
		writers.Go(func() {
			for !done.Load() {
				if _, err := c.Set(path, nil, -1); err != nil {
					t.Errorf("a write failed: %v", err)
					return
				}
				count.Add(1)
			}
		})
	}
	eventually(t, "writes go through", func() bool { return count.Load() > 50 })
	return func() int32 {
		done.Store(true)
		writers.Wait()
		return count.Load()
	}
}

func TestAWriteThroughOneMemberIsSeenAndHeardOfOnAnother(t *testing.T) {
	e := peertest.Start(t, 3)
	writer, watcher := connect(t, e.Followers()[0].Addr()), connect(t, e.Followers()[1].Addr())
	_, _, events, err := watcher.ExistsW("/a")
	must(t, err)
	writer.create(t, "/a", 0)
	if event := <-events; event.Type != zk.EventNodeCreated || event.Path != "/a" {
		t.Errorf("got %+v", event)
	}
	if data, _, err := watcher.Get("/a"); err != nil || string(data) != "/a" {
		t.Errorf("got %q, %v", data, err)
	}
}

func TestWritesInFlightCompleteExactlyOnceWhenTheLeaderStops(t *testing.T) {
	e := peertest.Start(t, 3)
	leader, c := e.Leader(), connect(t, e.Followers()[0].Addr())
	c.create(t, "/counter", 0)
	stop := keepWriting(t, c, "/counter")
	leader.Stop()
	e.Leader()
	written := stop()
	if _, stat, err := c.Get("/counter"); err != nil || stat.Version != written || c.drops.Load() != 0 {
		t.Errorf("%d writes gave %+v, %v, and %d lost connections", written, stat, err, c.drops.Load())
	}
	leader.Start()
	e.Leader()
	expectSameTrees(t, e.Members()...)
}

func TestAHandoffDropsNobody(t *testing.T) {
	e := peertest.Start(t, 5)
	first := e.Leader()
	c := connect(t, first.Addr())
	c.create(t, "/counter", zk.FlagEphemeral)
	stop := keepWriting(t, c, "/counter")
	for _, next := range append(e.Followers(), first) {
		must(t, e.Leader().Admin().Handoff(t.Context(), adminapi.Handoff{To: new(next.ID())}))
		if got := e.Leader(); got != next {
			t.Errorf("member %d leads, not %d", got.ID(), next.ID())
		}
	}
	written := stop()
	if _, stat, err := c.Get("/counter"); err != nil || stat.Version != written || c.drops.Load() != 0 {
		t.Errorf("%d writes gave %+v, %v, and %d lost connections", written, stat, err, c.drops.Load())
	}
}

func TestEverythingOutlivesARestartOfAllMembers(t *testing.T) {
	e := peertest.Start(t, 3, func(cfg *peer.Config) { cfg.SnapCount = 20 })
	c := connect(t, e.Addrs()...)
	want := []string{"zookeeper"}
	for i := range 100 {
		want = append(want, c.create(t, fmt.Sprint("/n", i), int32(i%2)*zk.FlagEphemeral)[1:])
	}
	session := c.SessionID()
	for _, m := range e.Members() {
		m.Stop()
	}
	for _, m := range e.Members() {
		m.Start()
	}
	var got []string
	eventually(t, "the client is back", func() bool {
		var err error
		got, _, err = c.Children("/")
		return err == nil
	})
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) || c.SessionID() != session {
		t.Errorf("session %x became %x, with nodes %v", session, c.SessionID(), got)
	}
}

func TestAWipedMemberSyncsAgain(t *testing.T) {
	e := peertest.Start(t, 3)
	wiped := e.Followers()[0]
	connect(t, e.Leader().Addr()).create(t, "/kept", 0)
	wiped.Stop()
	must(t, os.RemoveAll(wiped.Config.DataDir))
	wiped.Start()
	e.Leader()
	if !connect(t, wiped.Addr()).has(t, "/kept") {
		t.Error("the wiped member lacks /kept")
	}
	expectSameTrees(t, e.Members()...)
}

func TestEphemeralsGoWithASessionThatExpires(t *testing.T) {
	e := peertest.Start(t, 3, func(cfg *peer.Config) {
		cfg.TickTime, cfg.InitLimit, cfg.SyncLimit = 100*time.Millisecond, 200, 100
		cfg.MinSessionTimeout, cfg.MaxSessionTimeout = 6*time.Second, 6*time.Second
	})
	lost, kept := e.Followers()[0], e.Followers()[1]
	connect(t, lost.Addr()).create(t, "/lost", zk.FlagEphemeral)
	idle := connect(t, kept.Addr())
	idle.create(t, "/kept", zk.FlagEphemeral)
	_, _, events, err := idle.ExistsW("/lost")
	must(t, err)
	lost.Stop()
	if event := <-events; event.Type != zk.EventNodeDeleted || !idle.has(t, "/kept") {
		t.Errorf("got %+v; the session that only pings should stay", event)
	}
}

func TestASecondServerCannotUseTheSameDirectory(t *testing.T) {
	cfg := peertest.Start(t, 1).Leader().Config
	cfg.Admin.Enabled = false
	if err := peer.Run(t.Context(), cfg); err == nil || !strings.Contains(err.Error(), "in use by another process") {
		t.Errorf("got %v", err)
	}
}

func TestChrootsAreCreatedOnceWithTheirACL(t *testing.T) {
	e := peertest.Start(t, 3)
	chroot := adminapi.Chroot{Path: "/apps/solr", ACL: []adminapi.ACL{{Scheme: "world", ID: "anyone", Permissions: "r"}}}
	must(t, e.Leader().Admin().CreateChroot(t.Context(), chroot))
	must(t, e.Leader().Admin().CreateChroot(t.Context(), adminapi.Chroot{Path: chroot.Path}))
	c := connect(t, e.Leader().Addr())
	c.create(t, "/apps/other", 0)
	if _, err := c.Create("/apps/solr/x", nil, 0, open); !errors.Is(err, zk.ErrNoAuth) {
		t.Errorf("got %v", err)
	}
	if err := e.Followers()[0].Admin().CreateChroot(t.Context(), chroot); err == nil {
		t.Error("a follower took the request")
	}
}
