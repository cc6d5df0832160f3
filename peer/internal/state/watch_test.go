package state_test

import (
	"fmt"
	"runtime"
	"sync"
	"testing"

	"github.com/zkensemble/zkensemble/peer/internal/state"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

const (
	persistent int32 = 0
	recursive  int32 = 1
)

func TestOneTimeWatchesFireOnceAndInOrder(t *testing.T) {
	s := newServer(t, state.Options{})
	c, owner := s.connect(), s.connect()
	c.do(watching(wire.OpExists, "/a"))
	c.do(watching(wire.OpGetData, "/b")) // It fails, so it sets nothing.
	c.must(watching(wire.OpGetChildren, "/"))
	owner.must(ephemeral("/a"), create("/b"), set("/a", "x"))
	c.heard("created /a", "children /")

	c.must(watching(wire.OpGetData, "/a"), watching(wire.OpGetChildren2, "/a"), watching(wire.OpGetChildren, "/"))
	owner.must(setACL("/a", open))
	owner.call(wire.OpCloseSession, nil)
	c.heard("deleted /a", "children /")
	equal(t, s.WatchCount(), 0)
}

func TestEventCarriesTheZxidOfItsCause(t *testing.T) {
	s := newServer(t, state.Options{})
	c := s.connect()
	c.do(watching(wire.OpExists, "/a"))
	var got string
	c.Notify = func(frame []byte) { got = fmt.Sprintf("%x", frame) }
	c.must(create("/a"))
	equal(t, got, "0000001e"+"ffffffff"+"0000000000000002"+"00000000"+"00000001"+"00000003"+"000000022f61")
}

func TestPersistentAndRecursiveWatches(t *testing.T) {
	s := newServer(t, state.Options{})
	near, deep, all := s.connect(), s.connect(), s.connect()
	equal(t, near.call(wire.OpAddWatch, pathAnd("/p", persistent)).Rest(), []byte{0, 0, 0, 0})
	deep.call(wire.OpAddWatch, pathAnd("/p", recursive))
	all.call(wire.OpAddWatch, pathAnd("/", recursive))
	all.call(wire.OpAddWatch, pathAnd("/p", recursive))
	all.do(watching(wire.OpExists, "/p/a"))

	near.must(create("/p"), create("/p/a"), set("/p/a", ""), remove("/p/a"), set("/p", ""), create("/pq"), set("/", ""))
	near.heard("created /p", "children /p", "children /p", "changed /p")
	deep.heard("created /p", "created /p/a", "changed /p/a", "deleted /p/a", "changed /p")
	all.heard("created /p", "created /p/a", "changed /p/a", "deleted /p/a", "changed /p", "created /pq", "changed /")
	equal(t, near.call(wire.OpAddWatch, pathAnd("/p", 2)).code, wire.MarshallingError)
}

func TestWatchesAreCheckedAndRemovedByType(t *testing.T) {
	const children, data, anyType, persistentType, recursiveType = 1, 2, 3, 4, 5
	s := newServer(t, state.Options{})
	c := s.connect()
	c.must(create("/a"), watching(wire.OpGetData, "/a"))
	c.call(wire.OpAddWatch, pathAnd("/a", persistent))
	equal(t, s.Watches(), []state.Watch{{Session: c.Session, Path: "/a"}})
	equal(t, fmt.Sprint(s.WatchSummary()), "1 1 1")
	for kind, want := range map[int32]wire.Code{
		children: wire.NoWatcher, data: wire.OK, anyType: wire.OK, persistentType: wire.OK,
		recursiveType: wire.NoWatcher, 6: wire.MarshallingError,
	} {
		equal(t, c.call(wire.OpCheckWatches, pathAnd("/a", kind)).code, want)
	}
	equal(t, c.call(wire.OpRemoveWatches, pathAnd("/a", data)).code, wire.OK)
	c.must(set("/a", ""))
	c.heard("changed /a")
	equal(t, c.call(wire.OpRemoveWatches, pathAnd("/a", anyType)).code, wire.OK)
	equal(t, c.call(wire.OpRemoveWatches, pathAnd("/a", anyType)).code, wire.NoWatcher)
	c.must(set("/a", ""))
	c.heard()
}

func TestSetWatchesDeliversMissedEventsBeforeItsReply(t *testing.T) {
	s := newServer(t, state.Options{})
	c := s.connect()
	c.must(create("/same"), create("/changed"), create("/gone"))
	seen := s.zxid
	c.must(set("/changed", ""), remove("/gone"), create("/new"))

	old := []string{"/same", "/changed", "/gone"}
	r := c.call(wire.OpSetWatches2,
		watchLists(seen, old, []string{"/new", "/absent"}, append(old, "/"), []string{"/new"}, []string{"/changed"}))
	equal(t, r.code, wire.OK)
	c.heard("changed /changed", "deleted /gone", "created /new", "deleted /gone", "children /")

	c.must(set("/same", ""), create("/absent"), create("/changed/x"), set("/new", ""))
	c.heard("changed /same", "created /absent", "created /changed/x", "children /changed", "changed /new")
	equal(t, c.call(wire.OpSetWatches, watchLists(seen, old)).code, wire.MarshallingError)
}

// CVE-2024-23944.
func TestEventsReachOnlyThoseWhoMayRead(t *testing.T) {
	s := newServer(t, state.Options{})
	owner, stranger := s.connect("alice:secret"), s.connect()
	stranger.call(wire.OpAddWatch, pathAnd("/", recursive))
	stranger.do(watching(wire.OpExists, "/secret"))
	owner.must(under(creatorOnly, create("/secret")), set("/secret", ""), remove("/secret"), create("/public"))
	stranger.heard("created /public")
	equal(t, s.WatchCount(), 1)
}

func TestReadersSetWatchesSideBySide(t *testing.T) {
	s := newServer(t, state.Options{})
	clients := []*client{s.connect(), s.connect(), s.connect(), s.connect()}
	var readers sync.WaitGroup
	for _, c := range clients {
		readers.Go(func() {
			for i := range 200 {
				c.do(watching(wire.OpExists, fmt.Sprint("/", i)))
			}
		})
	}
	readers.Wait()
	s.Forget(&clients[1].Caller)
	equal(t, s.WatchCount(), 600)
	clients[0].must(create("/7"))
	clients[1].heard()
	clients[3].heard("created /7")
}

func TestAMillionVisitorsLeaveNothingBehind(t *testing.T) {
	heap := func() int {
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		return int(m.HeapAlloc)
	}
	s := newServer(t, state.Options{})
	visitors := make([]state.Caller, 100)
	var body, out []byte
	before := heap()
	for i := range 1_000_000 {
		c := &visitors[i%len(visitors)]
		s.Forget(c)
		*c = state.Caller{}
		body = watching(wire.OpExists, fmt.Sprint("/", i)).Append(body[:0])
		out = s.Read(out[:0], c, wire.Request{Op: wire.OpExists, Body: body})
	}
	if kept := heap() - before; kept > 1<<20 {
		t.Errorf("%d bytes are still held", kept)
	}
	equal(t, s.WatchCount(), len(visitors))
}
