//go:build compat

package compat

import (
	"crypto/sha1"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/google/go-cmp/cmp"

	"github.com/zkensemble/zkensemble/test/internal/cluster"
	"github.com/zkensemble/zkensemble/test/internal/zkraw"
)

const (
	configNode     = "/zookeeper/config"
	sessionTimeout = 40 * time.Second
)

var anyone = zk.WorldACL(zk.PermAll)

func digestID(credential string) string {
	user, _, _ := strings.Cut(credential, ":")
	sum := sha1.Sum([]byte(credential))
	return user + ":" + base64.StdEncoding.EncodeToString(sum[:])
}

// goClient connects go-zookeeper, which pings and reconnects by itself.
func goClient(t *testing.T, addrs ...string) *zk.Conn {
	t.Helper()
	conn, _, err := zk.Connect(addrs, sessionTimeout, zk.WithLogger(log.New(io.Discard, "", 0)))
	check(t, err)
	t.Cleanup(conn.Close)
	return conn
}

// A session is a raw connection whose failure ends the test.
type session struct {
	*zkraw.Conn
	t      *testing.T
	member *cluster.Member
}

// wakeIfAsleep gives a 3.8.0 member another request every few seconds while one is unanswered. That version can miss the
// wake-up for a request or a commit, and then sleeps until the next (ZOOKEEPER-4537). No other server gets this help.
func wakeIfAsleep(m *cluster.Member) (answered func()) {
	if m.Kind() != cluster.Apache38 {
		return func() {}
	}
	addr, done := m.Addr(), make(chan struct{})
	go func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(3 * time.Second):
				if conn, err := zkraw.Dial(addr, zkraw.Session{}); err == nil {
					conn.Close()
				}
			}
		}
	}()
	return func() { close(done) }
}

func connect(t *testing.T, m *cluster.Member) session {
	t.Helper()
	return resume(t, m, zkraw.Session{Timeout: sessionTimeout})
}

func connectSuper(t *testing.T, m *cluster.Member) session {
	t.Helper()
	s := connect(t, m)
	s.ok(zkraw.Auth("digest", superCredential))
	return s
}

// resume tries again if the member hangs up, as one may that has only just begun to serve or is behind the client.
func resume(t *testing.T, m *cluster.Member, hello zkraw.Session) session {
	t.Helper()
	s := session{t: t, member: m}
	eventually(t, func() (err error) {
		defer wakeIfAsleep(m)()
		s.Conn, err = zkraw.Dial(m.Addr(), hello)
		if errors.Is(err, zkraw.ErrExpired) || os.IsTimeout(err) {
			t.Fatalf("connect to %v: %v", m, err)
		}
		return err
	})
	t.Cleanup(func() { s.Close() })
	return s
}

func (s session) do(req zkraw.Request) zkraw.Reply {
	s.t.Helper()
	return s.pipeline(req)[0]
}

func (s session) want(code zkraw.Code, req zkraw.Request) zkraw.Reply {
	s.t.Helper()
	reply := s.do(req)
	if reply.Err != code {
		s.t.Fatalf("opcode %d, %q: got code %d, want %d", req.Op, req.Body[:min(len(req.Body), 80)], reply.Err, code)
	}
	return reply
}

func (s session) ok(req zkraw.Request) zkraw.Reply {
	s.t.Helper()
	return s.want(zkraw.OK, req)
}

// pipeline sends requests without waiting for each reply.
func (s session) pipeline(requests ...zkraw.Request) (replies []zkraw.Reply) {
	s.t.Helper()
	for _, window := range slices.Collect(slices.Chunk(requests, 500)) {
		for _, req := range window {
			s.Queue(req)
		}
		check(s.t, s.Flush())
		for range window {
			answered := wakeIfAsleep(s.member)
			reply, err := s.Receive()
			answered()
			check(s.t, err)
			replies = append(replies, reply)
		}
	}
	return replies
}

// end closes the session, which removes its ephemeral nodes.
func (s session) end() {
	s.t.Helper()
	s.ok(zkraw.Request{Op: zkraw.OpCloseSession})
	s.Close()
}

// write creates n nodes through m.
func write(t *testing.T, m *cluster.Member, n int) {
	t.Helper()
	s := connect(t, m)
	defer s.end()
	create := zkraw.Create("/written-", []byte(m.String()), zkraw.Sequential)
	for _, reply := range s.pipeline(slices.Repeat([]zkraw.Request{create}, n)...) {
		if reply.Err != zkraw.OK {
			t.Fatalf("create through %v: code %d", m, reply.Err)
		}
	}
}

