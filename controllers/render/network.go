package render

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// The ports of a member.
const (
	ClientPort       = 2181
	SecureClientPort = 2281
	AdminPort        = 8080
	quorumPort       = 2888
	electionPort     = 3888
)

// scrapersNamespace is where kube-prometheus puts Prometheus.
const scrapersNamespace = "monitoring"

func tcp(name string, number int32) corev1.ContainerPort {
	return corev1.ContainerPort{Name: name, ContainerPort: number, Protocol: corev1.ProtocolTCP}
}

var (
	linkPorts  = []corev1.ContainerPort{tcp("quorum", quorumPort), tcp("election", electionPort)}
	adminPorts = []corev1.ContainerPort{tcp("admin", AdminPort)}
)

// clientPorts lists those that are open, the plaintext one first. Services find them by name,
// so that during a rollout no client is sent to a pod that has yet to open its port.
func (e Ensemble) clientPorts() (ports []corev1.ContainerPort) {
	if !e.tls().Only {
		ports = append(ports, tcp("client", ClientPort))
	}
	if e.Spec.TLS != nil {
		ports = append(ports, tcp("client-tls", SecureClientPort))
	}
	return ports
}

func (e Ensemble) ports() []corev1.ContainerPort {
	return slices.Concat(e.clientPorts(), linkPorts, adminPorts)
}

func (e Ensemble) clientAddress(host string) string {
	return fmt.Sprintf("%s:%d", host, e.clientPorts()[0].ContainerPort)
}

// ConnectString returns the address of the voters' Service: the plaintext one, for as long as there is one.
func (e Ensemble) ConnectString() string { return e.clientAddress(NamesOf(e.ZKEnsemble).serviceHost()) }

// ClientsFrom says whom the NetworkPolicy admits, since a client that it does not sees only a timeout.
func (e Ensemble) ClientsFrom() string {
	own := "the namespace " + e.Namespace
	switch policy, kind := e.Spec.NetworkPolicy, e.Spec.Service.Type; {
	case policy.Disabled:
		return "anywhere"
	case len(policy.AllowFrom) > 0:
		return own + " and spec.networkPolicy.allowFrom"
	case kind == corev1.ServiceTypeNodePort || kind == corev1.ServiceTypeLoadBalancer:
		return fmt.Sprintf("%s only; clients of the %s need an ipBlock in spec.networkPolicy.allowFrom", own, kind)
	default:
		return own + " only; spec.networkPolicy.allowFrom admits more"
	}
}

func (e Ensemble) networkPolicy() *networkingv1.NetworkPolicy {
	n, spec := NamesOf(e.ZKEnsemble), e.Spec.NetworkPolicy
	members := metav1.LabelSelector{MatchLabels: n.Owned()}
	neighbours := []networkingv1.NetworkPolicyPeer{{PodSelector: &metav1.LabelSelector{}}}
	operator := networkingv1.NetworkPolicyPeer{
		NamespaceSelector: namespaceNamed(e.OperatorNamespace),
		PodSelector:       &metav1.LabelSelector{MatchLabels: map[string]string{"app.kubernetes.io/name": Manager}},
	}
	scrapers := spec.MetricsFrom
	if len(scrapers) == 0 {
		scrapers = []networkingv1.NetworkPolicyPeer{{NamespaceSelector: namespaceNamed(scrapersNamespace)}}
	}
	linked := []networkingv1.NetworkPolicyPeer{{PodSelector: &members}}
	if stage := e.Identity.Origin.Stage; stage == Checking || stage == Migrating {
		linked = slices.Concat(neighbours, spec.AllowFrom) // The old members are among these.
	}
	return &networkingv1.NetworkPolicy{
		TypeMeta:   metav1.TypeMeta{APIVersion: "networking.k8s.io/v1", Kind: "NetworkPolicy"},
		ObjectMeta: n.meta(n.name),
		Spec: networkingv1.NetworkPolicySpec{
			PodSelector: members,
			PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress},
			Ingress: []networkingv1.NetworkPolicyIngressRule{
				admit(linkPorts, linked...),
				admit(e.clientPorts(), slices.Concat(neighbours, spec.AllowFrom)...),
				admit(adminPorts, append(slices.Concat(neighbours, scrapers), operator)...),
			},
		},
	}
}

// namespaceNamed matches all if it has no name.
func namespaceNamed(name string) *metav1.LabelSelector {
	if name == "" {
		return &metav1.LabelSelector{}
	}
	return &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: name}}
}

func admit(ports []corev1.ContainerPort, from ...networkingv1.NetworkPolicyPeer) networkingv1.NetworkPolicyIngressRule {
	rule := networkingv1.NetworkPolicyIngressRule{From: from}
	for _, p := range ports {
		rule.Ports = append(rule.Ports, networkingv1.NetworkPolicyPort{Protocol: &p.Protocol, Port: new(intstr.FromInt32(p.ContainerPort))})
	}
	return rule
}
