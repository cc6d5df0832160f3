//go:build e2e

package e2e

import (
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
	"github.com/zkensemble/zkensemble/test/internal/s3server"
)

// Each story has a namespace of its own. The operator is replaced every so often, wherever they have got to.
func TestData(t *testing.T) {
	installWithHelm(t, chart)
	go func() {
		for {
			select {
			case <-t.Context().Done():
				return
			case <-time.After(20 * time.Second):
				_ = site{t, operatorNamespace}.kubectlCommand("delete", "pods", "--all", "--grace-period=1", "--wait=false").Run() // The next may do.
			}
		}
	}()
	t.Run("side by side", func(t *testing.T) {
		for name, story := range map[string]func(site){
			"live": moveLive, "bitnami": bitnami.adopt, "pravega": pravega.adopt, "backup": backUpAndRestore, "recovery": recoverQuorum,
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				story(newSite(t, name))
			})
		}
	})
	t.Run("fencing", func(t *testing.T) { fenceOldMembers(newSite(t, "fencing")) })
}

func (s site) plant(service string) {
	for _, path := range []string{"/app", "/app/a", "/app/a/deep", "/app/b"} {
		s.probe("create", service, path, "data of "+path)
	}
}

func (s site) expectTree(service, want string) {
	s.Helper()
	if diff := cmp.Diff(strings.Split(want, "\n"), strings.Split(s.probe("tree", service), "\n")); diff != "" || !strings.Contains(want, "/app/a/deep") {
		s.Errorf("%s has another tree (-want +got):\n%.3000s", service, diff)
	}
}

func (s site) request(kind, name, spec string) {
	s.Helper()
	s.apply(fmt.Sprintf("{apiVersion: zkensemble.io/v1alpha1, kind: %s, metadata: {name: %s}, spec: {ensemble: orders, %s}}", kind, name, spec))
}

func (s site) backUp(name, place string, want v1alpha1.Phase) v1alpha1.ZKBackupStatus {
	s.Helper()
	s.request("ZKBackup", name, place)
	var b v1alpha1.ZKBackup
	if s.eventually(name, func() bool { return s.exists(name, &b) && b.Status.Phase.Final() }); b.Status.Phase != want {
		s.Fatalf("%+v", b.Status)
	}
	return b.Status
}

func (s site) backUpToClaim() v1alpha1.ZKBackupStatus {
	s.apply("{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: vault}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}")
	return s.backUp("to-a-claim", "claim: {name: vault, path: zk}", v1alpha1.PhaseSucceeded)
}

// ownAddress is where pods find this process.
func (s site) ownAddress() string {
	route, err := net.Dial("udp", net.JoinHostPort(s.pod("client").Status.HostIP, "9")) // Nothing is sent.
	s.must(err)
	defer route.Close()
	return route.LocalAddr().(*net.UDPAddr).IP.String()
}

func backUpAndRestore(s site) {
	weed, err := filepath.Abs("bin/weed")
	s.must(err)
	bucket := fmt.Sprintf("s3: {bucket: %s, prefix: zk, endpoint: %q, credentialsSecretName: s3}", s3server.Bucket, s3server.Start(s.T, weed, s.ownAddress()))
	giveKeys := func(s site) {
		s.kubectl("create", "secret", "generic", "s3", "--from-literal=AWS_ACCESS_KEY_ID="+s3server.AccessKey, "--from-literal=AWS_SECRET_ACCESS_KEY="+s3server.SecretKey)
	}
	giveKeys(s)
	s.create(hasty, "backup: {schedule: '@every 15s', keep: 1, "+bucket+"}")
	s.plant("orders")
	s.request("ZKBackup", "astray", strings.Replace(bucket, s3server.Bucket, "missing", 1))
	tree := s.probe("tree", "orders")
	saved := s.backUp("by-hand", "", v1alpha1.PhaseSucceeded)
	s.probe("create", "orders", "/too-late", "")
	s.await("a scheduled success and a failure", func(status v1alpha1.ZKEnsembleStatus) bool {
		b := status.Backup
		return b.LastSuccess != nil && b.LastSuccess.Name != "by-hand" && b.LastFailure != nil && strings.Contains(b.LastFailure.Message, "missing")
	})
	s.expectZK(`orders-\w+: .* at zxid 0x\w+, in s3://`, "backup orders")
	s.kubectl("delete", "namespace", s.namespace, "--wait=false")

	s = newSite(s.T, "restore")
	giveKeys(s)
	s.declare(hasty, "bootstrap: {restore: {"+bucket+", file: misspelt.gz}}")
	s.awaitCondition(v1alpha1.ConditionStalled, saved.File)
	s.change(fmt.Sprintf("{bootstrap: {restore: {file: %s, sha256: %q}}}", saved.File, saved.SHA256))
	if outcome := s.ready().Status.Bootstrap.Outcome; !strings.Contains(outcome, saved.Zxid) {
		s.Errorf("the outcome is %q, want the zxid %s", outcome, saved.Zxid)
	}
	s.expectTree("orders", tree)

	saved = s.backUpToClaim()
	s.kubectl("delete", "zke/orders", "pvc/data-orders-0", "pvc/data-orders-1", "pvc/data-orders-2")
	s.create(hasty, "replicas: 1, storage: {log: {}}, bootstrap: {restore: {claim: {name: vault, path: zk}, file: "+saved.File+"}}")
	s.expectTree("orders", tree)
}