// dump describes every node that m has, but for the configuration, which each member writes for itself.
func dump(t *testing.T, m *cluster.Member) map[string]string {
	t.Helper()
	s := connectSuper(t, m)
	defer s.end()
	s.ok(zkraw.Path(zkraw.OpSync, "/"))
	nodes := map[string]string{}
	for level := []string{"/"}; len(level) > 0; {
		var requests []zkraw.Request
		for _, p := range level {
			requests = append(requests,
				zkraw.Get(zkraw.OpGetData, p, false), zkraw.Path(zkraw.OpGetACL, p), zkraw.Get(zkraw.OpGetChildren, p, false))
		}
		replies := s.pipeline(requests...)
		var next []string
		for i, p := range level {
			data, acl, children := replies[3*i], replies[3*i+1], replies[3*i+2]
			nodes[p] = fmt.Sprintf("code %d, data %q (null: %t), %+v, %v", data.Err, data.Data, data.Data == nil, data.Stat, acl.ACL)
			for _, name := range children.Names {
				next = append(next, path.Join(p, name))
			}
		}
		level = next
	}
	delete(nodes, configNode)
	return nodes
}

// wantTree checks that every running member has exactly these nodes, and that Apache's find no digest mismatch.
func wantTree(t *testing.T, c *cluster.Cluster, want map[string]string) {
	t.Helper()
	for _, m := range c.Members {
		if !m.Running() {
			continue
		}
		before := digestMismatches(t, m) // Apache can report false ones while it catches up.
		if diff := cmp.Diff(want, dump(t, m)); diff != "" {
			t.Fatalf("%v has another tree (-want +got):\n%.3000s", m, diff)
		}
		if digestMismatches(t, m) != before {
			t.Fatalf("%v disagrees with its leader's digest", m)
		}
	}
}

// converged returns the tree that all running members have.
func converged(t *testing.T, c *cluster.Cluster) map[string]string {
	t.Helper()
	tree := dump(t, c.Leader(t))
	wantTree(t, c, tree)
	return tree
}

// digest returns the digest of m's tree. Apache notes it only at every 128th zxid, which failed writes are sure to reach.
func digest(t *testing.T, m *cluster.Member) string {
	t.Helper()
	s := connect(t, m)
	defer s.end()
	s.pipeline(slices.Repeat([]zkraw.Request{zkraw.Delete("/nothing", zkraw.AnyVersion)}, 128)...)
	reply := word(t, m, "hash")
	fields := strings.Fields(reply)
	if len(fields) < 2 {
		t.Fatalf("hash on %v says %q", m, reply)
	}
	return fields[len(fields)-1]
}

func digestMismatches(t *testing.T, m *cluster.Member) string {
	t.Helper()
	if m.Kind() == cluster.ZKPeer {
		return "0"
	}
	count, ok := cluster.Fields(word(t, m, "mntr"), "\t")["zk_digest_mismatches_count"]
	if !ok {
		t.Fatalf("%v does not count digest mismatches", m)
	}
	return count
}

func word(t *testing.T, m *cluster.Member, word string) string {
	t.Helper()
	reply, err := m.Word(word)
	check(t, err)
	return reply
}

// elect makes m the leader of three voters, by leaving it with a peer that has missed a write.
func elect(t *testing.T, c *cluster.Cluster, m *cluster.Member) {
	t.Helper()
	if c.Leader(t) == m {
		return
	}
	behind, other := c.Others(m)[0], c.Others(m)[1]
	if c.Leader(t) == behind {
		behind, other = other, behind
	}
	check(t, behind.Stop())
	write(t, m, 1)
	other.Kill()
	check(t, behind.Start())
	c.Leader(t)
	check(t, other.Start())
	if leader := c.Leader(t); leader != m {
		t.Fatalf("%v leads, though %v had a later write", leader, m)
	}
}

// replace restarts m as another kind of server, on the same files.
func replace(t *testing.T, c *cluster.Cluster, m *cluster.Member, kind cluster.Kind) {
	t.Helper()
	check(t, m.Stop())
	check(t, m.StartAs(kind))
	c.Leader(t)
}
