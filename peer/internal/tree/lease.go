package tree

import (
	"iter"
	"maps"
	"math"
	"slices"

	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// Kind says what ends a node's life besides a delete.
type Kind uint8

// The kinds of node.
const (
	Persistent Kind = iota
	Ephemeral
	Container
	TTL
)

// Lifetime is a node's kind, with its session or its time to live.
type Lifetime struct {
	Kind Kind
	// stored is Apache's ephemeralOwner, as in snapshots and digests.
	stored int64
}

const (
	containerOwner = math.MinInt64
	ttlOwner       = -1 << 56
)

// LifetimeOf returns the lifetime of the node that session creates with c.
func LifetimeOf(c *wire.Change, session wire.SessionID) Lifetime {
	switch {
	case c.Op == wire.OpCreateContainer:
		return Lifetime{Container, containerOwner}
	case c.Op == wire.OpCreateTTL:
		return Lifetime{TTL, ttlOwner | c.TTL}
	case c.Ephemeral && session != 0:
		return Lifetime{Ephemeral, int64(session)}
	default:
		return Lifetime{}
	}
}

// storedLifetime reads a snapshot's ephemeralOwner. A session of server 255 can look like a TTL.
func (t *Tree) storedLifetime(stored int64) Lifetime {
	if stored == 0 {
		return Lifetime{}
	}
	_, isSession := t.sessions[wire.SessionID(stored)]
	switch {
	case stored == containerOwner:
		return Lifetime{Container, stored}
	case stored&^wire.MaxTTL == ttlOwner && !isSession:
		return Lifetime{TTL, stored}
	default:
		return Lifetime{Ephemeral, stored}
	}
}

// Recognise353TTLs makes TTL nodes of those that ZooKeeper 3.5.3 meant to be. It stored the sign bit and 60 bits of time,
// which [Read] takes for a session of server 128 or above, as Apache does unless it is told otherwise.
func (t *Tree) Recognise353TTLs() {
	const max353TTL = 1<<60 - 1
	for _, owner := range t.EphemeralOwners() {
		if _, isSession := t.sessions[owner]; isSession || owner&^max353TTL != math.MinInt64 {
			continue
		}
		for id := t.owned[owner]; id != 0; id = t.owned[owner] {
			node := t.leases.get(id).node
			t.dropLease(id)
			t.addLease(node, Lifetime{TTL, int64(owner)})
		}
	}
}

// Session returns the owner of an ephemeral node, and zero for any other.
func (l Lifetime) Session() wire.SessionID {
	if l.Kind != Ephemeral {
		return 0
	}
	return wire.SessionID(l.stored)
}

type leaseID uint32

// lease holds what only nodes that are not persistent need, so that the others do not pay for it.
type lease struct {
	Lifetime
	peers ring[leaseID]
	node  nodeID
}

func (c *content) lifetimeOf(n *node) Lifetime {
	if n.lease == 0 {
		return Lifetime{}
	}
	return c.leases.get(n.lease).Lifetime
}

func (t *Tree) editPeers(id leaseID) *ring[leaseID] { return &t.leases.edit(t.sharing, id).peers }

func (t *Tree) addLease(to nodeID, l Lifetime) {
	if l.Kind == Persistent {
		return
	}
	if t.owned == nil {
		t.owned = map[wire.SessionID]leaseID{}
	}
	id, row := t.leases.add(t.sharing)
	*row = lease{Lifetime: l, node: to}
	t.owned[l.Session()] = joinRing(t.owned[l.Session()], id, t.editPeers)
	t.nodes.edit(t.sharing, to).lease = id
	if l.Kind == Ephemeral {
		t.ephemerals++
	}
}

func (t *Tree) dropLease(id leaseID) {
	if id == 0 {
		return
	}
	l := t.leases.get(id).Lifetime
	if first := leaveRing(t.owned[l.Session()], id, t.editPeers); first != 0 {
		t.owned[l.Session()] = first
	} else {
		delete(t.owned, l.Session())
	}
	t.leases.remove(t.sharing, id)
	if l.Kind == Ephemeral {
		t.ephemerals--
	}
}

// leased yields the paths of those nodes under session in t.owned that are wanted.
func (t *Tree) leased(session wire.SessionID, wanted func(*lease) bool) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		var path []byte
		first := t.owned[session]
		for id := first; id != 0; id = t.leases.get(id).peers.after(first) {
			if l := t.leases.get(id); wanted(l) {
				if path = t.appendPath(path[:0], l.node); !yield(path) {
					return
				}
			}
		}
	}
}

// Ephemerals yields the paths of a session's nodes, each good until the next. The tree must not change meanwhile.
func (t *Tree) Ephemerals(session wire.SessionID) iter.Seq[[]byte] {
	return t.leased(session, func(l *lease) bool { return l.Kind == Ephemeral })
}

// Sweepable yields, in the manner of [Tree.Ephemerals], those containers and TTL nodes for which due holds.
func (t *Tree) Sweepable(due func(Summary) bool) iter.Seq[[]byte] {
	return t.leased(0, func(l *lease) bool { return due(t.handle(l.node).Summary()) })
}

// AppendFirstEphemeral appends the path of one of a session's nodes, and reports whether it has any.
func (t *Tree) AppendFirstEphemeral(dst []byte, session wire.SessionID) ([]byte, bool) {
	id := t.owned[session]
	if id == 0 || session == 0 {
		return dst, false
	}
	return t.appendPath(dst, t.leases.get(id).node), true
}

// EphemeralOwners returns the sessions that have nodes, in order.
func (t *Tree) EphemeralOwners() []wire.SessionID {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(t.owned)), func(id wire.SessionID) bool { return id == 0 })
}
