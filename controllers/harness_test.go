package controllers

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/yaml"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
	"github.com/zkensemble/zkensemble/controllers/render"
	"github.com/zkensemble/zkensemble/peer/adminapi"
	"github.com/zkensemble/zkensemble/peer/pki"
	"github.com/zkensemble/zkensemble/peer/quorum"
)

// patience bounds every wait.
const patience = 2 * time.Minute

// These tests run the operator against a real API server. Pods and members are stand-ins; test/e2e has real ones.
var (
	apiServer *rest.Config
	kube      client.Client
	counter   atomic.Int32
)

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())
	env := &envtest.Environment{CRDDirectoryPaths: []string{"../config/crd/bases"}, BinaryAssetsDirectory: "../bin/envtest", UseExistingCluster: new(false)}
	env.ControlPlaneStartTimeout, env.CRDInstallOptions.MaxTime = patience, patience
	env.ControlPlane.GetAPIServer().Configure().Set("service-cluster-ip-range", "10.0.0.0/16")
	var err error
	if apiServer, err = env.Start(); err != nil {
		fmt.Fprintln(os.Stderr, "cannot start an API server (make test installs one):", err)
		os.Exit(1)
	}
	defer env.Stop() //nolint:errcheck // The tests are over.
	if kube, err = client.New(apiServer, client.Options{Scheme: NewScheme()}); err != nil {
		panic(err)
	}
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "node"}}
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	if err := kube.Create(context.Background(), node); err != nil {
		panic(err)
	}
	m.Run()
}

// site is a namespace, with an operator of its own.
type site struct {
	*testing.T
	namespace string
	admin     *httptest.Server
	// writes counts the operator's writes, other than of Events, and other than repeats of a real change that the API server turns away.
	writes atomic.Int64
	// attempts includes those repeats, and waiting is how many requests of any kind have yet to be answered.
	attempts, waiting atomic.Int64
	cache             client.Reader

	mu           sync.Mutex
	members      map[string]adminapi.Status  // by address; one that is missing is silent
	certificates map[string]*tls.Certificate // by address
	changed      chan struct{}
}

func newSite(t *testing.T) *site {
	s := &site{T: t, namespace: fmt.Sprint("site", counter.Add(1)), members: map[string]adminapi.Status{}, changed: make(chan struct{})}
	s.certificates = map[string]*tls.Certificate{}
	s.admin = httptest.NewUnstartedServer(http.HandlerFunc(s.serveStatus))
	s.admin.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError) // Refused handshakes are expected.
	s.admin.Listener = tls.NewListener(s.admin.Listener, &tls.Config{GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.certificates[hello.Conn.RemoteAddr().(*net.TCPAddr).IP.String()], nil
	}})
	s.admin.Start()
	t.Cleanup(s.admin.Close)
	s.must(kube.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name: s.namespace, Labels: map[string]string{"pod-security.kubernetes.io/enforce": "restricted"},
	}}))
	return s
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func (s *site) startOperator(peerImage string) (stop func()) {
	counted := rest.CopyConfig(apiServer)
	counted.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			s.waiting.Add(1)
			defer s.waiting.Add(-1)
			resp, err := next.RoundTrip(r)
			if err == nil && r.Method != http.MethodGet && !strings.Contains(r.URL.Path, "/events") {
				if s.attempts.Add(1); resp.StatusCode != http.StatusConflict {
					s.writes.Add(1)
				}
			}
			return resp, err
		})
	})
	ctx, cancel := context.WithCancel(s.Context())
	mgr, err := NewManager(ctx, counted, Options{
		PeerImage:  peerImage,
		Namespaces: []string{s.namespace},
		// One server stands in for every pod, and learns which from the address that the call comes from.
		Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
			pod := &net.TCPAddr{IP: netip.MustParseAddrPort(address).Addr().AsSlice()}
			return (&net.Dialer{LocalAddr: pod}).DialContext(ctx, network, s.admin.Listener.Addr().String())
		},
		Manager: manager.Options{Metrics: server.Options{BindAddress: "0"}, Controller: config.Controller{SkipNameValidation: new(true)}},
	})
	s.must(err)
	s.cache = mgr.GetCache()
	done := make(chan error)
	go func() { done <- mgr.Start(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		s.must(<-done)
	})
	s.Cleanup(stop)
	return stop
}

