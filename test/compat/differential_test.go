//go:build compat

package compat

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/zkensemble/zkensemble/test/internal/cluster"
	"github.com/zkensemble/zkensemble/test/internal/zkraw"
)

var seeds = flag.Uint64("seeds", 8, "how many random sequences to compare with Apache, on each arrangement of members")

func TestRandomRequestsGetApachesAnswers(t *testing.T) {
	t.Parallel()
	for i, tt := range []struct {
		name  string
		kinds []cluster.Kind // Requests go to the first, and the last leads.
	}{
		{"Standalone", []cluster.Kind{ours}},
		{"Follower", []cluster.Kind{ours, ours, ours}},
		{"FollowerOfApache", []cluster.Kind{ours, ours, apache}},
		{"LeaderOfApache", []cluster.Kind{apache, ours, ours}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			settings := cluster.Settings{"forceSync": "no"} // Durability is not in question here.
			reference, c := start(t, settings, apache), start(t, settings, tt.kinds...)
			elect(t, c, c.Members[len(c.Members)-1])
			for n := range *seeds {
				seed := n*4 + uint64(i)
				t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
					wantSameTranscript(t, reference.Members[0], c.Members[0], func(s *stage) {
						g := newGenerator(seed, fmt.Sprint("/seed", seed))
						g.noCreate2InMulti = tt.kinds[0] != ours
						improvise(s, g)
					})
				})
			}
			converged(t, c)
		})
	}
}

func improvise(s *stage, g generator) {
	s.do(0, zkraw.Create(g.root, nil, zkraw.Persistent))
	for range 600 {
		switch who, dice := g.IntN(actors), g.IntN(100); {
		case dice < 1:
			s.do(who, zkraw.Request{Op: zkraw.OpCloseSession})
		case dice < 3:
			s.do(who, zkraw.Auth("digest", credential(who)))
		case dice < 5:
			missEvents(s, g, who)
		case dice < 55:
			s.do(who, g.write())
		default:
			s.do(who, g.read())
		}
	}
}

// missEvents has a session come back, after some writes, with watches from before them.
func missEvents(s *stage, g generator, who int) {
	since := s.sessions[who].Session.LastZxid
	s.reconnect(who)
	for range 3 {
		s.do((who+1)%actors, g.write())
	}
	op, lists := zkraw.OpSetWatches, make([][]string, 3)
	if g.oneIn(2) {
		op, lists = zkraw.OpSetWatches2, make([][]string, 5)
	}
	for i := range lists {
		for range g.IntN(3) {
			lists[i] = append(lists[i], g.readPath())
		}
	}
	s.doAs(who, fmt.Sprintf("%q", lists), zkraw.SetWatches(op, since, lists...))
}

func TestCornerCasesGetApachesAnswers(t *testing.T) {
	t.Parallel()
	settings := cluster.Settings{"enforceQuota": "true", "jute.maxbuffer": "100000"}
	reference, c := start(t, settings, apache), startOurs(t, settings)
	follower := c.Others(c.Leader(t))[0]
	for _, tt := range []struct {
		name   string
		script func(*stage)
	}{
		{"Multi", multis}, {"Children", children}, {"ACLs", acls}, {"Quotas", quotas},
		{"ReservedNodes", reservedNodes},
	} {
		t.Run(tt.name, func(t *testing.T) { wantSameTranscript(t, reference.Members[0], follower, tt.script) })
	}
	converged(t, c)
}

// A write that Apache's leader cannot decode stops its whole ensemble, so our followers must keep those to themselves.
func TestBadRequestsGetApachesAnswersAndHarmNobody(t *testing.T) {
	onlyOurs(t)
	t.Parallel()
	settings := cluster.Settings{"jute.maxbuffer": "100000"}
	reference, c := start(t, settings, apache), start(t, settings, ours, ours, apache)
	for _, leader := range []*cluster.Member{c.Members[2], c.Members[1], c.Members[0]} {
		elect(t, c, leader)
		wantSameTranscript(t, reference.Members[0], c.Members[0], badRequests)
		converged(t, c)
	}

	// The standalone server has logged some of those failures under a zxid that it had used.
	tree := converged(t, reference)
	replace(t, reference, reference.Members[0], ours)
	wantTree(t, reference, tree)
}

func create(path string) zkraw.Request { return zkraw.Create(path, nil, zkraw.Persistent) }

func (s *stage) each(who int, requests ...zkraw.Request) {
	for _, req := range requests {
		s.do(who, req)
	}
}

func multis(s *stage) {
	s.do(1, zkraw.PathInt(zkraw.OpAddWatch, "/m", 1))
	s.each(0,
		zkraw.Multi(zkraw.OpMulti),
		zkraw.Multi(zkraw.OpMulti, create("/m"), create("/m/missing/child"), create("/m/late")),
		zkraw.Multi(zkraw.OpMulti,
			zkraw.CreateWith(zkraw.OpCreate2, "/m", nil, zkraw.Open, zkraw.Persistent, 0),
			zkraw.CreateWith(zkraw.OpCreateContainer, "/m/box", nil, zkraw.Open, zkraw.Container, 0),
			zkraw.CreateWith(zkraw.OpCreateTTL, "/m/box/ttl", nil, zkraw.Open, zkraw.TTLSequential, time.Hour),
			zkraw.SetData("/m", []byte("one"), 0), zkraw.PathInt(zkraw.OpCheck, "/m", 1), zkraw.SetData("/m", nil, 1),
			create("/m/brief"), zkraw.Delete("/m/brief", 0), create("/m/brief")),
		zkraw.Multi(zkraw.OpMultiRead,
			zkraw.Get(zkraw.OpGetData, "/m/missing", false), zkraw.Get(zkraw.OpGetChildren, "/m", false), zkraw.Get(zkraw.OpGetData, "/m", false)))
}

