package tree

import (
	"bytes"
	"hash/crc32"
	"io"
	"iter"
	"maps"
	"sync/atomic"

	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// View is a tree as it was at one zxid. It needs no lock while the tree goes on changing.
type View struct {
	content
	sharing *sharing
	closed  atomic.Bool
}

// View returns the tree as it is now. Taking one counts as a change. Close it promptly: until then
// the tree copies each page that it changes.
func (t *Tree) View() *View {
	t.sharing.now++
	t.sharing.views.Add(1)
	return &View{sharing: t.sharing, content: content{
		nodes: t.nodes.view(), chunks: t.chunks.view(), leases: t.leases.view(), acls: t.acls.view(),
		sessions: maps.Clone(t.sessions), zxid: t.zxid,
	}}
}

// Close ends the view. It may be called more than once, but not while the view is being read.
func (v *View) Close() {
	if !v.closed.Swap(true) {
		v.sharing.views.Add(-1)
	}
}

// Zxid returns the last zxid that the view reflects.
func (v *View) Zxid() wire.Zxid { return v.zxid }

// all yields every node with its path, parents first.
func (v *View) all() iter.Seq2[[]byte, *node] {
	if v.closed.Load() {
		panic("tree: a closed view was read")
	}
	return func(yield func([]byte, *node) bool) {
		path := []byte{}
		ends := []int{0} // Of the path at each depth.
		for n, depth := range v.subtree(rootID) {
			if depth > 0 {
				path = append(append(path[:ends[depth-1]], '/'), v.name(n)...)
				ends = append(ends[:depth], len(path))
			}
			if !yield(path, n) {
				return
			}
		}
	}
}

// digester sums the CRCs of nodes as Apache does.
type digester struct {
	sum     uint64
	scratch []byte
}

func (d *digester) add(path, data []byte, n *node, l Lifetime) {
	if bytes.HasPrefix(path, []byte(reservedPath+"/")) {
		return
	}
	b := append(append(d.scratch[:0], path...), data...)
	b = wire.AppendInt64(wire.AppendInt64(wire.AppendInt64(b, n.czxid), n.mzxid), n.pzxid)
	d.scratch = appendTimesAndVersions(b, n, l)
	d.sum += uint64(crc32.ChecksumIEEE(d.scratch))
}

func appendTimesAndVersions(dst []byte, n *node, l Lifetime) []byte {
	dst = wire.AppendInt64(wire.AppendInt64(dst, n.ctime), n.mtime)
	dst = wire.AppendInt32(wire.AppendInt32(wire.AppendInt32(dst, n.version), n.creations), n.aversion)
	return wire.AppendInt64(dst, l.stored)
}

// Digest returns Apache's digest of the tree, which leaves out sessions, ACLs and all below /zookeeper.
func (v *View) Digest() uint64 {
	var d digester
	for path, n := range v.all() {
		d.add(path, v.data(n), n, v.lifetimeOf(n))
	}
	return d.sum
}

const (
	writeSize = 256 << 10
	// openACLKey stands for openACL in a snapshot.
	openACLKey int64 = -1
)

// batch gathers small records into large writes. The first error sticks.
type batch struct {
	w   io.Writer
	buf []byte
	err error
}

func (b *batch) flushAt(size int) {
	if len(b.buf) >= size {
		if b.err == nil {
			_, b.err = b.w.Write(b.buf)
		}
		b.buf = b.buf[:0]
	}
}

// WriteBody writes what [Read] reads, and returns the [View.Digest].
func (v *View) WriteBody(w io.Writer) (digest uint64, err error) {
	nodes := v.all()
	out := batch{w: w, buf: wire.AppendInt32(make([]byte, 0, 1024), int32(len(v.sessions)))}
	for id, timeout := range v.sortedSessions {
		out.buf = wire.AppendInt32(wire.AppendInt64(out.buf, id), timeout)
		out.flushAt(writeSize)
	}
	v.writeACLs(&out)
	var d digester
	for path, n := range nodes {
		data, lifetime, key := v.data(n), v.lifetimeOf(n), openACLKey
		if n.acl != 0 {
			key = int64(n.acl)
		}
		d.add(path, data, n, lifetime)
		b := wire.AppendInt64(wire.AppendBuffer(wire.AppendString(out.buf, path), data), key)
		b = wire.AppendInt64(wire.AppendInt64(b, n.czxid), n.mzxid)
		out.buf = wire.AppendInt64(appendTimesAndVersions(b, n, lifetime), n.pzxid)
		if out.flushAt(writeSize); out.err != nil {
			return 0, out.err
		}
	}
	out.buf = wire.AppendString(out.buf, "/")
	out.flushAt(0)
	return d.sum, out.err
}

func (v *View) writeACLs(out *batch) {
	var used []aclID
	for id := aclID(1); id <= v.acls.last; id++ {
		if v.acls.get(id).users > 0 {
			used = append(used, id)
		}
	}
	out.buf = wire.AppendInt32(out.buf, int32(len(used)))
	for _, id := range used {
		out.buf = v.acls.get(id).list.Append(wire.AppendInt64(out.buf, int64(id)))
		out.flushAt(writeSize)
	}
}
