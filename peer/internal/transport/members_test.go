package transport

import (
	"context"
	"net"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"

	"github.com/zkensemble/zkensemble/peer/adminapi"
	"github.com/zkensemble/zkensemble/peer/internal/auth"
	"github.com/zkensemble/zkensemble/peer/internal/engine"
	"github.com/zkensemble/zkensemble/peer/internal/netio"
	"github.com/zkensemble/zkensemble/peer/internal/replica"
	"github.com/zkensemble/zkensemble/peer/internal/store"
	"github.com/zkensemble/zkensemble/peer/internal/vfs"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
	"github.com/zkensemble/zkensemble/peer/quorum"
	"github.com/zkensemble/zkensemble/peer/zoocfg"
)

// A member is the real engine and transport, on a disk whose log can be stalled.
type member struct {
	*engine.Engine
	vfs.FS
	stall sync.Mutex
}

// forgetfulLog keeps nothing, since no member here starts twice.
type forgetfulLog struct {
	vfs.File
	stall *sync.Mutex
}

func (m *member) CreateLog(path string) (vfs.File, error) {
	f, err := m.FS.CreateLog(path)
	return forgetfulLog{f, &m.stall}, err
}

func (f forgetfulLog) WriteAt(p []byte, _ int64) (int, error) {
	f.stall.Lock()
	defer f.stall.Unlock()
	return len(p), nil
}

// startMembers runs a voter on 127.0.0.1 for each host, which is where the others take it to be.
func startMembers(t *testing.T, peerTimeout time.Duration, hosts ...string) (members []*member) {
	t.Helper()
	var lines quorum.Builder
	listeners := map[string]net.Listener{}
	port := func() int {
		l := listen(t)
		port := l.Addr().(*net.TCPAddr).Port
		listeners[strconv.Itoa(port)] = l
		return port
	}
	for i, host := range hosts {
		lines.Add(quorum.Member{ID: quorum.ServerID(i + 1), Host: host, QuorumPort: port(), ElectionPort: port()})
	}
	cfg := zoocfg.Default()
	cfg.TickTime, cfg.InitLimit, cfg.SyncLimit, cfg.PeerTimeout = time.Second, 1000, 1000, peerTimeout
	cfg.MinSessionTimeout, cfg.MaxSessionTimeout = time.Hour, time.Hour
	guards, err := auth.Open(&cfg, "", logr.Discard())
	must(t, err)
	cfg.Members, err = lines.Config()
	must(t, err)
	for _, cfg.Self = range cfg.Members.Members() {
		members = append(members, startMember(t, cfg, guards.Members, func(_ context.Context, port string) (net.Listener, error) {
			return listeners[port], nil
		}))
	}
	return members
}

func startMember(t *testing.T, cfg zoocfg.Config, guard *auth.Members, listen netio.ListenFunc) *member {
	t.Helper()
	m := &member{FS: vfs.NewMem()}
	var network *Transport
	var r *replica.Replica
	m.Engine = engine.New(func(e *engine.Engine, now replica.Time) *replica.Replica {
		network = New(Config{Self: cfg.Self, PeerTimeout: cfg.PeerTimeout, MaxPacket: 2 * cfg.MaxBuffer, Auth: guard}, e)
		r = replica.New(replica.Config{Config: cfg, Window: 1 << 20}, network, now)
		return r
	})
	files, found, err := store.Open(m, store.Options{DataDir: "/data"}, r)
	must(t, err)
	m.Step(func(r *replica.Replica) { r.Start(found) })
	serve := func(port int, handle func(net.Conn)) func(context.Context) error {
		return func(ctx context.Context) error {
			return netio.NewPort("", strconv.Itoa(port), listen, logr.Discard()).Serve(ctx, handle)
		}
	}
	var parts sync.WaitGroup
	for _, run := range []func(context.Context) error{
		serve(cfg.Self.QuorumPort, network.ServeLearner), serve(cfg.Self.ElectionPort, network.ServeElection), m.RunClock,
		func(ctx context.Context) error {
			return m.RunDisk(ctx, engine.Files{Store: files, Saved: func(wire.Zxid) {}})
		},
	} {
		parts.Go(func() {
			if err := run(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	t.Cleanup(func() { network.Close(); parts.Wait() })
	return m
}

func (m *member) await(t *testing.T, what string, holds func(*replica.Replica) bool) {
	t.Helper()
	for began, done := time.Now(), false; ; time.Sleep(time.Millisecond) {
		if m.View(func(r *replica.Replica) { done = holds(r) }); done {
			return
		} else if time.Since(began) > patience {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}

func (m *member) status() adminapi.Status {
	s, _ := m.Status()
	return s
}

func serves(r *replica.Replica) bool { return r.Standing().State == adminapi.Serving }

// A pod that has just been replaced can dial out, and so be elected, while its name still leads to its old address.
func TestALeaderWhoseNameIsStaleIsReachedWhereItsVotesComeFrom(t *testing.T) {
	for _, m := range startMembers(t, time.Second, "127.0.0.1", "127.0.0.2") {
		m.await(t, "it serves", serves)
	}
}

func TestAMemberWhoseDiskStallsTakesOnlySoMuchAndThenCatchesUp(t *testing.T) {
	const writes, bound = 90, 75
	write := wire.Operation{Op: wire.OpSetData, Path: []byte("/"), Data: make([]byte, 1e6), Version: -1}.Append(nil)
	for _, role := range []adminapi.Role{adminapi.Leader, adminapi.Follower} {
		t.Run(string(role), func(t *testing.T) {
			members := startMembers(t, time.Minute, "127.0.0.1", "127.0.0.1", "127.0.0.1")
			for _, m := range members {
				m.await(t, "it serves", serves)
			}
			having := func(role adminapi.Role) *member {
				return members[slices.IndexFunc(members, func(m *member) bool { return m.status().Role == role })]
			}
			leader, stalled := having(adminapi.Leader), having(role)
			var client *replica.Client
			leader.Step(func(r *replica.Replica) {
				client = r.Connect(wire.ConnectRequest{}, []wire.Identity{{Scheme: "ip", ID: "127.0.0.1"}}, func(bool) {})
			})
			leader.await(t, "the client has a session", func(*replica.Replica) bool { return client.Session().Session != 0 })
			first := leader.status().Zxid

			stalled.stall.Lock()
			resume := sync.OnceFunc(stalled.stall.Unlock)
			defer resume()
			for i := range wire.Zxid(writes) {
				leader.Step(func(r *replica.Replica) {
					r.Submit(client, wire.Request{Xid: wire.Xid(i), Op: wire.OpSetData, Body: write})
				})
				for _, m := range members {
					if m != stalled {
						m.await(t, "the others have synced it", func(r *replica.Replica) bool { return r.Journal().Synced() > first+i })
					}
				}
			}
			if applied := stalled.status().Zxid - first; applied > bound {
				t.Errorf("it has applied %d MB that it cannot write", applied)
			}
			resume()
			for _, m := range members {
				m.await(t, "all have applied all", func(r *replica.Replica) bool { return r.Standing().Zxid == first+writes })
			}
		})
	}
}
