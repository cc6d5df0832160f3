package replica_test

import (
	"bytes"
	"errors"
	"runtime/metrics"
	"slices"
	"testing"
	"time"

	"github.com/zkensemble/zkensemble/peer/internal/acl"
	"github.com/zkensemble/zkensemble/peer/internal/journal"
	"github.com/zkensemble/zkensemble/peer/internal/replica"
	"github.com/zkensemble/zkensemble/peer/internal/store"
	"github.com/zkensemble/zkensemble/peer/internal/tree"
	"github.com/zkensemble/zkensemble/peer/internal/vfs"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
	"github.com/zkensemble/zkensemble/peer/internal/zab"
	"github.com/zkensemble/zkensemble/peer/quorum"
	"github.com/zkensemble/zkensemble/peer/zoocfg"
)

// These targets give a whole member whatever can arrive on a socket or be found on its disk.

const (
	longestInput = 8 << 10
	// allowance is far more than an input that short can account for, and far less than most length fields can claim.
	allowance = 16 << 20
	maxPacket = 2 << 20

	oneVoter    = "server.1=a:1:2\nserver.2=b:1:2:observer\n"
	threeVoters = "server.1=a:1:2\nserver.2=b:1:2\nserver.3=c:1:2\n"
)

// frugally fails the test if use allocates more than its input explains.
func frugally(t *testing.T, input []byte, use func()) {
	if len(input) > longestInput {
		t.Skip()
	}
	allocated := func() uint64 {
		sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
		metrics.Read(sample)
		return sample[0].Value.Uint64()
	}
	before := allocated()
	use()
	if spent := allocated() - before; spent > allowance {
		t.Errorf("%d bytes of input took %d of memory", len(input), spent)
	}
}

// subject is member 1, on a disk that is never slow and a network that leads nowhere.
type subject struct {
	*replica.Replica
	t      testing.TB
	now    time.Duration
	files  *store.Store
	dialed *link
}

func storeOptions(c store.Compression) store.Options {
	return store.Options{DataDir: "/data", ID: 1, EnsembleID: "fuzz", Compression: c}
}

func openSubject(t testing.TB, members string, disk *vfs.Mem, c store.Compression) (s *subject, err error) {
	cfg := zoocfg.Default()
	cfg.StandaloneEnabled, cfg.ReconfigEnabled, cfg.ExtendedTypesEnabled, cfg.EnforceQuota = false, true, true, true
	cfg.SuperDigest = rootLogin().ID
	if cfg.Members, err = quorum.Parse(members); err != nil {
		t.Fatal(err)
	}
	cfg.Self, _ = cfg.Members.Member(1)
	s = &subject{t: t}
	s.Replica = replica.New(replica.Config{Config: cfg, Ensemble: "fuzz", Window: 1 << 10}, s, replica.Time{})
	files, found, err := store.Open(disk, storeOptions(c), s)
	if s.files = files; err == nil {
		found.Initialize = true
		s.Start(found)
		s.settle()
	}
	return s, err
}

