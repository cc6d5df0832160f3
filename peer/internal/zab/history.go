package zab

import (
	"sort"

	"github.com/zkensemble/zkensemble/peer/internal/arena"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// txnOverhead is what a transaction costs in memory besides its bytes.
const txnOverhead = 24

// History is the recent end of a member's log, in memory: all that it has not applied,
// and a window of what it has, from which a learner that is a little behind gets a DIFF.
type History struct {
	base    wire.Zxid // what comes before txns[0]
	txns    []wire.Txn
	applied int // how many of txns

	window, appliedBytes, unappliedBytes int
	arena                                arena.Arena
}

// NewHistory returns a history that ends at base, and will keep window bytes of applied transactions.
func NewHistory(base wire.Zxid, window int) *History { return &History{base: base, window: window} }

// Last returns the zxid of the last transaction.
func (h *History) Last() wire.Zxid { return h.zxidBefore(len(h.txns)) }

// Applied returns the zxid of the last transaction that [History.Advance] has given out.
func (h *History) Applied() wire.Zxid { return h.zxidBefore(h.applied) }

// UnappliedBytes returns the size of what comes after [History.Applied].
func (h *History) UnappliedBytes() int { return h.unappliedBytes }

// Append adds a copy of txn, and returns the copy.
func (h *History) Append(txn wire.Txn) wire.Txn {
	txn = h.arena.Copy(txn)
	h.txns = append(h.txns, txn)
	h.unappliedBytes += len(txn) + txnOverhead
	return txn
}

// Advance returns the next transaction to apply, unless there is none up to and including limit.
func (h *History) Advance(limit wire.Zxid) (wire.Txn, bool) {
	if h.applied == len(h.txns) || h.txns[h.applied].Zxid() > limit {
		return nil, false
	}
	txn := h.txns[h.applied]
	h.applied++
	h.unappliedBytes -= len(txn) + txnOverhead
	for h.appliedBytes += len(txn) + txnOverhead; h.appliedBytes > h.window; h.applied-- {
		h.base = h.txns[0].Zxid()
		h.appliedBytes -= len(h.txns[0]) + txnOverhead
		h.txns[0], h.txns = nil, h.txns[1:]
	}
	return txn, true
}

// Between returns the transactions after one zxid, up to and including another. The slice is good until the next change.
func (h *History) Between(after, through wire.Zxid) []wire.Txn {
	if after >= through {
		return nil
	}
	return h.txns[h.countThrough(after):h.countThrough(through)]
}

// AtOrBefore returns the last zxid of this history that is not after z, unless that has left the window.
func (h *History) AtOrBefore(z wire.Zxid) (wire.Zxid, bool) {
	return h.zxidBefore(h.countThrough(z)), z >= h.base
}

// Truncate drops all after last, which must not have been applied.
func (h *History) Truncate(last wire.Zxid) {
	keep := h.countThrough(last)
	for _, txn := range h.txns[keep:] {
		h.unappliedBytes -= len(txn) + txnOverhead
	}
	clear(h.txns[keep:])
	h.txns = h.txns[:keep]
}

// Reset makes this the history of a snapshot.
func (h *History) Reset(base wire.Zxid) { *h = History{base: base, window: h.window} }

func (h *History) countThrough(z wire.Zxid) int {
	// Nearly every search is for something not yet applied, and those transactions are in the cache.
	from := 0
	if z >= h.Applied() {
		from = h.applied
	}
	return from + sort.Search(len(h.txns)-from, func(i int) bool { return h.txns[from+i].Zxid() > z })
}

func (h *History) zxidBefore(i int) wire.Zxid {
	if i == 0 {
		return h.base
	}
	return h.txns[i-1].Zxid()
}
