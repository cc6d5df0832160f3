package wire_test

import (
	"bytes"
	"encoding/hex"
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

var (
	badge   = wire.Badge{Native: true, ID: 3, Ensemble: "orders"}
	ballot  = wire.Notification{State: wire.Leading, Vote: wire.Vote{Leader: 3, Zxid: 0x500000007, Epoch: 5}, Round: 2, Config: "version=0", Badge: badge, QuorumAddr: "c:2888"}
	request = wire.Write{Request: wire.Request{Xid: 4, Op: wire.OpDelete, Body: []byte("body")}, Session: 9, Identities: []wire.Identity{{Scheme: "ip", ID: "::1"}}}
)

func roundTrip[T any](t *testing.T, want T, p wire.Packet, decode func(wire.Packet) (T, error)) {
	t.Helper()
	cut, _, err := wire.CutPacket(p.Append(nil), 1000)
	got, decodeErr := decode(cut)
	if diff := cmp.Diff(want, got); diff != "" || err != nil || decodeErr != nil {
		t.Errorf("%v, %v, %s", err, decodeErr, diff)
	}
}

func TestHandshakeRecordsRoundTrip(t *testing.T) {
	learner := wire.LearnerInfo{ID: 3, Observer: true, AcceptedEpoch: 4, ConfigVersion: 5, Badge: badge, Empty: true}
	roundTrip(t, learner, learner.Packet(), wire.DecodeLearnerInfo)
	leader := wire.LeaderInfo{Epoch: 6, Badge: badge, NativeAfter: 2}
	roundTrip(t, leader, leader.Packet(), wire.DecodeLeaderInfo)
	ack := wire.AckEpoch{Last: 7, CurrentEpoch: 3, Repeated: true, Floor: 5}
	roundTrip(t, ack, ack.Packet(), wire.DecodeAckEpoch)
	roundTrip(t, wire.Zxid(8), wire.UpToDatePacket(8), wire.DecodeHorizon)
}

func TestApachesHandshakeHasNoExtras(t *testing.T) {
	version := []byte{0, 1, 0, 0}
	roundTrip(t, wire.LeaderInfo{Epoch: 6, NativeAfter: 6}, wire.Packet{Zxid: 6 << 32, Data: version}, wire.DecodeLeaderInfo)
	roundTrip(t, wire.AckEpoch{Last: 7, CurrentEpoch: -1, Repeated: true}, wire.Packet{Zxid: 7, Data: []byte{255, 255, 255, 255}}, wire.DecodeAckEpoch)
	roundTrip(t, wire.Zxid(0), wire.Packet{Zxid: -1}, wire.DecodeHorizon)
}

func TestNotificationsOfEveryAge(t *testing.T) {
	payload := ballot.Append(nil)[4:]
	old := wire.Notification{State: ballot.State, Vote: ballot.Vote, Round: ballot.Round}
	for length, want := range map[int]wire.Notification{28: old, len(payload): ballot} {
		if got, err := wire.DecodeNotification(payload[:length]); err != nil || got != want {
			t.Errorf("%d bytes gave %+v, %v", length, got, err)
		}
	}
	if got, err := wire.DecodeNotification(append(payload[:36:36], 0, 0, 0, 1)); err != nil || got != old {
		t.Errorf("40 bytes gave %+v, %v", got, err)
	}
}

func TestAPacketIsCutOnlyOnceItIsWhole(t *testing.T) {
	stream := wire.AppendRequestPacket(nil, request)
	for n := range stream {
		if _, need, err := wire.CutPacket(stream[:n], 1000); err != nil || need <= n || need > len(stream) {
			t.Fatalf("%d of %d bytes: needs %d, %v", n, len(stream), need, err)
		}
	}
	p, size, _ := wire.CutPacket(append(stream, 1, 2, 3), 1000)
	got, err := new(wire.WriteDecoder).Decode(p)
	if diff := cmp.Diff(request, got); diff != "" || err != nil || size != len(stream) {
		t.Errorf("size %d, %v, %s", size, err, diff)
	}
	if _, _, err := wire.CutPacket(stream[:16], 30); !errors.Is(err, wire.ErrTooLarge) {
		t.Errorf("a packet over the limit should be refused from its header alone: %v", err)
	}
}

func TestTheReadOnlyByteIsSentOnlyToThoseWhoSentIt(t *testing.T) {
	short, _ := hex.DecodeString("00000000" + "0000000000000005" + "00007530" + "0000000000000000" + "00000000")
	for payload, want := range map[string]int{string(short): 36, string(short) + "\x00": 37} {
		req, err := wire.DecodeConnectRequest([]byte(payload))
		if got := len(wire.ConnectResponse{}.Append(nil, req)) - 4; err != nil || got != want || req.Timeout != 30000 || req.LastZxidSeen != 5 {
			t.Errorf("%+v, %v: a response of %d bytes, not %d", req, err, got, want)
		}
	}
}

func FuzzQuorumPacket(f *testing.F) {
	f.Add(wire.AppendRequestPacket(nil, request))
	f.Add(wire.LearnerInfo{Badge: badge}.Packet().Append(nil))
	f.Add(wire.AckEpoch{}.Packet().Append(nil))
	f.Fuzz(func(t *testing.T, stream []byte) {
		const limit = 4096
		p, size, err := wire.CutPacket(stream, limit)
		if err == nil && size > limit {
			t.Fatalf("asked for %d bytes", size)
		}
		if err != nil || size > len(stream) {
			return
		}
		if again, _, _ := wire.CutPacket(p.Append(nil), limit); !cmp.Equal(again, p) {
			t.Fatalf("%+v became %+v", p, again)
		}
		_, _ = new(wire.WriteDecoder).Decode(p)
		_, _ = wire.DecodeLearnerInfo(p)
		_, _ = wire.DecodeLeaderInfo(p)
		_, _ = wire.DecodeAckEpoch(p)
		_, _ = wire.DecodeHorizon(p)
	})
}

func FuzzElection(f *testing.F) {
	f.Add(ballot.Append(nil)[4:])
	f.Add(wire.Greeting{ID: 1, Address: "a:3888"}.Append(nil))
	f.Fuzz(func(t *testing.T, b []byte) {
		if n, err := wire.DecodeNotification(b); err == nil {
			if again, err := wire.DecodeNotification(n.Append(nil)[4:]); err != nil || again != n {
				t.Fatalf("%+v became %+v, %v", n, again, err)
			}
		}
		if g, size, err := wire.CutGreeting(b); err == nil && size <= len(b) && !bytes.Equal(g.Append(nil)[8:], b[8:size]) {
			t.Fatalf("%+v is not what was read", g)
		}
	})
}

func FuzzConnect(f *testing.F) {
	f.Add(make([]byte, 45))
	f.Fuzz(func(t *testing.T, b []byte) {
		req, _ := wire.DecodeConnectRequest(b)
		scheme, credential, _ := wire.DecodeAuth(b)
		if len(req.Password) > len(b) || len(scheme)+len(credential) > len(b) {
			t.Fatal("decoded more than there was")
		}
	})
}
