//go:build compat

package compat

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/zkensemble/zkensemble/test/internal/cluster"
)

// Some of its tests count on a delay of a second or two being enough, so it does not run beside the others.
func TestKazoosOwnSuite(t *testing.T) {
	ports, err := cluster.ReservePorts()
	check(t, err)
	defer ports.Close()
	server, err := ours.Command()
	check(t, err)
	standIns, err := filepath.Abs("testdata/kazoo")
	check(t, err)

	cmd := python("-m", "pytest", "-q", "-rfEs", "--tb=short", "--show-capture=no", "--disable-warnings",
		"-o", "faulthandler_timeout=90", "-o", "faulthandler_exit_on_timeout=true", // A test that hangs shows where.
		"-p", "no:cacheprovider", "-p", "adapt", "-p", "races", "--pyargs", "kazoo.tests")
	cmd.Dir = t.ArtifactDir()
	cmd.Env = append(cmd.Env,
		"PYTHONPATH="+standIns, "PATH="+standIns+":"+os.Getenv("PATH"), "TMPDIR="+cmd.Dir,
		"SERVER="+server.Path, "JVMFLAGS="+cluster.QuickJVM,
		"CI=", "ZOOKEEPER_VERSION=3.9.4", "ZOOKEEPER_CLASSPATH=unused", fmt.Sprint("ZOOKEEPER_PORT_OFFSET=", ports.Next()))
	out := launch(t, cmd).succeed(t)
	summary := regexp.MustCompile(`(?m)^\d+ passed.*`).FindString(out)
	if want := "238 passed"; !strings.HasPrefix(summary, want) {
		t.Errorf("want %q:\n%s", want, out)
	}
	t.Log(summary)
}

func TestZkCli(t *testing.T) {
	t.Parallel()
	c := startOurs(t, nil)
	cmd := java(t, "cli", "-server", connectString(c))
	cmd.Stdin = strings.NewReader(`create /app first
		create -s -e /app/worker-
		create -c /app/box
		create -t 60000 /app/lease
		get -w /app
		set -v 0 /app second
		set -v 0 /app third
		get -s /app
		ls -R /app
		getAllChildrenNumber /app
		getEphemerals
		addauth digest ann:secret
		whoami
		setAcl /app auth::cdrwa
		getAcl /app
		setquota -n 10 /app
		listquota /app
		config
		sync /app
		deleteall /app
		stat /app
		ls /
		quit
	`)
	wantText(t, launch(t, cmd).succeed(t),
		"Created /app/worker-0000000000", "type:NodeDataChanged path:/app", "version No is not valid : /app",
		"\nsecond\n", "dataVersion = 1", "numChildren = 3", "\n/app/lease\n", "\n3\n", "[/app/worker-0000000000]",
		"digest: ann", "'digest,'"+digestID("ann:secret"), "count=10,bytes=-1", "count=4,bytes=6",
		c.Members[2].Server.String(), "Sync is OK", "Node does not exist: /app", "[zookeeper]")
}

func TestGoZookeeperKeepsItsSessionWatchAndLockThroughALeadersDeath(t *testing.T) {
	t.Parallel()
	c := startOurs(t, nil)
	leader := c.Leader(t)
	holder, other := goClient(t, c.Addrs()...), goClient(t, c.Others(leader)[0].Addr())
	lock := zk.NewLock(holder, "/app/lock", anyone)
	check(t, lock.Lock())
	_, _, changed, err := holder.GetW("/app")
	check(t, err)
	id := holder.SessionID()

	leader.Kill()
	eventually(t, func() error {
		_, err := other.Set("/app", []byte("after"), -1)
		return err
	})
	select {
	case event := <-changed:
		if event.Type != zk.EventNodeDataChanged || holder.SessionID() != id {
			t.Fatalf("got %+v in session %#x, which was %#x", event, holder.SessionID(), id)
		}
	case <-time.After(time.Minute):
		t.Fatal("the watch did not fire")
	}
	if err := other.Delete("/app/lock", -1); !errors.Is(err, zk.ErrNotEmpty) {
		t.Fatalf("the lock is no longer held: %v", err)
	}
	check(t, lock.Unlock())
	check(t, zk.NewLock(other, "/app/lock", anyone).Lock())
}

func TestCuratorRecipes(t *testing.T) {
	t.Parallel()
	c := startOurs(t, cluster.Settings{"znode.container.checkIntervalMs": "200"})
	wantText(t, launch(t, java(t, "java", "testdata/Recipes.java", connectString(c))).succeed(t), "all recipes passed")
}

func TestCClient(t *testing.T) {
	t.Parallel()
	cmd := exec.Command("stdbuf", "-oL", "/usr/lib/zookeeper/bin/cli_mt", "-h", connectString(startOurs(t, nil)))
	commands, err := cmd.StdinPipe()
	check(t, err)
	cli := launch(t, cmd)
	cli.await(t, "Got a new session id", 1)
	for _, step := range [][2]string{
		{"create /c", "name = /c"},
		{"create +es /c/n", "name = /c/n0000000000"},
		{"get /c", "new"},
		{"set /c changed", "Watcher CHANGED_EVENT"},
		{"get /c", "value_len = 7"},
		{"ls2 /c", "\tn0000000000"},
		{"delete /c", "rc = -111"},
		{"delete /c/n0000000000", "Watcher CHILD_EVENT"},
		{"exists /gone", "Error -101 for /gone"},
	} {
		_, err := io.WriteString(commands, step[0]+"\n")
		check(t, err)
		cli.await(t, step[1], 1)
	}
}
