//go:build e2e

// Package e2e tests the operator and real members on a real cluster. `make e2e` provides one.
//
// The tests use the cluster named by E2E_KUBECONFIG, and never the current context. It needs four nodes
// that hold the images, and a default storage class. They install and remove the operator and its CRD.
package e2e

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
	"github.com/zkensemble/zkensemble/controllers"
	"github.com/zkensemble/zkensemble/peer/adminapi"
)

const (
	root              = "../.."
	chart             = "charts/zkensemble-operator"
	operatorNamespace = "zkensemble-system"
	probeImage        = "localhost/zkensemble/zkprobe:test"
	// hasty is for a member's container, where the test is not about clients that move. It also has the liveness probe act within seconds.
	hasty = "lifecycle: {preStop: {sleep: {seconds: 1}}}, livenessProbe: {periodSeconds: 1, failureThreshold: 5}"
)

var patience = flag.Duration("patience", 3*time.Minute, "how long to wait for what should take seconds")

var (
	kube client.Client
	// safeNode holds the clients, and is never drained or powered off.
	safeNode string
)

func TestMain(m *testing.M) {
	if err := connect(os.Getenv("E2E_KUBECONFIG")); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	m.Run()
}

func connect(kubeconfig string) error {
	if kubeconfig == "" {
		return errors.New("E2E_KUBECONFIG is not set; run make e2e")
	}
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return err
	}
	config.QPS = -1
	log.SetLogger(logr.Discard())
	if kube, err = client.New(config, client.Options{Scheme: controllers.NewScheme()}); err != nil {
		return err
	}
	var nodes corev1.NodeList
	if err := kube.List(context.Background(), &nodes); err != nil {
		return err
	}
	safeNode = nodes.Items[0].Name
	return errors.Join(os.Setenv("KUBECONFIG", kubeconfig), os.Chdir(root))
}

// site is a namespace with a client pod and one ensemble, named orders.
type site struct {
	*testing.T
	namespace string
}

func newSite(t *testing.T, namespace string) site {
	s := site{t, namespace}
	s.kubectl("create", "namespace", namespace)
	t.Cleanup(func() {
		s.explainFailure()
		s.kubectl("delete", "namespace", namespace, "--ignore-not-found", "--wait=false")
	})
	s.kubectl("label", "namespace", namespace, "pod-security.kubernetes.io/enforce=restricted")
	s.eventually("the namespace's account", func() bool { return s.exists("default", &corev1.ServiceAccount{}) })
	s.runProbe("client", "nodeName: "+safeNode, "args: [idle]")
	return s
}

// runProbe starts a pod with these fields in its spec and in its container.
func (s site) runProbe(name, podFields, containerFields string) {
	s.apply(fmt.Sprintf(`
apiVersion: v1
kind: Pod
metadata: {name: %s}
spec: {%s, restartPolicy: Never,
  securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}},
  containers: [{%s, name: probe, image: %q, securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}]}`,
		name, podFields, containerFields, probeImage))
	s.eventually("the pod "+name, func() bool { return s.pod(name).Status.Phase != corev1.PodPending })
}

// stage runs one part of a story, and ends the story if it fails.
func (s site) stage(name string, run func(s site)) {
	if !s.Run(name, func(t *testing.T) { run(site{t, s.namespace}) }) {
		s.FailNow()
	}
}

func (s site) explainFailure() {
	if !s.Failed() {
		return
	}
	for _, args := range [][]string{
		{"get", "zke,zkb,zkr", "-o=jsonpath={..status}"}, {"get", "pods,pvc,pdb", "-o=wide"}, {"events"},
		{"logs", "--prefix", "--tail=40", "-l", v1alpha1.LabelEnsemble},
		{"logs", "--prefix", "-l", v1alpha1.LabelTaskOf},
		{"logs", "-n", operatorNamespace, "--tail=30", "-l", "app.kubernetes.io/name=zkoperator"},
	} {
		out, _ := s.kubectlCommand(args...).CombinedOutput()
		s.Logf("kubectl %s\n%s", strings.Join(args, " "), out)
	}
}

