package tree

import (
	"slices"
	"sync/atomic"
)

// generation counts the views that have been taken. Memory that was born in the current one is in no view.
type generation uint64

// sharing tells whether memory may be written in place.
type sharing struct {
	now   generation
	views atomic.Int32
}

func (s *sharing) frozen(born generation) bool { return born != s.now && s.views.Load() > 0 }

const pageRows = 256

type page[Row any] struct {
	rows []Row
	born generation
}

// table holds rows in pages, and copies a page before changing it if a view may be reading it.
// IDs start at 1, so that zero can mean none.
type table[ID ~uint32, Row any] struct {
	pages []page[Row]
	free  []ID
	last  ID
}

func (t *table[ID, Row]) len() int { return int(t.last) - len(t.free) }

// get returns a row for reading, which is current until the next edit or add.
func (t *table[ID, Row]) get(id ID) *Row { return &t.pages[(id-1)/pageRows].rows[(id-1)%pageRows] }

// edit returns a row for writing, which is current until the next add.
func (t *table[ID, Row]) edit(s *sharing, id ID) *Row {
	p := &t.pages[(id-1)/pageRows]
	if s.frozen(p.born) {
		p.rows, p.born = append(make([]Row, 0, cap(p.rows)), p.rows...), s.now
	}
	return &p.rows[(id-1)%pageRows]
}

// add returns a zero row for writing.
func (t *table[ID, Row]) add(s *sharing) (ID, *Row) {
	if n := len(t.free); n > 0 {
		id := t.free[n-1]
		t.free = t.free[:n-1]
		return id, t.edit(s, id)
	}
	if t.last%pageRows == 0 {
		room := pageRows
		if t.last == 0 {
			room = 4 // The first page grows with use, which keeps small trees small.
		}
		t.pages = append(t.pages, page[Row]{rows: make([]Row, 0, room), born: s.now})
	}
	p := &t.pages[len(t.pages)-1]
	var zero Row
	p.rows = append(p.rows, zero)
	t.last++
	return t.last, t.edit(s, t.last)
}

func (t *table[ID, Row]) remove(s *sharing, id ID) {
	var zero Row
	*t.edit(s, id) = zero
	t.free = append(t.free, id)
}

// view returns a table that shares t's pages, and is good only for get.
func (t *table[ID, Row]) view() table[ID, Row] {
	return table[ID, Row]{pages: slices.Clone(t.pages), last: t.last}
}

// ring is a row's place in a circular list, which is known by its first row.
type ring[ID ~uint32] struct{ prev, next ID }

// joinRing puts id at the end of a list, and returns the list's first row.
func joinRing[ID ~uint32](first, id ID, edit func(ID) *ring[ID]) ID {
	if first == 0 {
		*edit(id) = ring[ID]{id, id}
		return id
	}
	head := edit(first)
	*edit(id) = ring[ID]{prev: head.prev, next: first}
	edit(head.prev).next = id
	head.prev = id
	return first
}

// leaveRing takes id out of a list, and returns the list's first row.
func leaveRing[ID ~uint32](first, id ID, edit func(ID) *ring[ID]) ID {
	r := *edit(id)
	if r.next == id {
		return 0
	}
	edit(r.prev).next, edit(r.next).prev = r.next, r.prev
	if first == id {
		return r.next
	}
	return first
}

// after returns the row that follows r in the list, or zero at its end.
func (r ring[ID]) after(first ID) ID {
	if r.next == first {
		return 0
	}
	return r.next
}
