//go:build faults

package faults

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/zkensemble/zkensemble/peer/adminapi"
	"github.com/zkensemble/zkensemble/test/bench/load"
	"github.com/zkensemble/zkensemble/test/internal/cluster"
	"github.com/zkensemble/zkensemble/test/internal/zkraw"
)

var purging = cluster.Settings{"autopurge.purgeInterval": "1", "snapSizeLimitInKb": "200000"}

// repeat does a step count times on a new session, with many in flight.
func (e *ensemble) repeat(m *cluster.Member, count int, step load.Step) *load.Conn {
	e.t.Helper()
	conn, err := load.Dial(m.Addr(), longestSession)
	must(e.t, err)
	e.t.Cleanup(conn.Drop)
	must(e.t, conn.Run(e.t.Context(), load.Job{Steps: []load.Step{step}, Depth: min(count, 500), Count: count}, new(load.Tally)))
	return conn
}

// flood sends a request for as long as ctx lasts, without regard to the replies. Only the member's refusal to read holds it back.
func flood(ctx context.Context, c client, req zkraw.Request, served *atomic.Int64) {
	defer context.AfterFunc(ctx, func() { c.Close() })()
	go func() {
		for err := error(nil); err == nil; err = c.Flush() {
			for range 1 + 16<<10/len(req.Body) {
				c.Queue(req)
			}
		}
	}()
	for {
		if reply, err := c.Receive(); ctx.Err() != nil {
			return
		} else if err != nil || reply.Err != zkraw.OK {
			c.t.Errorf("a flooding client got code %d, %v", reply.Err, err)
			return
		}
		served.Add(1)
	}
}

func TestOverloadByAFloodIsPushedBack(t *testing.T) {
	for _, f := range []struct {
		name    string
		request zkraw.Request
		login   string
		clients int
	}{
		{name: "small writes", request: set("/node", make([]byte, 100)), clients: 150},
		{name: "large writes", request: set("/node", make([]byte, 1e6)), clients: 30},
		{name: "large reads", request: zkraw.Get(zkraw.OpGetData, "/node", false), clients: 30},
		{name: "syncs", request: zkraw.Path(zkraw.OpSync, "/node"), clients: 60},
		{name: "writes that carry a long login", request: set("/node", nil), login: strings.Repeat("u", 60_000) + ":secret", clients: 6},
		{name: "writes that copy a long login", login: strings.Repeat("u", 4000) + ":secret", clients: 6, request: zkraw.Multi(zkraw.OpMulti,
			slices.Repeat([]zkraw.Request{
				zkraw.CreateWith(zkraw.OpCreate, "/a", nil, []zkraw.ACL{{Perms: zkraw.All, Scheme: "auth"}}, zkraw.Persistent, 0),
				zkraw.Delete("/a", zkraw.AnyVersion),
			}, 300)...)},
	} {
		t.Run(f.name, func(t *testing.T) {
			e := start(t, 3, cluster.Options{Settings: purging})
			e.dial(e.forbidHarm()).ok(zkraw.Create("/node", make([]byte, 500_000), zkraw.Persistent))
			var clients []client
			for i := range f.clients {
				if clients = append(clients, e.dial(e.Members[i%3])); f.login != "" {
					clients[i].ok(zkraw.Auth("digest", f.login))
				}
			}
			length := max(*duration, 6*time.Second)
			ctx, cancel := context.WithTimeout(t.Context(), length)
			defer cancel()
			var floods sync.WaitGroup
			var served atomic.Int64
			for _, c := range clients {
				floods.Go(func() { flood(ctx, c, f.request, &served) })
			}
			time.Sleep(length / 2)
			t.Logf("halfway, the largest member had grown to %d MiB", e.peakMemory())
			floods.Wait()
			t.Logf("served %.0f requests a second", float64(served.Load())/length.Seconds())
			e.wantPeakMemoryBelow(768)
		})
	}
}

func TestOverloadByClientsThatNeverReadHarmsOnlyThem(t *testing.T) {
	e := start(t, 3, cluster.Options{Settings: purging})
	m := e.forbidHarm()
	long := "/" + strings.Repeat("n", 50_000)
	attentive := e.dial(m)
	attentive.ok(zkraw.Create(long, nil, zkraw.Persistent), zkraw.Create("/big", make([]byte, 500_000), zkraw.Persistent))
	reads := slices.Repeat([]zkraw.Request{zkraw.Get(zkraw.OpGetData, "/big", false)}, 10_000)
	short := zkraw.Session{Timeout: 2 * shortestSession}
	for range 20 {
		e.dialSession(m, short).send(reads[:1000]...)
		behindAWrite := e.dialSession(m, short)
		behindAWrite.Queue(set("/", nil))
		behindAWrite.send(reads...)
	}
	for range 40 {
		e.dialSession(m, short).ok(watchAllUnder("/"))
	}

	attentive.ok(watchAllUnder(long))
	const rounds, depth = 100, 30 // 150 MB of events for each watcher.
	for range rounds {
		if attentive.ok(slices.Repeat([]zkraw.Request{set(long, nil)}, depth)...); len(attentive.Events()) != depth {
			t.Fatal("the client that reads has missed events")
		}
	}
	e.awaitMetric(m, "zk_num_alive_connections", 3) // The attentive client, the bystander, and the question itself.
	wantWords(t, m.Log(), "does not read what it is sent")
	e.wantPeakMemoryBelow(1536)
}

