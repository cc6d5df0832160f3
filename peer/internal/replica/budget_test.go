package replica_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/zkensemble/zkensemble/peer/internal/replica"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// waysToWatch turn some paths into the requests that set a watch on each.
var waysToWatch = map[string]func(paths [][]byte) []byte{
	"exists": func(paths [][]byte) (stream []byte) {
		for _, path := range paths {
			stream = append(stream, requestFrame(1, wire.OpExists, wire.Operation{Op: wire.OpExists, Path: path, Watch: true}.Append(nil))...)
		}
		return stream
	},
	"setWatches": func(paths [][]byte) []byte {
		const zxidAndNoDataWatches = 12
		body := wire.AppendInt32(make([]byte, zxidAndNoDataWatches), int32(len(paths)))
		for _, path := range paths {
			body = wire.AppendBuffer(body, path)
		}
		return requestFrame(1, wire.OpSetWatches, wire.AppendInt32(body, int32(0)))
	},
}

// pathsOf8Bytes are such that a watch on one takes 200 bytes, or 48 if it is watched already.
func pathsOf8Bytes(family, count int) (paths [][]byte) {
	for i := range count {
		paths = append(paths, fmt.Appendf(nil, "/%d-%05d", family, i))
	}
	return paths
}

func TestTheConnectionsThatWatchTheMostMakeRoomForTheOthers(t *testing.T) {
	for way, watch := range waysToWatch {
		for name, c := range map[string]struct {
			counts []int
			shared bool
			closed []int
		}{
			"all fit exactly":           {counts: []int{500, 300, 200}},
			"a modest one is the last":  {counts: []int{300, 500, 200, 1}, closed: []int{1}},
			"a greedy one is the last":  {counts: []int{300, 1, 700}, closed: []int{2}},
			"it happens again":          {counts: []int{600, 390, 350, 340}, closed: []int{0, 1}},
			"a shared path counts once": {counts: []int{500, 500, 500, 500, 500}, shared: true},
		} {
			s := newSubject(t, oneVoter)
			s.LimitWatches(1000 * 200)
			var clients []*replica.Client
			for family, count := range c.counts {
				if c.shared {
					family = 0
				}
				clients = append(clients, s.connect())
				s.ask(clients[len(clients)-1], watch(pathsOf8Bytes(family, count)))
			}
			var closed []int
			kept := 0
			for i, client := range clients {
				if _, end := s.answers(client); replica.IsClientFault(end) {
					closed = append(closed, i)
				} else {
					kept += c.counts[i]
				}
			}
			if has := s.State().WatchCount(); !slices.Equal(closed, c.closed) || has != kept {
				t.Errorf("%s, by %s: closed %v, want %v; %d watches are left, want %d", name, way, closed, c.closed, has, kept)
			}
		}
	}
}

func TestNobodyElseIsClosedWhileTheWatchesOfTheGreediestAreBeingDropped(t *testing.T) {
	s := newSubject(t, oneVoter)
	s.LimitWatches(50_000 * 200)
	greedy, other := s.connect(), s.connect()
	s.ask(greedy, waysToWatch["setWatches"](pathsOf8Bytes(0, 45_000)))
	s.ask(other, waysToWatch["setWatches"](pathsOf8Bytes(1, 20_000)))
	for range 10 {
		s.wait(replica.TickEvery)
	}
	_, greedyEnd := s.answers(greedy)
	if _, otherEnd := s.answers(other); greedyEnd == nil || otherEnd != nil || s.State().WatchCount() != 20_000 {
		t.Errorf("the connections ended with %v and %v, and %d watches are left", greedyEnd, otherEnd, s.State().WatchCount())
	}
}

// No step follows a read that is answered under the read lock, so nothing else would close anyone.
func TestNoWatchIsSetUnderTheReadLockOnceTheMemberIsFull(t *testing.T) {
	s := newSubject(t, oneVoter)
	s.LimitWatches(10 * 200)
	c := s.connect()
	for way, want := range map[string]int{"exists": 11, "setWatches": 0} {
		answered := 0
		for payload := range frames(waysToWatch[way](pathsOf8Bytes(0, 100))) {
			if req, _ := wire.DecodeRequest(payload); s.Read(c, req) != replica.Deferred {
				answered++
			}
		}
		if answered != want {
			t.Errorf("%d of %s were answered, want %d", answered, way, want)
		}
		s.Disconnect(c, nil)
		c = s.connect()
	}
}
