// Package session mints session IDs and passwords, and decides when sessions expire.
package session

import (
	"math"

	"github.com/zkensemble/zkensemble/peer/internal/wire"
	"github.com/zkensemble/zkensemble/peer/quorum"
)

// IDs mints session IDs as Apache does: 8 bits of server ID, 40 of the time at start-up, and 16 that count.
type IDs struct {
	last wire.SessionID
}

// NewIDs returns the sequence of a member that started at the given time.
func NewIDs(member quorum.ServerID, started wire.Timestamp) IDs {
	return IDs{last: wire.SessionID(uint64(member)<<56 | uint64(started)<<24>>8)}
}

// Next returns an ID that this sequence has not returned before.
func (s *IDs) Next() wire.SessionID {
	s.last++
	return s.last
}

// ResumeXid is the cxid of the createSession transaction that records a session's move: 8 bits of the member's ID, and 22
// that count its resumes. The count keeps a connection from taking for its own the resume of one that came before it.
func ResumeXid(member quorum.ServerID, count uint32) wire.Xid {
	const countBits = 22
	return math.MinInt32 + wire.Xid(uint32(uint8(member))<<countBits|count%(1<<countBits))
}

// Limits are the shortest and longest timeouts that a client can have.
type Limits struct {
	Min, Max wire.Millis
}

// Negotiate returns the timeout that a client gets when it asks for the given one.
func (l Limits) Negotiate(asked wire.Millis) wire.Millis { return min(max(asked, l.Min), l.Max) }
