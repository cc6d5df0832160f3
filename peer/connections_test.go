package peer_test

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"

	"github.com/zkensemble/zkensemble/peer"
	"github.com/zkensemble/zkensemble/peer/adminapi"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
	"github.com/zkensemble/zkensemble/peer/peertest"
	"github.com/zkensemble/zkensemble/peer/quorum"
)

// logbook is a log that a test can search.
type logbook struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *logbook) logger() logr.Logger {
	return funcr.New(func(_, line string) {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.text.WriteString(line + "\n")
	}, funcr.Options{})
}

func (b *logbook) await(t *testing.T, phrase string) {
	t.Helper()
	eventually(t, "the log says "+phrase, func() bool {
		b.mu.Lock()
		defer b.mu.Unlock()
		return strings.Contains(b.text.String(), phrase)
	})
}

func greet(t *testing.T, m *peertest.Member, as quorum.ServerID, callBack string) net.Conn {
	t.Helper()
	conn := dial(t, m.Config.Self.ElectionAddr(), nil)
	_, err := conn.Write(wire.Greeting{ID: as, Address: callBack}.Append(nil))
	must(t, err)
	return conn
}

func readFrame(t *testing.T, conn net.Conn) []byte {
	t.Helper()
	frame := make([]byte, 4)
	_, err := io.ReadFull(conn, frame)
	must(t, err)
	_, size, err := wire.CutFrame(frame, wire.MaxNotification)
	must(t, err)
	payload := make([]byte, size-len(frame))
	_, err = io.ReadFull(conn, payload)
	must(t, err)
	return payload
}

func readNotification(t *testing.T, conn net.Conn) wire.Notification {
	t.Helper()
	n, err := wire.DecodeNotification(readFrame(t, conn))
	must(t, err)
	return n
}

func expectClosed(t *testing.T, conn net.Conn) {
	t.Helper()
	if _, err := io.Copy(io.Discard, conn); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Error("the connection stayed open")
	}
}

func TestAHigherIDsDialSurvivesAndReplacesItsLast(t *testing.T) {
	leader := peertest.Start(t, 1).Leader()
	first := greet(t, leader, 9, "127.0.0.1:1")
	if n := readNotification(t, first); n.State != wire.Leading || n.Vote.Leader != leader.ID() {
		t.Errorf("got %+v", n)
	}
	readNotification(t, greet(t, leader, 9, "127.0.0.1:1"))
	expectClosed(t, first)
}

func TestALowerIDsDialIsClosedAndCalledBack(t *testing.T) {
	leader := peertest.Start(t, 1).Leader()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	expectClosed(t, greet(t, leader, 0, listener.Addr().String()))

	call, err := listener.Accept()
	must(t, err)
	defer call.Close()
	want := wire.Greeting{ID: leader.ID(), Address: leader.Config.Self.ElectionAddr()}.Append(nil)
	got := make([]byte, len(want))
	if _, err := io.ReadFull(call, got); err != nil || string(got) != string(want) {
		t.Fatalf("greeted with %q, %v", got, err)
	}
	readNotification(t, call)
}

func TestAZkpeerThatFallsSilentIsDisconnected(t *testing.T) {
	conn := greet(t, peertest.Start(t, 1, func(cfg *peer.Config) { cfg.PeerTimeout = 200 * time.Millisecond }).Leader(), 9, "127.0.0.1:1")
	_, err := conn.Write(wire.AppendString(nil, "\x00"))
	must(t, err)
	expectClosed(t, conn)
}

func TestAMemberOfAnotherEnsembleIsRefusedByName(t *testing.T) {
	var log logbook
	e := peertest.Start(t, 3, func(cfg *peer.Config) {
		cfg.EnsembleIDFile = filepath.Join(t.TempDir(), "id")
		must(t, os.WriteFile(cfg.EnsembleIDFile, []byte("orders\n"), 0o600))
	})
	stranger := e.Followers()[0]
	stranger.Stop()
	must(t, os.WriteFile(stranger.Config.EnsembleIDFile, []byte("billing"), 0o600))
	if err := peer.Run(t.Context(), stranger.Config); err == nil || !strings.Contains(err.Error(), "orders") || !strings.Contains(err.Error(), "billing") {
		t.Errorf("starting on the other ensemble's volume gave %v", err)
	}

	stranger.Config.DataDir, stranger.Config.Log = t.TempDir(), log.logger()
	stranger.Config.DataLogDir = stranger.Config.DataDir
	stranger.Start()
	log.await(t, `it belongs to ensemble \"orders\", and this member to \"billing\"`)
	if status := loadedStatus(t, stranger); status.State != adminapi.Empty || len(status.WaitingFor) != 2 {
		t.Errorf("got %+v", status)
	}
}

func TestAPodsIDIsWrittenOnceAndThenEnforced(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "zoo.cfg")
	text := "tickTime=2000\ninitLimit=10\nsyncLimit=5\nclientPort=2181\ndataDir=" + dir + "/data\nserver.1=a:2888:3888\nserver.2=b:2888:3888\nserver.3=c:2888:3888\n"
	must(t, os.WriteFile(path, []byte(text), 0o600))
	for _, id := range []*quorum.ServerID{new(quorum.ServerID(2)), nil} {
		if cfg, err := peer.Load(path, id, logr.Discard()); err != nil || cfg.Self.Host != "b" {
			t.Errorf("got %+v, %v", cfg.Self, err)
		}
	}
	if _, err := peer.Load(path, new(quorum.ServerID(3)), logr.Discard()); err == nil || !strings.Contains(err.Error(), "belongs to member 2, and this is member 3") {
		t.Errorf("got %v", err)
	}
}

func TestAMemberThatSaysItServesTakesConnections(t *testing.T) {
	e := peertest.Start(t, 3)
	m := e.Followers()[0]
	m.Stop()
	listen := m.Config.Listen
	m.Config.Listen = func(ctx context.Context, addr string) (net.Listener, error) {
		if addr == m.Addr() {
			time.Sleep(300 * time.Millisecond) // Long enough to rejoin.
		}
		return listen(ctx, addr)
	}
	m.Start()
	e.Leader()
	conn, err := net.Dial("tcp", m.Addr())
	must(t, err)
	conn.Close()
}
