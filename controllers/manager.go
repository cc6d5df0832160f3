package controllers

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
	"github.com/zkensemble/zkensemble/controllers/render"
)

// +kubebuilder:rbac:groups=zkensemble.io,resources=zkensembles,verbs=get;list;watch
// +kubebuilder:rbac:groups=zkensemble.io,resources=zkensembles/status,verbs=update
// +kubebuilder:rbac:groups=apps,resources=statefulsets,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=policy,resources=poddisruptionbudgets,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=networking.k8s.io,resources=networkpolicies,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups="",resources=services;configmaps,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups="",resources=pods;persistentvolumeclaims,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups="",resources=pods/eviction,verbs=create
// +kubebuilder:rbac:groups="",resources=nodes,verbs=list;watch
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

// Secrets are never listed or cached. Some clusters let only those who may delete an object change its owners.
// +kubebuilder:rbac:groups="",resources=secrets,verbs=get;create;patch;delete

// For the operator's own leader election.
// +kubebuilder:rbac:namespace=system,groups=coordination.k8s.io,resources=leases,verbs=get;create;update
// +kubebuilder:rbac:namespace=system,groups="",resources=events,verbs=create;patch

const (
	// workers is far more than the work needs, so that ensembles whose leaders are slow to answer delay no others.
	workers        = 32
	podsByNode     = "spec.nodeName"
	byEnsemble     = "ensemble"
	openShiftGroup = "security.openshift.io"
)

// Options configure the operator.
type Options struct {
	// PeerImage is the image of new ensembles that name none.
	PeerImage string
	// Namespaces are those to watch. If empty, all are.
	Namespaces []string
	// Namespace is the operator's own, which NetworkPolicies admit. If empty, they admit an operator in any.
	Namespace string
	// Dial connects to members. If nil, it is done directly, with no proxy.
	Dial Dialer
	// Manager sets leader election, probes and metrics. Its Scheme and Cache are replaced.
	Manager manager.Options
}

// Dialer is like [net.Dialer.DialContext].
type Dialer func(ctx context.Context, network, address string) (net.Conn, error)

// NewScheme returns the kinds that the operator reads and writes.
func NewScheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	kinds := runtime.NewSchemeBuilder(corev1.AddToScheme, appsv1.AddToScheme, networkingv1.AddToScheme, policyv1.AddToScheme, v1alpha1.AddToScheme)
	if err := kinds.AddToScheme(scheme); err != nil {
		panic(err)
	}
	return scheme
}

// NewManager returns the operator, ready to be started.
func NewManager(ctx context.Context, config *rest.Config, o Options) (manager.Manager, error) {
	o.Manager.Scheme, o.Manager.Cache = NewScheme(), cacheOptions(o.Namespaces)
	mgr, err := manager.New(config, o.Manager)
	if err != nil {
		return nil, err
	}
	openShift, err := servesGroup(config, openShiftGroup)
	if err != nil {
		return nil, err
	}
	err = mgr.GetFieldIndexer().IndexField(ctx, &corev1.Pod{}, podsByNode, func(pod client.Object) []string {
		return []string{pod.(*corev1.Pod).Spec.NodeName}
	})
	if err != nil {
		return nil, err
	}
	if o.Dial == nil {
		o.Dial = (&net.Dialer{Timeout: maxSilence}).DialContext
	}
	r := &reconciler{
		client:    client.WithFieldOwner(mgr.GetClient(), render.Manager),
		uncached:  mgr.GetAPIReader(),
		events:    mgr.GetEventRecorder(render.Manager),
		members:   newMembers(o.Dial),
		peerImage: o.PeerImage,
		namespace: o.Namespace,
		openShift: openShift,
	}
	return mgr, r.register(ctx, mgr)
}

func servesGroup(config *rest.Config, name string) (bool, error) {
	server, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return false, err
	}
	served, err := server.ServerGroups()
	if err != nil {
		return false, fmt.Errorf("list the cluster's API groups: %w", err)
	}
	return slices.ContainsFunc(served.Groups, func(g metav1.APIGroup) bool { return g.Name == name }), nil
}