func (s site) recover(spec string) v1alpha1.ZKRecoveryStatus {
	s.Helper()
	s.request("ZKRecovery", "outage", spec)
	var r v1alpha1.ZKRecovery
	s.eventually("the recovery", func() bool { return s.exists("outage", &r) && r.Status.Phase.Final() })
	return r.Status
}

// The two members that are given up come back, with a write that the survivor lacks and enough votes to elect one of themselves.
func fenceOldMembers(s site) {
	s.create(hasty, "")
	s.plant("orders")
	tree, members := s.probe("tree", host("orders-0")), s.ready().Status.Members
	s.cutPower(members[0].Node)
	s.await("the loss of orders-0", func(status v1alpha1.ZKEnsembleStatus) bool { return status.Leader != "" && status.ReadyReplicas == 2 })
	s.probe("create", host("orders-1"), "/lost", "")
	s.cutPower(members[1].Node)
	s.cutPower(members[2].Node)
	power(s, "start-node", members[0].Node)
	e := s.await("the survivor", func(status v1alpha1.ZKEnsembleStatus) bool { return status.Members[0].State == "Electing" })
	if status := s.recover(fmt.Sprint("abandon: [orders-1, orders-2], epoch: ", e.Status.Epoch)); status.Survivor != "orders-0" {
		s.Fatalf("%+v", status)
	}
	power(s, "start-node", members[1].Node)
	power(s, "start-node", members[2].Node)
	s.ready()
	s.expectTree(host("orders-1"), tree)
	s.expectEqualDigests()
	if log := s.kubectl("logs", "orders-1"); !strings.Contains(log, "aside") {
		s.Errorf("orders-1 does not speak of setting files aside:\n%s", log)
	}
}

func recoverQuorum(s site) {
	s.create(hasty, "")
	s.plant("orders")
	tree := s.probe("tree", host("orders-2"))
	s.change("{paused: true}") // Or the operator would replace the two in turn, with no loss.
	s.await("the pause", func(v1alpha1.ZKEnsembleStatus) bool { return true })
	s.kubectl("delete", "pvc", "data-orders-0", "data-orders-1", "--wait=false")
	s.kubectl("delete", "pod", "orders-0", "orders-1")
	s.change("{paused: false}")
	spec := fmt.Sprint("epoch: ", s.awaitCondition(v1alpha1.ConditionStalled, "create a ZKRecovery").Status.Epoch)
	if status := s.recover(spec); status.Phase != v1alpha1.PhaseSucceeded || status.Survivor != "orders-2" || !strings.HasPrefix(status.Zxid, "0x") {
		s.Fatalf("%+v", status)
	}
	s.ready()
	s.expectTree("orders", tree)

	// The request is left in Git, and the survivor restarts.
	s.probe("create", "orders", "/afterwards", "kept")
	s.kubectl("delete", "zkrecovery", "outage")
	before := s.pods()
	s.kubectl("delete", "pod", "orders-2", "--wait=false")
	if status := s.recover(spec); status.Phase != v1alpha1.PhaseFailed {
		s.Fatalf("the second time: %+v", status)
	}
	s.awaitReplaced(before, "orders-2")
	s.expectRestarted(before, "orders-2")
	s.expectNode(host("orders-2"), "/afterwards", "kept")
	s.expectEqualDigests()
	var claim corev1.PersistentVolumeClaim
	if s.exists("data-orders-2", &claim); claim.Annotations["zkensemble.io/recoveries"] != "1" {
		s.Errorf("the survivor's claim has %v", claim.Annotations)
	}
}
