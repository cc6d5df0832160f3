package render

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// visible lists the Secrets' files that a member's container can read, as PATH=SECRET/KEY.
func visible(pod corev1.PodSpec, name string) (files []string) {
	for _, m := range pod.Containers[0].VolumeMounts {
		i := slices.IndexFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == m.Name })
		if i < 0 || pod.Volumes[i].Secret == nil {
			continue
		}
		secret := pod.Volumes[i].Secret
		if len(secret.Items) == 0 {
			files = append(files, m.MountPath+"="+secret.SecretName+"/*")
		}
		for _, item := range secret.Items {
			switch strings.ReplaceAll(m.SubPathExpr, "$(POD_NAME)", name) {
			case "":
				files = append(files, path.Join(m.MountPath, item.Path)+"="+secret.SecretName+"/"+item.Key)
			case item.Path:
				files = append(files, m.MountPath+"="+secret.SecretName+"/"+item.Key)
			}
		}
	}
	return files
}

func TestMemberSeesItsOwnKeyAndNoOther(t *testing.T) {
	e := ensemble(t, "{observers: 2}")
	for set, pod := range map[string]string{"orders": "orders-6", "orders-observer": "orders-observer-1"} {
		want := []string{
			"/etc/zkpeer/identity/id=orders-identity/id", "/etc/zkpeer/identity/secret=orders-identity/secret",
			"/etc/zkpeer/identity/ca.crt=orders-identity/ca.crt", "/etc/zkpeer/identity/members.crt=orders-identity/members.crt",
			"/etc/zkpeer/member-key=orders-identity/" + pod + ".member.key",
		}
		if diff := cmp.Diff(want, visible(find[*appsv1.StatefulSet](t, e, set).Spec.Template.Spec, pod)); diff != "" {
			t.Error(diff)
		}
	}
}

func TestKeysOfObserversThatHaveLeftAreKept(t *testing.T) {
	e := ensemble(t, "{observers: 2}")
	e.Spec.Observers = 1
	if holders := e.Holders(); len(holders) != 9 || holders[8].Name != "orders-observer-1" || !slices.Contains(holders[8].Hosts, "orders-observer.shop.svc") {
		t.Errorf("%+v", holders)
	}
}

func TestSettingsNameOnlyFilesThatAreMounted(t *testing.T) {
	const members = "sslQuorum=true portUnification=false sessionPasswords=keyed admin.operatorOnly=true ssl.quorum.requireMemberURI=true "
	for spec, want := range map[string]string{
		"{}":      members + "clientPort=2181 secureClientPort= enforce.auth.enabled=",
		"tls: {}": members + "clientPort=2181 secureClientPort=2281 ssl.clientAuth=none ssl.keyStore.keyLocation=/etc/zkpeer/member-key",
		"tls: {only: true, secretName: a, clientCertificates: Required}":                                           "clientPort= ssl.clientAuth=need ssl.keyStore.location=/etc/zkpeer/client-tls/tls.crt",
		"{tls: {clientCertificates: Optional, clientCASecretName: a}, auth: {usersSecretName: b, required: true}}": "ssl.clientAuth=want enforce.auth.schemes=sasl,x509",
		"auth: {jaasSecretName: a, superUser: root, required: true}":                                               "superUser=root enforce.auth.enabled=true enforce.auth.schemes=sasl",
	} {
		e := ensemble(t, spec)
		loadConfig(t, e)
		settings := e.OwnedSettings()
		for setting := range strings.FieldsSeq(want) {
			if key, value, _ := strings.Cut(setting, "="); settings[key] != value {
				t.Errorf("%s: %s=%s, want %s", spec, key, settings[key], value)
			}
		}
		files := visible(find[*appsv1.StatefulSet](t, e, "orders").Spec.Template.Spec, "orders-0")
		for key, value := range settings {
			if strings.HasPrefix(value, "/etc/") && !slices.ContainsFunc(files, func(f string) bool { return strings.HasPrefix(f, value+"=") }) {
				t.Errorf("%s: %s=%s is not among %v", spec, key, value, files)
			}
		}
	}
}

func TestEveryStageOfTheLinksIsValidAndARevisionOfItsOwn(t *testing.T) {
	e, revisions := ensemble(t, "{}"), map[string]bool{}
	e.Identity.Links = LinksOpen
	for _, want := range []string{"false true apache", "true true mixed", "true false keyed"} {
		loadConfig(t, e)
		if s := e.OwnedSettings(); s["sslQuorum"]+" "+s["portUnification"]+" "+s["sessionPasswords"] != want {
			t.Errorf("%v: %v", e.Identity.Links, s)
		}
		if stored, _ := IdentityOf(NamesOf(e.ZKEnsemble).IdentitySecret(e.Identity)); !cmp.Equal(stored, e.Identity) {
			t.Error(cmp.Diff(stored, e.Identity))
		}
		revisions[e.Revision()], e.Identity.Links = true, e.Identity.Links.Next()
	}
	if len(revisions) != 3 || e.Identity.Links != LinksSecure || LinksOf(map[string]string{annotationLinks: "open"}) != LinksSecure {
		t.Errorf("%d revisions, and then %v", len(revisions), e.Identity.Links)
	}
}