func (s *site) serveStatus(w http.ResponseWriter, r *http.Request) {
	address, _, _ := net.SplitHostPort(r.Host)
	for {
		s.mu.Lock()
		status, alive := s.members[address]
		changed := s.changed
		s.mu.Unlock()
		if alive {
			status.Zxid = adminapi.Zxid(time.Now().Unix()) // Clients are writing.
			if json.NewEncoder(w).Encode(status) != nil || !r.URL.Query().Has("watch") {
				return
			}
			w.(http.Flusher).Flush()
		}
		select {
		case <-r.Context().Done():
			return
		case <-changed:
		case <-time.After(time.Second):
		}
	}
}

func (s *site) create(name, spec string) error {
	return s.createYAML(fmt.Sprintf("{apiVersion: zkensemble.io/v1alpha1, kind: ZKEnsemble, metadata: {namespace: %s, name: %q}, spec: %s}", s.namespace, name, spec))
}

func (s *site) createYAML(text string) error {
	u := &unstructured.Unstructured{}
	s.must(yaml.Unmarshal([]byte(text), u))
	return kube.Create(s.Context(), u)
}

func (s *site) patch(object client.Object, patch string) error {
	encoded, err := yaml.YAMLToJSON([]byte(patch))
	s.must(err)
	return kube.Patch(s.Context(), object, client.RawPatch(types.MergePatchType, encoded))
}

func (s *site) eventually(what string, holds func() bool) {
	s.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(30 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatal("gave up waiting for", what)
		}
	}
}

// get waits for an object to exist.
func get[T any, P interface {
	*T
	client.Object
}](s *site, name string) P {
	s.Helper()
	object := P(new(T))
	s.eventually(name, func() bool {
		return kube.Get(s.Context(), client.ObjectKey{Namespace: s.namespace, Name: name}, object) == nil
	})
	return object
}

func (s *site) ensemble(name string) *v1alpha1.ZKEnsemble { return get[v1alpha1.ZKEnsemble](s, name) }

func (s *site) identity(name string) render.Identity {
	id, err := render.IdentityOf(get[corev1.Secret](s, name+"-identity"))
	s.must(err)
	return id
}

// await waits for the Ready condition to speak of the current spec, with this reason.
func (s *site) await(name string, reason v1alpha1.Reason) (e *v1alpha1.ZKEnsemble) {
	s.Helper()
	s.eventually(name+" to be "+string(reason), func() bool {
		e = s.ensemble(name)
		return e.Status.ObservedGeneration == e.Generation && e.Status.Readiness().Reason == string(reason)
	})
	return e
}

func (s *site) awaitStall(reason v1alpha1.Reason, mention string) {
	s.Helper()
	c := meta.FindStatusCondition(s.await("zk", reason).Status.Conditions, v1alpha1.ConditionStalled)
	if c.Status != metav1.ConditionTrue || !strings.Contains(c.Message, mention) {
		s.Errorf("Stalled is %+v, want a mention of %q", c, mention)
	}
}

// runPods does the work of the StatefulSet controller and the kubelet.
func (s *site) runPods(name string) (pods []*corev1.Pod) {
	set := get[appsv1.StatefulSet](s, name)
	keyring := s.identity(name).Keyring
	for i := range *set.Spec.Replicas {
		pod := &corev1.Pod{ObjectMeta: *set.Spec.Template.ObjectMeta.DeepCopy(), Spec: *set.Spec.Template.Spec.DeepCopy()}
		pod.Namespace, pod.Name, pod.Spec.NodeName = s.namespace, fmt.Sprint(name, "-", i), "node"
		for _, template := range set.Spec.VolumeClaimTemplates {
			claim := template.DeepCopy()
			claim.Namespace, claim.Name, claim.Labels = s.namespace, template.Name+"-"+pod.Name, set.Spec.Selector.MatchLabels
			s.must(client.IgnoreAlreadyExists(kube.Create(s.Context(), claim)))
			pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: template.Name, VolumeSource: corev1.VolumeSource{
				PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name},
			}})
		}
		s.must(kube.Create(s.Context(), pod))
		n := counter.Add(1)
		s.setStatus(pod, fmt.Sprintf(`{podIP: 127.1.%d.%d, conditions: [{type: Ready, status: "True"}]}`, n/256, n%256))
		certificate, err := tls.X509KeyPair(pki.EncodeCertificates(keyring.Certificates.Certificates()[i]), keyring.MemberKeys[pod.Name])
		s.must(err)
		s.mu.Lock()
		s.certificates[pod.Status.PodIP] = &certificate
		s.mu.Unlock()
		pods = append(pods, pod)
	}
	s.setStatus(set, fmt.Sprintf("{observedGeneration: %d}", set.Generation))
	return pods
}

