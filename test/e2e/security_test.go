//go:build e2e

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
	"github.com/zkensemble/zkensemble/controllers/pki"
	"github.com/zkensemble/zkensemble/controllers/render"
	"github.com/zkensemble/zkensemble/peer/adminapi"
	peerpki "github.com/zkensemble/zkensemble/peer/pki"
)

const year = 365 * 24 * time.Hour

func TestSecurity(t *testing.T) {
	installWithHelm(t, chart)
	s := newSite(t, "security")
	s.create(hasty, "")
	s.probe("create", "orders", "/greeting", "hello")

	s.stage("only the operator can manage a member", onlyTheOperatorManages)
	s.stage("renewal needs no restart and no election", renew)
	s.stage("a deleted Secret costs one rollout", loseSecret)
	s.stage("it wakes with expired certificates, and secures open links under load", wakeExpiredAndOpen)
	s.stage("TLS beside plaintext, from the operator's CA", func(s site) {
		s.rollOut("{tls: {}}")
		s.expectNode("orders", "/greeting", "hello")
		s.expectGreetingOverTLS(s.publishedAuthority())
	})
	s.stage("TLS alone, from the user's Secret, for clients that authenticate", lockDown)
	s.stage("no log holds a secret", func(s site) {
		logs := s.kubectl("logs", "--tail=-1", "-l", v1alpha1.LabelEnsemble) + site{s.T, operatorNamespace}.kubectl("logs", "--tail=-1", "deployment/zkoperator")
		for _, secret := range []string{s.identity().Secret, "PRIVATE KEY", "alices-password", "a-wrong-password"} {
			if strings.Contains(logs, secret) {
				s.Errorf("%q was logged", secret)
			}
		}
	})
}

func (s site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s site) secret(name string) *corev1.Secret {
	secret := &corev1.Secret{}
	s.eventually("the Secret "+name, func() bool { return s.exists(name, secret) })
	return secret
}

func (s site) identity() render.Identity {
	id, err := render.IdentityOf(s.secret("orders-identity"))
	s.must(err)
	return id
}

// operatorsKey is in the form that the probe reads: a certificate, its key, and the CAs.
func (s site) operatorsKey() []byte {
	id := s.identity()
	certificate, err := id.Keyring.Operator(id.ID, time.Now())
	s.must(err)
	signer, err := peerpki.AsSigner(certificate.PrivateKey, nil)
	s.must(err)
	key, err := peerpki.EncodeKey(signer)
	s.must(err)
	return slices.Concat(peerpki.EncodeCertificates(certificate.Leaf), key, id.Keyring.Authorities)
}

// try returns what the probe prints, whether it succeeds or not.
func (s site) try(input []byte, args ...string) string {
	cmd := s.probeCommand(args...)
	cmd.Stdin = bytes.NewReader(input)
	out, _ := cmd.CombinedOutput()
	return strings.TrimSpace(string(out))
}

func (s site) admin(input []byte, method, pod, path string) string {
	return s.try(input, "admin", method, "https://"+host(pod)+":8080"+path)
}

func onlyTheOperatorManages(s site) {
	status, k := s.ready().Status, s.identity().Keyring
	member := slices.Concat(k.Certificates, k.MemberKeys["orders-0"], k.Authorities)
	for caller, answer := range map[string]string{
		"plain HTTP":     s.try(nil, "admin", http.MethodPost, "http://"+host(status.Leader)+":8080"+adminapi.PathHandoff),
		"no certificate": s.admin(k.Authorities, http.MethodPost, status.Leader, adminapi.PathHandoff),
		"a member":       s.admin(member, http.MethodPost, status.Leader, adminapi.PathHandoff),
	} {
		if !strings.HasPrefix(answer, "403 ") {
			s.Errorf("%s got %s", caller, answer)
		}
	}
	if answer := s.admin(s.operatorsKey(), http.MethodPost, status.Leader, adminapi.PathHandoff); !strings.HasPrefix(answer, "200") {
		s.Fatal("the operator got", answer)
	}
	s.await("one election", func(now v1alpha1.ZKEnsembleStatus) bool { return now.Epoch == status.Epoch+1 })
}

// age gives the Secret the certificates that it would have had so long ago. The operator sees them at its next look.
func (s site) age(by time.Duration, links render.Links) {
	e := render.Ensemble{ZKEnsemble: s.ready(), Identity: s.identity()}
	var err error
	e.Identity.Keyring, err = e.Identity.Keyring.Renewed(pki.Need{Ensemble: e.Identity.ID, Holders: e.Holders()}, time.Now().Add(-by))
	s.must(err)
	e.Identity.Links = links
	patch, err := json.Marshal(render.NamesOf(e.ZKEnsemble).IdentitySecret(e.Identity))
	s.must(err)
	cmd := s.kubectlCommand("patch", "secret", "orders-identity", "--type=merge", "--patch-file=/dev/stdin")
	cmd.Stdin = bytes.NewReader(patch)
	s.output(cmd)
}

