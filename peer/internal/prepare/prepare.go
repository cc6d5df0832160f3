// Package prepare turns requests into transactions on the leader.
//
// Many transactions are in flight at once, so each request is judged against the tree as it will be when all
// earlier ones have been applied. The checks, and their order, are those of Apache 3.9.
package prepare

import (
	"cmp"
	"time"

	"github.com/zkensemble/zkensemble/peer/internal/acl"
	"github.com/zkensemble/zkensemble/peer/internal/tree"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// Options are the settings that change what a request does.
type Options struct {
	// SkipACL lets everyone do everything.
	SkipACL bool
	// ExtendedTypes allows TTL nodes.
	ExtendedTypes bool
	// Emulate353TTL recognises the TTL nodes that ZooKeeper 3.5.3 made.
	Emulate353TTL bool
	// AnySASLUser, unless it is empty, stands in a sasl entry for everyone who has logged in by SASL.
	AnySASLUser string
	// NoDigestScheme makes an ACL invalid that names the digest scheme.
	NoDigestScheme bool
	// EnforceQuota refuses writes that break a hard limit, and notes those that break a soft one.
	EnforceQuota bool
	// MaxBuffer is jute.maxbuffer. Zero means Apache's default.
	MaxBuffer int
	// MaxNeverUsed is how long a container is kept that has never had a child. Zero means for ever.
	MaxNeverUsed time.Duration
}

// Allows reports whether who has any of perms under list.
func (o Options) Allows(list wire.ACL, perms wire.Perms, who []wire.Identity) bool {
	return o.SkipACL || acl.Allows(list, perms, who) || o.AnySASLUser != "" && acl.AllowsAs(list, perms, who, o.AnySASLUser)
}

func (o Options) maxBuffer() int { return cmp.Or(o.MaxBuffer, 0xfffff) }

// MaxTxn returns the length of the longest transaction, which is what an Apache member with the same
// jute.maxbuffer can read. A request that would need more fails with BadArguments.
func (o Options) MaxTxn() int {
	const wrapping = 32 // For a digest, and the leader's id in INFORMANDACTIVATE.
	return o.maxBuffer() + max(o.maxBuffer(), 1024) - wrapping
}

// Preparer holds what the leader has proposed and not yet applied.
type Preparer struct {
	tree        *tree.Tree
	options     Options
	reconfigure func(wire.ReconfigRequest, wire.Zxid) (string, wire.Code)

	nodes    pendingNodes
	sessions pendingSessions
	charges  pendingCharges
	breaches map[string]tree.Breach

	// The request in hand.
	header    wire.TxnHeader
	who       []wire.Identity
	path, acl []byte
}

// New returns a Preparer with nothing pending. reconfigure judges a change of membership, and must change nothing:
// the caller's permission is checked after it. If it is nil, such changes are disabled.
func New(
	t *tree.Tree, o Options, reconfigure func(r wire.ReconfigRequest, zxid wire.Zxid) (configText string, code wire.Code),
) *Preparer {
	p := &Preparer{tree: t, options: o, reconfigure: reconfigure, breaches: map[string]tree.Breach{}}
	p.nodes = pendingNodes{tree: t, sessions: &p.sessions}
	return p
}

// Prepare appends exactly one transaction for w, which is an error transaction if w fails.
// Each zxid must be higher than the last. Session zero is the leader itself, and passes session and ACL checks.
func (p *Preparer) Prepare(dst []byte, w wire.Write, zxid wire.Zxid, now wire.Timestamp) []byte {
	p.header = wire.TxnHeader{Session: w.Session, Cxid: w.Xid, Zxid: zxid, Time: now, Op: w.Op}
	p.who = w.Identities
	start, mark := len(dst), p.nodes.drafts.newest()
	dst, code := p.appendBody(p.header.Append(dst), w.Request)
	if code == wire.OK && len(dst)-start > p.options.MaxTxn() {
		code = wire.BadArguments
	}
	if code != wire.OK {
		p.undo(mark)
		return wire.AppendErrorTxn(dst[:start], p.header, code)
	}
	p.noteEphemerals(mark)
	p.charges.confirm(zxid)
	return dst
}

// Applied says that the tree reflects every transaction up to zxid.
func (p *Preparer) Applied(zxid wire.Zxid) {
	p.nodes.release(zxid)
	p.sessions.release(zxid)
	p.charges.release(zxid)
}

// Sweep returns up to limit containers and TTL nodes that are due for an OpDeleteContainer.
// The body of that request is the path, with no length before it.
func (p *Preparer) Sweep(now wire.Timestamp, limit int) []string {
	var due []string
	var d draft
	for path := range p.tree.Sweepable(func(s tree.Summary) bool { return p.isDue(&s, now) }) {
		if len(due) >= limit {
			break
		}
		if p.nodes.load(&d, path) && p.isDue(&d.Summary, now) {
			due = append(due, string(path))
		}
	}
	return due
}

func (p *Preparer) isDue(s *tree.Summary, now wire.Timestamp) bool {
	if limit := p.options.MaxNeverUsed.Milliseconds(); limit > 0 && s.Lifetime.Kind == tree.Container && s.Creations == 0 {
		return int64(now-s.Mtime) > limit
	}
	return s.IsAbandoned(now) && (s.Lifetime.Kind != tree.TTL || p.options.ExtendedTypes)
}

func (p *Preparer) undo(mark serial) {
	p.nodes.undo(mark)
	p.charges.cancel()
}

func (p *Preparer) appendBody(dst []byte, req wire.Request) ([]byte, wire.Code) {
	var c wire.Change
	var code wire.Code
	switch req.Op {
	case wire.OpCreateSession:
		return p.createSession(dst, req.Body)
	case wire.OpCloseSession:
		return p.closeSession(dst), wire.OK
	case wire.OpMulti:
		return p.multi(dst, req.Body)
	case wire.OpReconfig:
		code = p.reconfig(req.Body, &c)
	case wire.OpDeleteContainer:
		code = p.deleteContainer(req.Body, &c)
	default:
		if !req.Op.IsWrite() {
			return dst, wire.Unimplemented
		}
		var o wire.Operation
		d := wire.NewDecoder(req.Body)
		if d.Operation(req.Op, &o); d.Err() != nil {
			return dst, wire.MarshallingError
		}
		code = p.decide(&o, &c)
	}
	if code != wire.OK {
		return dst, code
	}
	return c.Append(dst), wire.OK
}

// multi appends a change for each operation. If one fails, the transaction keeps the changes before it,
// as Apache's does, but has no effect.
func (p *Preparer) multi(dst, body []byte) ([]byte, wire.Code) {
	var o wire.Operation
	var c wire.Change
	mark, failed := p.nodes.drafts.newest(), false
	dst, changes := wire.BeginVector(dst)
	limit := len(dst) + p.options.MaxTxn()
	d := wire.NewDecoder(body)
	for ; d.NextOperation(&o); changes.Len++ {
		if !admitToMulti(&o) {
			return dst, wire.MarshallingError
		}
		code := wire.RuntimeInconsistency
		if !failed {
			code = p.decide(&o, &c)
		}
		if code == wire.MarshallingError {
			return dst, code
		}
		if code != wire.OK {
			c, failed = wire.Change{Op: wire.OpError, Code: code}, true
		}
		if dst = c.AppendToMulti(dst); len(dst) > limit {
			return dst, wire.BadArguments
		}
	}
	if d.Err() != nil {
		return dst, wire.MarshallingError
	}
	if failed {
		p.undo(mark)
	}
	return changes.End(dst), wire.OK
}

// admitToMulti reports whether a multi can hold o. In a multi, the mode of a create overrides its opcode.
func admitToMulti(o *wire.Operation) bool {
	switch o.Op {
	case wire.OpCreate, wire.OpCreate2, wire.OpCreateContainer:
		if !o.Mode.IsValid() || o.Mode.IsTTL() || o.ACL == nil {
			return false
		}
	case wire.OpCreateTTL:
		if !o.Mode.IsTTL() {
			o.Op = wire.OpCreate
		}
	case wire.OpDelete, wire.OpSetData, wire.OpCheck:
	default:
		return false
	}
	if o.Mode == wire.ModeContainer {
		o.Op = wire.OpCreateContainer
	} else if o.Op == wire.OpCreate2 {
		o.Op = wire.OpCreate // Apache 3.8.0 and 3.8.1 silently drop the rest of a multi from a create2 on.
	}
	return o.Path != nil
}

func (p *Preparer) reconfig(body []byte, c *wire.Change) wire.Code {
	var config draft
	path := []byte(tree.ConfigPath)
	r, err := wire.DecodeReconfigRequest(body)
	switch {
	case err != nil:
		return wire.MarshallingError
	case p.reconfigure == nil:
		return wire.ReconfigDisabled
	case !p.callerOpen():
		return wire.SessionExpired
	}
	text, code := p.reconfigure(r, p.header.Zxid)
	if code == wire.OK {
		code = p.open(&config, path, wire.PermWrite) // Last, as in Apache, and kazoo's tests count on it.
	}
	if code == wire.OK {
		*c = wire.Change{Op: wire.OpReconfig, Path: path, Data: []byte(text), Version: -1}
		p.rewrite(&config, c)
	}
	return code
}