func newSubject(t testing.TB, members string) *subject {
	s, err := openSubject(t, members, vfs.NewMem(), store.Uncompressed)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func rootLogin() wire.Identity {
	identities, _ := acl.Login(acl.Digest, []byte("root:secret"), new(zoocfg.Default()))
	return identities[0]
}

func (s *subject) SetMembers([]quorum.Member)                {}
func (s *subject) Notify(quorum.ServerID, wire.Notification) {}

func (s *subject) Dial(quorum.ServerID, string) zab.Link {
	s.dialed = &link{}
	return s.dialed
}

// settle ends a step, and does the disk's work. If the store refuses that, the process would end.
func (s *subject) settle() {
	for s.Flush(); s.files != nil && s.Journal().Ready(); s.Flush() {
		if s.TakeDiskWork().Run(instantDisk{s.files, s}) != nil {
			s.files = nil
			return
		}
		s.Journal().Finish()
	}
}

func (s *subject) wait(d time.Duration) {
	s.now += d
	s.SetTime(replica.Time{Monotonic: s.now, Wall: wire.Timestamp(s.now.Milliseconds())})
	s.Tick()
	s.settle()
}

type instantDisk struct {
	*store.Store
	subject *subject
}

func (instantDisk) SetMembership(*quorum.Config) error { return nil }

func (d instantDisk) Install(s journal.Snapshot) error {
	defer s.Close()
	return d.Store.Install(s)
}

func (d instantDisk) Checkpoint(s journal.Snapshot) error {
	defer s.Close()
	defer d.subject.CheckpointDone()
	rollErr := d.Roll()
	_, err := d.SaveSnapshot(s)
	return errors.Join(rollErr, err)
}

type link struct{ closed bool }

func (*link) Send([]byte)                     {}
func (*link) SendSnapshot(s journal.Snapshot) { s.Close() }
func (*link) Heartbeat()                      {}
func (l *link) Close()                        { l.closed = true }

func (s *subject) connect() *replica.Client {
	c := s.Connect(wire.ConnectRequest{Timeout: 30000}, []wire.Identity{{Scheme: acl.IP, ID: "127.0.0.1"}}, func(bool) {})
	s.settle()
	c.TakeOutput(nil)
	return c
}

// ask submits each request of a stream, and returns the xids of those that must be answered in order.
func (s *subject) ask(c *replica.Client, stream []byte) (xids []wire.Xid) {
	for payload := range frames(stream) {
		req, err := wire.DecodeRequest(payload)
		if err != nil {
			break
		}
		if s.Read(c, req) == replica.Deferred {
			s.Submit(c, req)
		}
		if req.Xid > 0 && req.Op != wire.OpPing && req.Op != wire.OpAuth {
			xids = append(xids, req.Xid)
		}
		if req.Op == wire.OpSync { // So that inputs choose how deep the pipeline is.
			s.settle()
		}
	}
	s.settle()
	return xids
}

func frames(stream []byte) func(yield func([]byte) bool) {
	return func(yield func([]byte) bool) {
		for {
			payload, size, err := wire.CutFrame(stream, maxPacket)
			if err != nil || size > len(stream) || !yield(payload) {
				return
			}
			stream = stream[size:]
		}
	}
}

// answers returns the xids of all that a client has been sent, and why it was disconnected, if it was.
func (s *subject) answers(c *replica.Client) (xids []wire.Xid, end error) {
	for stalled := true; stalled; s.settle() {
		out := c.TakeOutput(nil)
		for payload := range frames(out.Bytes) {
			d := wire.NewDecoder(payload)
			xids = append(xids, wire.Xid(d.Int32()))
		}
		if stalled, end = out.Stalled, out.End; stalled {
			s.Attend(c)
		}
	}
	return xids, end
}

func requestFrame(xid wire.Xid, op wire.OpCode, body []byte) []byte {
	return wire.AppendString(nil, append(wire.AppendInt32(wire.AppendInt32(nil, xid), op), body...))
}

// sampleRequests has one of each kind. Each is also good on its own after the first two.
func sampleRequests() (stream [][]byte) {
	add := func(op wire.OpCode, body []byte) {
		stream = append(stream, requestFrame(wire.Xid(len(stream)+1), op, body))
	}
	node := func(op wire.OpCode, path string, mode wire.CreateMode) wire.Operation {
		list := wire.NewACL(wire.Grant{Perms: wire.PermAll, Scheme: []byte(acl.Auth), ID: []byte{}},
			wire.Grant{Perms: wire.PermRead, Scheme: []byte(acl.IP), ID: []byte("127.0.0.0/8")})
		return wire.Operation{Op: op, Path: []byte(path), Data: []byte("count=2"), ACL: list, Mode: mode, TTL: 5, Version: wire.AnyVersion, Watch: true}
	}
	add(wire.OpAuth, wire.AppendString(wire.AppendString(make([]byte, 4), acl.Digest), "root:secret"))
	for _, o := range []wire.Operation{
		node(wire.OpCreate, "/a", wire.ModePersistent), node(wire.OpCreate2, "/a/e", wire.ModeEphemeralSequential),
		node(wire.OpCreateContainer, "/c", wire.ModeContainer), node(wire.OpCreateTTL, "/t", wire.ModeTTL),
		node(wire.OpExists, "/b", 0), node(wire.OpGetData, "/a", 0), node(wire.OpGetChildren2, "/a", 0), node(wire.OpGetACL, "/a", 0),
		node(wire.OpGetAllChildrenNumber, "/a", 0), node(wire.OpSetData, "/a", 0), node(wire.OpSetACL, "/a", 0), node(wire.OpDelete, "/c", 0),
	} {
		add(o.Op, o.Append(nil))
	}
	path := wire.AppendString(nil, "/a")
	paths := append(wire.AppendInt32(nil, int32(1)), path...)
	add(wire.OpMulti, wire.AppendMulti(nil, node(wire.OpCheck, "/a", 0), node(wire.OpCreate, "/zookeeper/quota/a", 0),
		node(wire.OpCreate, "/zookeeper/quota/a/zookeeper_limits", 0), node(wire.OpCreate, "/zookeeper/quota/a/zookeeper_stats", 0)))
	add(wire.OpMultiRead, wire.AppendMulti(nil, node(wire.OpGetData, "/a", 0), node(wire.OpGetChildren, "/", 0)))
	add(wire.OpSetWatches2, append(make([]byte, 8), bytes.Repeat(paths, 5)...))
	for _, op := range []wire.OpCode{wire.OpAddWatch, wire.OpCheckWatches, wire.OpRemoveWatches, wire.OpGetEphemerals, wire.OpWhoAmI, wire.OpSync} {
		add(op, wire.AppendInt32(slices.Clone(path), int32(1)))
	}
	add(wire.OpReconfig, wire.ReconfigRequest{Joining: "server.4=d:1:2:observer;3", Leaving: "2", FromVersion: -1}.Append(nil))
	return stream
}

func (s *subject) wantServing() {
	s.t.Helper()
	c := s.connect()
	s.ask(c, requestFrame(1, wire.OpSync, wire.AppendString(nil, "/")))
	if xids, end := s.answers(c); len(xids) != 1 || end != nil || s.Err() != nil {
		s.t.Errorf("the next client got %v, %v from a member that is %+v (%v)", xids, end, s.Status(), s.Err())
	}
}

func FuzzClientStream(f *testing.F) {
	all := sampleRequests()
	f.Add(slices.Concat(append(all, requestFrame(99, wire.OpCloseSession, nil))...))
	for _, request := range all[2:] {
		f.Add(slices.Concat(all[0], all[1], request))
	}
	f.Fuzz(func(t *testing.T, stream []byte) {
		disk := vfs.NewMem()
		s, _ := openSubject(t, oneVoter, disk, store.Uncompressed)
		frugally(t, stream, func() {
			c := s.connect()
			unanswered := s.ask(c, stream)
			answered, end := s.answers(c)
			for _, xid := range answered {
				if len(unanswered) > 0 && xid == unanswered[0] {
					unanswered = unanswered[1:]
				}
			}
			if end == nil && len(unanswered) > 0 {
				t.Errorf("the requests from xid %d on have no replies, in that order, among %v", unanswered[0], answered)
			}
			s.wait(time.Hour) // Sessions, containers and TTL nodes end.
		})
		s.wantServing()
		disk.Kill()
		if _, err := openSubject(t, oneVoter, disk, store.Uncompressed); err != nil {
			t.Errorf("the member cannot start again: %v", err)
		}
	})
}

// hear gives the member each packet of a stream, as the transport would.
func (s *subject) hear(from *link, stream []byte, fromLeader bool) {
	for !from.closed && s.files != nil && s.Err() == nil {
		p, size, err := wire.CutPacket(stream, maxPacket)
		if err != nil || size > len(stream) {
			break
		}
		if stream = stream[size:]; p.Type != wire.PacketSnap || !fromLeader {
			s.Packet(from, p)
		} else {
			body := bytes.NewReader(stream)
			received, err := tree.Read(body, p.Zxid)
			if err != nil {
				break
			}
			s.Snapshot(from, received)
			stream = stream[len(stream)-body.Len():]
		}
		s.settle()
	}
	s.LinkDown(from, errors.New("the input ended"))
	s.settle()
}

func packets(all ...wire.Packet) (stream []byte) {
	for _, p := range all {
		stream = p.Append(stream)
	}
	return stream
}

var badges = []wire.Badge{{}, {Native: true, ID: 2, Ensemble: "fuzz"}}

func FuzzPacketsFromALearner(f *testing.F) {
	touch := wire.Touch{Session: 7, Timeout: 4000}.Append(nil)
	for _, badge := range badges {
		stream := packets(wire.LearnerInfo{ID: 2, Badge: badge}.Packet(), wire.AckEpoch{}.Packet(), wire.Packet{Type: wire.PacketAck, Zxid: 1 << 32})
		stream = wire.AppendRequestPacket(stream, wire.Write{Session: 7, Request: wire.Request{Op: wire.OpCreateSession, Body: touch[8:]}})
		for payload := range frames(slices.Concat(sampleRequests()[1:]...)) {
			req, _ := wire.DecodeRequest(payload)
			request := wire.AppendRequestPacket(nil, wire.Write{Session: 7, Request: req, Identities: []wire.Identity{rootLogin()}})
			f.Add(slices.Concat(stream, request, packets(wire.Packet{Type: wire.PacketRevalidate, Data: touch}, wire.Packet{Type: wire.PacketPing, Zxid: 2, Data: touch})))
		}
	}
	f.Fuzz(func(t *testing.T, stream []byte) {
		s := newSubject(t, oneVoter)
		frugally(t, stream, func() { s.hear(&link{}, stream, false) })
		if s.wait(time.Hour); s.Err() != nil {
			t.Errorf("the leader gave up: %v", s.Err())
		}
	})
}

// sampleHistory returns the disk of a member that has served the sample requests, with a snapshot among them.
func sampleHistory(t testing.TB, c store.Compression) (*subject, *vfs.Mem) {
	disk := vfs.NewMem()
	s, _ := openSubject(t, oneVoter, disk, c)
	client, requests := s.connect(), sampleRequests()
	s.ask(client, slices.Concat(requests[:5]...))
	s.RequestCheckpoint()
	s.settle()
	s.ask(client, slices.Concat(requests[5:]...))
	if s.State().Tree().NodeCount() < 10 {
		t.Fatalf("the samples made only %d nodes", s.State().Tree().NodeCount())
	}
	return s, disk
}

func FuzzPacketsFromALeader(f *testing.F) {
	leader, _ := sampleHistory(f, store.Uncompressed)
	view := leader.State().Tree().View()
	snapshot := bytes.NewBuffer(wire.Packet{Type: wire.PacketSnap, Zxid: view.Zxid()}.Append(nil))
	if _, err := view.WriteBody(snapshot); err != nil {
		f.Fatal(err)
	}
	const epoch wire.Epoch = 2
	carrying := func(kind wire.PacketType, counter uint32, c wire.Change) wire.Packet {
		z := epoch.Zxid(counter)
		return wire.Packet{Type: kind, Zxid: z, Data: c.Append(wire.TxnHeader{Zxid: z, Op: c.Op}.Append(nil))}
	}
	broadcast := packets(
		wire.Packet{Type: wire.PacketNewLeader, Zxid: epoch.Zxid(0), Data: []byte(threeVoters)}, wire.UpToDatePacket(0),
		carrying(wire.PacketProposal, 1, wire.Change{Op: wire.OpCreate, Path: []byte("/n"), ACL: acl.Everyone(wire.PermAll)}),
		wire.Packet{Type: wire.PacketCommit, Zxid: epoch.Zxid(1)},
		carrying(wire.PacketInform, 2, wire.Change{Op: wire.OpSetData, Path: []byte("/n")}),
		carrying(wire.PacketProposal, 3, wire.Change{Op: wire.OpReconfig, Path: []byte(tree.ConfigPath), Data: []byte(threeVoters)}),
		wire.Packet{Type: wire.PacketPing}, wire.Packet{Type: wire.PacketSync}, wire.Packet{Type: wire.PacketRevalidate, Data: make([]byte, 9)},
		wire.Packet{Type: wire.PacketCommitAndActivate, Zxid: epoch.Zxid(3), Data: wire.AppendInt64(nil, int64(3))})
	for _, badge := range badges {
		for _, catchUp := range [][]byte{packets(wire.Packet{Type: wire.PacketDiff}), packets(wire.Packet{Type: wire.PacketTrunc}), snapshot.Bytes()} {
			f.Add(slices.Concat(packets(wire.LeaderInfo{Epoch: epoch, Badge: badge}.Packet()), catchUp, broadcast))
		}
	}
	f.Fuzz(func(t *testing.T, stream []byte) {
		s := newSubject(t, threeVoters)
		for id, state := range []wire.PeerState{wire.Leading, wire.Following} {
			s.PeerUp(quorum.ServerID(id + 2))
			s.Notification(quorum.ServerID(id+2), wire.Notification{State: state, Vote: wire.Vote{Leader: 2}})
		}
		s.settle()
		frugally(t, stream, func() { s.hear(s.dialed, stream, true) })
	})
}

func FuzzNotifications(f *testing.F) {
	for _, state := range []wire.PeerState{wire.Looking, wire.Following, wire.Leading} {
		for _, leader := range []quorum.ServerID{1, 3} {
			n := wire.Notification{State: state, Vote: wire.Vote{Leader: leader}, Round: 1, Config: threeVoters + "version=0", Badge: badges[1], QuorumAddr: "b:1"}
			f.Add(n.Append(n.Append(nil)))
		}
	}
	f.Fuzz(func(t *testing.T, stream []byte) {
		s, from := newSubject(t, threeVoters), quorum.ServerID(2)
		s.PeerUp(2)
		s.PeerUp(3)
		frugally(t, stream, func() {
			for payload := range frames(stream) {
				if n, err := wire.DecodeNotification(payload); err == nil {
					s.Notification(from, n)
					s.wait(replica.TickEvery)
				}
				from ^= 1
			}
			s.wait(time.Minute)
		})
	})
}

func FuzzFiles(f *testing.F) {
	type file struct {
		disk *vfs.Mem
		path string
	}
	var files []file
	for _, method := range []store.Compression{store.Uncompressed, store.Gzip, store.Snappy} {
		_, disk := sampleHistory(f, method)
		for _, path := range disk.Files() {
			if store.CompressionOf(path) == method {
				content, err := vfs.ReadFile(disk, path, longestInput/2)
				if err != nil {
					f.Fatal(err)
				}
				f.Add(uint8(len(files)), content)
				files = append(files, file{disk, path})
			}
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, content []byte) {
		target := files[int(which)%len(files)]
		disk := target.disk.Clone()
		if err := vfs.WriteFile(disk, target.path, content); err != nil {
			t.Fatal(err)
		}
		frugally(t, content, func() { _, _ = openSubject(t, oneVoter, disk, store.Uncompressed) })
	})
}
