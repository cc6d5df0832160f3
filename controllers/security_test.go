package controllers

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
	"github.com/zkensemble/zkensemble/controllers/pki"
	"github.com/zkensemble/zkensemble/controllers/render"
)

// age replaces the certificates with those that were issued so long ago.
func (s *site) age(by time.Duration) {
	secret, e := get[corev1.Secret](s, "zk-identity"), render.Ensemble{ZKEnsemble: s.ensemble("zk"), Identity: s.identity("zk")}
	old, err := e.Identity.Keyring.Renewed(pki.Need{Ensemble: e.Identity.ID, Holders: e.Holders()}, time.Now().Add(-by))
	s.must(err)
	aged := secret.DeepCopy()
	aged.Data["ca.crt"], aged.Data["members.crt"] = old.Authorities, old.Certificates
	s.must(kube.Patch(s.Context(), aged, client.MergeFrom(secret)))
}

func (s *site) awaitRenewal() (id render.Identity) {
	s.Helper()
	s.eventually("new certificates", func() bool {
		id = s.identity("zk")
		return time.Since(id.Keyring.Certificates.Certificates()[0].NotBefore) < 2*time.Hour
	})
	return id
}

func TestCertificatesAreRenewedWithNoRestartEvenWhilePaused(t *testing.T) {
	s := operated(t)
	pods := s.serve("zk", "{}")
	s.must(s.patch(s.ensemble("zk"), "spec: {paused: true}"))
	s.await("zk", v1alpha1.ReasonPaused)

	s.age(4 * 365 * 24 * time.Hour)
	s.touch(s.ensemble("zk"))

	version := s.awaitRenewal().CertificatesVersion()
	s.must(s.patch(s.ensemble("zk"), "spec: {paused: false}"))
	s.await("zk", v1alpha1.ReasonServing)
	for _, pod := range pods {
		s.eventually("the kubelet to be told", func() bool { return get[corev1.Pod](s, pod.Name).Annotations[render.AnnotationCertificates] == version })
	}
}

func TestLostSecretIsRemadeAndNobodyRestartsUntilAllTrustTheNewCA(t *testing.T) {
	s := operated(t)
	pods := s.serve("zk", "{}")
	s.eventually("the claims to own the Secret", func() bool { return len(get[corev1.Secret](s, "zk-identity").OwnerReferences) == 4 })
	lost := s.identity("zk")

	s.must(kube.Delete(t.Context(), get[corev1.Secret](s, "zk-identity")))
	s.touch(s.ensemble("zk"))

	if remade := s.identity("zk"); remade.ID != lost.ID || remade.Founders != 0 || !bytes.HasSuffix(remade.Keyring.Authorities, lost.Keyring.Authorities) {
		t.Errorf("the members would refuse their volumes, found another ensemble, or be refused: id %s became %s", lost.ID, remade.ID)
	}
	s.eventually("the wait for trust", func() bool {
		set := get[appsv1.StatefulSet](s, "zk")
		s.setStatus(set, fmt.Sprintf("{observedGeneration: %d}", set.Generation))
		return strings.Contains(s.ensemble("zk").Status.Readiness().Message, "the new CA certificate")
	})
	if status := s.ensemble("zk").Status; status.ReadyReplicas != 3 || get[corev1.Pod](s, "zk-1").DeletionTimestamp != nil {
		t.Errorf("%+v", status)
	}

	s.elect(pods, 1, 0) // The members report what they trust now.
	s.eventually("the first restart", func() bool { return get[corev1.Pod](s, "zk-1").DeletionTimestamp != nil })
}

func TestLostSecretDoesNotUpgradeTheMembers(t *testing.T) {
	s := newSite(t)
	stop := s.startOperator("zkpeer:1")
	s.serve("zk", "{}")
	stop()

	s.must(kube.Delete(t.Context(), get[corev1.Secret](s, "zk-identity")))
	s.startOperator("zkpeer:2")

	if image := s.identity("zk").DefaultImage; image != "zkpeer:1" {
		t.Errorf("the ensemble's image became %s", image)
	}
}

