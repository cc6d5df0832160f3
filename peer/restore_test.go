package peer_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/zkensemble/zkensemble/peer"
	"github.com/zkensemble/zkensemble/peer/datadir"
	"github.com/zkensemble/zkensemble/peer/internal/store"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
	"github.com/zkensemble/zkensemble/peer/peertest"
)

func restoreInto(t *testing.T, dir string, snapshot []byte) {
	t.Helper()
	contents, err := datadir.ReadSnapshot("snapshotFileName", bytes.NewReader(snapshot))
	must(t, err)
	must(t, os.RemoveAll(filepath.Join(dir, "version-2")))
	_, err = contents.Restore(datadir.Dirs{Data: dir}, datadir.Limits{}, nil, time.Date(2027, time.January, 1, 0, 0, 0, 0, time.UTC))
	must(t, err)
}

// snapshotAndGoOn leaves /kept and an ephemeral /lock in a snapshot, and /later out of it.
func snapshotAndGoOn(t *testing.T, m *peertest.Member) []byte {
	t.Helper()
	c := connect(t, m.Addr())
	defer c.Close()
	create := func(path string, flags int32) {
		_, err := c.Create(path, nil, flags, open)
		must(t, err)
	}
	create("/kept", 0)
	create("/lock", zk.FlagEphemeral)
	_, snapshot := fetch(t, http.DefaultClient, "GET http://"+m.Config.Admin.Addr+"/commands/snapshot?streaming=true")
	create("/later", 0)
	return []byte(snapshot)
}

func expectNodes(t *testing.T, members []*peertest.Member, want map[string]bool) {
	t.Helper()
	for _, m := range members {
		c := connect(t, m.Addr())
		for path, want := range want {
			if exists, _, err := c.Exists(path); exists != want || err != nil {
				t.Errorf("%s exists on member %d: %t (%v)", path, m.ID(), exists, err)
			}
		}
		c.Close()
	}
}

func TestTheRestoreCommandChangesNothingAndItsAdviceWorks(t *testing.T) {
	e := peertest.Start(t, 3)
	leader := e.Leader()
	snapshot := snapshotAndGoOn(t, leader)
	response, err := http.Post("http://"+leader.Config.Admin.Addr+"/commands/restore", "application/octet-stream", bytes.NewReader(snapshot)) //nolint:noctx // It is answered at once.
	must(t, err)
	defer response.Body.Close()
	var answer struct{ Command, Error string }
	must(t, json.NewDecoder(response.Body).Decode(&answer))
	if response.StatusCode != http.StatusNotImplemented || answer.Command != "restore" || !strings.Contains(answer.Error, "zkpeer restore") {
		t.Errorf("got %s, %+v", response.Status, answer)
	}
	expectNodes(t, e.Members(), map[string]bool{"/later": true})

	var zipped bytes.Buffer // Apache streams its snapshot compressed as it keeps it, and the file's name need not say so.
	zipper := gzip.NewWriter(&zipped)
	_, err = zipper.Write(snapshot)
	must(t, err)
	must(t, zipper.Close())
	for _, m := range e.Members() {
		m.Stop()
	}
	for i, m := range e.Members() {
		restoreInto(t, m.Config.DataDir, [][]byte{snapshot, zipped.Bytes()}[i%2])
		m.Start()
	}
	e.Leader()
	expectNodes(t, e.Members(), map[string]bool{"/kept": true, "/lock": false, "/later": false})
}

func TestAMemberThatARestoreMissedServesTheSameTreeAsTheRest(t *testing.T) {
	for name, c := range map[string]struct{ wroteInALaterEpoch, leads bool }{
		"it joins the restored":                     {},
		"it joins with the writes of a later epoch": {wroteInALaterEpoch: true},
		"it wins the election":                      {leads: true},
	} {
		t.Run(name, func(t *testing.T) {
			e := peertest.Start(t, 3)
			snapshot := snapshotAndGoOn(t, e.Leader())
			e.Leader().Stop() // The others go on to a later epoch, which outranks the snapshot's.
			missed := e.Leader()
			if c.wroteInALaterEpoch {
				connect(t, missed.Addr()).Close()
			}
			var restored []*peertest.Member
			for _, m := range e.Members() {
				if m.Stop(); m != missed {
					restoreInto(t, m.Config.DataDir, snapshot)
					restored = append(restored, m)
				}
			}
			second, third := restored[1], missed
			if c.leads {
				second, third = third, second
			}
			restored[0].Start()
			second.Start()
			e.Leader()
			third.Start()
			e.Leader()
			expectNodes(t, e.Members(), map[string]bool{"/kept": true, "/later": c.leads})
			expectSameTrees(t, e.Members()...)
		})
	}
}

// ownedNodes is a snapshot of children of the root, last changed in 1970, by their stored ephemeralOwner.
type ownedNodes map[string]int64

func (ownedNodes) Zxid() wire.Zxid { return 1<<32 | 9 }

func (nodes ownedNodes) WriteBody(w io.Writer) (uint64, error) {
	body := make([]byte, 8) // No sessions, and no ACLs.
	add := func(path string, owner int64) {
		const openACL, zxidsTimesAndVersions = int64(-1), 44
		body = append(wire.AppendInt64(wire.AppendString(wire.AppendString(body, path), ""), openACL), make([]byte, zxidsTimesAndVersions)...)
		body = wire.AppendInt64(wire.AppendInt64(body, owner), wire.Zxid(0))
	}
	for _, path := range []string{"", "/zookeeper", "/zookeeper/config", "/zookeeper/quota"} {
		add(path, 0)
	}
	for path, owner := range nodes {
		add(path, owner)
	}
	_, err := w.Write(wire.AppendString(body, "/"))
	return 0, err
}

func TestTTLNodesOf353OutliveARestoreAndExpireIfEmulated(t *testing.T) {
	const second, endless = math.MinInt64 | 1000, math.MinInt64 | 1<<40
	var snapshot bytes.Buffer
	must(t, store.WriteSnapshot(&snapshot, ownedNodes{"/due": second, "/also": second, "/endless": endless}))
	e := peertest.Start(t, 1, func(cfg *peer.Config) {
		cfg.Containers.CheckInterval, cfg.Containers.MaxPerMinute = 10*time.Millisecond, math.MaxInt32
		restoreInto(t, cfg.DataDir, snapshot.Bytes())
	})
	m := e.Leader()
	c := connect(t, m.Addr())
	if _, stat, err := c.Exists("/due"); err != nil || stat.EphemeralOwner != second {
		t.Errorf("with no emulation, got %+v, %v", stat, err)
	}
	c.Close()

	m.Stop()
	m.Config.Emulate353TTLNodes = true
	m.Start()
	c = connect(t, e.Leader().Addr())
	eventually(t, "the nodes that are due expire", func() bool {
		children, _, err := c.Children("/")
		must(t, err)
		return len(children) <= 2
	})
	if exists, stat, err := c.Exists("/endless"); !exists || stat.EphemeralOwner != 0 {
		t.Errorf("a node with no time to live: got %t, %+v, %v", exists, stat, err)
	}
}
