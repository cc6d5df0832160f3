package state

import (
	"cmp"
	"slices"

	"github.com/zkensemble/zkensemble/peer/internal/watch"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

func (s *State) watch(c *Caller, kind watch.Kind, path []byte) {
	if c.watcher.Owner == nil {
		c.watcher.Owner = c
	}
	s.watches.Add(&c.watcher, kind, path)
}

// Forget drops the caller's watches, even if it set them in a State that this one has replaced.
func (s *State) Forget(c *Caller) { c.watcher.Forget() }

// SweepWatches goes on dropping the watches of callers that had too many for [State.Forget] to drop at once.
func (s *State) SweepWatches() { s.watches.Sweep() }

// SweepingWatches reports whether any of those are left.
func (s *State) SweepingWatches() bool { return s.watches.Sweeping() }

// WatchBytes returns the memory that all the watches take. It may be called beside [State.Read].
func (s *State) WatchBytes() int64 { return s.watches.Bytes() }

// WatchBytes returns the memory that the caller's watches would take if it shared none.
func (c *Caller) WatchBytes() int { return c.watcher.Bytes() }

// The kinds of watch that the numbers in requests stand for.
var (
	addWatchModes = map[int32]watch.Kind{0: watch.Persistent, 1: watch.Recursive}
	watcherTypes  = map[int32][]watch.Kind{
		1: {watch.Child},
		2: {watch.Data},
		3: {watch.Data, watch.Child, watch.Persistent, watch.Recursive},
		4: {watch.Persistent},
		5: {watch.Recursive},
	}
)

func (s *State) addWatch(c *Caller, d wire.Decoder) wire.Code {
	path := d.Buffer()
	kind, known := addWatchModes[d.Int32()]
	if d.Err() != nil || !known {
		return wire.MarshallingError
	}
	s.watch(c, kind, path)
	return wire.OK
}

// matchWatches calls match for each kind of watch that a checkWatches or removeWatches names.
func matchWatches(c *Caller, d wire.Decoder, match func(*watch.Watcher[*Caller], watch.Kind, []byte) bool) wire.Code {
	path := d.Buffer()
	kinds, known := watcherTypes[d.Int32()]
	if d.Err() != nil || !known {
		return wire.MarshallingError
	}
	code := wire.NoWatcher
	for _, kind := range kinds {
		if match(&c.watcher, kind, path) {
			code = wire.OK
		}
	}
	return code
}

// setWatches restores the watches of a client that has reconnected, and appends an event instead for each
// that would have fired since the last zxid that it saw.
func (s *State) setWatches(dst []byte, c *Caller, req wire.Request) ([]byte, wire.Code) {
	d := wire.NewDecoder(req.Body)
	seen, data, absent, children := wire.Zxid(d.Int64()), d.Paths(), d.Paths(), d.Paths()
	var persistent, recursive wire.Paths
	if req.Op == wire.OpSetWatches2 {
		persistent, recursive = d.Paths(), d.Paths()
	}
	if d.Err() != nil {
		return dst, wire.MarshallingError
	}
	dst = s.restore(dst, c, watch.Data, data, seen)
	for path := range absent.All() {
		if _, exists := s.tree.Get(path); exists {
			dst = wire.AppendEvent(dst, wire.NodeCreated, path, wire.NoZxid)
		} else {
			s.watch(c, watch.Data, path)
		}
	}
	dst = s.restore(dst, c, watch.Child, children, seen)
	for path := range persistent.All() {
		s.watch(c, watch.Persistent, path)
	}
	for path := range recursive.All() {
		s.watch(c, watch.Recursive, path)
	}
	return dst, wire.OK
}

// restore handles the data or child watches of a setWatches, which were set on nodes that existed.
func (s *State) restore(dst []byte, c *Caller, kind watch.Kind, paths wire.Paths, seen wire.Zxid) []byte {
	for path := range paths.All() {
		switch n, exists := s.tree.Get(path); {
		case !exists:
			dst = wire.AppendEvent(dst, wire.NodeDeleted, path, wire.NoZxid)
		case kind == watch.Data && n.Stat().Mzxid > seen:
			dst = wire.AppendEvent(dst, wire.NodeDataChanged, path, wire.NoZxid)
		case kind == watch.Child && n.Stat().Pzxid > seen:
			dst = wire.AppendEvent(dst, wire.NodeChildrenChanged, path, wire.NoZxid)
		default:
			s.watch(c, kind, path)
		}
	}
	return dst
}

// WatchCount returns the number of watches for mntr. As in Apache, a persistent one counts twice.
func (s *State) WatchCount() int {
	w := &s.watches
	return w.Count(watch.Data) + w.Count(watch.Child) + 2*w.Count(watch.Persistent) + w.Count(watch.Recursive)
}

// Watch is one session's interest in one path.
type Watch struct {
	Session wire.SessionID
	Path    string
}

// Watches lists what wchc and wchp show, by session and then path. As in Apache, child watches are left out.
func (s *State) Watches() []Watch {
	var list []Watch
	for _, kind := range []watch.Kind{watch.Data, watch.Persistent, watch.Recursive} {
		for path, c := range s.watches.All(kind) {
			list = append(list, Watch{c.Session, path})
		}
	}
	slices.SortFunc(list, func(a, b Watch) int {
		return cmp.Or(cmp.Compare(a.Session, b.Session), cmp.Compare(a.Path, b.Path))
	})
	return slices.Compact(list)
}

// WatchSummary counts what [State.Watches] lists, for wchs.
func (s *State) WatchSummary() (connections, paths, watches int) {
	sessions, watched, lasting := map[wire.SessionID]bool{}, map[string]bool{}, map[Watch]bool{}
	for _, kind := range []watch.Kind{watch.Persistent, watch.Recursive, watch.Data} {
		for path, c := range s.watches.All(kind) {
			if w := (Watch{c.Session, path}); !lasting[w] {
				sessions[c.Session], watched[path] = true, true
				if watches++; kind != watch.Data {
					lasting[w] = true
				}
			}
		}
	}
	return len(sessions), len(watched), watches
}