func (s site) poke(args ...string) {
	s.kubectl(slices.Concat([]string{"annotate", "--overwrite"}, args, []string{fmt.Sprint("poked=", time.Now().UnixNano())})...)
}

// awaitAuthorities waits until every member trusts the present CA and no other, and has a certificate with most of a year left.
func (s site) awaitAuthorities() {
	for name := range s.pods() {
		s.eventually(name+" to reload", func() bool {
			k := s.identity().Keyring
			var report adminapi.Status
			body, _ := strings.CutPrefix(s.admin(k.Authorities, http.MethodGet, name, adminapi.PathStatus), "200 ")
			return json.Unmarshal([]byte(body), &report) == nil && report.Certificate != nil &&
				slices.Equal(report.Certificate.Authorities, []string{k.Fingerprint()}) && time.Until(report.Certificate.NotAfter) > year-time.Hour
		})
	}
}

func renew(s site) {
	before, epoch := s.pods(), s.ready().Status.Epoch
	s.age(4*year, render.LinksSecure)
	s.poke("zke", "orders")
	s.awaitAuthorities()
	s.expectRestarted(before)
	if now := s.ready().Status.Epoch; now != epoch {
		s.Errorf("the epoch went from %d to %d", epoch, now)
	}
}

func loseSecret(s site) {
	s.expectRollout(func() { s.kubectl("delete", "secrets,configmaps", "-l", v1alpha1.LabelEnsemble) })
	s.awaitAuthorities()
	s.expectNode("orders", "/greeting", "hello")
}

func wakeExpiredAndOpen(s site) {
	s.change("{hibernated: true}")
	if s.ready(); len(s.pods()) > 0 {
		s.Error("pods are left")
	}
	s.age(20*year, render.LinksOpen)
	s.change("{hibernated: false}")
	s.awaitCondition(v1alpha1.ConditionAvailable, "")
	clients := startLoad(s)
	if links := s.identity().Links; links == render.LinksSecure {
		s.Error("the clients came too late to see the links change")
	}
	s.eventually("the last stage", func() bool { return s.identity().Links == render.LinksSecure })
	s.ready()
	clients.finish(s)
}

func (s site) publishedAuthority() []byte {
	return []byte(s.kubectl("get", "configmap", "orders-ca", `-o=jsonpath={.data.ca\.crt}`) + "\n")
}

func (s site) expectGreetingOverTLS(input []byte) {
	s.Helper()
	if got := s.try(input, "tls-get", "orders."+s.namespace+".svc", "/greeting"); got != "hello" {
		s.Error(got)
	}
}

// issue stands in for cert-manager. It returns a Secret from a new CA, and what a client of that CA gives the probe.
func (s site) issue() (*corev1.Secret, []byte) {
	k, err := pki.Keyring{}.Renewed(pki.Need{Ensemble: "theirs", Holders: []pki.Holder{{Name: "both", Hosts: []string{"orders." + s.namespace + ".svc"}}}}, time.Now())
	s.must(err)
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: "theirs"},
		Data:       map[string][]byte{"tls.crt": k.Certificates, "tls.key": k.MemberKeys["both"], "ca.crt": k.Authorities},
	}, slices.Concat(k.Certificates, k.MemberKeys["both"], k.Authorities)
}

func lockDown(s site) {
	secret, client := s.issue()
	s.must(kube.Create(s.Context(), secret))
	s.kubectl("create", "secret", "generic", "users", "--from-literal=alice=alices-password")
	s.rollOut("{tls: {only: true, secretName: theirs, clientCertificates: Optional}, auth: {usersSecretName: users, required: true}}")

	service, anonymous := "orders."+s.namespace+".svc", s.publishedAuthority()
	s.expectGreetingOverTLS(client)
	if got := s.try(anonymous, "tls-get", service, "/greeting"); !strings.HasPrefix(got, "zk: ") && !strings.HasPrefix(got, "unknown error: -124") {
		s.Error("a client that had not authenticated got:", got)
	}
	if got := s.try(nil, "srvr", host("orders-0")); !strings.Contains(got, "connection refused") {
		s.Error("the plaintext port said:", got)
	}
	for password, accepted := range map[string]bool{"alices-password": true, "a-wrong-password": false} {
		if got := s.try(anonymous, "sasl", service, "alice", password); (got == "0") != accepted {
			s.Errorf("a login with %s got: %s", password, got)
		}
	}

	// The operator needs no session, so none of this stands in its way.
	before := s.pods()
	s.change("{chroots: [{path: /locked, acl: [{scheme: sasl, id: alice, permissions: r}]}, {path: /locked/out}]}")
	s.scale(1)
	if got := s.try(client, "tls-get", service, "/locked"); !strings.Contains(got, "not authenticated") {
		s.Error("a client that the ACL leaves out got:", got)
	}

	secret, client = s.issue()
	s.must(kube.Update(s.Context(), secret))
	s.poke("pod", "orders-0")
	s.eventually("the new certificates", func() bool { return s.try(client, "sasl", service, "alice", "alices-password") == "0" })
	s.expectGreetingOverTLS(client)
	s.expectRestarted(before)
}
