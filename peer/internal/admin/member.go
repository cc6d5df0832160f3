// Package admin answers operators and their tools: the four-letter words, Apache's AdminServer commands, and the API in
// package adminapi. It opens no socket, and knows the running server only as a [Member].
package admin

import (
	"context"
	"errors"
	"net/netip"
	"time"

	"github.com/zkensemble/zkensemble/peer/adminapi"
	"github.com/zkensemble/zkensemble/peer/internal/state"
	"github.com/zkensemble/zkensemble/peer/internal/store"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
	"github.com/zkensemble/zkensemble/peer/quorum"
)

// Errors that a Member may wrap, to choose the HTTP status. Any other means that it cannot do the thing now (503).
var (
	ErrInvalid  = errors.New("invalid request") // 400
	ErrConflict = errors.New("refused")         // 409: not the leader, a stale version, reconfig disabled
)

// Member is the running server. Its methods are called from many goroutines, in any state, and their results are the
// caller's to keep.
type Member interface {
	// Status returns the member's report, and a channel that closes once anything in it but the zxid has changed.
	// Probes call it, so it must not wait for the disk or for a quorum.
	Status() (adminapi.Status, <-chan struct{})
	// Stats returns the counters. It is called while the member is not serving too.
	Stats() Stats
	// ResetStats zeroes the packet counts, latency and sizes in Stats.
	ResetStats()
	// Connections lists the clients, in any order.
	Connections() []Connection
	// ResetConnectionStats zeroes each connection's counters.
	ResetConnectionStats()
	// Watches is [state.State.Watches].
	Watches() []state.Watch
	// WatchSummary is [state.State.WatchSummary].
	WatchSummary() (connections, paths, watches int)
	// Sessions lists the ensemble's sessions, in any order.
	Sessions() []Session
	// Digest returns the tree's digest and the zxid that it is of.
	Digest() adminapi.Digest
	// Sync returns once every write that was acknowledged before the call has been applied here.
	Sync(ctx context.Context) error
	// Snapshot calls use with the committed state, which stays as it is until use returns while writes go on.
	Snapshot(use func(store.Snapshot) error) error
	// SaveSnapshot returns once a snapshot of the present state is in the data directory.
	SaveSnapshot(ctx context.Context) (wire.Zxid, error)

	// Handoff returns once another member leads. With a nil successor, the leader picks one.
	Handoff(ctx context.Context, to *quorum.ServerID) error
	// ChangeMembership returns once next, whose version means nothing, has replaced version from.
	ChangeMembership(ctx context.Context, next *quorum.Config, from quorum.Version) error
	// CreateChroot creates a valid path with a non-empty ACL, and its missing ancestors, unless it exists.
	CreateChroot(ctx context.Context, path string, acl wire.ACL) error
}

// Stats are a member's counters. One that the member does not keep stays zero.
type Stats struct {
	// ReadOnly is set while the member has no leader and serves read-only clients.
	ReadOnly bool
	Traffic
	Connections int

	Nodes, Ephemerals, Watches, Sessions int
	// DataSize is the length of all paths and data.
	DataSize int64

	// Proposals and PendingSyncs are a leader's.
	Proposals    Sizes
	PendingSyncs int

	// LastSnapshot is the newest snapshot on disk. LastSnapshotTime is zero if there is none.
	LastSnapshot     wire.Zxid
	LastSnapshotTime time.Time
}

// Traffic counts the packets of one connection, or of all.
type Traffic struct {
	Received, Sent int64
	// Outstanding is the number of requests that await their reply.
	Outstanding int
	Latency     Latency
}

// Latency summarises the time from request to reply.
type Latency struct{ Min, Mean, Max time.Duration }

// Sizes summarises lengths in bytes. All are zero until there has been one.
type Sizes struct{ Last, Min, Max int }

// Connection is one client connection.
type Connection struct {
	Remote      netip.AddrPort
	Established time.Time
	// Secure means that it came to the secure client port.
	Secure bool
	Traffic
	// Session is zero until the handshake is over.
	Session wire.SessionID
	Timeout wire.Millis

	// The rest describe the last reply. LastOp is zero if there has been none. LastXid skips negative xids.
	LastOp      wire.OpCode
	LastXid     wire.Xid
	LastZxid    wire.Zxid
	LastReply   time.Time
	LastLatency time.Duration
}

// Session is one session of the ensemble.
type Session struct {
	ID      wire.SessionID
	Timeout wire.Millis
	// Expires is zero on a member that does not know, as only the leader does.
	Expires    time.Time
	Ephemerals []string
}
