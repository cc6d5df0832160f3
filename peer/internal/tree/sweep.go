package tree

import "iter"

// Sweepable yields, in the manner of [Tree.Ephemerals], those containers and TTL nodes for which due holds.
func (t *Tree) Sweepable(due func(Summary) bool) iter.Seq[[]byte] {
	return t.leased(0, func(l *lease) bool { return due(t.handle(l.node).Summary()) })
}