func (s *site) setStatus(object client.Object, status string) {
	s.Helper()
	encoded, err := yaml.YAMLToJSON([]byte("status: " + status))
	s.must(err)
	s.must(kube.Status().Patch(s.Context(), object, client.RawPatch(types.MergePatchType, encoded)))
}

// elect has the members report one leader, except for the silent ones.
func (s *site) elect(pods []*corev1.Pod, epoch adminapi.Epoch, leader int, silent ...int) {
	name := pods[0].Labels[v1alpha1.LabelEnsemble]
	names, trusted := render.NamesOf(s.ensemble(name)), s.identity(name).Keyring.Fingerprint()
	var membership strings.Builder
	var learners []adminapi.Learner
	for i, seat := range render.Voters.Seats(len(pods)) {
		fmt.Fprintln(&membership, names.Server(seat))
		if i != leader && !slices.Contains(silent, i) {
			learners = append(learners, adminapi.Learner{ID: names.ID(seat), Synced: true})
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, pod := range pods {
		status := adminapi.Status{
			ID: quorum.ServerID(i + 1), Instance: string(pod.UID), Role: adminapi.Follower, State: adminapi.Serving, Epoch: epoch, Membership: membership.String(),
			Certificate: &adminapi.Certificate{Authorities: []string{trusted}},
		}
		if i == leader {
			status.Role, status.Learners = adminapi.Leader, learners
		}
		if s.members[pod.Status.PodIP] = status; slices.Contains(silent, i) {
			delete(s.members, pod.Status.PodIP)
		}
	}
	if epoch > 1 { // In the first, the next heartbeat is soon enough, and waking every stream of 500 ensembles is costly.
		close(s.changed)
		s.changed = make(chan struct{})
	}
}

// serve brings up an ensemble whose first pod leads.
func (s *site) serve(name, spec string) []*corev1.Pod {
	s.must(s.create(name, spec))
	pods := s.runPods(name)
	s.elect(pods, 1, 0)
	s.await(name, v1alpha1.ReasonServing)
	return pods
}

// rest waits until the operator has seen every change and has no more to do, and returns how often it has written.
func (s *site) rest() int64 {
	s.Helper()
	s.eventually("the operator to rest", func() bool {
		attempts := s.attempts.Load()
		if !maps.Equal(s.versions(s.cache), s.versions(kube)) {
			return false
		}
		// Time counts only while this process runs and the operator is not waiting for the API server.
		const step = 20 * time.Millisecond
		for idle := time.Duration(0); idle < retryStale+200*time.Millisecond; {
			if time.Sleep(step); s.attempts.Load() != attempts {
				return false
			} else if s.waiting.Load() == 0 {
				idle += step
			}
		}
		return true
	})
	return s.writes.Load()
}

// versions returns those of the ensembles and their parts.
func (s *site) versions(from client.Reader) map[types.UID]string {
	versions := map[types.UID]string{}
	add := func(list client.ObjectList, labels client.MatchingLabels) {
		s.must(from.List(s.Context(), list, client.InNamespace(s.namespace), labels))
		s.must(meta.EachListItem(list, func(item runtime.Object) error {
			object := item.(client.Object)
			versions[object.GetUID()] = object.GetResourceVersion()
			return nil
		}))
	}
	managed := client.MatchingLabels{render.LabelManagedBy: render.Manager}
	add(&v1alpha1.ZKEnsembleList{}, nil)
	add(&corev1.PodList{}, managed)
	add(&corev1.PersistentVolumeClaimList{}, managed)
	for _, kind := range renderedKinds() {
		add(kind.list, managed)
	}
	return versions
}
