package sasl

import (
	"bytes"
	"errors"

	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// Status is how a member's login stands.
type Status int32

// The statuses. The member that logs in always sends InProgress.
const (
	InProgress Status = 0
	Success    Status = 1
	Failure    Status = -1
)

// Packet carries a token between members.
type Packet struct {
	Status Status
	Token  []byte
}

const (
	packetMagic int64 = 0x5f2435013501edcc
	// MagicSize is how many bytes tell a login from any other message between members.
	MagicSize  = 8
	headerSize = MagicSize + 4
)

// ErrNoLogin means that a member sent something other than a [Packet].
var ErrNoLogin = errors.New("it did not log in")

// BeginsPacket reports whether a stream begins with a [Packet].
func BeginsPacket(stream []byte) bool {
	return bytes.HasPrefix(stream, wire.AppendInt64(nil, packetMagic))
}

// Append encodes p.
func (p Packet) Append(dst []byte) []byte {
	return wire.AppendString(wire.AppendInt32(wire.AppendInt64(dst, packetMagic), p.Status), p.Token)
}

// CutPacket reads the packet at the start of stream and says how long it is. See [wire.CutFrame] for the rest of the contract.
func CutPacket(stream []byte) (p Packet, size int, err error) {
	if len(stream) >= MagicSize && !BeginsPacket(stream) {
		return p, 0, ErrNoLogin
	}
	if size = headerSize + 4; len(stream) < size {
		return p, size, nil
	}
	d := wire.NewDecoder(stream[MagicSize:])
	if p.Status = Status(d.Int32()); d.Int32() == -1 {
		return p, size, nil
	}
	p.Token, size, err = wire.CutFrame(stream[headerSize:], MaxToken)
	return p, headerSize + size, err
}
