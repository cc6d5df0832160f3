package state

import (
	"bytes"

	"github.com/zkensemble/zkensemble/peer/internal/acl"
	"github.com/zkensemble/zkensemble/peer/internal/tree"
	"github.com/zkensemble/zkensemble/peer/internal/watch"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// MaxMultiRead bounds the reply to a multiRead, in which a short request can name a large node many times.
// One that needs more, or more than twice jute.maxbuffer if that is larger, fails with BadArguments.
const MaxMultiRead = 128 << 20

// Read appends the framed reply to a request for which [wire.OpCode.IsRead] holds.
// Any events that a setWatches has missed come before it.
func (s *State) Read(dst []byte, c *Caller, req wire.Request) []byte {
	switch req.Op {
	case wire.OpPing:
		return wire.AppendBareReply(dst, wire.XidPing, s.tree.Zxid(), wire.OK)
	case wire.OpSetWatches, wire.OpSetWatches2:
		dst, code := s.setWatches(dst, c, req)
		return wire.AppendBareReply(dst, req.Xid, s.tree.Zxid(), code)
	default:
		dst, mark := wire.BeginReply(dst, req.Xid, s.tree.Zxid(), wire.OK)
		dst, code := s.appendAnswer(dst, c, req)
		if code != wire.OK {
			return wire.AppendBareReply(dst[:mark], req.Xid, s.tree.Zxid(), code)
		}
		return wire.EndFrame(dst, mark)
	}
}

func (s *State) appendAnswer(dst []byte, c *Caller, req wire.Request) ([]byte, wire.Code) {
	d := wire.NewDecoder(req.Body)
	switch req.Op {
	case wire.OpExists, wire.OpGetData, wire.OpGetACL, wire.OpGetChildren, wire.OpGetChildren2,
		wire.OpGetAllChildrenNumber:
		var o wire.Operation
		if d.Operation(req.Op, &o); d.Err() != nil {
			return dst, wire.MarshallingError
		}
		return s.readNode(dst, c, &o)
	case wire.OpMultiRead:
		return s.multiRead(dst, c, d)
	case wire.OpGetEphemerals:
		return s.getEphemerals(dst, c, d)
	case wire.OpWhoAmI:
		return appendWhoAmI(dst, c), wire.OK
	case wire.OpAddWatch:
		return wire.AppendInt32(dst, wire.OK), s.addWatch(c, d)
	case wire.OpCheckWatches:
		return dst, matchWatches(c, d, s.watches.Has)
	case wire.OpRemoveWatches:
		return dst, matchWatches(c, d, s.watches.Remove)
	default:
		return dst, wire.Unimplemented
	}
}

// open finds the node that o reads, and checks that the caller may.
func (s *State) open(c *Caller, o *wire.Operation) (tree.Node, wire.Code) {
	needed := wire.PermRead
	if o.Op == wire.OpGetACL {
		needed |= wire.PermAdmin
	}
	switch n, exists := s.tree.Get(o.Path); {
	case o.Path == nil:
		return n, wire.MarshallingError
	case !exists && o.Op == wire.OpExists && bytes.IndexByte(o.Path, 0) >= 0:
		return n, wire.BadArguments
	case !exists:
		return n, wire.NoNode
	case !s.allows(c, n.ACL(), needed):
		return n, wire.NoAuth
	default:
		return n, wire.OK
	}
}

func (s *State) readNode(dst []byte, c *Caller, o *wire.Operation) ([]byte, wire.Code) {
	n, code := s.open(c, o)
	if o.Watch && (code == wire.OK || code == wire.NoNode && o.Op == wire.OpExists) {
		kind := watch.Data
		if o.Op == wire.OpGetChildren || o.Op == wire.OpGetChildren2 {
			kind = watch.Child
		}
		s.watch(c, kind, o.Path)
	}
	if code != wire.OK {
		return dst, code
	}
	switch o.Op {
	case wire.OpGetAllChildrenNumber:
		count := int32(n.Descendants())
		if len(o.Path) == 0 {
			count++ // To Apache, "/" is below "".
		}
		return wire.AppendInt32(dst, count), wire.OK
	case wire.OpGetChildren:
		return appendChildren(dst, n), wire.OK
	case wire.OpGetChildren2:
		dst = appendChildren(dst, n)
	case wire.OpGetData:
		dst = wire.AppendBuffer(dst, n.Data())
	case wire.OpGetACL:
		if s.allows(c, n.ACL(), wire.PermAdmin) {
			dst = n.ACL().Append(dst)
		} else {
			dst = acl.AppendMasked(dst, n.ACL())
		}
	default:
	}
	stat := n.Stat()
	return stat.Append(dst), wire.OK
}

func appendChildren(dst []byte, n tree.Node) []byte {
	dst, names := wire.BeginVector(dst)
	for name := range n.Children() {
		dst = wire.AppendString(dst, name)
		names.Len++
	}
	return names.End(dst)
}

func (s *State) multiRead(dst []byte, c *Caller, d wire.Decoder) ([]byte, wire.Code) {
	limit := len(dst) + max(MaxMultiRead, s.options.MaxTxn())
	var o wire.Operation
	for d.NextOperation(&o) {
		if o.Op != wire.OpGetData && o.Op != wire.OpGetChildren || o.Path == nil {
			return dst, wire.MarshallingError
		}
		o.Watch = false
		start := len(dst)
		var code wire.Code
		if dst, code = s.readNode(wire.AppendMultiHeader(dst, o.Op, wire.OK), c, &o); code != wire.OK {
			dst = wire.AppendMultiError(dst[:start], code)
		}
		if len(dst) > limit {
			return dst, wire.BadArguments
		}
	}
	if d.Err() != nil {
		return dst, wire.MarshallingError
	}
	return wire.AppendMultiEnd(dst), wire.OK
}

func (s *State) getEphemerals(dst []byte, c *Caller, d wire.Decoder) ([]byte, wire.Code) {
	prefix := d.Buffer()
	if d.Err() != nil {
		return dst, wire.MarshallingError
	}
	if tree.IsRoot(bytes.TrimFunc(prefix, func(r rune) bool { return r <= ' ' })) {
		prefix = nil
	}
	out, paths := wire.BeginVector(dst)
	for path := range s.tree.Ephemerals(c.Session) {
		if bytes.HasPrefix(path, prefix) {
			out = wire.AppendString(out, path)
			paths.Len++
		}
	}
	return paths.End(out), wire.OK
}

func appendWhoAmI(dst []byte, c *Caller) []byte {
	dst = wire.AppendInt32(dst, int32(len(c.Identities)))
	for _, id := range c.Identities {
		dst = wire.AppendString(wire.AppendString(dst, id.Scheme), acl.UserName(id))
	}
	return dst
}
