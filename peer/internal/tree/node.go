package tree

import (
	"iter"

	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// Node is a node of a tree, until that tree next changes.
type Node struct {
	tree *Tree
	row  *node
	id   nodeID
}

func (t *Tree) handle(id nodeID) Node { return Node{t, t.nodes.get(id), id} }

// Get returns the node at path, if there is one.
func (t *Tree) Get(path []byte) (Node, bool) {
	id := t.find(path)
	if id == 0 {
		return Node{}, false
	}
	return t.handle(id), true
}

// Data returns the node's data. Nil is null.
func (n Node) Data() []byte { return n.tree.data(n.row) }

// ACL returns the node's ACL.
func (n Node) ACL() wire.ACL { return n.tree.aclOf(n.row) }

// Stat returns the node's Stat as clients see it.
func (n Node) Stat() wire.Stat {
	r := n.row
	return wire.Stat{
		Czxid: r.czxid, Mzxid: r.mzxid, Pzxid: r.pzxid, Ctime: r.ctime, Mtime: r.mtime,
		Version: r.version, Aversion: r.aversion,
		Cversion:       2*r.creations - r.children, // Creations and deletions.
		EphemeralOwner: n.tree.lifetimeOf(r).Session(),
		DataLength:     max(r.dataLen, 0), NumChildren: r.children,
	}
}

// Children yields the names of the node's children, oldest first.
func (n Node) Children() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for id := n.row.firstChild; id != 0; {
			child := n.tree.nodes.get(id)
			if !yield(n.tree.name(child)) {
				return
			}
			id = child.siblings.after(n.row.firstChild)
		}
	}
}

// Descendants counts the nodes below this one.
func (n Node) Descendants() int {
	if n.id == rootID {
		return n.tree.nodes.len() - 1
	}
	return int(n.tree.usageOf(n.id).Count) - 1
}

// Summary is all about a node that decides whether a write succeeds.
type Summary struct {
	ACL               wire.ACL
	Lifetime          Lifetime
	Mtime             wire.Timestamp
	Version, Aversion int32
	// Creations counts the children ever created, and so numbers the next sequential one.
	Creations, Children int32
	DataLength          int32
}

// Summary returns the node's summary.
func (n Node) Summary() Summary {
	r := n.row
	return Summary{
		ACL: n.ACL(), Lifetime: n.tree.lifetimeOf(r), Mtime: r.mtime, Version: r.version, Aversion: r.aversion,
		Creations: r.creations, Children: r.children, DataLength: max(r.dataLen, 0),
	}
}

// IsAbandoned reports whether the node is a container that has lost its last child, or a childless TTL node
// that has outlived its time.
func (s *Summary) IsAbandoned(now wire.Timestamp) bool {
	switch s.Lifetime.Kind {
	case Container:
		return s.Children == 0 && s.Creations > 0
	case TTL:
		ttl := s.Lifetime.stored & wire.MaxTTL // One of 3.5.3's can be longer. Apache drops the excess, and keeps a node that is left with none.
		return s.Children == 0 && ttl != 0 && int64(now-s.Mtime) > ttl
	default:
		return false
	}
}
