package tree

import (
	"bytes"
	"cmp"
	"iter"
	"slices"

	"github.com/zkensemble/zkensemble/peer/adminapi"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// pathOf spells the root "/".
func (c *content) pathOf(n *node) string {
	if n.parent == 0 {
		return "/"
	}
	return string(append(append(c.appendPath(nil, n.parent), '/'), c.name(n)...))
}

// Findable reports whether path could be reached from top, and read, by listing the children of nodes that may be read.
func (t *Tree) Findable(top Node, path []byte, mayRead func(wire.ACL) bool) bool {
	for id := t.find(path); id != 0 && mayRead(t.aclOf(t.nodes.get(id))); id = t.nodes.get(id).parent {
		if id == top.id {
			return true
		}
	}
	return false
}

// Largest returns the largest subtrees at and below top, which was got as the view was taken.
// It learns nothing of a node that may not be read but its name.
func (v *View) Largest(top Node, q adminapi.SurveyRequest, mayRead func(wire.ACL) bool) []adminapi.Subtree {
	type tally struct {
		adminapi.Subtree
		root *node
	}
	larger := func(a, b tally) int { return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(b.Nodes, a.Nodes)) }
	if q.ByNodes {
		larger = func(a, b tally) int { return cmp.Compare(b.Nodes, a.Nodes) }
	}
	var open, best []tally // open has an entry for each depth of the walk.
	keepBest := func() {
		slices.SortStableFunc(best, larger)
		best = best[:min(len(best), q.Rows)]
	}
	closeTo := func(depth int) {
		for len(open) > depth {
			done := open[len(open)-1]
			if open = open[:len(open)-1]; len(open) > 0 {
				up := &open[len(open)-1]
				up.Nodes, up.Bytes, up.Unreadable = up.Nodes+done.Nodes, up.Bytes+done.Bytes, up.Unreadable+done.Unreadable
			}
			if len(open) > q.Depth || len(best) >= q.Rows && larger(done, best[q.Rows-1]) >= 0 {
				continue
			}
			if best = append(best, done); len(best) == q.Rows || len(best) == 4*q.Rows {
				keepBest()
			}
		}
	}
	readable := map[aclID]bool{}
	for n, depth := range v.subtree(top.id) {
		if closeTo(depth); len(open) < depth || depth > 0 && !readable[open[depth-1].root.acl] {
			continue
		}
		if _, known := readable[n.acl]; !known {
			readable[n.acl] = mayRead(v.aclOf(n))
		}
		t := tally{adminapi.Subtree{Nodes: 1, Bytes: int64(len(v.name(n))), Unreadable: 1}, n}
		if readable[n.acl] {
			t.Bytes, t.Unreadable = t.Bytes+int64(max(n.dataLen, 0)), 0
		}
		open = append(open, t)
	}
	closeTo(0)
	keepBest()
	list := make([]adminapi.Subtree, len(best))
	for i, t := range best {
		list[i] = t.Subtree
		list[i].Path = v.pathOf(t.root)
	}
	return list
}

// Nodes yields every node with its path, parents first. The tree must not change meanwhile.
func (t *Tree) Nodes() iter.Seq2[string, Node] {
	return func(yield func(string, Node) bool) {
		v := t.View()
		defer v.Close()
		for path := range v.all() {
			if n, _ := t.Get(path); !yield("/"+string(bytes.TrimPrefix(path, []byte("/"))), n) {
				return
			}
		}
	}
}
