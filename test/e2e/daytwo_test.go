//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
)

// The same sessions live through all of this.
func TestDayTwo(t *testing.T) {
	installWithHelm(t)
	s := newSite(t, "day-two")
	s.create("")
	clients := startLoad(s)
	for _, event := range []struct {
		name   string
		happen func(site)
	}{
		{"3 to 5", func(s site) { s.scale(5) }},
		{"5 to 3", func(s site) { s.scale(3) }},
		{"3 to 1", func(s site) { s.scale(1) }},
		{"1 to 3, on old claims", func(s site) { s.scale(3) }},
		{"3 to 5, on old claims, and back", func(s site) { s.scale(5); s.scale(3) }},
		{"a rollout", func(s site) { s.rollOut(`{resources: {limits: {memory: 512Mi}}}`) }},
		{"an image that does not exist", func(s site) { badImage(s, "localhost/zkensemble/zkpeer:missing", "cannot pull") }},
		{"an image that crashes", func(s site) { badImage(s, probeImage, "exited with status 1") }},
		{"a drain of the leader's node", drainLeader},
		{"a deleted claim", deleteFirstClaim},
		{"a power cut on the leader's node", cutLeadersPower},
		{"an operator restart in mid-rollout", restartOperator},
	} {
		s.stage(event.name, func(s site) {
			event.happen(s)
			s.ready()
			clients.check(s)
		})
	}
	clients.finish(s)
	s.expectStatusToAgreeWithMembers()
}

func (s site) scale(replicas int32) {
	s.Helper()
	before := s.pods()
	s.kubectl("scale", "zke", "orders", fmt.Sprint("--replicas=", replicas))
	if status := s.ready().Status; status.ReadyReplicas != replicas || len(s.pods()) != int(replicas) {
		s.Errorf("scaled to %+v", status)
	}
	s.expectRestarted(before)
}

func (s site) rollOut(change string) {
	s.Helper()
	before, epoch := s.pods(), s.ready().Status.Epoch
	s.change(change)
	if elections := s.ready().Status.Epoch - epoch; elections != 1 {
		s.Errorf("the rollout took %d elections", elections)
	}
	s.expectRestarted(before, slices.Sorted(maps.Keys(before))...)
}

func badImage(s site, image, symptom string) {
	before, victim := s.pods(), s.follower().Name
	s.change("{image: '" + image + "'}")
	s.awaitCondition(v1alpha1.ConditionStalled, symptom)
	s.change("{image: null}")
	s.ready()
	s.expectRestarted(before, victim)
}

func drainLeader(s site) {
	leader := s.ready().Status.Leader
	node := s.pod(leader).Spec.NodeName
	s.kubectl("cordon", node)
	s.Cleanup(func() { s.kubectl("uncordon", node) })
	s.await("a hand-off", func(status v1alpha1.ZKEnsembleStatus) bool { return status.Leader != "" && status.Leader != leader })
	before := s.pods()
	s.kubectl("drain", node, "--pod-selector="+v1alpha1.LabelEnsemble, "--timeout="+patience.String())
	s.awaitCondition(v1alpha1.ConditionReconciling, leader)

	for name, pod := range before {
		if name != leader {
			out, err := s.kubectlCommand("drain", pod.Spec.NodeName, "--pod-selector="+v1alpha1.LabelEnsemble, "--dry-run=server", "--timeout=2s").CombinedOutput()
			if err == nil || !strings.Contains(string(out), "disruption budget") {
				s.Errorf("a second drain would take %s: %s", name, out)
			}
		}
	}
	s.kubectl("uncordon", node)
	s.awaitReplaced(before, leader)
}

func deleteFirstClaim(s site) {
	before := s.pods()
	s.kubectl("delete", "pvc", "data-orders-0", "--wait=false")
	s.awaitReplaced(before, "orders-0")
	s.expectRestarted(before, "orders-0")
}

func (s site) cutPower(node string) {
	power(s, "stop-node", node)
	s.Cleanup(func() { power(s, "start-node", node) })
}

