package prepare

import (
	"bytes"
	"strconv"

	"github.com/zkensemble/zkensemble/peer/internal/acl"
	"github.com/zkensemble/zkensemble/peer/internal/tree"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// decide checks o. If it passes, decide sets c to its result and drafts the nodes that it changes.
func (p *Preparer) decide(o *wire.Operation, c *wire.Change) wire.Code {
	*c = wire.Change{Op: o.Op, Path: o.Path, Data: o.Data, TTL: o.TTL, Ephemeral: o.Mode.IsEphemeral()}
	if o.Op.IsCreate() {
		if code := p.checkMode(o); code != wire.OK {
			return code
		}
	}
	switch {
	case !p.callerOpen():
		return wire.SessionExpired
	case o.Op.IsCreate():
		return p.create(o, c)
	case o.Op == wire.OpDelete:
		return p.delete(o)
	case !tree.IsValidPath(o.Path):
		return wire.BadArguments
	case o.Op == wire.OpSetData:
		return p.setData(o, c)
	case o.Op == wire.OpSetACL:
		return p.setACL(o, c)
	default:
		return p.check(o, c)
	}
}

func (p *Preparer) checkMode(o *wire.Operation) wire.Code {
	hasTTL := o.Op == wire.OpCreateTTL
	switch {
	case !o.Mode.IsValid():
		return wire.BadArguments
	case o.Mode.IsTTL() && !p.options.ExtendedTypes:
		return wire.Unimplemented
	case o.Mode.IsTTL() != hasTTL, hasTTL && (o.TTL <= 0 || o.TTL > wire.MaxTTL):
		return wire.BadArguments
	default:
		return wire.OK
	}
}

// open loads a node on which the caller needs perms.
func (p *Preparer) open(d *draft, path []byte, perms wire.Perms) wire.Code {
	switch {
	case !p.nodes.load(d, path):
		return wire.NoNode
	case p.header.Session != 0 && !p.options.Allows(d.ACL, perms, p.who):
		return wire.NoAuth
	default:
		return wire.OK
	}
}

// parentOf makes the few checks of a path that come before the search for its parent.
func parentOf(path []byte) ([]byte, wire.Code) {
	parent, _, ok := tree.Split(path)
	switch {
	case path == nil:
		return nil, wire.MarshallingError
	case !ok || bytes.IndexByte(path, 0) >= 0:
		return nil, wire.BadArguments
	default:
		return parent, wire.OK
	}
}

func (p *Preparer) resolveACL(o *wire.Operation, c *wire.Change) (code wire.Code) {
	if p.options.NoDigestScheme {
		for g := range o.ACL.Grants() {
			if string(g.Scheme) == acl.Digest {
				return wire.InvalidACL
			}
		}
	}
	p.acl, code = acl.Resolve(p.acl[:0], o.ACL, p.who, p.options.MaxTxn())
	c.ACL = p.acl
	return code
}

func (p *Preparer) create(o *wire.Operation, c *wire.Change) wire.Code {
	var parent, node draft
	parentPath, code := parentOf(o.Path)
	if code == wire.OK {
		code = p.resolveACL(o, c)
	}
	if code == wire.OK {
		code = p.open(&parent, parentPath, wire.PermCreate)
	}
	if code != wire.OK {
		return code
	}
	if o.Mode.IsSequential() {
		p.path = appendSequence(append(p.path[:0], o.Path...), parent.Creations)
		c.Path = p.path
	}
	usage := tree.Usage{Count: 1, Bytes: int64(len(o.Data))}
	switch {
	case !tree.IsValidPath(c.Path):
		return wire.BadArguments
	case p.nodes.load(&node, c.Path):
		return wire.NodeExists
	case parent.Lifetime.Kind == tree.Ephemeral:
		return wire.NoChildrenForEphemerals
	case p.exceedsQuota(c.Path, usage):
		return wire.QuotaExceeded
	}
	c.Version = parent.Creations + 1
	parent.Creations = max(parent.Creations, c.Version) // Applying never lowers it, not even when it wraps.
	parent.Children++
	p.nodes.save(&parent, p.header.Zxid)
	node.exists, node.born = true, p.nodes.drafts.newest()+1
	node.Summary = tree.Summary{
		ACL: p.nodes.keep(c.ACL), Lifetime: tree.LifetimeOf(c, p.header.Session),
		Mtime: p.header.Time, DataLength: int32(len(o.Data)),
	}
	p.nodes.save(&node, p.header.Zxid)
	p.charge(c.Path, usage)
	return wire.OK
}

// appendSequence appends n as %010d would.
func appendSequence(dst []byte, n int32) []byte {
	const zeros = "0000000000"
	digits := strconv.AppendInt(make([]byte, 0, len(zeros)+1), int64(n), 10)
	padding := zeros[min(len(digits), len(zeros)):]
	if n < 0 {
		dst, digits = append(dst, '-'), digits[1:]
	}
	return append(append(dst, padding...), digits...)
}

func (p *Preparer) delete(o *wire.Operation) wire.Code {
	var parent, node draft
	parentPath, code := parentOf(o.Path)
	if tree.IsReserved(o.Path) {
		code = wire.BadArguments
	}
	if code == wire.OK {
		code = p.open(&parent, parentPath, wire.PermDelete)
	}
	switch {
	case code != wire.OK:
		return code
	case !p.nodes.load(&node, o.Path):
		return wire.NoNode
	case !matches(o.Version, node.Version):
		return wire.BadVersion
	case node.Children > 0:
		return wire.NotEmpty
	}
	p.remove(&node)
	return wire.OK
}

// deleteContainer looks again, since the node may have been used or replaced after the sweep that chose it.
func (p *Preparer) deleteContainer(path []byte, c *wire.Change) wire.Code {
	var node draft
	switch {
	case !p.nodes.load(&node, path):
		return wire.NoNode
	case node.Children > 0:
		return wire.NotEmpty
	case !p.isDue(&node.Summary, p.header.Time):
		return wire.BadVersion
	}
	*c = wire.Change{Op: wire.OpDeleteContainer, Path: path}
	p.remove(&node)
	return wire.OK
}

func (p *Preparer) remove(node *draft) {
	p.detach(node)
	node.exists = false
	p.nodes.save(node, p.header.Zxid)
}

// detach takes a node from its parent and its quota.
func (p *Preparer) detach(node *draft) {
	var parent draft
	parentPath, _, _ := tree.Split(node.path)
	p.nodes.load(&parent, parentPath)
	parent.Children--
	p.nodes.save(&parent, p.header.Zxid)
	p.charge(node.path, tree.Usage{Count: -1, Bytes: -int64(node.DataLength)})
}

func (p *Preparer) setData(o *wire.Operation, c *wire.Change) wire.Code {
	var node draft
	switch code := p.open(&node, o.Path, wire.PermWrite); {
	case code != wire.OK:
		return code
	case p.exceedsQuota(o.Path, growth(&node, o.Data)):
		return wire.QuotaExceeded
	case !matches(o.Version, node.Version):
		return wire.BadVersion
	}
	c.Version = nextVersion(node.Version)
	p.rewrite(&node, c)
	return wire.OK
}

func growth(node *draft, data []byte) tree.Usage {
	return tree.Usage{Bytes: int64(len(data)) - int64(node.DataLength)}
}

func (p *Preparer) rewrite(node *draft, c *wire.Change) {
	p.charge(c.Path, growth(node, c.Data))
	node.Version, node.Mtime, node.DataLength = c.Version, p.header.Time, int32(len(c.Data))
	p.nodes.save(node, p.header.Zxid)
}

func (p *Preparer) setACL(o *wire.Operation, c *wire.Change) wire.Code {
	var node draft
	code := p.resolveACL(o, c)
	if code == wire.OK {
		code = p.open(&node, o.Path, wire.PermAdmin)
	}
	switch {
	case code != wire.OK:
		return code
	case !matches(o.Version, node.Aversion):
		return wire.BadVersion
	}
	c.Version = nextVersion(node.Aversion)
	node.Aversion, node.ACL = c.Version, p.nodes.keep(c.ACL)
	p.nodes.save(&node, p.header.Zxid)
	return wire.OK
}

func (p *Preparer) check(o *wire.Operation, c *wire.Change) wire.Code {
	var node draft
	switch code := p.open(&node, o.Path, wire.PermRead); {
	case code != wire.OK:
		return code
	case !matches(o.Version, node.Version):
		return wire.BadVersion
	}
	c.Version = nextVersion(node.Version)
	return wire.OK
}

func matches(wanted, version int32) bool { return wanted == wire.AnyVersion || wanted == version }

// nextVersion skips the version that would match any other (ZOOKEEPER-4743).
func nextVersion(version int32) int32 {
	if version+1 == wire.AnyVersion {
		return 0
	}
	return version + 1
}
