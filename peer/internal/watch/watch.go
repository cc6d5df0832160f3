// Package watch remembers who wants to hear of changes to which paths.
package watch

import (
	"iter"
	"maps"
	"sync"
	"sync/atomic"

	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// Kind is a kind of watch. One watcher can have every kind on one path.
type Kind uint8

// The kinds of watch.
const (
	// Data fires once, when the node is created, changed or deleted.
	Data Kind = iota
	// Child fires once, when the node is deleted or its set of children changes.
	Child
	// Persistent fires whenever Data or Child would.
	Persistent
	// Recursive fires whenever Data would on the node or on any below it.
	Recursive
	kinds
)

const (
	// MaxBytes bounds one watcher's memory. That is room for about a million watches.
	MaxBytes = 256 << 20
	// A watch takes placeSize, and shares topicSize and its path with the others of its kind on that path.
	placeSize, topicSize = 48, 144
)

// Watcher is one connection's part of a table. Its zero value has no watches.
// Calls that name the same watcher must not overlap.
type Watcher[T any] struct {
	// Owner is for the table's user.
	Owner T

	table *Table[T]
	// places has the watcher's index in each topic that it is in.
	places    map[*topic[T]]int
	bytes     int
	lastEvent uint64
	overLimit bool
	gone      bool
}

// OverLimit reports whether a watch has been dropped because of [MaxBytes]. The connection must then be closed.
func (w *Watcher[T]) OverLimit() bool { return w.overLimit }

// Bytes returns the memory that w's watches would take if it shared none.
func (w *Watcher[T]) Bytes() int { return w.bytes }

// topic is everyone with one kind of watch on one path.
type topic[T any] struct {
	path     string
	watchers []*Watcher[T]
	kind     Kind
}

// Table holds all of a member's watches. Its zero value is empty, and it is safe for concurrent use.
type Table[T any] struct {
	mu     sync.Mutex
	topics [kinds]map[string]*topic[T]
	// peak is the most topics that each map has held.
	peak   [kinds]int
	counts [kinds]int
	// recursiveLengths counts recursive topics by the length of their path, so that a change looks up only
	// the ancestors that might be watched.
	recursiveLengths map[int]int
	events           uint64
	bytes            atomic.Int64
	// leaving are the watchers that are gone, and still have places. ceiling is the bytes when the last of them went.
	leaving []*Watcher[T]
	ceiling int64
}

// Bytes returns the memory that all the watches take. It needs no lock.
func (t *Table[T]) Bytes() int64 { return t.bytes.Load() }

// Add sets a watch, unless it is set already.
func (t *Table[T]) Add(w *Watcher[T], kind Kind, path []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	p := t.topics[kind][string(path)]
	if _, has := w.places[p]; has {
		return
	}
	if w.bytes+placeSize+topicSize+len(path) > MaxBytes {
		w.overLimit = true
		return
	}
	defer t.makeRoom()
	if p == nil {
		p = t.addTopic(kind, string(path))
	}
	if w.places == nil {
		w.table, w.places = t, map[*topic[T]]int{}
	}
	w.places[p] = len(p.watchers)
	w.bytes += placeSize + topicSize + len(path)
	t.bytes.Add(placeSize)
	p.watchers = append(p.watchers, w)
	t.counts[kind]++
}

func (t *Table[T]) addTopic(kind Kind, path string) *topic[T] {
	if t.topics[kind] == nil {
		t.topics[kind] = map[string]*topic[T]{}
	}
	p := &topic[T]{path: path, kind: kind}
	t.topics[kind][path] = p
	t.bytes.Add(topicSize + int64(len(path)))
	t.peak[kind] = max(t.peak[kind], len(t.topics[kind]))
	if kind == Recursive {
		if t.recursiveLengths == nil {
			t.recursiveLengths = map[int]int{}
		}
		t.recursiveLengths[len(path)]++
	}
	return p
}

func (t *Table[T]) dropTopic(p *topic[T]) {
	delete(t.topics[p.kind], p.path)
	t.bytes.Add(-topicSize - int64(len(p.path)))
	if p.kind == Recursive {
		if t.recursiveLengths[len(p.path)]--; t.recursiveLengths[len(p.path)] == 0 {
			delete(t.recursiveLengths, len(p.path))
		}
	}
	// A map never gives memory back, so one that is mostly empty is replaced.
	if left := len(t.topics[p.kind]); t.peak[p.kind] > 1024+8*left {
		t.topics[p.kind], t.peak[p.kind] = maps.Collect(maps.All(t.topics[p.kind])), left
	}
}

// Has reports whether a watch is set.
func (t *Table[T]) Has(w *Watcher[T], kind Kind, path []byte) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	_, has := w.places[t.topics[kind][string(path)]]
	return has
}

// Remove drops a watch, and reports whether it was set.
func (t *Table[T]) Remove(w *Watcher[T], kind Kind, path []byte) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	p := t.topics[kind][string(path)]
	_, has := w.places[p]
	if has {
		t.leave(w, p)
	}
	return has
}

func (t *Table[T]) leave(w *Watcher[T], p *topic[T]) {
	place, end := w.places[p], len(p.watchers)-1
	if last := p.watchers[end]; last != w {
		p.watchers[place], last.places[p] = last, place
	}
	p.watchers[end] = nil
	p.watchers = p.watchers[:end]
	delete(w.places, p)
	w.bytes -= placeSize + topicSize + len(p.path)
	t.bytes.Add(-placeSize)
	t.counts[p.kind]--
	if end == 0 {
		t.dropTopic(p)
	}
}

// Trigger appends everyone who watches for an event at path, once each, and uses up their one-time watches.
func (t *Table[T]) Trigger(dst []T, event wire.EventType, path []byte) []T {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.events++
	if event != wire.NodeChildrenChanged {
		dst = t.fire(dst, Data, path)
		dst = t.fireRecursive(dst, path)
	}
	if event == wire.NodeChildrenChanged || event == wire.NodeDeleted {
		dst = t.fire(dst, Child, path)
	}
	return t.fire(dst, Persistent, path)
}

func (t *Table[T]) fireRecursive(dst []T, path []byte) []T {
	if t.counts[Recursive] == 0 {
		return dst
	}
	for end := len(path); end > 0; end-- {
		if (end == len(path) || end == len("/") || path[end] == '/') && t.recursiveLengths[end] > 0 {
			dst = t.fire(dst, Recursive, path[:end])
		}
	}
	return dst
}

func (t *Table[T]) fire(dst []T, kind Kind, path []byte) []T {
	if t.counts[kind] == 0 {
		return dst
	}
	p := t.topics[kind][string(path)]
	if p == nil {
		return dst
	}
	for _, w := range p.watchers {
		if w.lastEvent != t.events && !w.gone {
			w.lastEvent = t.events
			dst = append(dst, w.Owner)
		}
	}
	for (kind == Data || kind == Child) && len(p.watchers) > 0 {
		t.leave(p.watchers[len(p.watchers)-1], p)
	}
	return dst
}

// Count returns the number of watches of one kind.
func (t *Table[T]) Count(kind Kind) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.counts[kind]
}

// All yields the path and owner of every watch of one kind, in no order. The table is locked meanwhile.
func (t *Table[T]) All(kind Kind) iter.Seq2[string, T] {
	return func(yield func(string, T) bool) {
		t.mu.Lock()
		defer t.mu.Unlock()
		for path, p := range t.topics[kind] {
			for _, w := range p.watchers {
				if !w.gone && !yield(path, w.Owner) {
					return
				}
			}
		}
	}
}
