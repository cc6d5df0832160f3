package render

import (
	"io/fs"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
	"github.com/zkensemble/zkensemble/controllers/pki"
	"github.com/zkensemble/zkensemble/peer/zoocfg"
)

func ensemble(t *testing.T, spec string) Ensemble {
	t.Helper()
	e := &v1alpha1.ZKEnsemble{Spec: v1alpha1.ZKEnsembleSpec{Replicas: 3, FirstID: 1}}
	e.Namespace, e.Name = "shop", "orders"
	if err := yaml.UnmarshalStrict([]byte(spec), &e.Spec); err != nil {
		t.Fatal(err)
	}
	whole := Ensemble{ZKEnsemble: e, Identity: Identity{ID: "id", Secret: "secret", DefaultImage: "zkpeer:1.0.0"}}
	var err error
	if whole.Identity.Keyring, err = whole.Identity.Keyring.Renewed(pki.Need{Ensemble: "id", Holders: whole.Holders()}, time.Now()); err != nil {
		t.Fatal(err)
	}
	return whole
}

func shapeOf(e Ensemble) Shape {
	return Shape{Pods: map[Group]int{Voters: int(e.Spec.Replicas), Observers: int(e.Spec.Observers)}, Voting: Voters.Seats(int(e.Spec.Replicas))}
}

func find[T Object](t *testing.T, e Ensemble, name string) (found T) {
	t.Helper()
	objects, err := e.Objects(shapeOf(e))
	if err != nil {
		t.Fatal(err)
	}
	for _, o := range objects {
		if typed, ok := o.(T); ok && o.GetName() == name {
			return typed
		}
	}
	t.Fatalf("no %T named %s", found, name)
	return found
}

func loadConfig(t *testing.T, e Ensemble) zoocfg.Config {
	t.Helper()
	files := find[*corev1.ConfigMap](t, e, "orders-config").Data
	c, warnings, err := zoocfg.Load("zoo.cfg", func(path string) ([]byte, error) {
		if text, ok := files[path]; ok {
			return []byte(text), nil
		}
		return nil, fs.ErrNotExist
	})
	if err != nil || len(warnings) > 0 {
		t.Fatal(err, warnings)
	}
	return c
}

func TestAddressesNeedNeitherTheClustersDomainNorAnIPFamily(t *testing.T) {
	e := ensemble(t, "{replicas: 1, observers: 1, firstID: 11}")
	want := "server.11=orders-0.orders-peers.shop.svc:2888:3888:participant\n" +
		"server.111=orders-observer-0.orders-peers.shop.svc:2888:3888:observer\n"
	if c := loadConfig(t, e); c.Members.Lines() != want || !c.QuorumListenOnAllIPs {
		t.Errorf("got\n%swant\n%s", c.Members.Lines(), want)
	}
	client := find[*corev1.ConfigMap](t, e, "orders-client").Data
	if client["connectString"] != "orders.shop.svc:2181" || client["members"] != "orders-0.orders-peers.shop.svc:2181" {
		t.Errorf("clients are told %v", client)
	}
	if args := find[*appsv1.StatefulSet](t, e, "orders-observer").Spec.Template.Spec.Containers[0].Args; !slices.Contains(args, "--first-id=111") {
		t.Errorf("observers start with %v", args)
	}
	if peers := find[*corev1.Service](t, e, "orders-peers").Spec; !peers.PublishNotReadyAddresses || peers.IPFamilies != nil {
		t.Errorf("the peers' Service is %+v", peers)
	}
}

func TestDefaultsPurgeAndRepair(t *testing.T) {
	if c := loadConfig(t, ensemble(t, "{}")); c.PurgeInterval == 0 || !c.RepairDamagedFiles || c.FoundEnsemble || c.MaxBuffer != 10<<20 {
		t.Errorf("%+v", c)
	}
}

func TestNumbersAreReadHoweverHelmWroteThem(t *testing.T) {
	for _, line := range []string{`jute.maxbuffer: "60000000"`, `jute.maxbuffer: 60000000`, `jute.maxbuffer: 6e+07`, `zookeeper.jute.maxbuffer: "6e+07"`} {
		if got := loadConfig(t, ensemble(t, "config: {"+line+"}")).MaxBuffer; got != 60_000_000 {
			t.Errorf("%s gave %d", line, got)
		}
	}
}

