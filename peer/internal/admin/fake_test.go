package admin_test

import (
	"context"
	"fmt"
	"io"
	"net/netip"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/zkensemble/zkensemble/peer/adminapi"
	"github.com/zkensemble/zkensemble/peer/internal/admin"
	"github.com/zkensemble/zkensemble/peer/internal/state"
	"github.com/zkensemble/zkensemble/peer/internal/store"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
	"github.com/zkensemble/zkensemble/peer/quorum"
	"github.com/zkensemble/zkensemble/peer/zoocfg"
)

const (
	token      = "sesame"
	membership = "server.1=a:2888:3888:participant\nserver.2=b:2889:3889:participant;0.0.0.0:2181\n" +
		"server.3=c:2888:3888:participant\nserver.4=d:2888:3888:observer\nversion=100000000"
)

// fake is member 2, leading three others and serving two clients. It records what it is told to do.
type fake struct {
	config zoocfg.Config

	mu        sync.Mutex
	status    adminapi.Status
	changed   chan struct{}
	stats     admin.Stats
	told      []string
	refusal   error
	writeBody func(io.Writer) error
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newFake(t *testing.T) *fake {
	f := &fake{config: zoocfg.Default(), changed: make(chan struct{})}
	members, err := quorum.Parse(membership)
	must(t, err)
	f.config.Members, f.config.ClientAddr, f.config.DataDir = members.WithVersion(0), "0.0.0.0:2181", t.TempDir()
	f.config.FourLetterWords, f.config.ReconfigEnabled = []string{"*"}, true
	must(t, os.Mkdir(filepath.Join(f.config.DataDir, "version-2"), 0o700))
	must(t, os.WriteFile(filepath.Join(f.config.DataDir, "version-2", "snapshot.0"), make([]byte, 457), 0o600))
	f.status = adminapi.Status{
		ID: 2, Role: adminapi.Leader, State: adminapi.Serving, Leader: new(quorum.ServerID(2)), Epoch: 3, Zxid: 0x30000002a,
		Membership: membership, Learners: []adminapi.Learner{{ID: 1, Synced: true}, {ID: 3}, {ID: 4, Observer: true, Synced: true}},
	}
	latency := admin.Latency{Min: time.Millisecond, Mean: 2500 * time.Microsecond, Max: 9 * time.Millisecond}
	f.stats = admin.Stats{Traffic: admin.Traffic{Received: 16e12, Sent: 20, Outstanding: 1, Latency: latency}, Connections: 2, Nodes: 7}
	return f
}

func (f *fake) server() *admin.Server {
	return admin.New(f, admin.Options{Config: f.config, Ensemble: "orders", Credentials: f})
}

func (*fake) Token() string { return token }

func (*fake) Certificate() *adminapi.Certificate { return nil }

func (f *fake) change(edit func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	edit()
	close(f.changed)
	f.changed = make(chan struct{})
}

func (f *fake) loseLeader() {
	f.change(func() { f.status.Role, f.status.State, f.status.Leader = adminapi.Looking, adminapi.Electing, nil })
}

func (f *fake) tell(format string, args ...any) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.told = append(f.told, fmt.Sprintf(format, args...))
	return f.refusal
}

func (f *fake) orders() (told []string) {
	f.change(func() { told, f.told = f.told, nil })
	return told
}

func (f *fake) Status() (adminapi.Status, <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.status, f.changed
}

func (f *fake) Stats() admin.Stats {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.stats
}

func (f *fake) Connections() []admin.Connection {
	return []admin.Connection{{Remote: netip.MustParseAddrPort("[::ffff:10.0.0.7]:5000"), Established: time.UnixMilli(1000),
		Traffic: admin.Traffic{Received: 5, Sent: 4}, Session: 0xab, Timeout: 6000,
		LastOp: wire.OpGetData, LastXid: 17, LastZxid: 0x30000002a, LastReply: time.UnixMilli(2000),
	}}
}

func (f *fake) Watches() []state.Watch {
	return []state.Watch{{Session: -2, Path: "/a"}, {Session: 0xab, Path: "/a"}, {Session: 0xab, Path: "/b"}}
}

func (f *fake) Sessions() []admin.Session {
	return []admin.Session{{ID: 0xab, Timeout: 6000, Ephemerals: []string{"/lock"}}, {ID: 1, Timeout: 4000}}
}

func (f *fake) ResetStats()                           { _ = f.tell("reset") }
func (f *fake) ResetConnectionStats()                 { _ = f.tell("reset connections") }
func (f *fake) WatchSummary() (int, int, int)         { return 2, 2, 3 }
func (f *fake) Digest() adminapi.Digest               { return adminapi.Digest{Zxid: 0x300000080, Digest: 1<<64 - 5} }
func (f *fake) Zxid() wire.Zxid                       { return 0x30000002a }
func (f *fake) WriteBody(w io.Writer) (uint64, error) { return 0, f.writeBody(w) }

func (f *fake) Sync(context.Context) error { return f.tell("sync") }

func (f *fake) Snapshot(use func(store.Snapshot) error) error { return use(f) }

func (f *fake) SaveSnapshot(context.Context) (wire.Zxid, error) { return f.Zxid(), f.tell("save") }

func (f *fake) Handoff(_ context.Context, to *quorum.ServerID) error {
	if to == nil {
		return f.tell("hand off")
	}
	return f.tell("hand off to %d", *to)
}

func (f *fake) ChangeMembership(_ context.Context, next *quorum.Config, from quorum.Version) error {
	return f.tell("from %v to %v", from, next.Voters())
}

func (f *fake) CreateChroot(_ context.Context, path string, acl wire.ACL) error {
	for g := range acl.Grants() {
		path += fmt.Sprintf(" %s:%s:%d", g.Scheme, g.ID, g.Perms)
	}
	return f.tell("create %s", path)
}