func (s site) output(cmd *exec.Cmd) string {
	s.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		s.Fatalf("%v: %v\n%s%s", cmd.Args, err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

func (s site) kubectlCommand(args ...string) *exec.Cmd {
	return exec.Command("kubectl", append([]string{"-n", s.namespace}, args...)...)
}

func (s site) kubectl(args ...string) string {
	s.Helper()
	return s.output(s.kubectlCommand(args...))
}

func (s site) apply(manifest string) {
	s.Helper()
	cmd := s.kubectlCommand("apply", "-f", "-")
	cmd.Stdin = strings.NewReader(manifest)
	s.output(cmd)
}

// create makes an ensemble that keeps off the safe node, and waits until it is Ready.
func (s site) create(container, spec string) {
	s.Helper()
	s.declare(container, spec)
	s.ready()
}

func (s site) declare(container, spec string) {
	s.Helper()
	s.apply(fmt.Sprintf(`
apiVersion: zkensemble.io/v1alpha1
kind: ZKEnsemble
metadata: {name: orders}
spec: {podTemplate: {spec: {containers: [{name: zkpeer, %s}], affinity: {%s}}}, %s}`, container, offSafeNode(), spec))
}

func offSafeNode() string {
	return "nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [" +
		"{matchExpressions: [{key: kubernetes.io/hostname, operator: NotIn, values: [" + safeNode + "]}]}]}}"
}

func (s site) change(spec string) {
	s.Helper()
	s.kubectl("patch", "zke", "orders", "--type=merge", "--patch=spec: "+spec)
}

func (s site) probeCommand(args ...string) *exec.Cmd {
	return s.kubectlCommand(append([]string{"exec", "-i", "client", "--", "/zkprobe"}, args...)...)
}

func (s site) probe(args ...string) string {
	s.Helper()
	return s.output(s.probeCommand(args...))
}

func (s site) eventually(what string, holds func() bool) {
	s.Helper()
	s.within(*patience, what, holds)
}

func (s site) within(limit time.Duration, what string, holds func() bool) {
	s.Helper()
	for deadline := time.Now().Add(limit); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatal("gave up waiting for", what)
		}
	}
}

func (s site) exists(name string, object client.Object) bool {
	s.Helper()
	err := kube.Get(context.Background(), client.ObjectKey{Namespace: s.namespace, Name: name}, object)
	if client.IgnoreNotFound(err) != nil {
		s.Fatal(err)
	}
	return err == nil
}

// pod is empty if there is none.
func (s site) pod(name string) *corev1.Pod {
	pod := &corev1.Pod{}
	s.exists(name, pod)
	return pod
}

// pods returns the ensemble's pods by name.
func (s site) pods() map[string]corev1.Pod {
	var list corev1.PodList
	if err := kube.List(context.Background(), &list, client.InNamespace(s.namespace), client.HasLabels{v1alpha1.LabelEnsemble}); err != nil {
		s.Fatal(err)
	}
	pods := map[string]corev1.Pod{}
	for _, pod := range list.Items {
		pods[pod.Name] = pod
	}
	return pods
}

