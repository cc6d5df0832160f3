package controllers

import (
	"context"
	"fmt"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/yaml"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
	"github.com/zkensemble/zkensemble/controllers/render"
)

const podMonitorCRD = `
metadata: {name: podmonitors.monitoring.coreos.com}
spec:
  group: monitoring.coreos.com
  scope: Namespaced
  names: {kind: PodMonitor, plural: podmonitors}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]`

func TestAPodMonitorFollowsTheSpecOnceItsCRDExists(t *testing.T) {
	s, told := newSite(t), events.NewFakeRecorder(10)
	own, err := client.New(apiServer, client.Options{}) // A client remembers the kinds that it has seen.
	s.must(err)
	r := podMonitors{&reconciler{client: client.WithFieldOwner(own, render.Manager), uncached: own, events: told}}
	e := &v1alpha1.ZKEnsemble{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: "zk", UID: "mine"}}
	after := func(spec *v1alpha1.Monitoring) (string, error) {
		e.Spec.Monitoring = spec
		_, err := r.Reconcile(t.Context(), e)
		s.must(err)
		live := render.PodMonitor(e)
		err = own.Get(t.Context(), client.ObjectKeyFromObject(e), live)
		return fmt.Sprint(live.Object), err
	}
	if _, _ = after(nil); len(told.Events) != 0 {
		t.Error(<-told.Events)
	}
	if _, _ = after(&v1alpha1.Monitoring{}); len(told.Events) != 1 {
		t.Error("nothing says that the CRD is missing")
	}

	crd := &apiextensionsv1.CustomResourceDefinition{}
	s.must(yaml.Unmarshal([]byte(podMonitorCRD), crd))
	install := envtest.CRDInstallOptions{CRDs: []*apiextensionsv1.CustomResourceDefinition{crd}, MaxTime: patience}
	_, err = envtest.InstallCRDs(apiServer, install)
	s.must(err)
	t.Cleanup(func() {
		s.must(envtest.UninstallCRDs(apiServer, install))
		s.eventually("the CRD to go", func() bool {
			return apierrors.IsNotFound(own.Get(context.Background(), client.ObjectKeyFromObject(crd), crd))
		})
	})
	if got, err := after(&v1alpha1.Monitoring{Interval: "15s"}); err != nil || !strings.Contains(got, "interval:15s") {
		t.Error(got, err)
	}
	if got, err := after(&v1alpha1.Monitoring{}); err != nil || strings.Contains(got, "interval:15s") {
		t.Error(got, err)
	}
	e.UID = "another's"
	if _, err := after(nil); err != nil {
		t.Error("another owner's was deleted:", err)
	}
	e.UID = "mine"
	if _, err := after(nil); !apierrors.IsNotFound(err) {
		t.Error("it was not deleted:", err)
	}
}
