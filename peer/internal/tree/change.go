package tree

import "github.com/zkensemble/zkensemble/peer/internal/wire"

// Effect is what a change did. Changes tolerate a tree that already reflects them or later ones, as a snapshot
// by Apache can: they do what is left to do, and say in Code that the node was missing or present.
type Effect struct {
	Code wire.Code
	// Stat is that of a node that was created or changed.
	Stat wire.Stat
	// ACL and ParentACL decide who may hear of the change.
	ACL, ParentACL wire.ACL
}

// Apply makes a change that belongs to the transaction with header h, and describes it in e.
func (t *Tree) Apply(h *wire.TxnHeader, c *wire.Change, e *Effect) {
	switch c.Op {
	case wire.OpCreate, wire.OpCreate2, wire.OpCreateContainer, wire.OpCreateTTL:
		e.Code = t.create(h, c, e)
	case wire.OpDelete, wire.OpDeleteContainer:
		e.Code = t.delete(h.Zxid, c.Path, e)
	case wire.OpSetData, wire.OpReconfig:
		e.Code = t.setData(h, c, e)
	case wire.OpSetACL:
		e.Code = t.setACL(c, e)
	default:
		e.Code = c.Code
	}
}

func (t *Tree) create(h *wire.TxnHeader, c *wire.Change, e *Effect) wire.Code {
	parent := t.findParent(c.Path)
	if parent == 0 {
		return wire.NoNode
	}
	p := t.nodes.edit(t.sharing, parent)
	creations := c.Version
	if creations == -1 {
		creations = p.creations + 1
	}
	if creations > p.creations {
		t.noteWear(parent, p.creations, creations)
		p.creations, p.pzxid = creations, h.Zxid
	}
	e.ParentACL = t.aclOf(p)
	if id := t.find(c.Path); id != 0 {
		// The snapshot may lack this node's ACL (ZOOKEEPER-4846).
		t.replaceACL(t.nodes.edit(t.sharing, id), c.ACL)
		return wire.NodeExists
	}
	id := t.insert(parent, c.Path, c.Data, node{
		czxid: h.Zxid, mzxid: h.Zxid, pzxid: h.Zxid, ctime: h.Time, mtime: h.Time, acl: t.holdACL(c.ACL),
	})
	t.addLease(id, LifetimeOf(c, h.Session))
	t.describe(id, e)
	t.quotaNodeCreated(c.Path)
	t.charge(c.Path, Usage{Count: 1, Bytes: int64(len(c.Data))})
	return wire.OK
}

func (t *Tree) describe(id nodeID, e *Effect) {
	n := t.handle(id)
	e.Stat, e.ACL = n.Stat(), n.ACL()
}

func (t *Tree) delete(zxid wire.Zxid, path []byte, e *Effect) wire.Code {
	parent := t.findParent(path)
	if parent == 0 {
		return wire.NoNode
	}
	p := t.nodes.edit(t.sharing, parent)
	p.pzxid = max(p.pzxid, zxid) // Even if the node has gone already (ZOOKEEPER-3125).
	id := t.find(path)
	if id == 0 {
		return wire.NoNode
	}
	e.ACL, e.ParentACL = t.aclOf(t.nodes.get(id)), t.aclOf(p)
	t.prune(id, path)
	return wire.OK
}

// prune removes top and all below it. Only in replay over a fuzzy snapshot is there anything below:
// children of a later node of the same name, which the rest of the log creates again.
func (t *Tree) prune(top nodeID, path []byte) {
	path = path[:len(path):len(path)]
	for id := top; ; {
		n := t.nodes.get(id)
		if n.firstChild != 0 {
			id = n.firstChild
			path = append(append(path, '/'), t.name(t.nodes.get(id))...)
			continue
		}
		parent, length := n.parent, max(n.dataLen, 0)
		t.remove(id, path)
		t.quotaNodeDeleted(path)
		t.charge(path, Usage{Count: -1, Bytes: -int64(length)})
		if id == top {
			return
		}
		id = parent
		path, _, _ = Split(path)
	}
}

func (t *Tree) setData(h *wire.TxnHeader, c *wire.Change, e *Effect) wire.Code {
	id := t.find(c.Path)
	if id == 0 {
		return wire.NoNode
	}
	n := t.nodes.edit(t.sharing, id)
	growth := int64(len(c.Data)) - int64(max(n.dataLen, 0))
	n.version, n.mzxid, n.mtime = c.Version, h.Zxid, h.Time
	t.replaceData(id, n, c.Data)
	t.describe(id, e)
	t.charge(c.Path, Usage{Bytes: growth})
	return wire.OK
}

func (t *Tree) setACL(c *wire.Change, e *Effect) wire.Code {
	id := t.find(c.Path)
	if id == 0 {
		return wire.NoNode
	}
	n := t.nodes.edit(t.sharing, id)
	n.aversion = c.Version
	t.replaceACL(n, c.ACL)
	t.describe(id, e)
	return wire.OK
}

// SetConfig shows a membership in [ConfigPath], outside any transaction.
func (t *Tree) SetConfig(text string, version wire.Zxid) {
	t.addReserved()
	path := []byte(ConfigPath)
	h := wire.TxnHeader{Zxid: version, Time: t.nodes.get(t.find(path)).mtime}
	t.setData(&h, &wire.Change{Path: path, Data: []byte(text), Version: -1}, new(Effect))
}