// restartedSince lists the pods that exist now and did then, and that have been replaced or have restarted.
func (s site) restartedSince(before map[string]corev1.Pod) (names []string) {
	restarts := func(p corev1.Pod) (n int32) {
		for _, c := range p.Status.ContainerStatuses {
			n += c.RestartCount
		}
		return n
	}
	for name, now := range s.pods() {
		if then, existed := before[name]; existed && (then.UID != now.UID || restarts(then) != restarts(now)) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (s site) expectRestarted(before map[string]corev1.Pod, want ...string) {
	s.Helper()
	if got := s.restartedSince(before); !slices.Equal(got, want) {
		s.Errorf("restarted %v, want %v", got, want)
	}
}

// awaitReplaced waits until each of these pods has a successor that is ready.
func (s site) awaitReplaced(before map[string]corev1.Pod, names ...string) {
	s.Helper()
	for _, name := range names {
		s.eventually("a new "+name, func() bool { pod := s.pod(name); return pod.UID != before[name].UID && isReady(pod) })
	}
}

func isReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// await waits for a status that speaks of the current spec and passes the test.
func (s site) await(what string, holds func(v1alpha1.ZKEnsembleStatus) bool) (e *v1alpha1.ZKEnsemble) {
	s.Helper()
	s.eventually(what, func() bool {
		e = &v1alpha1.ZKEnsemble{}
		return s.exists("orders", e) && e.Status.ObservedGeneration == e.Generation && holds(e.Status)
	})
	return e
}

func (s site) awaitCondition(kind, mention string) *v1alpha1.ZKEnsemble {
	s.Helper()
	return s.await(kind+" "+mention, func(status v1alpha1.ZKEnsembleStatus) bool {
		return meta.IsStatusConditionTrue(status.Conditions, kind) && strings.Contains(meta.FindStatusCondition(status.Conditions, kind).Message, mention)
	})
}

func (s site) ready() *v1alpha1.ZKEnsemble {
	s.Helper()
	return s.awaitCondition(v1alpha1.ConditionReady, "")
}

// follower returns a voter that does not lead.
func (s site) follower() v1alpha1.MemberStatus {
	members := s.ready().Status.Members
	return members[slices.IndexFunc(members, func(m v1alpha1.MemberStatus) bool { return m.Role == v1alpha1.RoleFollower })]
}

func host(pod string) string { return pod + ".orders-peers" }

func (s site) expectNode(service, path, want string) {
	s.Helper()
	if got := s.probe("get", service, path); got != want {
		s.Errorf("%s holds %q, want %q", path, got, want)
	}
}

func (s site) expectStatusToAgreeWithMembers() {
	s.Helper()
	for _, m := range s.ready().Status.Members {
		role := strings.ToLower(string(m.Role))
		if srvr := s.probe("srvr", host(m.Name)); !strings.Contains(srvr, "Mode: "+role+"\n") {
			s.Errorf("the status calls %s a %s, but it says\n%s", m.Name, role, srvr)
		}
		if label := s.pod(m.Name).Labels[v1alpha1.LabelRole]; label != role {
			s.Errorf("the status calls %s a %s, but its label says %s", m.Name, role, label)
		}
	}
}

// expectEqualDigests needs the writing to have stopped.
func (s site) expectEqualDigests() {
	s.Helper()
	members := s.ready().Status.Members
	operator := s.operatorsKey()
	s.eventually("equal digests", func() bool {
		digests := map[string]bool{}
		for _, m := range members {
			answer := s.admin(operator, http.MethodGet, m.Name, adminapi.PathDigest)
			if !strings.HasPrefix(answer, "200 ") {
				s.Fatal(answer)
			}
			digests[answer] = true
		}
		return len(digests) == 1
	})
}

// helm installs or upgrades the operator, on the safe node.
func helm(t *testing.T, chart string, settings ...string) {
	args := []string{
		"upgrade", "--install", "zkoperator", chart, "--namespace", operatorNamespace, "--create-namespace", "--wait",
		"--set-json", fmt.Sprintf(`nodeSelector={"kubernetes.io/hostname":%q}`, safeNode), "--set-json", `tolerations=[{"operator":"Exists"}]`,
	}
	site{T: t}.output(exec.Command("helm", append(args, settings...)...))
}

func installWithHelm(t *testing.T, chart string) {
	t.Cleanup(func() { uninstall(t) })
	helm(t, chart)
}

func uninstall(t *testing.T) {
	s := site{t, operatorNamespace}
	s.output(exec.Command("helm", "uninstall", "zkoperator", "--namespace", operatorNamespace, "--ignore-not-found"))
	s.kubectl("delete", "crd", "zkensembles.zkensemble.io", "zkbackups.zkensemble.io", "zkrecoveries.zkensemble.io", "--ignore-not-found")
}

func power(s site, verb, node string) { s.output(exec.Command("hack/cluster", verb, node)) }
