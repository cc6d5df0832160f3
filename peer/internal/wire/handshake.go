package wire

import "github.com/zkensemble/zkensemble/peer/quorum"

const zabVersion int32 = 0x10000

// LearnerInfo is a learner's first packet.
type LearnerInfo struct {
	ID            quorum.ServerID
	Observer      bool
	AcceptedEpoch Epoch
	ConfigVersion quorum.Version
	Badge         Badge
	// Empty is set by a zkpeer that may have forgotten its promises.
	Empty bool
}

// Packet encodes i.
func (i LearnerInfo) Packet() Packet {
	data := AppendInt64(AppendInt32(AppendInt64(nil, i.ID), zabVersion), i.ConfigVersion)
	p := Packet{Type: PacketFollowerInfo, Zxid: i.AcceptedEpoch.Zxid(0), Data: AppendBool(i.Badge.append(data), i.Empty)}
	if i.Observer {
		p.Type = PacketObserverInfo
	}
	return p
}

// DecodeLearnerInfo reads a FOLLOWERINFO or OBSERVERINFO packet.
func DecodeLearnerInfo(p Packet) (LearnerInfo, error) {
	if p.Type != PacketFollowerInfo && p.Type != PacketObserverInfo {
		return LearnerInfo{}, ErrMalformed
	}
	d := NewDecoder(p.Data)
	i := LearnerInfo{ID: quorum.ServerID(d.Int64()), Observer: p.Type == PacketObserverInfo, AcceptedEpoch: p.Zxid.Epoch()}
	d.Int32()
	i.ConfigVersion, i.Badge = quorum.Version(d.Int64()), d.badge()
	i.Empty = i.Badge.Native && d.Bool()
	return i, d.Err()
}

// LeaderInfo offers an epoch.
type LeaderInfo struct {
	Epoch Epoch
	Badge Badge
	// NativeAfter is an epoch after which, up to and including this one, only zkpeers have led.
	NativeAfter Epoch
}

// Packet encodes i.
func (i LeaderInfo) Packet() Packet {
	data := AppendInt64(i.Badge.append(AppendInt32(nil, zabVersion)), i.NativeAfter)
	return Packet{Type: PacketLeaderInfo, Zxid: i.Epoch.Zxid(0), Data: data}
}

// DecodeLeaderInfo reads a LEADERINFO packet.
func DecodeLeaderInfo(p Packet) (LeaderInfo, error) {
	d := NewDecoder(p.Data)
	d.Int32()
	i := LeaderInfo{Epoch: p.Zxid.Epoch(), Badge: d.badge(), NativeAfter: p.Zxid.Epoch()}
	if i.Badge.Native {
		i.NativeAfter = Epoch(d.Int64())
	}
	return i, d.Err()
}

// AckEpoch promises to follow no older epoch, and says where the learner's history ends.
type AckEpoch struct {
	// Last is NoZxid if the learner can only take a snapshot.
	Last Zxid
	// CurrentEpoch is that of the last leader it synced with. Apache does not say, and it is -1, if Repeated is set.
	CurrentEpoch Epoch
	// Repeated is set if the learner had accepted this epoch already, perhaps from another leader.
	Repeated bool
	// Floor is the lowest zxid that it can truncate to. Apache can truncate to any.
	Floor Zxid
}

// Packet encodes a.
func (a AckEpoch) Packet() Packet {
	epoch := int32(a.CurrentEpoch)
	if a.Repeated {
		epoch = -1
	}
	data := AppendInt32(AppendInt32(nil, epoch), badgeMagic)
	return Packet{Type: PacketAckEpoch, Zxid: a.Last, Data: AppendInt64(AppendInt64(data, a.CurrentEpoch), a.Floor)}
}

// DecodeAckEpoch reads an ACKEPOCH packet.
func DecodeAckEpoch(p Packet) (AckEpoch, error) {
	d := NewDecoder(p.Data)
	a := AckEpoch{Last: p.Zxid, CurrentEpoch: Epoch(d.Int32())}
	a.Repeated = a.CurrentEpoch == -1
	if d.extended() {
		a.CurrentEpoch, a.Floor = Epoch(d.Int64()), Zxid(d.Int64())
	}
	return a, d.Err()
}

// UpToDatePacket lets a learner serve. The horizon is the leader's last proposal when the link began,
// so nothing that the learner sent on an earlier link comes after it.
func UpToDatePacket(horizon Zxid) Packet {
	return Packet{Type: PacketUpToDate, Zxid: NoZxid, Data: AppendInt64(AppendInt32(nil, badgeMagic), horizon)}
}

// DecodeHorizon reads an UPTODATE packet. Apache's has no horizon, which gives zero.
func DecodeHorizon(p Packet) (horizon Zxid, err error) {
	d := NewDecoder(p.Data)
	if d.extended() {
		horizon = Zxid(d.Int64())
	}
	return horizon, d.Err()
}
