package peer_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/zkensemble/zkensemble/peer"
	"github.com/zkensemble/zkensemble/peer/adminapi"
	"github.com/zkensemble/zkensemble/peer/datadir"
	"github.com/zkensemble/zkensemble/peer/peertest"
	"github.com/zkensemble/zkensemble/peer/zoocfg"
)

func TestARecoveryRunsOnceAndOldMembersSetTheirFilesAside(t *testing.T) {
	succeed := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	idFile := filepath.Join(t.TempDir(), "id")
	succeed(os.WriteFile(idFile, []byte("ensemble"), 0o600))
	e := peertest.Start(t, 3, func(c *peer.Config) { c.EnsembleIDFile, c.ReconfigEnabled = idFile, true })
	through := func(m *peertest.Member) *zk.Conn {
		e.Leader()
		c, _, err := zk.Connect([]string{m.Addr()}, 30*time.Second, zk.WithLogInfo(false))
		succeed(err)
		t.Cleanup(c.Close)
		return c
	}
	write := func(m *peertest.Member, path string, flags int32) {
		_, err := through(m).Create(path, nil, flags, zk.WorldACL(zk.PermAll))
		succeed(err)
	}
	old, survivor := e.Members()[:2], e.Members()[2]
	write(survivor, "/kept", 0)
	write(survivor, "/ephemeral", zk.FlagEphemeral)
	survivor.Stop()
	write(old[0], "/lost", 0)
	old[0].Stop()
	old[1].Stop()

	recovery := datadir.Recovery{Count: 1, Survivor: new(survivor.ID())}
	survivor.Config.Recovery = recovery
	survivor.Start()
	write(survivor, "/afterwards", zk.FlagEphemeral)
	survivor.Stop()
	stored, _, err := zoocfg.Load("zoo.cfg", func(path string) ([]byte, error) {
		if path == "zoo.cfg" {
			return []byte("initLimit=5\nsyncLimit=5\nmembershipInDataDir=true\ndataDir=" + survivor.Config.DataDir), nil
		}
		return os.ReadFile(path)
	})
	succeed(err)
	survivor.Config.Members = stored.Members
	survivor.Start() // With the same order. To obey it again would end the new session.

	for _, m := range old {
		m.Config.Recovery = recovery
		m.Start()
	}
	for _, m := range e.Members() {
		c := through(m)
		for path, want := range map[string]bool{"/kept": true, "/afterwards": true, "/ephemeral": false, "/lost": false} {
			if exists, _, err := c.Exists(path); exists != want || err != nil {
				t.Errorf("%s exists on member %d: %t (%v)", path, m.ID(), exists, err)
			}
		}
		aside, _ := filepath.Glob(m.Config.DataDir + "/zkpeer.damaged-1/log.*")
		if status, _ := m.Admin().Status(t.Context()); (len(aside) == 0) != (m == survivor) || (status.Role == adminapi.Leader) != (m == survivor) {
			t.Errorf("member %d is a %s, and has set aside %v", m.ID(), status.Role, aside)
		}
	}
}
