//go:build compat

package compat

import (
	"flag"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/zkensemble/zkensemble/test/internal/cluster"
)

const apache = cluster.Apache39

// patience bounds each wait for something that must happen.
const patience = 45 * time.Second

var (
	// ours is the kind of server under test.
	ours = cluster.ZKPeer
	// installed is where hack/apache-zk puts what does not come from Debian.
	installed string
)

func TestMain(m *testing.M) {
	flag.StringVar((*string)(&ours), "server", string(ours), "the kind of server to test")
	// The tests mostly wait, so more of them can run than there are cores.
	if err := flag.Set("test.parallel", "4"); err != nil {
		log.Fatal(err)
	}
	flag.Parse()
	if err := install(); err != nil {
		log.Fatal(err)
	}
	os.Exit(m.Run())
}

func install() error {
	root, err := cluster.Root()
	if err != nil {
		return err
	}
	installed = filepath.Join(root, "bin", "compat")
	cmd, err := apache.Command("install-clients")
	if err != nil {
		return err
	}
	cmd.Stderr = os.Stderr
	return cmd.Run()
}

// onlyOurs skips a test of something in which zkpeer differs from Apache on purpose.
func onlyOurs(t *testing.T) {
	if ours != cluster.ZKPeer {
		t.Skip("Apache does not do this")
	}
}

// superCredential passes every ACL on an ensemble with the usual settings.
const superCredential = "super:test"

// usual returns the settings that most tests use, overridden by more.
func usual(more cluster.Settings) cluster.Settings {
	settings := cluster.Settings{
		"DigestAuthenticationProvider.superDigest": digestID(superCredential),
		"extendedTypesEnabled":                     "true",
		// The machine is overloaded with JVMs, and a stall must not cause an election that the test did not ask for.
		"peerTimeout": "5000",
		// A sweep would come between the readings of two trees or transcripts that must be the same.
		"znode.container.checkIntervalMs": "100000000",
	}
	maps.Copy(settings, more)
	return settings
}

// defaultPeerTimeout is for the tests in which a zkpeer must notice that another has frozen.
const defaultPeerTimeout = "1000"

func start(t *testing.T, more cluster.Settings, kinds ...cluster.Kind) *cluster.Cluster {
	t.Helper()
	return cluster.StartT(t, cluster.Options{Kinds: kinds, Settings: usual(more)})
}

func startOurs(t *testing.T, more cluster.Settings) *cluster.Cluster {
	t.Helper()
	return start(t, more, ours, ours, ours)
}

func connectString(c *cluster.Cluster) string { return strings.Join(c.Addrs(), ",") }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eventually calls try until it succeeds.
func eventually(t *testing.T, try func() error) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for err := try(); err != nil; err = try() {
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
		time.Sleep(50 * time.Millisecond)
	}
}

func wantText(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from:\n%s", want, text)
		}
	}
}

// java returns hack/apache-zk with the given arguments.
func java(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	cmd, err := apache.Command(args...)
	check(t, err)
	cmd.Env = append(cmd.Environ(), "JVMFLAGS="+cluster.QuickJVM)
	return cmd
}

func python(args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(installed, "kazoo-2.10", "bin", "python"), args...)
	cmd.Env = append(cmd.Environ(), "PYTHONDONTWRITEBYTECODE=1", "PYTHONUNBUFFERED=1")
	return cmd
}

// A program is a client process whose output collects in a file.
type program struct {
	*cluster.Process
	file string
}

func launch(t *testing.T, cmd *exec.Cmd) *program {
	t.Helper()
	out, err := os.CreateTemp(t.ArtifactDir(), filepath.Base(cmd.Path)+"-*.log")
	check(t, err)
	defer out.Close()
	cmd.Stdout, cmd.Stderr = out, out
	process, err := cluster.StartProcess(cmd)
	check(t, err)
	t.Cleanup(process.Kill)
	return &program{process, out.Name()}
}

func (p *program) output() string {
	data, err := os.ReadFile(p.file)
	if err != nil {
		return err.Error()
	}
	return string(data)
}

// finish waits for the program to end, and returns its output and its error.
func (p *program) finish() (string, error) {
	defer time.AfterFunc(6*time.Minute, p.Kill).Stop()
	err := p.Wait()
	return p.output(), err
}

// succeed is finish for a program that must exit with status 0.
func (p *program) succeed(t *testing.T) string {
	t.Helper()
	out, err := p.finish()
	if err != nil {
		t.Fatalf("%v:\n%s", err, out)
	}
	return out
}

// await waits until the program has printed text the given number of times.
func (p *program) await(t *testing.T, text string, times int) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for {
		exited := p.Exited()
		if strings.Count(p.output(), text) >= times {
			return
		}
		if exited || time.Now().After(deadline) {
			t.Fatalf("waited in vain for %q, %d times, in:\n%s", text, times, p.output())
		}
		time.Sleep(20 * time.Millisecond)
	}
}