func TestMemberIsNotBelievedWithAnothersCertificate(t *testing.T) {
	s := operated(t)
	s.must(s.create("zk", "{}"))
	pods := s.runPods("zk")
	s.mu.Lock()
	s.certificates[pods[2].Status.PodIP] = s.certificates[pods[1].Status.PodIP]
	s.mu.Unlock()
	s.admin.CloseClientConnections() // The operator may have seen the right certificate already.

	s.elect(pods, 1, 0)

	s.eventually("the others to be heard", func() bool { return s.ensemble("zk").Status.ReadyReplicas == 2 })
	s.rest()
	if state := s.ensemble("zk").Status.Members[2].State; state != v1alpha1.StateUnreachable {
		t.Errorf("zk-2 is %s", state)
	}
}

func TestNetworkPolicyFollowsTheSpecAndIsInTheStatus(t *testing.T) {
	s := operated(t)
	s.serve("zk", "{networkPolicy: {allowFrom: [{namespaceSelector: {}}]}}")
	s.must(s.patch(s.ensemble("zk"), "spec: {networkPolicy: null}"))
	said := s.await("zk", v1alpha1.ReasonServing).Status.ClientsFrom
	if clients := get[networkingv1.NetworkPolicy](s, "zk").Spec.Ingress[1].From; len(clients) != 1 || !strings.Contains(said, s.namespace+" only") {
		t.Errorf("it admits %v, and says %q", clients, said)
	}

	s.must(s.patch(s.ensemble("zk"), "spec: {networkPolicy: {allowFrom: [{ipBlock: {cidr: everyone}}]}}"))
	s.awaitStall(v1alpha1.ReasonRefused, "everyone")

	s.must(s.patch(s.ensemble("zk"), "spec: {networkPolicy: {disabled: true}}"))
	s.eventually("the policy to go", func() bool {
		return kube.Get(t.Context(), client.ObjectKey{Namespace: s.namespace, Name: "zk"}, &networkingv1.NetworkPolicy{}) != nil
	})
}

func TestUsersSecretsAreCheckedBeforeAnyRestartAndNeverRepeated(t *testing.T) {
	s := operated(t)
	s.serve("zk", "{}")
	theirs, err := pki.Keyring{}.Renewed(pki.Need{Holders: []pki.Holder{{Name: "server"}}}, time.Now())
	s.must(err)
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: "theirs"}, Data: map[string][]byte{
		"tls.crt": theirs.Certificates, "tls.key": theirs.AuthorityKey, "ca.crt": theirs.Authorities, "alice": []byte("alices-password"),
	}}

	s.must(s.patch(s.ensemble("zk"), "spec: {tls: {secretName: theirs, clientCertificates: Optional}, auth: {usersSecretName: theirs}}"))
	s.await("zk", v1alpha1.ReasonSecretMissing)
	s.must(kube.Create(t.Context(), secret))
	s.touch(s.ensemble("zk"))
	s.awaitStall(v1alpha1.ReasonInvalidSpec, "the Secret theirs must have a PEM certificate in tls.crt, and its unencrypted key")
	if get[appsv1.StatefulSet](s, "zk").Generation != 1 {
		t.Error("the pod template changed")
	}

	secret.Data["tls.key"] = theirs.MemberKeys["server"]
	s.must(kube.Update(t.Context(), secret))
	s.touch(s.ensemble("zk"))
	s.await("zk", v1alpha1.ReasonRollingOut)
	if published := get[corev1.ConfigMap](s, "zk-ca").Data["ca.crt"]; published != string(theirs.Authorities) {
		t.Error(published)
	}

	id := s.identity("zk")
	secrets := []string{id.Secret, "alices-password"}
	for _, key := range []pki.PEM{id.Keyring.AuthorityKey, id.Keyring.MemberKeys["zk-0"], theirs.AuthorityKey, theirs.MemberKeys["server"]} {
		secrets = append(secrets, strings.Split(string(key), "\n")[2], base64.StdEncoding.EncodeToString(key))
	}
	for _, list := range []client.ObjectList{&v1alpha1.ZKEnsembleList{}, &corev1.ConfigMapList{}, &corev1.EventList{}, &appsv1.StatefulSetList{}, &corev1.PodList{}} {
		s.must(kube.List(t.Context(), list, client.InNamespace(s.namespace)))
		text, err := json.Marshal(list)
		s.must(err)
		if slices.ContainsFunc(secrets, func(secret string) bool { return bytes.Contains(text, []byte(secret)) }) {
			t.Errorf("a secret is in a %T", list)
		}
	}
}
