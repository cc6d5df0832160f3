//go:build e2e

package e2e

import (
	"bufio"
	"encoding/json"
	"flag"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	corev1 "k8s.io/api/core/v1"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
)

var packagedChart = flag.String("chart", chart, "the chart that TestPlugin installs, such as a release's")

// zk runs the plugin as kubectl does, and returns all that it prints.
func (s site) zk(args ...string) (string, error) {
	cmd := exec.Command("kubectl", append(append([]string{"zk"}, args...), "-n", s.namespace)...)
	cmd.Env = append(cmd.Environ(), "ZK_PASSWORD=hush-pw")
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// expectZK wants a failure if, and only if, the pattern begins with "error".
func (s site) expectZK(pattern, args string) {
	s.Helper()
	out, err := s.zk(strings.Fields(args)...)
	if !regexp.MustCompile(pattern).MatchString(out) || (err != nil) != strings.HasPrefix(pattern, "error") {
		s.Errorf("kubectl zk %s: want %s, got %v and\n%s", args, pattern, err, out)
	}
}

// direct is a session through a port-forward of the test's own.
func (s site) direct() *zk.Conn {
	forward := exec.CommandContext(s.Context(), "kubectl", "-n", s.namespace, "port-forward", "--address=127.0.0.1", s.ready().Status.Leader, ":2181")
	out, err := forward.StdoutPipe()
	s.must(err)
	s.must(forward.Start())
	s.Cleanup(func() { _ = forward.Wait() })
	line, err := bufio.NewReader(out).ReadString('\n')
	s.must(err)
	conn, _, err := zk.Connect(strings.Fields(line)[2:3], time.Minute, zk.WithLogInfo(false))
	s.must(err)
	s.Cleanup(conn.Close)
	return conn
}

// usePlugin needs an ensemble with /greeting.
func usePlugin(s site) {
	conn := s.direct()
	_, err := conn.Create("/vault", []byte("hush-data"), 0, zk.DigestACL(zk.PermAll, "alice", "hush-pw"))
	s.must(err)
	_, _, _, err = conn.ExistsW("/greeting")
	s.must(err)
	s.expectZK(`voters in sync: 3 of 3(?s:.*)Follower +Serving +\d`, "status")
	s.expectZK(`(?m)^greeting$`, "ls")
	s.expectZK(`^hello$`, "get orders /greeting")
	s.expectZK(`"text": "hello"`, "get /greeting -o json")
	s.expectZK(`├── vault \(unreadable\)`, "tree")
	s.expectZK(`error: read /vault: the node's ACL`, "get /vault")
	s.expectZK(`^hush-data$`, "get /vault --digest-user alice")
	s.expectZK(`SUBTREE(?s:.*)127.0.0.1:\d+ +orders-\d(?s:.*)1 +/greeting`, "top --sample=0")
	s.expectZK(`error: orders-9 is not a member`, "handoff orders --to orders-9")
	s.expectZK(`error: nothing was changed`, "replace orders-0")

	s.kubectl("create", "role", "viewer", "--verb=get,list", "--resource=zkensembles.zkensemble.io")
	s.kubectl("create", "rolebinding", "viewer", "--role=viewer", "--user=viewer")
	s.eventually("the viewer's rights", func() bool { _, err := s.zk("elections", "--as=viewer"); return err == nil })
	s.expectZK(`lag is not known: .*forbidden`, "status --as viewer")
	s.expectZK(`error: .*forbidden`, "get /greeting --as viewer")
	s.expectZK(`error: .*forbidden`, "handoff orders --as viewer")

	successor := s.follower().Name
	s.kubectl("annotate", "pod", successor, v1alpha1.AnnotationLogLevel+"=debug")
	s.expectZK(successor+` leads epoch`, "handoff orders --to "+successor)
	s.await("the cause", func(now v1alpha1.ZKEnsembleStatus) bool {
		return strings.Contains(now.Elections[len(now.Elections)-1].Cause, "hand-off")
	})
	s.expectZK(successor+` +[\d.]+.?s +a hand-off was requested\n$`, "elections")
	if offers := s.output(exec.Command("bin/kubectl-zk", "__complete", "-n", s.namespace, "replace", "")); !strings.Contains(offers, "orders-2\n") {
		s.Error("completion offers", offers)
	}

	archive := filepath.Join(s.TempDir(), "report.tar.gz")
	s.expectZK(`^\S+report.tar.gz\n$`, "report -f "+archive)
	report := s.output(exec.Command("tar", "-xzOf", archive))
	for text, wanted := range map[string]bool{
		"kind: ZKEnsemble": true, "LeaderElected": true, "msg=Elected": true, `"reconcileID"`: true, `zkpeer_certificate_expiry_timestamp_seconds{for="members"}`: true,
		"hush": false, "PRIVATE KEY": false, s.identity().Secret: false,
	} {
		if strings.Contains(report, text) != wanted {
			s.Errorf("the report has %q: %v", text, !wanted)
		}
	}
	operator := site{s.T, operatorNamespace}.kubectl("get", "pods", "-l", "app.kubernetes.io/name=zkoperator", "--sort-by=.metadata.creationTimestamp", "-o=jsonpath={.items[-1].status.podIP}")
	if got := s.try(nil, "admin", "GET", "http://"+operator+":8080/metrics"); !strings.Contains(got, `zkensemble_voters_in_sync{ensemble="orders",namespace="`+s.namespace+`"}`) {
		s.Errorf("the operator's metrics: %.500s", got)
	}
	s.eventually("the new log level", func() bool { return strings.Contains(s.kubectl("logs", successor), "Changed the log level") })
}

// TestPlugin adds the commands that take long, and prints the time of each on a small tree and on a million nodes.
func TestPlugin(t *testing.T) {
	installWithHelm(t, *packagedChart)
	s := newSite(t, "plugin")
	s.create(hasty, "")
	s.probe("create", "orders", "/greeting", "hello")
	s.Run("quick commands", func(t *testing.T) { usePlugin(site{t, s.namespace}) })
	s.timeCommands()

	conn, open := s.direct(), zk.WorldACL(zk.PermAll)
	for i := range 1000 {
		batch := []any{&zk.CreateRequest{Path: fmt.Sprint("/d", i), Acl: open}}
		for j := range 999 {
			batch = append(batch, &zk.CreateRequest{Path: fmt.Sprint("/d", i, "/node-", j), Data: make([]byte, 20), Acl: open})
		}
		_, err := conn.Multi(batch...)
		s.must(err)
	}
	conn.Close()
	s.timeCommands()
	var top struct{ Subtrees []struct{ Nodes int } }
	if out, _ := s.zk("top", "-o=json", "--sample=0"); json.Unmarshal([]byte(out), &top) != nil || top.Subtrees[0].Nodes != 1_000_006 {
		s.Error(out)
	}

	s.kubectl("debug", "orders-1", "--copy-to=inspect", "--same-node", "--profile=restricted", "--container=zkpeer", "--", "/zkpeer", "inspect", "/data")
	s.eventually("the copy's verdict", func() bool {
		return s.pod("inspect").Status.Phase != corev1.PodPending && strings.Contains(s.kubectl("logs", "inspect"), "SUBTREE")
	})
	s.kubectl("delete", "pod", "inspect", "--now")

	before, claim := s.pods(), s.kubectl("get", "pvc", "data-orders-1", "-o=jsonpath={.metadata.uid}")
	s.timed("zk", "replace", "orders-1", "--yes")
	if s.expectRestarted(before, "orders-1"); s.kubectl("get", "pvc", "data-orders-1", "-o=jsonpath={.metadata.uid}") == claim {
		s.Error("the claim was kept")
	}
	before = s.pods()
	s.timed("zk", "restart", "orders")
	s.expectRestarted(before, "orders-0", "orders-1", "orders-2")
}

func (s site) timeCommands() {
	for _, args := range []string{"status", "elections", "ls", "get /greeting", "tree", "top --sample=0", "report -f " + s.TempDir() + "/r.tar.gz", "handoff orders"} {
		s.timed(strings.Fields("zk " + args)...)
	}
	for _, args := range []string{"", "--nodes", "--transactions"} {
		s.timed(strings.Fields("exec orders-0 -- /zkpeer inspect /data " + args)...)
	}
}

func (s site) timed(args ...string) {
	s.Helper()
	began := time.Now()
	out := s.output(exec.Command("kubectl", append([]string{args[0], "--namespace=" + s.namespace}, args[1:]...)...))
	s.Logf("%v: kubectl %s, %d lines", since(began), strings.Join(args, " "), strings.Count(out, "\n")+1)
}
