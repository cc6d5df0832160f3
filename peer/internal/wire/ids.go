// Package wire encodes and decodes ZooKeeper's jute records: client, election, quorum and transaction.
//
// Everything is big-endian. Buffers, strings and vectors start with an int32 count, where -1 means null.
// Encoders append to a slice, and decoders return views into their input, so neither allocates.
package wire

import (
	"fmt"
	"math"
)

// Epoch numbers one leader's reign.
type Epoch int64

// Zxid orders transactions: the epoch in the upper half, a counter in the lower.
// A counter of zero names no transaction, only the start of its epoch.
type Zxid int64

// NoZxid is the position of a member that has no history, not even an empty one.
const NoZxid Zxid = -1

// MaxCounter is the last counter of an epoch.
const MaxCounter = math.MaxUint32

// Zxid returns the zxid with the given counter in this epoch.
func (e Epoch) Zxid(counter uint32) Zxid { return Zxid(e)<<32 | Zxid(counter) }

// Epoch returns the upper half of z.
func (z Zxid) Epoch() Epoch { return Epoch(z >> 32) }

// Counter returns the lower half of z.
func (z Zxid) Counter() uint32 { return uint32(z) }

// Follows reports whether z can come directly after prev in a history.
func (z Zxid) Follows(prev Zxid) bool {
	return z == prev+1 || z.Epoch() > prev.Epoch() && z.Counter() == 1
}

func (z Zxid) String() string { return fmt.Sprintf("%#x", uint64(z)) }

// SessionID names a client session. Zero is no session.
type SessionID int64

func (s SessionID) String() string { return fmt.Sprintf("%#x", uint64(s)) }

// Xid is the number that a client gives a request. A transaction records it as its cxid.
type Xid int32

// Xids with a fixed meaning.
const (
	XidNotification Xid = -1
	XidPing         Xid = -2
)

// Millis is a timeout in milliseconds.
type Millis int32

// Timestamp is a wall-clock time in milliseconds since 1970.
type Timestamp int64

// Identity is who a connection is under one authentication scheme.
type Identity struct {
	Scheme, ID string
}