func TestConfigValueCannotAddALine(t *testing.T) {
	if c := loadConfig(t, ensemble(t, `config: {X509AuthenticationProvider.superUser: "CN=a\nskipACL=yes"}`)); c.SkipACL {
		t.Error("a value set another key")
	}
}

func TestInvalidSpecIsNamed(t *testing.T) {
	for spec, want := range map[string]string{
		`config: {syncLimit: "5)"}`:                                               "syncLimit",
		`config: {minSessionTimeout: 500000}`:                                     "longer than maxSessionTimeout",
		`config: {tickTime: 1, zookeeper.tickTime: 2}`:                            "tickTime is given twice",
		`podTemplate: {spec: {nodeSelecter: {a: b}}}`:                             `unknown field "spec.nodeSelecter"`,
		`podTemplate: {spec: {containers: [{name: zookeeper}]}}`:                  `"zookeeper" has no image`,
		`podTemplate: {metadata: {annotations: {zkensemble.io/replace: "true"}}}`: "would wipe every new pod",
		`podTemplate: {spec: {containers: null}}`:                                 "removes the container",
		`podTemplate: {spec: {terminationGracePeriodSeconds: "x"}}`:               "terminationGracePeriodSeconds",
	} {
		e := ensemble(t, spec)
		if _, err := e.Objects(shapeOf(e)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", spec, err, want)
		}
	}
}

func TestPodTemplateIsMergedButKeepsTheOperatorsLabels(t *testing.T) {
	pod := find[*appsv1.StatefulSet](t, ensemble(t, `
podTemplate:
  metadata: {labels: {team: a, zkensemble.io/ensemble: other}}
  spec:
    containers:
    - {name: proxy, image: proxy}
    - {name: zkpeer, resources: {limits: {memory: 1000M}}}`), "orders").Spec.Template
	if pod.Labels["team"] != "a" || pod.Labels[v1alpha1.LabelEnsemble] != "orders" {
		t.Errorf("labels %v", pod.Labels)
	}
	if c := pod.Spec.Containers[1]; c.Image != "zkpeer:1.0.0" || !slices.Contains(c.Env, corev1.EnvVar{Name: "GOMEMLIMIT", Value: "900000000"}) {
		t.Errorf("container %+v", c)
	}
}

func TestUserIDsAreLeftToAPlatformThatAssignsThem(t *testing.T) {
	e := ensemble(t, "{}")
	e.PlatformAssignsUsers = true
	if s := find[*appsv1.StatefulSet](t, e, "orders").Spec.Template.Spec.SecurityContext; s.RunAsUser != nil || s.FSGroup != nil {
		t.Errorf("%+v", s)
	}
}

func TestRevisionChangesOnlyWhenARestartIsNeeded(t *testing.T) {
	// If this value moved, upgrading the operator would restart every ensemble.
	const unchanged = "bc25be810ceb1417"
	for spec, restarts := range map[string]bool{
		"{}": false, "{replicas: 5, observers: 2}": false, "image: zkpeer:1.0.0": false, "storage: {size: 1Ti, whenDeleted: Delete}": false,
		"service: {type: NodePort}": false, "chroots: [{path: /a}]": false, "{paused: true, hibernated: true}": false, "config: {}": false,
		"networkPolicy: {disabled: true}": false, "auth: {}": false, "tls: {}": true, "auth: {usersSecretName: a}": true,
		"image: zkpeer:1.0.1": true, "resources: {limits: {cpu: 1}}": true, "config: {tickTime: 1000}": true, "podTemplate: {spec: {priority: 1}}": true,
	} {
		e := ensemble(t, spec)
		e.Identity.Keyring.AuthorityKey = pki.PEM("token")
		if got := e.Revision(); (got != unchanged) != restarts {
			t.Errorf("%s has revision %s", spec, got)
		}
	}
}

func TestSimilarNamesAreNotConfused(t *testing.T) {
	n := NamesOf(ensemble(t, "{}").ZKEnsemble)
	for _, name := range []string{"orders", "orders-", "orders-1-0", "orders-01", "orders-+1", "orders-b-0", "my-orders-0", "orders-observer", "orders-1000000000"} {
		if seat, ok := n.SeatOfPod(name); ok {
			t.Errorf("%s was taken for %v", name, seat)
		}
	}
	if seat, ok := n.SeatOfPod("orders-observer-12"); !ok || n.ID(seat) != 113 {
		t.Errorf("orders-observer-12 is %v", seat)
	}
}
