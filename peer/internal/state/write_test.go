package state_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/zkensemble/zkensemble/peer/internal/acl"
	"github.com/zkensemble/zkensemble/peer/internal/prepare"
	"github.com/zkensemble/zkensemble/peer/internal/state"
	"github.com/zkensemble/zkensemble/peer/internal/tree"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

func TestStatFollowsChildrenAsInApache(t *testing.T) {
	s := newServer(t, state.Options{})
	c := s.connect()
	equal(t, c.stat("/"), wire.Stat{Cversion: -1, NumChildren: 1})
	equal(t, c.stat("/zookeeper/config").Aversion, -1)

	c.must(holding("abc", create("/p")), create("/p/a"), ephemeral("/p/b"), remove("/p/a"))
	c.must(watching(wire.OpGetChildren, "/p"))
	s.now = 2000
	c.must(set("/p/b", "x"), setACL("/p", open))
	c.heard()
	equal(t, c.stat("/p"), wire.Stat{
		Czxid: 2, Mzxid: 2, Pzxid: 5, Ctime: 1000, Mtime: 1000, Cversion: 3, Aversion: 1, DataLength: 3, NumChildren: 1,
	})
	equal(t, c.stat("/p/b"), wire.Stat{
		Czxid: 4, Mzxid: 6, Pzxid: 4, Ctime: 1000, Mtime: 2000, Version: 1, EphemeralOwner: c.Session, DataLength: 1,
	})
	equal(t, c.must(createAs(wire.OpCreate, "/p/", wire.ModeSequential)).Text(), "/p/0000000002")
	equal(t, c.must(read(wire.OpGetAllChildrenNumber, "/p")).Int32(), 2)
	equal(t, c.must(read(wire.OpGetAllChildrenNumber, "/")).Int32(), 6)
	equal(t, c.must(read(wire.OpGetAllChildrenNumber, "")).Int32(), 7)
}

func TestNullDataIsNotEmptyData(t *testing.T) {
	s := newServer(t, state.Options{})
	c := s.connect()
	c.must(create("/null"), create("/empty"), set("/empty", ""))
	for _, c := range []*client{c, serverOn(t, load(t, s.snapshot(), s.zxid), state.Options{}).connect()} {
		equal(t, c.must(read(wire.OpGetData, "/null")).Int32(), -1)
		equal(t, c.must(read(wire.OpGetData, "/empty")).Int32(), 0)
	}
}

func TestErrorsComeInApachesOrder(t *testing.T) {
	c := newServer(t, state.Options{}).connect()
	c.must(create("/p"), create("/p/child"), ephemeral("/e"), create("/locked"), create("/locked/child"))
	c.must(setACL("/locked", acl.Everyone(0)))
	for name, test := range map[string]struct {
		o    wire.Operation
		want wire.Code
	}{
		"unknown mode before bad ACL":      {under(nil, createAs(wire.OpCreate, "/x", 7)), wire.BadArguments},
		"TTL is off":                       {expiring("/x", 5), wire.Unimplemented},
		"TTL opcode with a plain mode":     {createAs(wire.OpCreateTTL, "/x", wire.ModePersistent), wire.BadArguments},
		"no slash before bad ACL":          {under(nil, create("x")), wire.BadArguments},
		"bad ACL before missing parent":    {under(wire.NewACL(), create("/no/x")), wire.InvalidACL},
		"auth ACL without a login":         {under(creatorOnly, create("/x")), wire.InvalidACL},
		"missing parent before bad path":   {create("/no/.."), wire.NoNode},
		"permission before bad path":       {create("/locked/.."), wire.NoAuth},
		"permission before existence":      {create("/locked/child"), wire.NoAuth},
		"bad path before ephemeral parent": {create("/e/."), wire.BadArguments},
		"ephemeral parent":                 {create("/e/x"), wire.NoChildrenForEphemerals},
		"create the root":                  {create("/"), wire.NodeExists},
		"doubled slash":                    {create("//x"), wire.BadArguments},
		"delete the root":                  {remove("/"), wire.BadArguments},
		"delete the config":                {remove("/zookeeper/config"), wire.BadArguments},
		"permission before missing node":   {remove("/locked/no"), wire.NoAuth},
		"version before children":          {at(3, remove("/p")), wire.BadVersion},
		"children":                         {remove("/p"), wire.NotEmpty},
		"set a bad path":                   {set("/no/", ""), wire.BadArguments},
		"permission before version":        {at(3, set("/locked", "")), wire.NoAuth},
		"write the config":                 {set("/zookeeper/config", ""), wire.NoAuth},
		"bad ACL before missing node":      {setACL("/no", nil), wire.InvalidACL},
		"ACL version":                      {at(1, setACL("/p", open)), wire.BadVersion},
		"check outside a multi":            {check("/p", 0), wire.Unimplemented},
		"read a bad path":                  {read(wire.OpGetData, "/p/"), wire.NoNode},
		"read a null path":                 {wire.Operation{Op: wire.OpGetData}, wire.MarshallingError},
		"exists with NUL":                  {read(wire.OpExists, "/p\x00"), wire.BadArguments},
		"exists needs permission":          {read(wire.OpExists, "/locked"), wire.NoAuth},
	} {
		if r := c.do(test.o); r.code != test.want || len(r.Rest()) > 0 {
			t.Errorf("%s: code %d and body %x, want code %d alone", name, r.code, r.Rest(), test.want)
		}
	}
	equal(t, c.call(wire.OpSetData, []byte{0, 0}).code, wire.MarshallingError)
	equal(t, c.call(wire.OpGetData, []byte{0, 0}).code, wire.MarshallingError)
	equal(t, c.call(999, nil).code, wire.Unimplemented)
}

