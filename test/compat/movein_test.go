//go:build compat

package compat

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/zkensemble/zkensemble/peer/backup"
	"github.com/zkensemble/zkensemble/peer/migrate"
	"github.com/zkensemble/zkensemble/peer/quorum"
	"github.com/zkensemble/zkensemble/test/internal/cluster"
	"github.com/zkensemble/zkensemble/test/internal/s3server"
	"github.com/zkensemble/zkensemble/test/internal/zkraw"
)

func TestTheCheckBeforeAMoveSaysWhatToFix(t *testing.T) {
	t.Parallel()
	const limit = 3_000_000
	c := start(t, cluster.Settings{"skipACL": "yes", "jute.maxbuffer": fmt.Sprint(limit), "standaloneEnabled": "false", "localSessionsEnabled": "true", "localSessionsUpgradingEnabled": "true"}, apache)
	ports, err := cluster.ReservePorts()
	check(t, err)
	defer ports.Close()
	old := migrate.Ensemble{Servers: c.Addrs()}
	_, err = old.Check(t.Context(), migrate.Target{
		MaxBuffer: limit - 1, MaxSessionTimeout: time.Second, Joiners: []quorum.Member{{ID: 1}}, CallBack: fmt.Sprint(cluster.Loopback, ":", ports.Next()),
	})
	wantText(t, fmt.Sprint(err), "skipACL=yes", "jute.maxbuffer is larger", "set maxSessionTimeout to 40000", "local sessions", "reconfig is off", "firstID of 2")
	checked, err := old.Check(t.Context(), migrate.Target{MaxBuffer: 10 << 20, MaxSessionTimeout: time.Minute, ChoseSkipACL: true})
	if checked.MaxBuffer != limit || strings.Contains(fmt.Sprint(err), "\n") {
		t.Errorf("measured %d, and want only local sessions in: %v", checked.MaxBuffer, err)
	}
}

func TestABackupGoesThroughS3AndApacheLoadsIt(t *testing.T) {
	onlyOurs(t)
	root, err := cluster.Root()
	check(t, err)
	check(t, exec.Command("make", "-C", root, "bin/weed").Run())
	t.Setenv("AWS_ENDPOINT_URL", s3server.Start(t, filepath.Join(root, "bin", "weed"), cluster.Loopback))
	t.Setenv("AWS_ACCESS_KEY_ID", s3server.AccessKey)
	t.Setenv("AWS_SECRET_ACCESS_KEY", s3server.SecretKey+"\n")
	const location = "s3://" + s3server.Bucket + "/zk/"
	zkpeer := func(args ...string) {
		cmd, err := ours.Command(args...)
		check(t, err)
		launch(t, cmd).succeed(t)
	}
	source := start(t, nil, ours)
	s := connect(t, source.Members[0])
	for i := range 20 { // More than one part of an upload.
		data := make([]byte, 1_000_000)
		_, _ = rand.Read(data)
		s.ok(zkraw.Create(fmt.Sprint("/node", i), data, 0))
	}
	want := dump(t, source.Members[0])
	for range 2 {
		zkpeer("save", location, "--series=zk", "--keep=1", "--from="+source.Members[0].AdminURL())
		connect(t, source.Members[0]) // The next has another zxid.
	}
	place, err := backup.Open(location)
	check(t, err)
	if place.Put(t.Context(), "partial", io.MultiReader(io.LimitReader(rand.Reader, 17<<20), iotest.ErrReader(errors.New("cut off")))) == nil {
		t.Error("half an upload succeeded")
	}
	names, err := place.List(t.Context())
	if err != nil || len(names) != 1 {
		t.Fatalf("the bucket holds %q (%v)", names, err)
	}

	restored := cluster.NewT(t, cluster.Options{Kinds: []cluster.Kind{ours}, Settings: usual(nil)})
	zkpeer("restore", location+names[0], restored.Members[0].DataDir())
	back := cluster.NewT(t, cluster.Options{Kinds: []cluster.Kind{apache}, Settings: usual(nil)})
	file, err := place.Get(t.Context(), names[0])
	check(t, err)
	defer file.Close()
	content, err := io.ReadAll(file)
	_, name, _ := strings.Cut(names[0], ".")
	dir := filepath.Join(back.Members[0].DataDir(), "version-2")
	check(t, errors.Join(err, os.Mkdir(dir, 0o755), os.WriteFile(filepath.Join(dir, name), content, 0o644)))
	for _, c := range []*cluster.Cluster{restored, back} {
		check(t, c.Start())
		c.Leader(t)
		wantTree(t, c, want)
	}
}