func children(s *stage) {
	s.do(0, create("/c"))
	for _, req := range []zkraw.Request{
		zkraw.Create("/c/", nil, zkraw.Sequential), create("/c/plain"), zkraw.SetData("/c/plain", nil, 0), zkraw.Delete("/c/plain", 1),
		zkraw.Create("/c/e", nil, zkraw.EphemeralSequential), create("/c/e0000000002/child"), {Op: zkraw.OpCloseSession},
		zkraw.Create("/c/s", nil, zkraw.Sequential),
	} {
		s.do(1, zkraw.Get(zkraw.OpGetChildren2, "/c", true))
		s.do(0, req)
	}
}

func acls(s *stage) {
	acl := []zkraw.ACL{{Perms: zkraw.All, Scheme: "auth"}, {Perms: zkraw.Read, Scheme: "digest", ID: digestID(credential(1))}}
	guarded := zkraw.CreateWith(zkraw.OpCreate, "/guarded", nil, acl, zkraw.Persistent, 0)
	s.each(0, guarded, zkraw.Auth("digest", credential(0)), guarded)
	s.do(1, zkraw.Auth("digest", credential(1)))
	for range 2 {
		for who := range actors {
			s.each(who, zkraw.PathInt(zkraw.OpAddWatch, "/guarded", 0), zkraw.Path(zkraw.OpGetACL, "/guarded"),
				zkraw.Get(zkraw.OpExists, "/guarded", false), zkraw.SetData("/guarded", nil, zkraw.AnyVersion),
				zkraw.Request{Op: zkraw.OpWhoAmI})
		}
		s.do(2, zkraw.Auth("digest", superCredential))
	}
}

func quotas(s *stage) {
	const quota = "/zookeeper/quota/q"
	s.each(0, create("/q"), zkraw.Create("/q/old", []byte("123"), zkraw.Persistent), create(quota),
		zkraw.Create(quota+"/zookeeper_limits", []byte("count=2,bytes=-1=;byteHardLimit=10;countHardLimit=4"), zkraw.Persistent),
		zkraw.Create(quota+"/zookeeper_stats", []byte("count=0,bytes=0"), zkraw.Persistent))
	for _, req := range []zkraw.Request{
		create("/q/a"), zkraw.Create("/q/a/b", []byte("12"), zkraw.Ephemeral), create("/q/toomany"),
		zkraw.SetData("/q/a", []byte("123456"), 0), zkraw.SetData("/q/a", []byte("12345"), 0),
		{Op: zkraw.OpCloseSession}, zkraw.Delete("/q/old", 0), zkraw.Delete(quota+"/zookeeper_limits", 0),
		zkraw.SetData("/q/a", make([]byte, 50), 1),
	} {
		s.each(0, req, zkraw.Get(zkraw.OpGetData, quota+"/zookeeper_stats", false))
	}
}

func reservedNodes(s *stage) {
	for _, path := range []string{"/", "/zookeeper", "/zookeeper/quota", configNode, ""} {
		s.each(0, create(path), zkraw.Delete(path, zkraw.AnyVersion))
	}
	s.each(0, zkraw.SetData(configNode, nil, zkraw.AnyVersion), create(configNode+"/child"),
		zkraw.Get(zkraw.OpGetChildren2, "/zookeeper", false), zkraw.Path(zkraw.OpGetACL, "/zookeeper"),
		zkraw.Path(zkraw.OpGetAllChildrenNumber, "/"), zkraw.Path(zkraw.OpGetEphemerals, "/"),
		zkraw.Reconfig("", "1", "", -1))
}

// Session 1 looks on, and must notice nothing.
func badRequests(s *stage) {
	s.do(1, zkraw.Get(zkraw.OpExists, "/bad", true))
	s.each(0,
		zkraw.Request{Op: 77},
		zkraw.Auth("nonesuch", "x"),
		zkraw.PathInt(zkraw.OpCheck, "/", 0),
		zkraw.Create("/bad", make([]byte, 100_001), zkraw.Persistent),
		zkraw.Request{Op: zkraw.OpGetData, Body: zkraw.Body{}.Int(9)},
		zkraw.Request{Op: zkraw.OpSetData, Body: zkraw.Body{}.Text("/bad")},
		zkraw.Create("/bad\xff", nil, zkraw.Persistent),
		zkraw.PathInt(zkraw.OpAddWatch, "/bad", 9),
		zkraw.PathInt(zkraw.OpRemoveWatches, "/bad", 9),
		zkraw.Multi(zkraw.OpMulti, create("/bad"), zkraw.Path(zkraw.OpSync, "/")),
		zkraw.Multi(zkraw.OpMulti, create("/bad"), zkraw.Get(zkraw.OpGetData, "/", false)),
		zkraw.Multi(zkraw.OpMulti, zkraw.Create("/bad", nil, 7)),
		zkraw.Multi(zkraw.OpMulti, zkraw.CreateWith(zkraw.OpCreate, "/bad", nil, nil, zkraw.Persistent, 0)),
		create("/bad"), zkraw.Delete("/bad", 0))
}
