package controllers

import (
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
)

func operated(t *testing.T) *site {
	t.Parallel()
	s := newSite(t)
	s.startOperator("zkpeer:1.0.0")
	return s
}

func (s *site) touch(object client.Object) {
	s.must(s.patch(object, "metadata: {annotations: {touched: v"+object.GetResourceVersion()+"}}"))
}

func TestNewLeaderShowsInStatusLabelsAndEvents(t *testing.T) {
	s := operated(t)
	pods := s.serve("zk", "{}")

	s.elect(pods, 2, 1, 0)

	s.eventually("the status", func() bool {
		status := s.ensemble("zk").Status
		return status.Leader == "zk-1" && status.Epoch == 2 && status.ReadyReplicas == 2
	})
	s.eventually("the labels", func() bool {
		return get[corev1.Pod](s, "zk-1").Labels[v1alpha1.LabelRole] == "leader" && get[corev1.Pod](s, "zk-0").Labels[v1alpha1.LabelInService] == "false"
	})
	s.eventually("the Event", func() bool {
		var events corev1.EventList
		s.must(kube.List(t.Context(), &events, client.InNamespace(s.namespace)))
		return slices.ContainsFunc(events.Items, func(e corev1.Event) bool { return e.Message == "zk-1 leads epoch 2" })
	})
}

func TestNothingIsWrittenWhenNothingHasChanged(t *testing.T) {
	s := operated(t)
	s.serve("zk", "{storage: {log: {}}, tls: {}, service: {type: NodePort}, resources: {limits: {cpu: '0.5'}}, podTemplate: {spec: {containers: [{name: zkpeer, env: [{name: A}]}]}}}")
	before := s.rest()

	s.touch(get[corev1.Service](s, "zk"))

	if after := s.rest(); after != before {
		t.Errorf("%d writes", after-before)
	}
	if e := s.ensemble("zk"); e.Generation != 1 || len(e.Finalizers) > 0 {
		t.Errorf("the operator changed the spec, or would hold up a deletion: %+v", e.ObjectMeta)
	}
}

func TestNewOperatorRestartsNobodyAndListsOlderImages(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	stop := s.startOperator("zkpeer:1.0.0")
	s.serve("zk", "{}")
	before := s.rest()
	stop()

	s.startOperator("zkpeer:1.1.0")

	s.eventually("the list", func() bool { return len(s.ensemble("zk").Status.OnOlderImage) == 3 })
	if after := s.rest(); after != before+1 {
		t.Errorf("%d writes, want only that of the status", after-before)
	}
}

func TestObjectsAreRestoredUnlessPaused(t *testing.T) {
	s := operated(t)
	s.serve("zk", "{service: {annotations: {a: b}}}")
	s.must(s.patch(s.ensemble("zk"), "spec: {paused: true, service: null}"))
	s.await("zk", v1alpha1.ReasonPaused)
	before := s.rest()

	s.must(s.patch(get[corev1.Service](s, "zk-peers"), "spec: {publishNotReadyAddresses: false}"))
	s.must(kube.Delete(t.Context(), get[corev1.ConfigMap](s, "zk-config")))
	if s.rest() != before {
		t.Error("a paused ensemble was changed")
	}

	s.must(s.patch(s.ensemble("zk"), "spec: {paused: false}"))
	get[corev1.ConfigMap](s, "zk-config")
	s.eventually("the Services", func() bool {
		return get[corev1.Service](s, "zk-peers").Spec.PublishNotReadyAddresses && get[corev1.Service](s, "zk").Annotations["a"] == ""
	})
}

func TestInvalidSpecStallsAndTouchesNoPod(t *testing.T) {
	s := operated(t)
	s.serve("zk", "{config: {maxClientCnxn: 5}}")
	if warnings := s.ensemble("zk").Status.ConfigWarnings; len(warnings) != 1 || !strings.Contains(warnings[0], "did you mean maxClientCnxns") {
		t.Errorf("warnings: %v", warnings)
	}

	s.must(s.patch(s.ensemble("zk"), "spec: {config: {syncLimit: soon}}"))
	s.awaitStall(v1alpha1.ReasonInvalidSpec, "syncLimit")

	s.must(s.patch(s.ensemble("zk"), `spec: {config: {syncLimit: null}, service: {annotations: {"not a key": x}}}`))
	s.awaitStall(v1alpha1.ReasonRefused, "not a key")

	if get[appsv1.StatefulSet](s, "zk").Generation != 1 {
		t.Error("the pod template changed")
	}
}

