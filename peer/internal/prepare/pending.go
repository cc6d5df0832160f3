package prepare

import (
	"bytes"
	"hash/maphash"
	"slices"

	"github.com/zkensemble/zkensemble/peer/internal/tree"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// serial numbers the items of a queue from 1, in the order of their arrival.
type serial int64

// queue is first in, first out, and reuses its memory.
type queue[T any] struct {
	items []T
	head  int
	// gone is the serial of the last item to have left.
	gone serial
}

// A queue that has drained gives its memory back if it had grown beyond this many items.
const roomToKeep = 1 << 15

func (q *queue[T]) len() int       { return len(q.items) - q.head }
func (q *queue[T]) newest() serial { return q.gone + serial(q.len()) }
func (q *queue[T]) at(s serial) *T { return &q.items[q.head+int(s-q.gone)-1] }
func (q *queue[T]) oldest() *T     { return &q.items[q.head] }
func (q *queue[T]) dropNewest()    { q.items = q.items[:len(q.items)-1] }

func (q *queue[T]) push(item T) {
	if len(q.items) == cap(q.items) {
		if q.head > q.len() {
			q.items, q.head = slices.Delete(q.items, 0, q.head), 0
		} else {
			q.items = slices.Grow(q.items, len(q.items))
		}
	}
	q.items = append(q.items, item)
}

func (q *queue[T]) dropOldest() {
	q.head++
	q.gone++
	if q.len() == 0 {
		q.items, q.head = q.items[:0], 0
		if cap(q.items) > roomToKeep {
			q.items = nil
		}
	}
}

// draft is a node as it will be once the pending transactions have been applied.
type draft struct {
	tree.Summary
	exists bool
	path   []byte
	hash   uint64
	// zxid is that of the transaction that left the node so.
	zxid wire.Zxid
	// born is the draft that created the node. It is zero or gone if the node is in the tree.
	born serial
	// older is the previous draft with the same hash.
	older serial
	// olderEphemeral is, for the creation of an ephemeral node, its session's previous one.
	olderEphemeral serial
}

// pendingNodes lays the drafts of pending transactions over a tree.
type pendingNodes struct {
	tree     *tree.Tree
	sessions *pendingSessions
	drafts   queue[draft]
	byHash   map[uint64]serial
	// block is where drafts keep their paths and ACLs, to share one allocation among many.
	block []byte
}

var seed = maphash.MakeSeed()

// load sets d to the latest state of path, and reports whether the node will exist. d borrows path.
func (p *pendingNodes) load(d *draft, path []byte) bool {
	p.find(d, path)
	// The nodes of a closing session get no drafts, since there may be millions.
	if owner := d.Lifetime.Session(); owner != 0 && p.sessions.latest[owner].closed {
		d.exists = false
	}
	return d.exists
}

func (p *pendingNodes) find(d *draft, path []byte) {
	if tree.IsRoot(path) {
		path = nil
	}
	hash := maphash.Bytes(seed, path)
	for s := p.byHash[hash]; s > p.drafts.gone; s = p.drafts.at(s).older {
		if found := p.drafts.at(s); bytes.Equal(found.path, path) {
			*d = *found
			d.older = s
			return
		}
	}
	*d = draft{path: path, hash: hash}
	if n, ok := p.tree.Get(path); ok {
		d.Summary, d.exists = n.Summary(), true
	}
}

// save makes d, which came from load, the latest state of its node.
func (p *pendingNodes) save(d *draft, zxid wire.Zxid) {
	if d.zxid == zxid && d.older != 0 && d.born <= d.older {
		// One transaction needs only one draft of each node, however many of its children come or go.
		same := p.drafts.at(d.older)
		same.Summary, same.exists = d.Summary, d.exists
		return
	}
	if p.byHash == nil {
		p.byHash = map[uint64]serial{}
	}
	d.zxid, d.path, d.older = zxid, p.keep(d.path), p.byHash[d.hash]
	p.drafts.push(*d)
	p.byHash[d.hash] = p.drafts.newest()
}

// keep copies b for as long as any draft refers to it.
func (p *pendingNodes) keep(b []byte) []byte {
	const minBlock, maxBlock = 256, 32 << 10
	if len(b) > cap(p.block)-len(p.block) {
		p.block = make([]byte, 0, max(min(2*cap(p.block), maxBlock), minBlock, len(b)))
	}
	p.block = append(p.block, b...)
	return p.block[len(p.block)-len(b):]
}

// undo takes back every draft after mark.
func (p *pendingNodes) undo(mark serial) {
	for s := p.drafts.newest(); s > mark; s-- {
		if d := p.drafts.at(s); d.older != 0 {
			p.byHash[d.hash] = d.older
		} else {
			delete(p.byHash, d.hash)
		}
		p.drafts.dropNewest()
	}
}

// release forgets the drafts that the tree now reflects.
func (p *pendingNodes) release(zxid wire.Zxid) {
	large := cap(p.drafts.items) > roomToKeep
	for p.drafts.len() > 0 && p.drafts.oldest().zxid <= zxid {
		hash := p.drafts.oldest().hash
		p.drafts.dropOldest()
		if p.byHash[hash] == p.drafts.gone {
			delete(p.byHash, hash)
		}
	}
	if p.drafts.len() == 0 {
		p.block = p.block[:0]
		if large {
			p.byHash = nil
		}
	}
}
