package wire

import (
	"fmt"

	"github.com/zkensemble/zkensemble/peer/quorum"
)

// PeerState is where a member stands in the election.
type PeerState int32

// The states of Fast Leader Election.
const (
	Looking PeerState = iota
	Following
	Leading
	Observing
)

// Round numbers the elections that a member has been through since it started.
type Round int64

// Vote names a candidate and how far its history goes.
type Vote struct {
	Leader quorum.ServerID
	Zxid   Zxid
	Epoch  Epoch
}

// Notification is the only message of the election.
type Notification struct {
	State PeerState
	Vote  Vote
	Round Round
	// Config is the sender's membership as text. The oldest forms of the message have none.
	Config string
	Badge  Badge
	// QuorumAddr is where a zkpeer takes learners, for those whose membership does not list it yet.
	QuorumAddr string
}

// MaxNotification is the largest payload that Apache accepts on the election port.
const MaxNotification = 512 << 10

const notificationVersion int32 = 2

// Append encodes n as a frame.
func (n Notification) Append(dst []byte) []byte {
	dst, mark := BeginFrame(dst)
	dst = AppendInt64(AppendInt64(AppendInt32(dst, n.State), n.Vote.Leader), n.Vote.Zxid)
	dst = AppendInt32(AppendInt64(AppendInt64(dst, n.Round), n.Vote.Epoch), notificationVersion)
	dst = n.Badge.append(AppendString(dst, n.Config))
	if n.Badge.Native {
		dst = AppendString(dst, n.QuorumAddr)
	}
	return EndFrame(dst, mark)
}

// DecodeNotification reads a frame's payload, in today's form or either of the older ones.
func DecodeNotification(payload []byte) (Notification, error) {
	d := NewDecoder(payload)
	n := Notification{State: PeerState(d.Int32())}
	n.Vote.Leader, n.Vote.Zxid, n.Round = quorum.ServerID(d.Int64()), Zxid(d.Int64()), Round(d.Int64())
	n.Vote.Epoch = n.Vote.Zxid.Epoch()
	if len(d.Rest()) > 0 {
		n.Vote.Epoch = Epoch(d.Int64())
	}
	if len(d.Rest()) > 0 && d.Int32() >= notificationVersion {
		n.Config, n.Badge = d.Text(), d.badge()
	}
	if n.Badge.Native {
		n.QuorumAddr = d.Text()
	}
	if n.State < Looking || n.State > Observing {
		return n, fmt.Errorf("%w: election state %d", ErrMalformed, n.State)
	}
	return n, d.Err()
}

// Greeting opens a connection to the election port.
type Greeting struct {
	ID quorum.ServerID
	// Address is where the dialler can be called back.
	Address string
}

const (
	greetingSingleAddress int64 = -65536
	greetingMultiAddress  int64 = -65535
	greetingHeaderSize          = 20
	maxGreetingAddress          = 2048
)

// Append encodes g.
func (g Greeting) Append(dst []byte) []byte {
	return AppendString(AppendInt64(AppendInt64(dst, greetingSingleAddress), g.ID), g.Address)
}

// CutGreeting reads the greeting at the start of stream and says how long it is. See [CutFrame] for the rest of the contract.
func CutGreeting(stream []byte) (g Greeting, size int, err error) {
	if len(stream) < greetingHeaderSize {
		return g, greetingHeaderSize, nil
	}
	d := NewDecoder(stream)
	version, id, length := d.Int64(), d.Int64(), int(d.Int32())
	if version != greetingSingleAddress && version != greetingMultiAddress || length <= 0 || length > maxGreetingAddress {
		return g, 0, fmt.Errorf("%w: not the greeting of a ZooKeeper member", ErrMalformed)
	}
	if size = greetingHeaderSize + length; len(stream) >= size {
		g = Greeting{ID: quorum.ServerID(id), Address: string(stream[greetingHeaderSize:size])}
	}
	return g, size, nil
}