func TestEveryCreateWorksAloneAndInAMulti(t *testing.T) {
	c := newServer(t, state.Options{ExtendedTypes: true}).connect()
	equal(t, c.must(create("/a")).Rest(), wire.AppendString(nil, "/a"))
	for _, o := range []wire.Operation{createAs(wire.OpCreate2, "/b", 0), container("/c"), expiring("/d", 5)} {
		r := c.must(o)
		equal(t, r.Text(), string(o.Path))
		equal(t, r.Stat(), c.stat(string(o.Path)))
		equal(t, c.stat(string(o.Path)).EphemeralOwner, 0)
	}
	equal(t, c.multi(wire.OpMulti,
		create("/c/a"), createAs(wire.OpCreate2, "/c/b", 0), createAs(wire.OpCreate, "/c/c", wire.ModeContainer),
		expiring("/d/d", 5),
	), []string{"create /c/a", "create2 /c/b v0", "create2 /c/c v0", "create2 /d/d v0"})
	equal(t, c.multi(wire.OpMulti,
		createAs(wire.OpCreate2, "/e", 0), set("/e", "x"), create("/e/a"), createAs(wire.OpCreate2, "/e/b", 0), remove("/e/a"),
	), []string{"create2 /e v0", "set v1", "create /e/a", "create2 /e/b v0", "op 2"})
	var change wire.Change
	logged := wire.NewDecoder(c.server.log[len(c.server.log)-1].Body())
	for range logged.MultiLen() {
		if logged.MultiChange(&change); change.Op == wire.OpCreate2 {
			t.Error("the multi is logged with a create2, which Apache 3.8.0 cannot apply")
		}
	}
	equal(t, c.do(expiring("/x", 0)).code, wire.BadArguments)
	equal(t, c.do(expiring("/x", wire.MaxTTL+1)).code, wire.BadArguments)
}

func TestSweepRemovesOnlyWhatIsStillAbandoned(t *testing.T) {
	s := newServer(t, state.Options{ExtendedTypes: true})
	c := s.connect()
	c.must(container("/unused"), container("/used"), create("/used/x"), expiring("/ttl", 500), expiring("/kept", 500))
	s.now += 500
	equal(t, s.sweep(), nil)
	c.must(remove("/used/x"))
	s.now++
	equal(t, s.preparer.Sweep(s.now, 2), []string{"/used", "/ttl"})

	c.queue(set("/kept", "touched after the sweep chose it"))
	late := s.propose(wire.Write{Request: wire.Request{Op: wire.OpDeleteContainer, Body: []byte("/kept")}})
	equal(t, late.ErrorCode(), wire.BadVersion)
	equal(t, s.sweep(), []string{"/used", "/ttl"})
	equal(t, c.children("/"), []string{"zookeeper", "unused", "kept"})

	restarted := serverOn(t, load(t, s.snapshot(), s.zxid), state.Options{ExtendedTypes: true})
	restarted.now = s.now + 501
	equal(t, restarted.sweep(), []string{"/kept"})
}

func TestAContainerThatWasNeverUsedGoesOnlyAfterItsLimit(t *testing.T) {
	s := newServer(t, state.Options{MaxNeverUsed: time.Second})
	c := s.connect()
	c.must(container("/unused"), container("/late"), container("/full"), create("/full/x"), create("/plain"))
	s.now += 1000
	equal(t, s.sweep(), nil)
	s.now++
	c.queue(create("/late/x"))
	equal(t, s.sweep(), []string{"/unused"})
	equal(t, c.children("/"), []string{"zookeeper", "late", "full", "plain"})
}

