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

// ResumeXid is the cxid of a createSession transaction that records a session's move to the given member.
func ResumeXid(member quorum.ServerID) wire.Xid { return math.MinInt32 + wire.Xid(member&(1<<30-1)) }

// Limits are the shortest and longest timeouts that a client can have.
type Limits struct {
	Min, Max wire.Millis
}

// Negotiate returns the timeout that a client gets when it asks for the given one.
func (l Limits) Negotiate(asked wire.Millis) wire.Millis { return min(max(asked, l.Min), l.Max) }
