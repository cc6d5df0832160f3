// Package audit records who changed what, with the operations and fields of Apache's audit log.
package audit

import (
	"fmt"
	"iter"
	"strings"

	"github.com/go-logr/logr"

	"github.com/zkensemble/zkensemble/peer/internal/acl"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

type result string

const (
	success result = "success"
	failure result = "failure"
	// invoked is a write whose outcome this member cannot tie to it.
	invoked result = "invoked"
)

var (
	operations = map[wire.OpCode]string{
		wire.OpCreate: "create", wire.OpCreate2: "create", wire.OpCreateContainer: "create", wire.OpCreateTTL: "create",
		wire.OpDelete: "delete", wire.OpSetData: "setData", wire.OpSetACL: "setAcl",
		wire.OpMulti: "multiOperation", wire.OpReconfig: "reconfig",
	}
	nodeTypes = map[wire.CreateMode]string{
		wire.ModePersistent: "persistent", wire.ModeSequential: "persistent_sequential",
		wire.ModeEphemeral: "ephemeral", wire.ModeEphemeralSequential: "ephemeral_sequential",
		wire.ModeTTL: "persistent_with_ttl", wire.ModeTTLSequential: "persistent_sequential_with_ttl",
		wire.ModeContainer: "container",
	}
)

// Log writes one entry for each change.
type Log struct{ out logr.Logger }

// New returns a Log that writes to out.
func New(out logr.Logger) *Log { return &Log{out} }

// Applied records a write and its outcome, which is txn.
func (l *Log) Applied(w wire.Write, txn wire.Txn) {
	if operations[w.Op] == "" {
		return
	}
	asked := operationsOf(w.Request)
	switch paths, succeeded := pathsOf(txn); {
	case succeeded && len(paths) == len(asked):
		for i, o := range asked {
			o.Path = paths[i] // A sequential node has its number by now.
			l.record(w, o, success)
		}
	case w.Op == wire.OpMulti:
		l.record(w, wire.Operation{Op: w.Op}, failure)
	default:
		l.record(w, asked[0], failure)
	}
}

// Invoked records a write that is on its way to the leader, and whose outcome will not be recorded.
func (l *Log) Invoked(w wire.Write) {
	for _, o := range operationsOf(w.Request) {
		l.record(w, o, invoked)
	}
}

// Closed records that a session has ended, and taken its ephemeral nodes with it.
func (l *Log) Closed(session wire.SessionID, ephemerals iter.Seq[[]byte]) {
	for path := range ephemerals {
		l.write("session", session.String(), "operation", "ephemeralZNodeDeletionOnSessionCloseOrExpire",
			"znode", string(path), "result", string(success))
	}
}

// operationsOf returns as much of a request as can be decoded.
func operationsOf(req wire.Request) (all []wire.Operation) {
	var o wire.Operation
	switch d := wire.NewDecoder(req.Body); req.Op {
	case wire.OpMulti:
		for d.NextOperation(&o) {
			all = append(all, o)
		}
		return all
	case wire.OpReconfig:
		o.Op = req.Op
	default:
		d.Operation(req.Op, &o)
	}
	return []wire.Operation{o}
}

// pathsOf returns the path of each change in txn, unless it failed.
func pathsOf(txn wire.Txn) (paths [][]byte, succeeded bool) {
	var c wire.Change
	d := wire.NewDecoder(txn.Body())
	if txn.Op() != wire.OpMulti {
		d.Change(txn.Op(), &c)
		return [][]byte{c.Path}, c.Op != wire.OpError
	}
	for range d.MultiLen() {
		if d.MultiChange(&c); c.Op == wire.OpError {
			return nil, false
		}
		paths = append(paths, c.Path)
	}
	return paths, true
}

func (l *Log) record(w wire.Write, o wire.Operation, outcome result) {
	if operations[o.Op] == "" {
		return
	}
	var users []string
	var ip, nodeType, list string
	for _, id := range w.Identities {
		if name := acl.UserName(id); name != "" {
			users = append(users, name)
		}
		if id.Scheme == acl.IP {
			ip = id.ID
		}
	}
	if o.Op.IsCreate() {
		nodeType = nodeTypes[o.Mode]
	} else if o.Op == wire.OpSetACL {
		list = spell(acl.AppendMasked(nil, o.ACL))
	}
	l.write("session", w.Session.String(), "user", strings.Join(users, ","), "ip", ip, "operation", operations[o.Op],
		"znode", string(o.Path), "znode_type", nodeType, "acl", list, "result", string(outcome))
}

// write takes keys and values in turn, and leaves out those that are empty.
func (l *Log) write(pairs ...string) {
	fields := make([]any, 0, len(pairs))
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			fields = append(fields, pairs[i], pairs[i+1])
		}
	}
	l.out.Info("Audit", fields...)
}

// spell writes an ACL as zkCli's setAcl takes it.
func spell(list wire.ACL) string {
	var entries []string
	for g := range list.Grants() {
		entry := fmt.Appendf(nil, "%s:%s:", g.Scheme, g.ID)
		for i, perm := range []wire.Perms{wire.PermCreate, wire.PermDelete, wire.PermRead, wire.PermWrite, wire.PermAdmin} {
			if g.Perms&perm != 0 {
				entry = append(entry, "cdrwa"[i])
			}
		}
		entries = append(entries, string(entry))
	}
	return strings.Join(entries, ",")
}