func TestFailedMultiAnswersEveryOperationAndChangesNothing(t *testing.T) {
	s := newServer(t, state.Options{})
	c := s.connect()
	c.must(create("/a"), watching(wire.OpGetData, "/a"), watching(wire.OpGetChildren, "/"))
	before := s.snapshot()
	equal(t, c.multi(wire.OpMulti, set("/a", "x"), create("/b"), check("/a", 0), remove("/a")),
		[]string{"error 0 0", "error 0 0", "error -103 -103", "error -2 -2"})
	equal(t, c.multi(wire.OpMulti, create("/b"), read(wire.OpGetData, "/a")), []string{"refused -5"})
	equal(t, c.multi(wire.OpMulti, create("/b"), setACL("/a", open)), []string{"refused -5"})
	equal(t, c.multi(wire.OpMulti, remove("/no"), createAs(wire.OpCreate, "/b", 9)), []string{"refused -5"})
	equal(t, c.multi(wire.OpMulti, under(nil, create("/b"))), []string{"refused -5"})
	equal(t, c.multi(wire.OpMulti), nil)
	equal(t, s.snapshot(), before)
	c.heard()
}

func TestLaterOperationsOfAMultiSeeEarlierOnes(t *testing.T) {
	c := newServer(t, state.Options{}).connect()
	equal(t, c.multi(wire.OpMulti,
		create("/p"), create("/p/a"), set("/p", "1"), check("/p", 1), set("/p", "2"), remove("/p/a"), remove("/p"),
	), []string{"create /p", "create /p/a", "set v1", "op 13", "set v2", "op 2", "op 2"})
}

func TestEachOperationOfAMultiReadFailsAlone(t *testing.T) {
	c := newServer(t, state.Options{}).connect()
	c.must(holding("x", create("/a")), create("/a/b"))
	equal(t, c.multi(wire.OpMultiRead,
		watching(wire.OpGetData, "/a"), read(wire.OpGetData, "/no"), read(wire.OpGetChildren, "/a"),
	), []string{"data x v0", "error -101 -101", "children b"})
	equal(t, c.multi(wire.OpMultiRead, remove("/a/b")), []string{"refused -5"})
	c.must(set("/a", "y"))
	c.heard()
}

func TestCreatesUnderOneParentArePipelined(t *testing.T) {
	s := newServer(t, state.Options{})
	a, b := s.connect(), s.connect()
	a.queue(create("/q"))
	for _, c := range []*client{a, b, a} {
		c.queue(createAs(wire.OpCreate, "/q/n", wire.ModeSequential))
	}
	equal(t, b.queue(remove("/q")), wire.NotEmpty)
	s.commit()
	equal(t, a.children("/q"), []string{"n0000000000", "n0000000001", "n0000000002"})
}

func TestPendingSetACLGovernsTheNextRequest(t *testing.T) {
	c := newServer(t, state.Options{}).connect()
	c.must(create("/a"))
	c.queue(setACL("/a", acl.Everyone(wire.PermRead)))
	equal(t, c.queue(set("/a", "x")), wire.NoAuth)
}

func TestPendingCloseCountsEphemeralsInFlight(t *testing.T) {
	s := newServer(t, state.Options{})
	leaver, other := s.connect(), s.connect()
	leaver.must(create("/p"), ephemeral("/p/old"), ephemeral("/taken"))
	leaver.queue(ephemeral("/p/new"))
	other.queue(remove("/taken"))
	other.queue(ephemeral("/taken"))
	equal(t, listedIn(leaver.send(wire.OpCloseSession, nil)), []string{"/p/old", "/p/new"})
	equal(t, leaver.queue(ephemeral("/late")), wire.SessionExpired)
	equal(t, other.queue(remove("/p")), wire.OK)
	s.commit()
	equal(t, other.children("/"), []string{"zookeeper", "taken"})
	equal(t, s.Tree().EphemeralOwners(), []wire.SessionID{other.Session})
}

