// Package tree holds the replicated state: nodes, their ACLs, and sessions.
//
// Nodes are fixed-size rows without pointers, in pages. Names and data are packed into chunks of bytes. A node
// knows its parent and its own name, so no path is stored; a table from the hash of a path finds it in one step.
// A [View] shares pages and chunks with the tree, which copies a page before changing it while a view is open.
//
// Methods that only read may run side by side. Slices that they return are good until the next change,
// except for ACLs, which never change.
package tree

import (
	"iter"
	"maps"
	"slices"

	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

type nodeID uint32

const (
	rootID   nodeID = 1
	nullData int32  = -1
)

type node struct {
	czxid, mzxid, pzxid wire.Zxid
	ctime, mtime        wire.Timestamp
	version, aversion   int32
	// creations counts the children ever created. It is what Apache stores as cversion.
	creations, children int32

	parent, firstChild nodeID
	siblings           ring[nodeID]
	acl                aclID
	lease              leaseID

	chunk   chunkID
	offset  uint32
	dataLen int32
}

// content is what a tree and its views have in common.
type content struct {
	nodes    table[nodeID, node]
	chunks   table[chunkID, chunk]
	leases   table[leaseID, lease]
	acls     table[aclID, sharedACL]
	sessions map[wire.SessionID]wire.Millis
	zxid     wire.Zxid
}

// Tree is the state after some transaction.
type Tree struct {
	content
	sharing *sharing
	arena   arena
	byHash  index
	byACL   map[string]aclID
	// owned has the first lease of each session. Containers and TTL nodes are under session zero.
	owned      map[wire.SessionID]leaseID
	quotas     quotas
	worn       map[nodeID]struct{}
	ephemerals int
	size       int64
}

func blank() *Tree {
	return &Tree{sharing: new(sharing), worn: map[nodeID]struct{}{}}
}

// New returns the tree of a new ensemble.
func New() *Tree {
	t := blank()
	t.insert(0, nil, []byte{}, node{})
	t.addReserved()
	return t
}

// addReserved adds those of ZooKeeper's own nodes that are missing.
func (t *Tree) addReserved() {
	for _, text := range [...]string{reservedPath, quotaPath, ConfigPath} {
		path := []byte(text)
		if t.find(path) != 0 {
			continue
		}
		var n node
		if text == ConfigPath {
			n.acl, n.aversion = t.holdACL(readOnlyACL), -1
		}
		t.insert(t.findParent(path), path, []byte{}, n)
	}
}

// Zxid returns the last zxid applied.
func (t *Tree) Zxid() wire.Zxid { return t.zxid }

// Advance notes that everything up to zxid has been applied. It never goes back.
func (t *Tree) Advance(zxid wire.Zxid) { t.zxid = max(t.zxid, zxid) }

// NodeCount returns the number of nodes as Apache reports it, which counts the root twice.
func (t *Tree) NodeCount() int { return t.nodes.len() + 1 }

// EphemeralCount returns the number of nodes that belong to sessions.
func (t *Tree) EphemeralCount() int { return t.ephemerals }

// ApproximateDataSize returns the total length of all paths and data.
func (t *Tree) ApproximateDataSize() int64 { return t.size + int64(len("/")) }

// Sessions yields every session and its timeout, in order of id.
func (t *Tree) Sessions() iter.Seq2[wire.SessionID, wire.Millis] { return t.sortedSessions }

func (c *content) sortedSessions(yield func(wire.SessionID, wire.Millis) bool) {
	for _, id := range slices.Sorted(maps.Keys(c.sessions)) {
		if !yield(id, c.sessions[id]) {
			return
		}
	}
}

// SessionCount returns the number of sessions.
func (t *Tree) SessionCount() int { return len(t.sessions) }

// SessionTimeout returns the timeout of a session, and whether it exists.
func (t *Tree) SessionTimeout(id wire.SessionID) (wire.Millis, bool) {
	timeout, ok := t.sessions[id]
	return timeout, ok
}

// PutSession adds a session, or changes its timeout.
func (t *Tree) PutSession(id wire.SessionID, timeout wire.Millis) {
	if t.sessions == nil {
		t.sessions = map[wire.SessionID]wire.Millis{}
	}
	t.sessions[id] = timeout
}

// DropSession removes a session, but not its nodes.
func (t *Tree) DropSession(id wire.SessionID) { delete(t.sessions, id) }

// find returns the node at path, or zero. As in Apache, the root is both "/" and "".
func (t *Tree) find(path []byte) nodeID {
	if IsRoot(path) {
		return rootID
	}
	for id := range t.byHash.nodes(hashOf(path)) {
		if t.isAt(id, path) {
			return id
		}
	}
	return 0
}

// findParent returns the node under which path could exist, or zero.
func (t *Tree) findParent(path []byte) nodeID {
	parent, name, ok := Split(path)
	if !ok || len(name) == 0 || string(parent) == "/" {
		return 0
	}
	return t.find(parent)
}

func (t *Tree) isAt(id nodeID, path []byte) bool {
	for id != rootID {
		n := t.nodes.get(id)
		name := t.name(n)
		slash := len(path) - len(name) - 1
		if slash < 0 || path[slash] != '/' || string(path[slash+1:]) != string(name) {
			return false
		}
		id, path = n.parent, path[:slash]
	}
	return len(path) == 0
}

// appendPath appends the path of a node, which for the root is empty.
func (c *content) appendPath(dst []byte, id nodeID) []byte {
	length := 0
	for at := id; at != rootID; at = c.nodes.get(at).parent {
		length += 1 + len(c.name(c.nodes.get(at)))
	}
	dst = append(dst, make([]byte, length)...)
	end := len(dst)
	for at := id; at != rootID; at = c.nodes.get(at).parent {
		name := c.name(c.nodes.get(at))
		end -= copy(dst[end-len(name):], name) + 1
		dst[end] = '/'
	}
	return dst
}

// subtree yields top and every node below it with its depth, parents first. It uses no stack, however deep.
func (c *content) subtree(top nodeID) iter.Seq2[*node, int] {
	return func(yield func(*node, int) bool) {
		for id, depth := top, 0; ; {
			n := c.nodes.get(id)
			if !yield(n, depth) {
				return
			}
			next := n.firstChild
			for depth++; next == 0; {
				if id == top {
					return
				}
				parent := c.nodes.get(n.parent)
				next = n.siblings.after(parent.firstChild)
				id, n = n.parent, parent
				depth--
			}
			id = next
		}
	}
}

func (t *Tree) editSiblings(id nodeID) *ring[nodeID] { return &t.nodes.edit(t.sharing, id).siblings }

// insert adds a node that does not exist, as the last child of parent.
func (t *Tree) insert(parent nodeID, path, data []byte, fields node) nodeID {
	id, n := t.nodes.add(t.sharing)
	*n = fields
	n.parent = parent
	t.noteWear(id, 0, n.creations)
	_, name, _ := Split(path)
	t.store(id, n, name, data)
	t.size += int64(len(path) + len(data))
	if parent != 0 {
		t.byHash.add(hashOf(path), id)
		p := t.nodes.edit(t.sharing, parent)
		p.firstChild = joinRing(p.firstChild, id, t.editSiblings)
		p.children++
	}
	t.compact()
	return id
}

// remove drops a node that has no children.
func (t *Tree) remove(id nodeID, path []byte) {
	n := *t.nodes.get(id)
	t.byHash.remove(hashOf(path), id)
	p := t.nodes.edit(t.sharing, n.parent)
	p.firstChild = leaveRing(p.firstChild, id, t.editSiblings)
	p.children--
	t.noteWear(id, n.creations, 0)
	t.dropACL(n.acl)
	t.dropLease(n.lease)
	_, data, whole := t.record(&n)
	t.size -= int64(len(path) + len(data))
	t.release(n.chunk, len(whole))
	t.nodes.remove(t.sharing, id)
	t.compact()
}
