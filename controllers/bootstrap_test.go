package controllers

import (
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
)

func TestABootstrapChangesOnlyInSafeWays(t *testing.T) {
	s := newSite(t)
	const migrate, adopt = "{bootstrap: {migrate: {from: 'a:2181', step: %s}}}", "{bootstrap: {adopt: {from: Bitnami}}}"
	for i, c := range []struct{ first, then, refusal string }{
		{"{}", adopt, "for a new ensemble"},
		{adopt, "{bootstrap: null}", "cannot be added or removed"},
		{adopt, "{bootstrap: {adopt: {from: Pravega}}}", "cannot be changed"},
		{"{bootstrap: {restore: {claim: {name: a}}}}", "{bootstrap: {restore: {claim: {path: a/../b}}}}", "should match"},
		{"{bootstrap: {restore: {claim: {name: a}}}}", "{bootstrap: null}", ""},
		{fmt.Sprintf(migrate, "Check"), fmt.Sprintf(migrate, "Finish"), "comes after Move"},
		{fmt.Sprintf(migrate, "Finish"), fmt.Sprintf(migrate, "RollBack"), "cannot be rolled back"},
		{fmt.Sprintf(migrate, "Move"), "{bootstrap: null}", "must stay"},
		{fmt.Sprintf(migrate, "Finish"), "{bootstrap: null}", "must stay"},
		{fmt.Sprintf(migrate, "Move"), fmt.Sprintf(migrate, "RollBack"), ""},
	} {
		name := fmt.Sprint("zk", i)
		s.must(s.create(name, c.first))
		s.expect(c.first+" then "+c.then, s.patch(s.ensemble(name), "spec: "+c.then), c.refusal)
	}

	s.must(s.create("moved", fmt.Sprintf(migrate, "Finish")))
	moved := s.ensemble("moved")
	moved.Status.Bootstrap.Outcome = "moved"
	s.must(kube.Status().Update(t.Context(), moved))
	for _, c := range []struct{ then, refusal string }{
		{fmt.Sprintf(migrate, "Move"), ""}, // A commit is reverted.
		{fmt.Sprintf(migrate, "RollBack"), "the move is over"},
		{"{bootstrap: null}", ""},
	} {
		s.expect("after the move, "+c.then, s.patch(s.ensemble("moved"), "spec: "+c.then), c.refusal)
	}
}

func TestNothingIsFoundedOverAPredecessorsClaim(t *testing.T) {
	t.Parallel()
	for from, labels := range map[string]string{"Bitnami": "app.kubernetes.io/component: zookeeper", "Pravega": "app: zk, uid: its-uid"} {
		s := newSite(t)
		s.createClaim("data-zk-1", labels)
		s.must(s.create("zk", "{}"))
		s.startOperator("zkpeer:1.0.0")
		s.awaitStall(v1alpha1.ReasonNameTaken, "adopt.from: "+from)
		if kube.Get(t.Context(), client.ObjectKey{Namespace: s.namespace, Name: "zk"}, &appsv1.StatefulSet{}) == nil {
			t.Errorf("there is a StatefulSet over a claim of %s", from)
		}
	}
}

func TestAdoptionStopsWhilePravegaWouldDeleteTheClaims(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.must(client.IgnoreAlreadyExists(s.createYAML(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: zookeeperclusters.zookeeper.pravega.io},
  spec: {group: zookeeper.pravega.io, scope: Namespaced, names: {kind: ZookeeperCluster, plural: zookeeperclusters},
  versions: [{name: v1beta1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`)))
	s.eventually("Pravega's kind", func() bool {
		return s.createYAML(`{apiVersion: zookeeper.pravega.io/v1beta1, kind: ZookeeperCluster, metadata: {name: zk, namespace: `+s.namespace+`},
  spec: {persistence: {reclaimPolicy: Delete}}}`) == nil
	})
	s.createClaim("data-zk-0", "app: zk, uid: its-uid")
	s.must(s.create("zk", "{replicas: 1, config: {skipACL: 'yes'}, bootstrap: {adopt: {from: Pravega}}}"))
	s.startOperator("zkpeer:1.0.0")
	s.awaitStall(v1alpha1.ReasonAdopting, "reclaimPolicy to Retain")
}

func (s *site) createClaim(name, labels string) {
	s.must(s.createYAML(fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {namespace: %s, name: %s, labels: {%s}},
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`, s.namespace, name, labels)))
}
