package wire

import (
	"encoding/binary"
	"fmt"
)

// PacketType is the kind of a message between a leader and a learner.
type PacketType int32

// The packet types. All but the last are Apache's.
const (
	PacketRequest           PacketType = 1
	PacketProposal          PacketType = 2
	PacketAck               PacketType = 3
	PacketCommit            PacketType = 4
	PacketPing              PacketType = 5
	PacketRevalidate        PacketType = 6
	PacketSync              PacketType = 7
	PacketInform            PacketType = 8
	PacketCommitAndActivate PacketType = 9
	PacketNewLeader         PacketType = 10
	PacketFollowerInfo      PacketType = 11
	PacketUpToDate          PacketType = 12
	PacketDiff              PacketType = 13
	PacketTrunc             PacketType = 14
	PacketSnap              PacketType = 15
	PacketObserverInfo      PacketType = 16
	PacketLeaderInfo        PacketType = 17
	PacketAckEpoch          PacketType = 18
	PacketInformAndActivate PacketType = 19
	PacketHeartbeat         PacketType = 100
)

// SnapshotSignature follows the snapshot body that follows a SNAP packet.
const SnapshotSignature = "\x00\x00\x00\x0aBenWasHere"

// Packet is a message between a leader and a learner. It has no length prefix.
//
//	type int32 | zxid int64 | data buffer | vector of (scheme string, id string)
type Packet struct {
	Type PacketType
	Zxid Zxid
	Data []byte
	// Auth is the vector of identities, still encoded, so that a run of requests can share one decoding. Nil is null.
	Auth []byte
}

const (
	packetHeaderSize = 16
	null             = int32(-1)
)

// Append encodes p.
func (p Packet) Append(dst []byte) []byte {
	dst = AppendBuffer(AppendInt64(AppendInt32(dst, p.Type), p.Zxid), p.Data)
	if p.Auth == nil {
		return AppendInt32(dst, null)
	}
	return append(dst, p.Auth...)
}

// CutPacket reads the packet at the start of stream, as views into it. See [CutFrame] for the rest of the contract.
func CutPacket(stream []byte, limit int) (p Packet, size int, err error) {
	s := packetScanner{stream: stream, at: packetHeaderSize - 4, limit: limit}
	data := s.field()
	authAt := s.at
	for range 2 * s.count() {
		if s.field(); !s.complete() {
			break
		}
	}
	if s.at > limit {
		return p, 0, fmt.Errorf("quorum packet of at least %d bytes is %w: the limit is %d", s.at, ErrTooLarge, limit)
	}
	if s.complete() {
		d := NewDecoder(stream)
		p = Packet{Type: PacketType(d.Int32()), Zxid: Zxid(d.Int64()), Data: data, Auth: stream[authAt:s.at]}
	}
	return p, s.at, nil
}

// packetScanner steps over fields that may not have arrived yet. Past the end it counts the least that they can take.
type packetScanner struct {
	stream    []byte
	at, limit int
}

func (s *packetScanner) complete() bool { return s.at <= len(s.stream) && s.at <= s.limit }

func (s *packetScanner) count() int {
	if s.at += 4; !s.complete() {
		return -1
	}
	return int(int32(binary.BigEndian.Uint32(s.stream[s.at-4:])))
}

func (s *packetScanner) field() []byte {
	n := s.count()
	if n < 0 {
		return nil
	}
	if s.at += n; !s.complete() {
		return nil
	}
	return s.stream[s.at-n : s.at : s.at]
}

// AppendRequestPacket encodes w for the leader.
func AppendRequestPacket(dst []byte, w Write) []byte {
	dst, mark := BeginFrame(AppendInt64(AppendInt32(dst, PacketRequest), NoZxid))
	dst = AppendInt32(AppendInt32(AppendInt64(dst, w.Session), w.Xid), w.Op)
	dst = EndFrame(append(dst, w.Body...), mark)
	dst = AppendInt32(dst, int32(len(w.Identities)))
	for _, id := range w.Identities {
		dst = AppendString(AppendString(dst, id.Scheme), id.ID)
	}
	return dst
}

// WriteDecoder reads REQUEST packets. It remembers the last identities, which seldom differ from the next.
type WriteDecoder struct {
	auth       string
	identities []Identity
}

// Decode returns the request in p. Its body is a view into p.
func (w *WriteDecoder) Decode(p Packet) (Write, error) {
	if string(p.Auth) != w.auth {
		d := NewDecoder(p.Auth)
		identities := make([]Identity, max(d.Count(8), 0))
		for i := range identities {
			identities[i] = Identity{Scheme: d.Text(), ID: d.Text()}
		}
		if err := d.Err(); err != nil {
			return Write{}, err
		}
		w.auth, w.identities = string(p.Auth), identities
	}
	d := NewDecoder(p.Data)
	session := SessionID(d.Int64())
	req, err := DecodeRequest(d.Rest())
	return Write{Request: req, Session: session, Identities: w.identities}, err
}

// Touch says that a session is alive, and with what timeout. PING replies and REVALIDATE requests are made of these.
type Touch struct {
	Session SessionID
	Timeout Millis
}

// Append encodes t.
func (t Touch) Append(dst []byte) []byte { return AppendInt32(AppendInt64(dst, t.Session), t.Timeout) }

// Touch reads one.
func (d *Decoder) Touch() Touch { return Touch{SessionID(d.Int64()), Millis(d.Int32())} }
