package tree

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// The hashes are few and lie on both sides of the table's end, so that runs are long and wrap around.
func TestIndexAgreesWithAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for nodes := 1; nodes <= 200; nodes += 7 {
		var x index
		hashes := make([]pathHash, nodes+1)
		for id := range hashes {
			hashes[id] = pathHash(1<<10 - 20 + random.IntN(40))
		}
		model := map[pathHash][]nodeID{}
		for range 500 {
			id := nodeID(1 + random.IntN(nodes))
			hash := hashes[id]
			if at, present := slices.BinarySearch(model[hash], id); present {
				x.remove(hash, id)
				model[hash] = slices.Delete(model[hash], at, at+1)
			} else {
				x.add(hash, id)
				model[hash] = slices.Insert(model[hash], at, id)
			}
			for hash, want := range model {
				if got := slices.Sorted(x.nodes(hash)); !slices.Equal(got, want) {
					t.Fatalf("among %d nodes, hash %d has %v, want %v", nodes, hash, got, want)
				}
			}
		}
	}
}
