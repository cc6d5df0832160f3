package browse_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/google/go-cmp/cmp"

	"github.com/zkensemble/zkensemble/peer"
	"github.com/zkensemble/zkensemble/peer/adminapi"
	"github.com/zkensemble/zkensemble/peer/browse"
	"github.com/zkensemble/zkensemble/peer/peertest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(t *testing.T, addr string) *browse.Session {
	s := must(browse.Open(must(net.Dial("tcp", addr))))
	t.Cleanup(func() { s.Close() })
	return s
}

// furnished has a vault that only alice may read, with a node inside that is open to all who know its name. She watches both.
func furnished(t *testing.T) (addr string, alice *zk.Conn) {
	addr = peertest.Start(t, 1).Addrs()[0]
	alice, _, err := zk.Connect([]string{addr}, 30*time.Second, zk.WithLogInfo(false))
	if err != nil || alice.AddAuth("digest", []byte("alice:pw")) != nil {
		t.Fatal(err)
	}
	t.Cleanup(alice.Close)
	all, hers := zk.WorldACL(zk.PermAll), zk.DigestACL(zk.PermAll, "alice", "pw")
	must(alice.Create("/app", nil, 0, all))
	must(alice.Create("/app/vault", make([]byte, 500), 0, hers))
	must(alice.Create("/app/vault/inner", make([]byte, 9000), 0, all))
	must(alice.Create("/app/open", []byte("\x00hello"), zk.FlagEphemeral, all))
	for _, path := range []string{"/app/open", "/app/vault", "/app/vault/inner", "/app/not-yet", "/zookeeper"} {
		_, _, _, _ = alice.ExistsW(path)
	}
	_, _, _, _ = alice.ChildrenW("/app/open")
	return addr, alice
}

func expect[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestASurveyShowsOnlyWhatListingChildrenWould(t *testing.T) {
	addr, _ := furnished(t)
	s, q := open(t, addr), adminapi.SurveyRequest{Path: "/app", Depth: 5, Rows: 10}
	found := must(s.Survey(q))
	expect(t, found.Subtrees, []adminapi.Subtree{
		{Path: "/app", Nodes: 3, Bytes: 18, Unreadable: 1}, {Path: "/app/open", Nodes: 1, Bytes: 10}, {Path: "/app/vault", Nodes: 1, Bytes: 5, Unreadable: 1},
	})
	expect(t, found.Watched, []adminapi.PathCount{{Path: "/app/open", Count: 2}})
	// Without an ensemble secret, a session's password follows from its id.
	if len(found.Sessions) != 1 || found.Sessions[0].Session != "" || found.Sessions[0].Requests < 10 {
		t.Errorf("sessions: %+v", found.Sessions)
	}
	for path, want := range map[string]error{"/app/vault": browse.ErrNoAuth, "/none": browse.ErrNoNode} {
		if _, err := s.Survey(adminapi.SurveyRequest{Path: path, Rows: 1}); !errors.Is(err, want) {
			t.Errorf("%s: got %v", path, err)
		}
	}
	if _, err := s.Survey(adminapi.SurveyRequest{Path: "/", Depth: 1}); err == nil {
		t.Error("no rows were accepted")
	}

	expect(t, s.AddDigest("alice", "pw"), nil)
	q.Depth, q.Rows = 1, 2
	found = must(s.Survey(q))
	expect(t, found.Subtrees, []adminapi.Subtree{{Path: "/app", Nodes: 4, Bytes: 9523}, {Path: "/app/vault", Nodes: 2, Bytes: 9510}})
	expect(t, found.Watched, []adminapi.PathCount{{Path: "/app/open", Count: 2}, {Path: "/app/vault", Count: 1}})
}

func TestWalkAndGet(t *testing.T) {
	addr, alice := furnished(t)
	s, quiet := open(t, addr), func(int) {}
	top := must(s.Walk("/app", 9, quiet))
	expect(t, fmt.Sprint(top), "{/app false [{open false []} {vault true []}]}")
	n := must(s.Get("/app/open"))
	expect(t, fmt.Sprintf("%q %v %s", n.Data, n.ACL, n.EphemeralOwner), fmt.Sprintf(`"\x00hello" [world:anyone:cdrwa] %#x`, alice.SessionID()))
	if _, err := s.Get("/app/vault"); !errors.Is(err, browse.ErrNoAuth) {
		t.Error(err)
	}

	// These names fill several requests.
	for i := range 8 {
		path := must(alice.Create(fmt.Sprint("/app/", i, strings.Repeat("n", 100_000)), nil, 0, zk.WorldACL(zk.PermAll)))
		must(alice.Create(fmt.Sprint(path, "/", i), nil, 0, zk.WorldACL(zk.PermAll)))
	}
	for i, e := range must(s.Walk("/", 3, quiet)).Children[0].Children[:8] {
		expect(t, e.Children, []browse.Entry{{Name: fmt.Sprint(i)}})
	}
}

func TestNothingIsShownBeforeARequiredLogin(t *testing.T) {
	users := t.TempDir()
	expect(t, os.WriteFile(filepath.Join(users, "alice"), []byte("pw"), 0o600), nil)
	addr := peertest.Start(t, 1, func(c *peer.Config) { c.SASL.UsersDir, c.EnforceAuthSchemes = users, []string{"sasl"} }).Addrs()[0]
	q := adminapi.SurveyRequest{Path: "/", Depth: 1, Rows: 1}
	s := open(t, addr)
	if _, err := s.Survey(q); !errors.Is(err, browse.ErrAuthRequired) {
		t.Error(err)
	}
	expect(t, s.LogIn("alice", "pw"), nil)
	expect(t, must(s.Survey(q)).Subtrees[0].Nodes, 4)
	expect(t, fmt.Sprint(open(t, addr).LogIn("alice", "wrong")), "the login was refused")
}

// afar makes a member's clients seem to come from another host.
type afar struct{ net.Listener }

type farConn struct{ net.Conn }

func (l afar) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return farConn{conn}, err
}

func (farConn) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1), Port: 1} }

func TestOnlyLoopbackMaySurvey(t *testing.T) {
	addr := peertest.Start(t, 1, func(c *peer.Config) {
		listen, clients := c.Listen, c.ClientAddr
		c.Listen = func(ctx context.Context, addr string) (net.Listener, error) {
			l, err := listen(ctx, addr)
			if addr == clients {
				l = afar{l}
			}
			return l, err
		}
	}).Addrs()[0]
	if _, err := open(t, addr).Survey(adminapi.SurveyRequest{Path: "/", Rows: 1}); err == nil || !strings.Contains(err.Error(), "loopback") {
		t.Error(err)
	}
}