func TestOnlyAnOpenSessionResumes(t *testing.T) {
	s := newServer(t, state.Options{})
	resume := func(id wire.SessionID) wire.Txn {
		body := wire.AppendInt32(nil, int32(9000))
		return s.propose(wire.Write{Session: id, Request: wire.Request{Xid: -100, Op: wire.OpCreateSession, Body: body}})
	}
	c := s.connect()
	c.must(ephemeral("/e"))
	equal(t, resume(c.Session).SessionTimeout(), 9000)
	equal(t, resume(77).ErrorCode(), wire.SessionExpired)
	s.commit()
	got, _ := s.Tree().SessionTimeout(c.Session)
	equal(t, got, 9000)
	equal(t, c.call(wire.OpGetEphemerals, wire.AppendString(nil, "/")).strings(), []string{"/e"})
	equal(t, c.call(wire.OpGetEphemerals, wire.AppendString(nil, "/f")).strings(), nil)

	c.send(wire.OpCloseSession, nil)
	equal(t, resume(c.Session).ErrorCode(), wire.SessionExpired)
	equal(t, c.send(wire.OpCreateSession, timeout).ErrorCode(), wire.SessionExpired)
	s.commit()
	equal(t, s.preparer.SessionOpen(c.Session), false)
}

// ZOOKEEPER-4306.
func TestEveryTransactionFitsWhatPeersCanRead(t *testing.T) {
	o := state.Options{MaxBuffer: 4096}
	s := newServer(t, o)
	c := s.connect(strings.Repeat("long", 500) + ":password")
	var many []wire.Operation
	for i := range 5 {
		many = append(many, under(creatorOnly, create(fmt.Sprint("/m", i))))
	}
	equal(t, c.multi(wire.OpMulti, many...), []string{"refused -8"})

	for i := range 2000 {
		c.queue(ephemeral(fmt.Sprint("/e", i)))
	}
	if txn := c.send(wire.OpCloseSession, nil); len(txn) > o.MaxBuffer || len(listedIn(txn)) == 0 {
		t.Errorf("closeSession has %d bytes and %d paths", len(txn), len(listedIn(txn)))
	}
	s.commit()
	equal(t, s.connect().children("/"), []string{"zookeeper"})
}

// ZOOKEEPER-4743.
func TestVersionSkipsTheOneThatMatchesAny(t *testing.T) {
	s := newServer(t, state.Options{})
	c := s.connect()
	c.must(create("/a"))
	for from, want := range map[int32]int32{math.MaxInt32: math.MinInt32, -2: 0} {
		change := wire.Change{Op: wire.OpSetData, Path: []byte("/a"), Version: from}
		s.Tree().Apply(&wire.TxnHeader{}, &change, new(tree.Effect))
		equal(t, c.must(set("/a", "")).Stat().Version, want)
	}
}

func TestAuthExpandsAndDigestsAreKeptButMasked(t *testing.T) {
	s := newServer(t, state.Options{})
	owner, stranger := s.connect("super:test"), s.connect()
	const hash = "super:D/InIHSb7yEEbrWz8b9l71RjZJU="
	world := grant(wire.PermRead, "world", "anyone")
	list := wire.NewACL(world, grant(wire.PermAll, "auth", ""), world, grant(wire.PermWrite, "digest", "bob:given"))
	owner.must(under(list, create("/a")))
	equal(t, owner.must(read(wire.OpGetACL, "/a")).grants(),
		[]string{"1 world:anyone", "31 digest:" + hash, "2 digest:bob:given"})
	equal(t, stranger.must(read(wire.OpGetACL, "/a")).grants(),
		[]string{"1 world:anyone", "31 digest:super:x", "2 digest:bob:x"})
	equal(t, stranger.do(set("/a", "")).code, wire.NoAuth)

	r := owner.call(wire.OpWhoAmI, nil)
	equal(t, fmt.Sprint(r.Int32(), " ", r.Text(), " ", r.Text()), "1 digest super")
}

func TestSkipACLAndTheLeaderItselfPassEveryCheck(t *testing.T) {
	locked := under(acl.Everyone(0), create("/a"))
	newServer(t, state.Options{SkipACL: true}).connect().must(locked, set("/a", ""), read(wire.OpGetData, "/a"))
	leader := &client{server: newServer(t, state.Options{})}
	leader.must(locked, set("/a", ""))
}