func TestOverloadByMillionsOfWatchesHarmsOnlyTheWatcher(t *testing.T) {
	e := start(t, 3, cluster.Options{})
	m := e.forbidHarm()
	greedy, modest := e.dial(m), e.dial(m)
	modest.ok(watchAllUnder("/"))
	paths, watches := make([]string, 20_000), 0
	for ; ; watches += len(paths) {
		for i := range paths {
			paths[i] = "/" + strconv.Itoa(watches+i)
		}
		if _, err := greedy.Do(zkraw.SetWatches(zkraw.OpSetWatches, 0, nil, paths, nil)); err != nil {
			break
		} else if watches > 5e6 {
			t.Fatal("there is no limit")
		}
	}
	if t.Logf("the connection closed after %d watches", watches); watches < 1e6 {
		t.Error("a million watches must fit")
	}
	e.awaitMetric(m, "zk_watch_count", 1)
	if modest.ok(create("/1")); len(modest.Events()) != 1 {
		t.Error("another client's watch was lost")
	}
	wantWords(t, m.Log(), "too many watches")
	e.wantPeakMemoryBelow(768)
}

// The follower's link is so slow that the quorum would need minutes if it waited.
func TestOverloadOfOneFollowerDoesNotHoldUpTheQuorum(t *testing.T) {
	const trickle, writes = 200_000, 50_000
	write := load.Set("/node", make([]byte, 1000))
	e := startBehindProxies(t, 3, nil)
	leader, slow := e.forbidElections(), e.follower()
	e.dial(leader).ok(create("/node"))
	timed := func(when string) {
		began := time.Now()
		e.repeat(leader, writes, write)
		t.Logf("%s: %.0f writes a second", when, writes/time.Since(began).Seconds())
	}
	timed("with a sound follower")
	e.converge()

	lodger := e.dialSession(slow, zkraw.Session{Timeout: shortestSession})
	lodger.ok(zkraw.Create("/lock", nil, zkraw.Ephemeral))
	e.throttle(leader, slow, trickle)
	throttled, pings := time.Now(), make(chan error, 1)
	go func() {
		var err error
		for ; err == nil && time.Since(throttled) < 8*time.Second; time.Sleep(100 * time.Millisecond) { // Less than syncLimit.
			_, err = lodger.Do(ping)
		}
		pings <- err
	}()
	timed("with a slow follower")
	if behind := e.status(leader).Zxid - e.status(slow).Zxid; behind < writes/2 {
		t.Errorf("the slow follower is only %d behind", behind)
	}
	must(t, <-pings)
	e.dial(leader).latest("/lock") // A client whose pings are answered still has its session.

	wipe.inflict(e, slow)
	e.repeat(leader, 50, load.Create("/"+load.Digits(2), make([]byte, 1e6), zkraw.Open, zkraw.Persistent))
	must(t, slow.Start())
	e.awaitState(slow, adminapi.Syncing)
	timed("with a follower that takes a snapshot slowly")
	if state := e.status(slow).State; state != adminapi.Syncing {
		t.Errorf("the slow follower is %s", state)
	}
	e.heal()
	e.converge()
	e.wantPeakMemoryBelow(768)
}

func TestOverloadByAHugeSessionEndsCleanly(t *testing.T) {
	for _, s := range []struct {
		name              string
		depth, ephemerals int
		prefix            string
	}{
		{name: "a million ephemerals", depth: 1, ephemerals: 1e6},
		{name: "deep paths", depth: 5000, ephemerals: 2000},
		{name: "long paths", depth: 1, ephemerals: 100, prefix: strings.Repeat("n", 1e6)},
	} {
		t.Run(s.name, func(t *testing.T) {
			e := start(t, 3, cluster.Options{Settings: purging})
			leader := e.forbidHarm()
			c, parent := e.dial(leader), ""
			for range s.depth {
				parent += "/d"
				c.Queue(create(parent))
			}
			c.send()
			for range s.depth {
				_, err := c.Receive()
				must(t, err)
			}
			owner := e.repeat(e.follower(), s.ephemerals, load.Create(fmt.Sprint(parent, "/", s.prefix, load.Digits(7)), nil, zkraw.Open, zkraw.Ephemeral))

			// Each of these walks every node. Neither a run of them, nor one between two writes, may keep others out.
			counts := slices.Repeat([]zkraw.Request{zkraw.Path(zkraw.OpGetAllChildrenNumber, "/d")}, 400)
			if got := c.ok(counts...).Number; int(got) != s.depth-1+s.ephemerals {
				t.Fatalf("counted %d nodes", got)
			}
			c.ok(slices.Concat([]zkraw.Request{set("/d", nil)}, counts, []zkraw.Request{set("/d", nil)})...)

			began := time.Now()
			must(t, owner.Close())
			t.Logf("closing the session took %v", time.Since(began).Round(time.Millisecond))
			if left := c.latest(parent).Stat.NumChildren; left != 0 {
				t.Errorf("%d ephemerals are left", left)
			}
			e.converge()
		})
	}
}