func cutLeadersPower(s site) {
	leader := s.ready().Status.Leader
	node := s.pod(leader).Spec.NodeName
	s.cutPower(node)
	cut := time.Now()
	s.await("a new leader", func(status v1alpha1.ZKEnsembleStatus) bool { return status.Leader != "" && status.Leader != leader })
	s.Logf("the status had a new leader after %v", since(cut))
	s.eventually("the member to leave the Service", func() bool { return s.pod(leader).Labels[v1alpha1.LabelInService] == "false" })
	s.Logf("the dead member was out of the Service after %v", since(cut))
	s.awaitCondition(v1alpha1.ConditionReconciling, node+", which is down")
	s.Logf("Kubernetes noticed after %v", since(cut))
	power(s, "start-node", node)
}

func restartOperator(s site) {
	before := s.pods()
	s.kubectl("annotate", "zke", "orders", v1alpha1.AnnotationRestart+"=1")
	s.eventually("the first restart", func() bool { return len(s.restartedSince(before)) > 0 })
	site{s.T, operatorNamespace}.kubectl("delete", "pods", "--grace-period=0", "--force", "-l", "app.kubernetes.io/name=zkoperator")
	s.awaitReplaced(before, slices.Collect(maps.Keys(before))...)
}

// These cost the quorum, or need a different ensemble.
func TestRepair(t *testing.T) {
	installWithHelm(t)
	s := newSite(t, "repair")
	s.create("replicas: 1, storage: {log: {}}, chroots: [{path: /apps/a}]")
	s.probe("create", "orders", "/apps/a/greeting", "hello")
	for _, event := range []struct {
		name   string
		happen func(site)
	}{
		{"1 to 3, on empty claims", func(s site) { s.scale(3) }},
		{"observers come and go", observers},
		{"a damaged log", damageLog},
		{"a volume of another member", swapVolume},
		{"hibernation", hibernate},
		{"a lost Secret", loseSecret},
		{"volumes that cannot grow are replaced", outgrowVolumes},
		{"one wiped, one behind and one down", wipedBehindAndDown},
		{"a member on a dead node is replaced", replaceStranded},
		{"the ensemble is deleted and created again", recreate},
	} {
		s.stage(event.name, func(s site) {
			event.happen(s)
			s.ready()
			s.expectNode("orders", "/apps/a/greeting", "hello")
			s.expectEqualDigests()
		})
	}
	s.stage("deletion takes the claims and the Secret if the spec says so", func(s site) {
		s.change("{storage: {whenDeleted: Delete}}")
		s.ready()
		s.kubectl("delete", "zke", "orders")
		s.eventually("nothing to be left", func() bool {
			return s.kubectl("get", "pvc,secret,pod,svc,cm,sts,pdb", "-o=name", "-l", v1alpha1.LabelEnsemble) == ""
		})
	})
}

func observers(s site) {
	before := s.pods()
	s.change("{observers: 2}")
	s.expectStatusToAgreeWithMembers()
	if members := s.ready().Status.Members; len(members) != 5 || members[4].Role != v1alpha1.RoleObserver || members[4].ID != 102 {
		s.Errorf("%+v", members)
	}
	s.expectNode("orders-observer", "/apps/a/greeting", "hello")
	s.change("{observers: 0, storage: {whenScaled: Delete}}")
	s.eventually("their claims to go", func() bool { return !s.exists("data-orders-observer-1", &corev1.PersistentVolumeClaim{}) })
	s.expectRestarted(before)
}

// onVolumes runs the probe beside a member, with its volumes.
func (s site) onVolumes(member, args string) {
	s.runProbe("intruder",
		fmt.Sprintf("nodeName: %s, volumes: [{name: data, persistentVolumeClaim: {claimName: data-%s}}, {name: log, persistentVolumeClaim: {claimName: log-%[2]s}}]",
			s.pod(member).Spec.NodeName, member),
		"args: "+args+", volumeMounts: [{name: data, mountPath: /data}, {name: log, mountPath: /log}]")
	s.kubectl("wait", "pod/intruder", "--for=jsonpath={.status.phase}=Succeeded")
	s.kubectl("delete", "pod/intruder")
}

