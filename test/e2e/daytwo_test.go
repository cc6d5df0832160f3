//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"testing"
	"time"

	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
)

// The same sessions live through all of this.
func TestDayTwo(t *testing.T) {
	installWithHelm(t, chart)
	s := newSite(t, "day-two")
	s.create("", "")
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
		{"a power cut on the leader's node", func(s site) { cutLeadersPower(s, clients) }},
		{"new keys, and an operator restart in mid-rollout", restartOperator},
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
	s.expectRollout(func() { s.change(change) })
}

func (s site) expectRollout(cause func()) {
	s.Helper()
	before, epoch := s.pods(), s.ready().Status.Epoch
	cause()
	s.awaitReplaced(before, slices.Collect(maps.Keys(before))...)
	if elections := s.ready().Status.Epoch - epoch; elections != 1 {
		s.Errorf("the rollout took %d elections", elections)
	}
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
			err := kube.SubResource("eviction").Create(s.Context(), &pod, &policyv1.Eviction{DeleteOptions: &metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}})
			if !apierrors.HasStatusCause(err, policyv1.DisruptionBudgetCause) {
				s.Errorf("a second drain would take %s: %v", name, err)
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

func cutLeadersPower(s site, clients *load) {
	leader := s.ready().Status.Leader
	node := s.pod(leader).Spec.NodeName
	// Earlier restarts may have moved every session off this member. One of its connections is the question itself.
	loads := []*load{clients}
	for regexp.MustCompile(`Connections: [01]\n`).MatchString(s.probe("srvr", host(leader))) {
		loads = append(loads, startLoad(s))
	}
	cut := time.Now()
	s.cutPower(node)
	s.await("a new leader", func(status v1alpha1.ZKEnsembleStatus) bool { return status.Leader != "" && status.Leader != leader })
	s.Logf("the status had a new leader after %v", since(cut))
	s.eventually("the member to leave the Service", func() bool { return s.pod(leader).Labels[v1alpha1.LabelInService] == "false" })
	s.Logf("the dead member was out of the Service after %v", since(cut))
	for _, l := range loads {
		l.check(s)
	}
	s.Logf("every client had written again after %v", since(cut))
	if !isReady(s.pod(leader)) {
		s.Error("the clients came back only once Kubernetes had noticed")
	}
	power(s, "start-node", node)
}

func restartOperator(s site) {
	before := s.pods()
	s.kubectl("patch", "secret", "orders-identity", "--type=merge", "--patch=data: {ca.key: null}")
	s.kubectl("annotate", "zke", "orders", v1alpha1.AnnotationRestart+"=1")
	s.eventually("the first restart", func() bool { return len(s.restartedSince(before)) > 0 })
	site{s.T, operatorNamespace}.kubectl("delete", "pods", "--grace-period=0", "--force", "-l", "app.kubernetes.io/name=zkoperator")
	s.awaitReplaced(before, slices.Collect(maps.Keys(before))...)
}
