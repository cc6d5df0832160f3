package tree

import (
	"hash/maphash"
	"iter"
)

type pathHash uint32

// The seed keeps clients from choosing paths that collide. Nothing that they can see depends on it.
var seed = maphash.MakeSeed()

func hashOf(path []byte) pathHash { return pathHash(maphash.Bytes(seed, path)) }

const (
	shardBits  = 7
	firstSlots = 4
)

// index finds nodes by the hash of their path. Unlike a map, it lets nodes share a hash, and a search costs one cache miss.
// It is split into shards so that growing it never holds the tree up for long.
type index [1 << shardBits]shard

// A shard is a table with linear probing. Its length is a power of two, and at least a quarter of it is empty.
type shard struct {
	slots []slot
	used  int
}

// A slot is empty if its id is zero.
type slot struct {
	hash pathHash
	id   nodeID
}

func (x *index) shardOf(hash pathHash) *shard { return &x[hash>>(32-shardBits)] }

func (s *shard) wrap(i int) int { return i & (len(s.slots) - 1) }

// nodes yields those that were added with this hash.
func (x *index) nodes(hash pathHash) iter.Seq[nodeID] {
	return func(yield func(nodeID) bool) {
		s := x.shardOf(hash)
		for i := s.wrap(int(hash)); s.used > 0 && s.slots[i].id != 0; i = s.wrap(i + 1) {
			if s.slots[i].hash == hash && !yield(s.slots[i].id) {
				return
			}
		}
	}
}

func (x *index) add(hash pathHash, id nodeID) {
	s := x.shardOf(hash)
	if s.used++; 4*s.used > 3*len(s.slots) {
		old := s.slots
		s.slots = make([]slot, max(2*len(old), firstSlots))
		for _, moved := range old {
			if moved.id != 0 {
				s.place(moved)
			}
		}
	}
	s.place(slot{hash, id})
}

func (s *shard) place(entry slot) {
	i := s.wrap(int(entry.hash))
	for s.slots[i].id != 0 {
		i = s.wrap(i + 1)
	}
	s.slots[i] = entry
}

// remove drops a node that was added.
func (x *index) remove(hash pathHash, id nodeID) {
	s := x.shardOf(hash)
	gap := s.wrap(int(hash))
	for s.slots[gap].id != id {
		gap = s.wrap(gap + 1)
	}
	// A search stops at an empty slot, so each later entry whose search would cross the gap moves into it.
	for i := s.wrap(gap + 1); s.slots[i].id != 0; i = s.wrap(i + 1) {
		if s.wrap(i-int(s.slots[i].hash)) >= s.wrap(i-gap) {
			s.slots[gap], gap = s.slots[i], i
		}
	}
	s.slots[gap] = slot{}
	s.used--
}
