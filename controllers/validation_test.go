package controllers

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
	"github.com/zkensemble/zkensemble/controllers/render"
)

func (s *site) expect(what string, err error, refusal string) {
	s.Helper()
	if (err == nil) != (refusal == "") || err != nil && !strings.Contains(err.Error(), refusal) {
		s.Errorf("%s: got %v, want %q", what, err, refusal)
	}
}

func TestEmptySpecIsThreeDurableVoters(t *testing.T) {
	s := newSite(t)
	s.must(s.create("a", "null"))
	e := s.ensemble("a")
	if e.Spec.Replicas != 3 || e.Spec.FirstID != 1 || e.Spec.Storage.Size.String() != "10Gi" || e.Spec.Storage.WhenDeleted != v1alpha1.Retain {
		t.Errorf("%+v", e.Spec)
	}
	if e.Status.ObservedGeneration != -1 {
		t.Error("Flux would take an ensemble that the operator has not seen for a healthy one")
	}
}

func TestNamesThatWouldBreakLaterAreRefusedOnApply(t *testing.T) {
	s := newSite(t)
	for name, refusal := range map[string]string{
		strings.Repeat("a", 43): "", strings.Repeat("a", 44): "at most 43",
		"1st": "valid Service name", "a.b": "valid Service name", "a-observer": "must not end in", "a-peers": "must not end in",
	} {
		s.expect(name, s.create(name, "{}"), refusal)
	}
}

func TestSpecsOnApply(t *testing.T) {
	s := newSite(t)
	cases := map[string]string{
		"{replicas: 2}": "1, 3, 5 or 7", "{replicas: 0}": "set hibernated",
		"{observers: 154}": "", "{observers: 155}": "highest id is 254",
		"{storage: {size: 10}}": "give a unit", "{storage: {size: 1.5Gi, log: {}}}": "",
		"{config: {jute.maxbuffer: 6e+07, snapSizeLimitInKb: 8589934592}}": "", "{config: {tickTime: 1.5}}": "config.tickTime",
		"{config: {server.4: x}}": "operator owns", `{config: {"dataDir ": x}}`: "a key holds only",
		"{chroots: [{path: /a/.b}]}": "", "{chroots: [{path: a}]}": "absolute", "{chroots: [{path: /a/}]}": "absolute",
		"{chroots: [{path: /a/../b}]}": "absolute", "{chroots: [{path: /zookeeper/quota}]}": "outside /zookeeper",
		"{chroots: [{path: /a, acl: [{scheme: world, id: anyone, permissions: all}]}]}": "permissions",
		"{tls: {dnsNames: ['*.example.com']}}":                                          "", "{tls: {dnsNames: [10.0.0.1]}}": "dnsNames", "{tls: {secretName: a, dnsNames: [b]}}": "instead",
		"{tls: {clientCertificates: Required}}": "needs clientCASecretName", "{tls: {clientCASecretName: a}}": "no effect",
		"{tls: {secretName: a, clientCertificates: Optional}, auth: {required: true}}": "", "{tls: {}, auth: {required: true}}": "refuse every client",
		"{auth: {superUser: a}}": "is a SASL user", "{auth: {usersSecretName: a, jaasSecretName: b}}": "not both", "{auth: {usersSecretName: ../a}}": "usersSecretName",
		"{config: {admin.tokenFile: x}}": "admin port", "{config: {ssl.enabledProtocols: TLSv1.3}}": "", "{config: {admin.needClientAuth: x}}": "admin port",
		"{resources: {limits: {cpu: 1, memory: 1e9}, requests: {cpu: '0.5'}}}": "", "{resources: {limits: {cpu: '1e1.5'}}}": "quantity", "{resources: {requests: {cpu: '1e1.5'}}}": "quantity",
	}
	withAll := &v1alpha1.ZKEnsemble{Spec: v1alpha1.ZKEnsembleSpec{
		Storage: v1alpha1.Storage{Log: &v1alpha1.Volume{}}, TLS: &v1alpha1.TLS{ClientCertificates: v1alpha1.ClientCertificatesRequired},
		Auth: v1alpha1.Auth{UsersSecretName: "a", SuperUser: "a", Required: true},
	}}
	for key := range (render.Ensemble{ZKEnsemble: withAll}).OwnedSettings() {
		family := regexp.MustCompile(`^\w+(\.\w+)?`).FindString(key)
		for repeats := range 3 { // The operator takes one prefix off, and the member another.
			cases["{config: {"+strings.Repeat("zookeeper.", repeats)+key+": x}}"] = family
		}
	}
	for spec, refusal := range cases {
		s.expect(spec, s.create(fmt.Sprint("e", counter.Add(1)), spec), refusal)
	}
	s.must(kube.List(t.Context(), &v1alpha1.ZKEnsembleList{})) // One that could not be decoded would stop the operator for all.
}

func TestChangesOnApply(t *testing.T) {
	s := newSite(t)
	s.must(s.create("a", "{}"))
	for _, c := range []struct{ change, refusal string }{
		{"{storage: {size: 20Gi}}", ""},
		{"{storage: {size: 20480Mi}}", ""},
		{"{storage: {size: 20G}}", "cannot shrink"},
		{"{storage: null}", "cannot shrink"},
		{"{storage: {storageClassName: fast}}", "cannot be changed"},
		{"{storage: {log: {}}}", "cannot be added"},
		{"{firstID: 11}", "for life"},
	} {
		s.expect(c.change, s.patch(s.ensemble("a"), "spec: "+c.change), c.refusal)
	}
	for replicas, refusal := range map[int]string{5: "", 4: "1, 3, 5 or 7", 0: "set hibernated"} {
		patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, replicas))
		scale := &unstructured.Unstructured{}
		scale.SetGroupVersionKind(autoscalingv1.SchemeGroupVersion.WithKind("Scale"))
		target := &unstructured.Unstructured{}
		target.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(ensembleKind))
		target.SetNamespace(s.namespace)
		target.SetName("a")
		s.expect(fmt.Sprint("scale to ", replicas), kube.SubResource("scale").Patch(t.Context(), target, patch, client.WithSubResourceBody(scale)), refusal)
	}
}

func TestSamplesComeUpUnderTheRestrictedPodSecurityStandard(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.startOperator("zkpeer:1.0.0")
	files, _ := filepath.Glob("../config/samples/*.yaml")
	if len(files) == 0 {
		t.Fatal("no samples")
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		s.must(err)
		var e v1alpha1.ZKEnsemble
		s.must(yaml.UnmarshalStrict(text, &e))
		e.Namespace = s.namespace
		s.must(kube.Create(t.Context(), &e))
		s.runPods(e.Name)
		if warnings := s.await(e.Name, v1alpha1.ReasonFounding).Status.ConfigWarnings; len(warnings) > 0 {
			t.Errorf("%s: %v", file, warnings)
		}
	}
}