func damageLog(s site) {
	before, victim := s.pods(), s.follower().Name
	for i := range 5 {
		s.probe("create", "orders", fmt.Sprint("/before-damage-", i), "x")
	}
	s.onVolumes(victim, "[damage, /log/version-2/log.*]")
	s.kubectl("delete", "pod", victim, "--wait=false")
	s.awaitReplaced(before, victim)
	if log := s.kubectl("logs", victim); !strings.Contains(log, "aside") {
		s.Errorf("%s does not speak of setting files aside:\n%s", victim, log)
	}
}

func swapVolume(s site) {
	victim := s.follower()
	s.onVolumes(victim.Name, "[write, /data/myid, '9']")
	s.kubectl("delete", "pod", victim.Name, "--wait=false")
	s.Log(s.awaitCondition(v1alpha1.ConditionStalled, "myid").Status.Members[victim.ID-1].Message)
	s.replace(victim.Name)
}

func (s site) replace(pod string) {
	before := s.pods()
	s.kubectl("annotate", "pod", pod, v1alpha1.AnnotationReplace+"=true")
	s.awaitReplaced(before, pod)
}

func hibernate(s site) {
	s.change("{hibernated: true}")
	if s.ready(); len(s.pods()) > 0 {
		s.Error("pods are left")
	}
	s.change("{hibernated: false}")
}

func loseSecret(s site) {
	before := s.pods()
	s.kubectl("delete", "secret", "orders-identity")
	s.kubectl("annotate", "zke", "orders", "look=now")
	s.awaitReplaced(before, slices.Collect(maps.Keys(before))...)
}

// Neither cluster's storage class can expand a volume.
func outgrowVolumes(s site) {
	before := s.pods()
	s.change("{storage: {size: 11Gi}}")
	s.awaitCondition(v1alpha1.ConditionStalled, "to move to a new volume of 11Gi")
	s.expectRestarted(before)
	s.kubectl("annotate", "pods", "-l", v1alpha1.LabelEnsemble, v1alpha1.AnnotationReplace+"=true")
	s.awaitReplaced(before, slices.Collect(maps.Keys(before))...)
}

func wipedBehindAndDown(s site) {
	status := s.ready().Status
	behind := s.follower()
	down := status.Members[slices.IndexFunc(status.Members, func(m v1alpha1.MemberStatus) bool { return m.Name == status.Leader })]
	wiped := status.Members[slices.IndexFunc(status.Members, func(m v1alpha1.MemberStatus) bool { return m != behind && m != down })]

	s.cutPower(behind.Node)
	s.probe("create", host(down.Name), "/late", "kept")
	s.cutPower(down.Node)
	s.kubectl("delete", "pvc", "data-"+wiped.Name, "log-"+wiped.Name, "--wait=false")
	s.kubectl("delete", "pod", wiped.Name)
	power(s, "start-node", behind.Node)
	s.await("both to be up and waiting", func(status v1alpha1.ZKEnsembleStatus) bool {
		return status.Members[wiped.ID-1].State == "Empty" && status.Members[behind.ID-1].State == "Electing"
	})

	// Longer than the liveness probe's patience.
	before := s.pods()
	for end := time.Now().Add(75 * time.Second); time.Now().Before(end); time.Sleep(time.Second) {
		if isReady(s.pod(wiped.Name)) || strings.Contains(s.probe("srvr", host(behind.Name)), "Mode:") {
			s.Fatal("a member serves without the only copy of a write")
		}
	}
	s.expectRestarted(before)
	power(s, "start-node", down.Node)
	s.ready()
	s.expectNode("orders", "/late", "kept")
}

func replaceStranded(s site) {
	victim := s.follower()
	s.cutPower(victim.Node)
	s.replace(victim.Name)
	if status := s.ready().Status; status.FailuresTolerated != 0 {
		s.Errorf("three voters on two nodes are said to tolerate %d failures", status.FailuresTolerated)
	}
}

func recreate(s site) {
	s.kubectl("delete", "zke", "orders", "--cascade=foreground")
	s.create("storage: {size: 11Gi, log: {}}")
}
