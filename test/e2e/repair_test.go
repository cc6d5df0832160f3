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

// These cost the quorum, or need a different ensemble.
func TestRepair(t *testing.T) {
	installWithHelm(t, chart)
	s := newSite(t, "repair")
	s.create(hasty, "replicas: 1, storage: {log: {}}, chroots: [{path: /apps/a}]")
	s.probe("create", "orders", "/apps/a/greeting", "hello")
	for _, event := range []struct {
		name   string
		happen func(site)
	}{
		{"1 to 3, on empty claims", func(s site) { s.scale(3) }},
		{"observers come and go", observers},
		{"a damaged log", damageLog},
		{"a volume of another ensemble", swapVolume},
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
			return s.kubectl("get", "pvc,secret,pod,svc,cm,sts,pdb,netpol", "-o=name", "-l", v1alpha1.LabelEnsemble) == ""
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
	s.onVolumes(victim.Name, fmt.Sprintf(`[write, /data/zkpeer.identity, "ensemble=\"other\"\nmember=%d\n"]`, victim.ID))
	s.kubectl("delete", "pod", victim.Name, "--wait=false")
	s.Log(s.awaitCondition(v1alpha1.ConditionStalled, `of ensemble "other"`).Status.Members[victim.ID-1].Message)
	s.replace(victim.Name)
}

func (s site) replace(pod string) {
	before := s.pods()
	s.kubectl("annotate", "pod", pod, v1alpha1.AnnotationReplace+"=true")
	s.awaitReplaced(before, pod)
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
	for end := time.Now().Add(8 * time.Second); time.Now().Before(end); time.Sleep(time.Second) {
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
	before := s.pods()
	s.kubectl("annotate", "pod", victim.Name, v1alpha1.AnnotationReplace+"=true")
	s.within(time.Minute+*patience, "Kubernetes to notice the dead node", func() bool { return s.pod(victim.Name).UID != before[victim.Name].UID })
	s.awaitReplaced(before, victim.Name)
	if status := s.ready().Status; status.FailuresTolerated != 0 {
		s.Errorf("three voters on two nodes are said to tolerate %d failures", status.FailuresTolerated)
	}
}

func recreate(s site) {
	s.kubectl("delete", "zke", "orders", "--cascade=foreground")
	s.create(hasty, "storage: {size: 11Gi, log: {}}")
}