func TestQuotaCountsAndRefusesPipelinedWrites(t *testing.T) {
	const dir = "/zookeeper/quota/q"
	o := state.Options{EnforceQuota: true}
	s := newServer(t, o)
	c := s.connect()
	c.must(holding("12", create("/q")), create(dir),
		holding("count=1,bytes=-1=;byteHardLimit=10;countHardLimit=3", create(dir+"/zookeeper_limits")),
		create(dir+"/zookeeper_stats"))
	equal(t, c.data(dir+"/zookeeper_stats"), "count=1,bytes=2")

	equal(t, c.queue(holding("345", create("/q/a"))), wire.OK)
	equal(t, c.queue(create("/q/a/b")), wire.OK)
	equal(t, c.queue(create("/q/c")), wire.QuotaExceeded)
	equal(t, c.queue(at(9, set("/q/a/b", "too much"))), wire.QuotaExceeded)
	equal(t, c.queue(create("/quite-another")), wire.OK)
	c.must(set("/q/a/b", "67890"))
	equal(t, c.data(dir+"/zookeeper_stats"), "count=3,bytes=10")
	equal(t, c.stat(dir+"/zookeeper_stats").Version, 0)

	c = serverOn(t, load(t, s.snapshot(), s.zxid), o).connect()
	equal(t, c.do(create("/q/c")).code, wire.QuotaExceeded)
	c.must(remove("/q/a/b"))
	equal(t, c.data(dir+"/zookeeper_stats"), "count=2,bytes=5")
	c.must(remove(dir+"/zookeeper_limits"), create("/q/c"), create("/q/d"))
}

func TestReconfigNeedsPermissionAndRewritesTheConfigNode(t *testing.T) {
	s := newServer(t, state.Options{})
	c := s.connect()
	request := wire.ReconfigRequest{Leaving: "3", FromVersion: -1}
	equal(t, c.call(wire.OpReconfig, request.Append(nil)).code, wire.ReconfigDisabled)

	s.preparer = prepare.New(s.Tree(), state.Options{}, func(r wire.ReconfigRequest, zxid wire.Zxid) (string, wire.Code) {
		if r != request {
			return "", wire.BadArguments
		}
		return fmt.Sprint("version=", int(zxid)), wire.OK
	})
	equal(t, c.call(wire.OpReconfig, request.Append(nil)).code, wire.NoAuth)
	c.Identities = []wire.Identity{{Scheme: acl.Super}}
	c.must(watching(wire.OpGetData, tree.ConfigPath))
	r := c.call(wire.OpReconfig, request.Append(nil))
	equal(t, r.Text(), "version=4")
	equal(t, r.Stat(), wire.Stat{Mzxid: 4, Mtime: 1000, Version: -1, Aversion: -1, DataLength: 9})
	c.heard("changed /zookeeper/config")
	if text, err := s.log[3].ConfigText(); text != "version=4" || err != nil {
		t.Errorf("ConfigText() = %q, %v", text, err)
	}

	equal(t, s.connect().call(wire.OpReconfig, wire.ReconfigRequest{}.Append(nil)).code, wire.BadArguments)

	c.must(watching(wire.OpGetData, tree.ConfigPath))
	s.SetConfig("version=4", 4)
	c.heard()
	s.SetConfig("version=9", 9)
	c.heard("changed /zookeeper/config")
	equal(t, c.stat(tree.ConfigPath).Mzxid, 9)
}

func TestSessionMovedIsNoticedInsideAMulti(t *testing.T) {
	s := newServer(t, state.Options{})
	moved := wire.Change{Op: wire.OpError, Code: wire.SessionMoved}
	s.log = append(s.log, moved.AppendToMulti(wire.AppendInt32(wire.TxnHeader{Op: wire.OpMulti}.Append(nil), int32(1))))
	s.commit()
	equal(t, s.SessionMoved(), true)
	s.connect()
	equal(t, s.SessionMoved(), false)
}

func TestMultiReadCannotAskForAnEndlessReply(t *testing.T) {
	const size = 1 << 19
	s := newServer(t, state.Options{})
	c := s.connect()
	c.must(holding(strings.Repeat("x", size), create("/big")))
	body := wire.AppendMulti(nil, slices.Repeat([]wire.Operation{read(wire.OpGetData, "/big")}, 50_000)...)
	room := make([]byte, 0, state.MaxMultiRead+2*size)
	equal(t, c.receive(s.Read(room, &c.Caller, wire.Request{Op: wire.OpMultiRead, Body: body})).code, wire.BadArguments)
}

func TestSessionClosesAtTheEndOfADeepPath(t *testing.T) {
	s := newServer(t, state.Options{})
	c := s.connect()
	const depth = 1000
	for i := range depth {
		c.queue(create(strings.Repeat("/d", i+1)))
	}
	c.must(ephemeral(strings.Repeat("/d", depth) + "/" + strings.Repeat("e", 100_000)))
	restarted := serverOn(t, load(t, s.snapshot(), s.zxid), state.Options{})
	restarted.sessions, c.server = s.sessions, restarted
	c.call(wire.OpCloseSession, nil)
	equal(t, restarted.connect().must(read(wire.OpGetAllChildrenNumber, "/d")).Int32(), depth-1)
}