func TestAnothersObjectIsNotTakenOver(t *testing.T) {
	s := operated(t)
	theirs := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: "zk"}}
	theirs.Spec.Ports = []corev1.ServicePort{{Port: 1}}
	s.must(kube.Create(t.Context(), theirs))

	s.must(s.create("zk", "{}"))

	s.awaitStall(v1alpha1.ReasonNameTaken, "a Service named zk")
	if get[corev1.Service](s, "zk").ResourceVersion != theirs.ResourceVersion {
		t.Error("their Service was changed")
	}
}

func TestRecreatedEnsembleDoesNotAdoptDataThatIsBeingDeleted(t *testing.T) {
	s := operated(t)
	s.serve("zk", "{storage: {whenDeleted: Delete}}")
	s.eventually("the ensemble to own its claims", func() bool {
		return !slices.ContainsFunc([]string{"data-zk-0", "data-zk-1", "data-zk-2"}, func(name string) bool {
			return len(get[corev1.PersistentVolumeClaim](s, name).OwnerReferences) == 0
		})
	})

	s.must(kube.Delete(t.Context(), s.ensemble("zk")))
	s.must(s.create("zk", "{}"))

	if ready := s.await("zk", v1alpha1.ReasonFounding).Status.Readiness(); !strings.Contains(ready.Message, "an earlier ensemble") {
		t.Errorf("%+v", ready)
	}
}

func TestOnlyTheIntendedClaimsAreDeleted(t *testing.T) {
	s := operated(t)
	s.serve("zk", "{storage: {log: {}}}")
	s.serve("zk-1", "{}")

	s.must(kube.Delete(t.Context(), get[corev1.PersistentVolumeClaim](s, "log-zk-1")))

	s.eventually("the pod to go", func() bool { return get[corev1.Pod](s, "zk-1").DeletionTimestamp != nil })
	var claims corev1.PersistentVolumeClaimList
	s.must(kube.List(t.Context(), &claims, client.InNamespace(s.namespace)))
	for _, c := range claims.Items {
		if intended := c.Name == "data-zk-1" || c.Name == "log-zk-1"; (c.DeletionTimestamp != nil) != intended {
			t.Errorf("%s: deleted at %v", c.Name, c.DeletionTimestamp)
		}
	}
}

func TestVolumesGrowAndPodsStay(t *testing.T) {
	s := operated(t)
	s.must(s.createYAML("{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: " + s.namespace + "}, provisioner: a/b, allowVolumeExpansion: true}"))
	pods := s.serve("zk", "{storage: {storageClassName: "+s.namespace+"}}")
	claim := func(pod *corev1.Pod) *corev1.PersistentVolumeClaim {
		return get[corev1.PersistentVolumeClaim](s, "data-"+pod.Name)
	}
	for _, pod := range pods {
		s.setStatus(claim(pod), "{phase: Bound, capacity: {storage: 10Gi}}")
	}

	s.must(s.patch(s.ensemble("zk"), "spec: {storage: {size: 20Gi}}"))

	// There is no garbage collector here to orphan the pods.
	s.eventually("an orphaning delete", func() bool { return slices.Contains(get[appsv1.StatefulSet](s, "zk").Finalizers, "orphan") })
	s.must(s.patch(get[appsv1.StatefulSet](s, "zk"), "metadata: {finalizers: null}"))
	s.await("zk", v1alpha1.ReasonGrowingVolumes)
	for _, pod := range pods {
		s.eventually("the request", func() bool { return claim(pod).Spec.Resources.Requests.Storage().String() == "20Gi" })
		s.setStatus(claim(pod), "{capacity: {storage: 20Gi}}")
	}
	s.await("zk", v1alpha1.ReasonServing)
	if set := get[appsv1.StatefulSet](s, "zk").Spec; *set.Replicas != 3 || set.VolumeClaimTemplates[0].Spec.Resources.Requests.Storage().String() != "20Gi" {
		t.Errorf("%+v", set)
	}
}

func TestFullDiskIsNamedInTheStatus(t *testing.T) {
	s := operated(t)
	pods := s.serve("zk", "{}")

	s.setStatus(pods[2], `{conditions: [{type: Ready, status: "False"}], containerStatuses: [{name: zkpeer, restartCount: 2,
  state: {waiting: {reason: CrashLoopBackOff}},
  lastState: {terminated: {exitCode: 1, message: "loading\nzkpeer: write /data/version-2/log.1: no space left on device\n"}}}]}`)

	s.awaitStall(v1alpha1.ReasonDegraded, "zk-2 is failing (zkpeer exited with status 1: zkpeer: write /data/version-2/log.1: no space left on device)")
}
