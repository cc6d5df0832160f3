package tree

import "iter"

// wornAt is where a node's count of creations, which numbers its sequential children and ends at 2^31-1, becomes worth watching.
const wornAt = 1_000_000

func isWorn(creations int32) bool { return uint32(creations) >= wornAt } // In Apache's files it may have wrapped.

func (t *Tree) noteWear(id nodeID, before, after int32) {
	switch {
	case isWorn(before) == isWorn(after):
	case isWorn(after):
		t.worn[id] = struct{}{}
	default:
		delete(t.worn, id)
	}
}

// Counters yields, in no order, each node that has had a million children or more, and how many.
func (t *Tree) Counters() iter.Seq2[string, int64] {
	return func(yield func(string, int64) bool) {
		for id := range t.worn {
			if !yield(t.pathOf(t.nodes.get(id)), int64(uint32(t.nodes.get(id).creations))) {
				return
			}
		}
	}
}
