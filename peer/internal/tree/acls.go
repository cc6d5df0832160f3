package tree

import (
	"bytes"

	"github.com/zkensemble/zkensemble/peer/internal/acl"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// aclID names an ACL that nodes share. Zero is openACL.
type aclID uint32

type sharedACL struct {
	list  wire.ACL
	users int
}

var (
	openACL     = acl.Everyone(wire.PermAll)
	readOnlyACL = acl.Everyone(wire.PermRead)
	closedACL   = acl.Everyone(0)
)

func (c *content) aclOf(n *node) wire.ACL {
	if n.acl == 0 {
		return openACL
	}
	return c.acls.get(n.acl).list
}

// holdACL adds a user to list.
func (t *Tree) holdACL(list wire.ACL) aclID {
	if list == nil || bytes.Equal(list, openACL) {
		return 0
	}
	if id, ok := t.byACL[string(list)]; ok {
		t.acls.edit(t.sharing, id).users++
		return id
	}
	if t.byACL == nil {
		t.byACL = map[string]aclID{}
	}
	id, row := t.acls.add(t.sharing)
	*row = sharedACL{list: bytes.Clone(list), users: 1}
	t.byACL[string(list)] = id
	return id
}

func (t *Tree) dropACL(id aclID) {
	if id == 0 {
		return
	}
	row := t.acls.edit(t.sharing, id)
	if row.users--; row.users == 0 {
		delete(t.byACL, string(row.list))
		t.acls.remove(t.sharing, id)
	}
}

func (t *Tree) replaceACL(n *node, list wire.ACL) {
	old := n.acl
	n.acl = t.holdACL(list)
	t.dropACL(old)
}