// cacheOptions keep the operator's memory in step with its ensembles, not with the cluster.
func cacheOptions(namespaces []string) cache.Options {
	o := cache.Options{
		DefaultLabelSelector: labels.SelectorFromSet(labels.Set{render.LabelManagedBy: render.Manager}),
		DefaultTransform:     cache.TransformStripManagedFields(),
		ByObject: map[client.Object]cache.ByObject{
			&v1alpha1.ZKEnsemble{}: {Label: labels.Everything()},
			&v1alpha1.ZKBackup{}:   {Label: labels.Everything()},
			&v1alpha1.ZKRecovery{}: {Label: labels.Everything()},
			&corev1.Node{}:         {Label: labels.Everything(), Transform: slimNode},
		},
	}
	if len(namespaces) > 0 {
		o.DefaultNamespaces = map[string]cache.Config{}
		for _, name := range namespaces {
			o.DefaultNamespaces[name] = cache.Config{}
		}
	}
	return o
}

func slimNode(object any) (any, error) {
	if node, ok := object.(*corev1.Node); ok {
		node.ManagedFields, node.Annotations, node.Status = nil, nil, corev1.NodeStatus{Conditions: node.Status.Conditions}
	}
	return object, nil
}

func (r *reconciler) register(ctx context.Context, mgr manager.Manager) error {
	byLabel := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, o client.Object) []reconcile.Request {
		return []reconcile.Request{ensembleOf(o)}
	})
	nodeChanged := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return observeNode(e.ObjectOld.(*corev1.Node)) != observeNode(e.ObjectNew.(*corev1.Node))
	}}
	b := builder.ControllerManagedBy(mgr).
		For(&v1alpha1.ZKEnsemble{}).
		Watches(&corev1.Node{}, handler.EnqueueRequestsFromMapFunc(r.ensemblesOnNode), builder.WithPredicates(nodeChanged)).
		WatchesRawSource(source.Func(r.members.start)).
		WithOptions(controller.Options{
			MaxConcurrentReconciles: workers,
			RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](100*time.Millisecond, 30*time.Second),
		})
	parts := []client.Object{&corev1.Pod{}, &corev1.PersistentVolumeClaim{}, &v1alpha1.ZKBackup{}, &v1alpha1.ZKRecovery{}}
	for _, kind := range renderedKinds() {
		parts = append(parts, kind.object)
	}
	for _, part := range parts {
		b.Watches(part, byLabel)
		// A label selector would scan the namespace, which may hold hundreds of ensembles.
		err := mgr.GetFieldIndexer().IndexField(ctx, part, byEnsemble, func(o client.Object) []string { return []string{ensembleOf(o).Name} })
		if err != nil {
			return err
		}
	}
	if err := r.registerPodMonitors(mgr); err != nil {
		return err
	}
	return b.Complete(r)
}

func ensembleOf(o client.Object) reconcile.Request {
	name := cmp.Or(o.GetLabels()[v1alpha1.LabelEnsemble], o.GetLabels()[v1alpha1.LabelTaskOf])
	switch request := o.(type) {
	case *v1alpha1.ZKBackup:
		name = request.Spec.Ensemble
	case *v1alpha1.ZKRecovery:
		name = request.Spec.Ensemble
	}
	return reconcile.Request{NamespacedName: client.ObjectKey{Namespace: o.GetNamespace(), Name: name}}
}

func (r *reconciler) ensemblesOnNode(ctx context.Context, node client.Object) []reconcile.Request {
	var pods corev1.PodList
	if err := r.client.List(ctx, &pods, client.MatchingFields{podsByNode: node.GetName()}); err != nil {
		log.FromContext(ctx).Error(err, "Cannot list the pods on a node", "node", node.GetName())
	}
	var requests []reconcile.Request
	for i := range pods.Items {
		requests = append(requests, ensembleOf(&pods.Items[i]))
	}
	return requests
}
