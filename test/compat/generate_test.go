//go:build compat

package compat

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/zkensemble/zkensemble/test/internal/cluster"
	"github.com/zkensemble/zkensemble/test/internal/zkraw"
)

// A generator makes random requests about so few paths that they often collide. Some of the requests are bad.
type generator struct {
	*rand.Rand
	root string
	// noCreate2InMulti is for comparing an Apache member's replies under our leader, which logs those as plain creates.
	noCreate2InMulti bool
}

func newGenerator(seed uint64, root string) generator {
	return generator{Rand: rand.New(rand.NewPCG(seed, 0)), root: root}
}

func pick[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g generator) path() string {
	names := []string{g.root}
	for range pick(g, 1, 1, 1, 2, 2, 3) {
		names = append(names, pick(g, "a", "a", "b", "b", "é", "a0000000001"))
	}
	path := strings.Join(names, "/")
	if g.oneIn(25) {
		return pick(g, path+"/", path+"//a", path+"/.", path+"/..", path+"/\x00", path+"/\u009f", path+"/😀", path+"/...", "a", "a/b")
	}
	return path
}

func (g generator) readPath() string {
	if g.oneIn(8) {
		return g.root
	}
	return g.path()
}

func (g generator) data() []byte {
	return pick(g, nil, []byte{}, []byte("x"), fmt.Append(nil, g.Int64()))
}

func (g generator) version() int32 { return pick[int32](g, -1, -1, -1, -1, 0, 0, 1, 2, -2) }

func (g generator) acl() []zkraw.ACL {
	if !g.oneIn(5) {
		return zkraw.Open
	}
	if g.oneIn(10) {
		return []zkraw.ACL{}
	}
	var acl []zkraw.ACL
	for range 1 + g.IntN(3) {
		id := pick(g, [2]string{"world", "anyone"}, [2]string{"auth", ""}, [2]string{"digest", digestID(credential(g.IntN(3)))},
			pick(g, [2]string{"ip", "127.0.0.0/8"}, [2]string{"ip", "192.0.2.1"}))
		if g.oneIn(12) {
			id = pick(g, [2]string{"world", "me"}, [2]string{"digest", "nohash"}, [2]string{"ip", "here"}, [2]string{"other", "x"})
		}
		acl = append(acl, zkraw.ACL{Perms: pick(g, zkraw.All, zkraw.Perms(g.IntN(32))), Scheme: id[0], ID: id[1]})
	}
	return acl
}

func credential(user int) string { return fmt.Sprintf("user%d:password", user) }

func (g generator) create() zkraw.Request {
	op, ttl := pick(g, zkraw.OpCreate, zkraw.OpCreate2), time.Hour
	mode := pick(g, zkraw.Persistent, zkraw.Persistent, zkraw.Persistent, zkraw.Mode(g.IntN(7)), zkraw.Ephemeral)
	switch mode {
	case zkraw.Container:
		op = zkraw.OpCreateContainer
	case zkraw.TTL, zkraw.TTLSequential:
		op, ttl = zkraw.OpCreateTTL, pick(g, ttl, ttl, ttl, 0, 1<<40*time.Millisecond)
	}
	return zkraw.CreateWith(op, g.path(), g.data(), g.acl(), mode, ttl)
}

// change is a request that may also be part of a multi.
func (g generator) change() zkraw.Request {
	switch g.IntN(7) {
	case 0, 1:
		return zkraw.Delete(g.path(), g.version())
	case 2, 3:
		return zkraw.SetData(g.readPath(), g.data(), g.version())
	default:
		return g.create()
	}
}

func (g generator) write() zkraw.Request {
	switch g.IntN(10) {
	case 0:
		if g.oneIn(5) { // Never in a multi, where a bad mode or a null ACL makes an Apache leader use a zxid twice.
			return zkraw.CreateWith(zkraw.OpCreate, g.path(), nil, pick(g, nil, zkraw.Open), pick[zkraw.Mode](g, -1, 0, 7, zkraw.TTL), 0)
		}
		return zkraw.SetACL(g.path(), g.acl(), g.version())
	case 1, 2:
		var ops []zkraw.Request
		for range g.IntN(4) {
			op := pick(g, g.change(), g.change(), zkraw.PathInt(zkraw.OpCheck, g.readPath(), g.version()))
			if op.Op == zkraw.OpCreate2 && g.noCreate2InMulti {
				op.Op = zkraw.OpCreate
			}
			ops = append(ops, op)
		}
		return zkraw.Multi(zkraw.OpMulti, ops...)
	default:
		return g.change()
	}
}

func (g generator) read() zkraw.Request {
	switch g.IntN(12) {
	case 0, 1:
		return zkraw.Path(pick(g, zkraw.OpGetACL, zkraw.OpGetACL, zkraw.OpSync, zkraw.OpGetAllChildrenNumber), g.readPath())
	case 2:
		return pick(g, zkraw.Path(zkraw.OpGetEphemerals, g.readPath()), zkraw.Request{Op: zkraw.OpWhoAmI})
	case 3:
		var ops []zkraw.Request
		for range g.IntN(4) {
			ops = append(ops, zkraw.Get(pick(g, zkraw.OpGetData, zkraw.OpGetChildren), g.readPath(), false))
		}
		return zkraw.Multi(zkraw.OpMultiRead, ops...)
	case 4:
		return zkraw.PathInt(zkraw.OpAddWatch, g.readPath(), g.Int32N(2))
	case 5, 6:
		return zkraw.PathInt(pick(g, zkraw.OpCheckWatches, zkraw.OpRemoveWatches), g.readPath(), 1+g.Int32N(5))
	default:
		return zkraw.Get(pick(g, zkraw.OpExists, zkraw.OpGetData, zkraw.OpGetChildren, zkraw.OpGetChildren2), g.readPath(), !g.oneIn(3))
	}
}

// churn pipelines n random writes through m, in a subtree and a session of their own.
func churn(t *testing.T, m *cluster.Member, seed uint64, n int) {
	t.Helper()
	s := connectSuper(t, m)
	defer s.end()
	g := newGenerator(seed, s.ok(zkraw.Create("/churn-", nil, zkraw.Sequential)).Path)
	requests := make([]zkraw.Request, n)
	for i := range requests {
		requests[i] = g.write()
	}
	s.pipeline(requests...)
}