func TestUsersTextCannotAddASetting(t *testing.T) {
	if c := loadConfig(t, ensemble(t, `auth: {usersSecretName: a, superUser: "root\\\r\nskipACL=yes"}`)); c.SkipACL {
		t.Error("a name set another key")
	}
}

func TestSecretInConfigIsRefusedAndNotRepeated(t *testing.T) {
	for _, key := range []string{"DigestAuthenticationProvider.superDigest", "zookeeper.SASLAuthenticationProvider.superPassword"} {
		e := ensemble(t, "config: {"+key+": 'root:hunter2'}")
		_, err := e.Objects(shapeOf(e))
		if said := fmt.Sprint(err, e.ConfigWarnings()); err == nil || !strings.Contains(said, key) || strings.Contains(said, "hunter2") {
			t.Error(said)
		}
	}
}

func TestClientsAreToldWhereAndWhomToTrust(t *testing.T) {
	e := ensemble(t, "tls: {only: true}")
	client, ports := find[*corev1.ConfigMap](t, e, "orders-client").Data, find[*corev1.Service](t, e, "orders").Spec.Ports
	if client["connectString"] != "orders.shop.svc:2281" || client["secureConnectString"] != "orders.shop.svc:2281" || len(ports) != 1 || ports[0].Port != 2281 {
		t.Errorf("%v %v", client, ports)
	}
	if ca := find[*corev1.ConfigMap](t, e, "orders-ca"); ca.Data["ca.crt"] != string(e.Identity.Keyring.Authorities) || len(ca.BinaryData["truststore.p12"]) == 0 {
		t.Errorf("%+v", ca)
	}
	theirs := ensemble(t, "{}").Identity.Keyring
	e.Spec.TLS.SecretName, e.UserAuthority = "theirs", slices.Concat(theirs.Authorities, theirs.AuthorityKey)
	if got := find[*corev1.ConfigMap](t, e, "orders-ca").Data["ca.crt"]; got != string(theirs.Authorities) {
		t.Error(got)
	}
}

func rules(policy *networkingv1.NetworkPolicy) (lines []string) {
	for _, rule := range policy.Spec.Ingress {
		var line strings.Builder
		for _, p := range rule.Ports {
			fmt.Fprint(&line, p.Port, " ")
		}
		line.WriteString("from")
		for _, peer := range rule.From {
			switch {
			case peer.IPBlock != nil:
				fmt.Fprintf(&line, " [%s]", peer.IPBlock.CIDR)
			case peer.NamespaceSelector == nil:
				fmt.Fprintf(&line, " [here, pods %s]", metav1.FormatLabelSelector(peer.PodSelector))
			default:
				fmt.Fprintf(&line, " [%s, pods %s]", metav1.FormatLabelSelector(peer.NamespaceSelector), metav1.FormatLabelSelector(peer.PodSelector))
			}
		}
		lines = append(lines, strings.NewReplacer("<none>", "all", corev1.LabelMetadataName+"=", "", "app.kubernetes.io/", "").Replace(line.String()))
	}
	return lines
}

func TestNetworkPolicy(t *testing.T) {
	const links = "2888 3888 from [here, pods managed-by=zkoperator,zkensemble.io/ensemble=orders]"
	for _, c := range []struct {
		spec, says string
		want       []string
	}{
		{"{}", "the namespace shop only; spec.networkPolicy.allowFrom", []string{
			links, "2181 from [here, pods all]", "8080 from [here, pods all] [monitoring, pods all] [system, pods name=zkoperator]",
		}},
		{"{tls: {only: true}, service: {type: LoadBalancer}}", "LoadBalancer need an ipBlock", []string{
			links, "2281 from [here, pods all]", "8080 from [here, pods all] [monitoring, pods all] [system, pods name=zkoperator]",
		}},
		{"{tls: {}, networkPolicy: {allowFrom: [{ipBlock: {cidr: 10.0.0.0/8}}], metricsFrom: [{namespaceSelector: {matchLabels: {a: b}}}]}}", "shop and spec", []string{
			links, "2181 2281 from [here, pods all] [10.0.0.0/8]", "8080 from [here, pods all] [a=b, pods all] [system, pods name=zkoperator]",
		}},
	} {
		e := ensemble(t, c.spec)
		e.OperatorNamespace = "system"
		policy := find[*networkingv1.NetworkPolicy](t, e, "orders")
		if diff := cmp.Diff(c.want, rules(policy)); diff != "" || !strings.Contains(e.ClientsFrom(), c.says) {
			t.Errorf("%s: says %q\n%s", c.spec, e.ClientsFrom(), diff)
		}
		if !cmp.Equal(policy.Spec.PodSelector.MatchLabels, NamesOf(e.ZKEnsemble).Owned()) {
			t.Errorf("it guards %v", policy.Spec.PodSelector)
		}
	}
}
