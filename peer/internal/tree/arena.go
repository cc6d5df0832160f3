package tree

import (
	"encoding/binary"
	"math/bits"
)

// A node's name and data are one record in a chunk:
//
//	length of name, uvarint | name | data
//
// Records are appended to the open chunk. Once a closed chunk is half dead, its live records are moved and
// it is dropped, so the tree never holds more than twice its content, whatever sizes come and go.
const (
	minChunk = 256
	maxChunk = 64 << 10
	// A record longer than this has a chunk to itself.
	maxSharedRecord = maxChunk / 8
)

type chunkID uint32

type chunk struct {
	bytes []byte
	// tenants are the nodes that have ever had a record here.
	tenants    []nodeID
	used, live int
	born       generation
	condemned  bool
}

// arena is the part of the allocator's state that views do not need.
type arena struct {
	open      chunkID
	condemned []chunkID
	// spare is a dropped chunk that no view can see. It lets a steady stream of updates allocate nothing.
	spare chunk
}

// record returns n's name, its data, and the whole record that holds them.
func (c *content) record(n *node) (name, data, whole []byte) {
	b := c.chunks.get(n.chunk).bytes[n.offset:]
	length, start := binary.Uvarint(b)
	middle := start + int(length)
	end := middle + int(max(n.dataLen, 0))
	return b[start:middle], b[middle:end:end], b[:end]
}

func (c *content) name(n *node) []byte {
	name, _, _ := c.record(n)
	return name
}

func (c *content) data(n *node) []byte {
	if n.dataLen == nullData {
		return nil
	}
	_, data, _ := c.record(n)
	return data
}

func lengthOf(data []byte) int32 {
	if data == nil {
		return nullData
	}
	return int32(len(data))
}

// store gives n a new record.
func (t *Tree) store(id nodeID, n *node, name, data []byte) {
	prefix := (bits.Len(uint(len(name))|1) + 6) / 7
	b := t.reserve(id, n, prefix+len(name)+len(data))
	binary.PutUvarint(b, uint64(len(name)))
	copy(b[prefix:], name)
	copy(b[prefix+len(name):], data)
	n.dataLen = lengthOf(data)
}

// replaceData changes n's data, in place if it fits exactly and no view can see it.
func (t *Tree) replaceData(id nodeID, n *node, data []byte) {
	name, old, whole := t.record(n)
	t.size += int64(len(data) - len(old))
	if len(data) == len(old) && !t.sharing.frozen(t.chunks.get(n.chunk).born) {
		copy(old, data)
		n.dataLen = lengthOf(data)
		return
	}
	t.release(n.chunk, len(whole))
	t.store(id, n, name, data)
	t.compact()
}

// reserve points n at size fresh bytes, and returns them.
func (t *Tree) reserve(id nodeID, n *node, size int) []byte {
	if size > maxSharedRecord {
		n.chunk = t.addChunk(chunk{bytes: make([]byte, size)})
	} else {
		n.chunk = t.chunkWithRoom(size)
	}
	c := t.chunks.edit(t.sharing, n.chunk)
	n.offset = uint32(c.used)
	c.used += size
	c.live += size
	c.tenants = append(c.tenants, id)
	return c.bytes[n.offset:c.used]
}

func (t *Tree) chunkWithRoom(size int) chunkID {
	full := t.arena.open
	var last chunk
	if full != 0 {
		c := t.chunks.get(full)
		if c.used+size <= len(c.bytes) {
			return full
		}
		last = *c
	}
	next := t.arena.spare
	t.arena.spare = chunk{}
	if next.bytes == nil {
		next.bytes = make([]byte, min(max(2*len(last.bytes), size, minChunk), maxChunk))
		next.tenants = make([]nodeID, 0, len(last.tenants)+8)
	}
	t.arena.open = t.addChunk(next)
	if full != 0 {
		t.release(full, 0)
	}
	return t.arena.open
}

func (t *Tree) addChunk(c chunk) chunkID {
	id, row := t.chunks.add(t.sharing)
	c.born = t.sharing.now
	*row = c
	return id
}

// release notes that size bytes of a chunk are dead. They stay readable until compact.
func (t *Tree) release(id chunkID, size int) {
	c := t.chunks.edit(t.sharing, id)
	c.live -= size
	if id != t.arena.open && !c.condemned && c.live < len(c.bytes)/2 {
		c.condemned = true
		t.arena.condemned = append(t.arena.condemned, id)
	}
}

// compact empties and drops the condemned chunks.
func (t *Tree) compact() {
	for len(t.arena.condemned) > 0 {
		id := t.arena.condemned[len(t.arena.condemned)-1]
		t.arena.condemned = t.arena.condemned[:len(t.arena.condemned)-1]
		c := *t.chunks.get(id)
		for _, tenant := range c.tenants {
			if t.nodes.get(tenant).chunk == id {
				n := t.nodes.edit(t.sharing, tenant)
				_, _, whole := t.record(n)
				copy(t.reserve(tenant, n, len(whole)), whole)
			}
		}
		t.chunks.remove(t.sharing, id)
		if len(c.bytes) == maxChunk && !t.sharing.frozen(c.born) {
			t.arena.spare = chunk{bytes: c.bytes, tenants: c.tenants[:0]}
		}
	}
}
