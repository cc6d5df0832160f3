package render

import (
	"maps"
	"strconv"
	"strings"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
	"github.com/zkensemble/zkensemble/peer/quorum"
)

// Container names the member's container in its pod.
const Container = "zkpeer"

// Marks on the objects that the operator makes.
const (
	LabelManagedBy = "app.kubernetes.io/managed-by"
	Manager        = "zkoperator"
	// AnnotationRevision on a pod sums up all that it would take a restart to change.
	AnnotationRevision = "zkensemble.io/revision"
	// AnnotationAuthority on a pod is the CA of the key that it started with. If the Secret is lost, that is still known.
	AnnotationAuthority = "zkensemble.io/authority"
	// AnnotationCertificates on a pod is [Identity.CertificatesVersion]. To change it has the kubelet update the pod's files at once.
	AnnotationCertificates = "zkensemble.io/certificates"
	// AnnotationEnsembleID on a claim names the ensemble whose data it holds.
	AnnotationEnsembleID = "zkensemble.io/ensemble-id"
)

// Group is one of an ensemble's two StatefulSets.
type Group string

// The groups.
const (
	Voters    Group = "voter"
	Observers Group = "observer"
)

// Groups lists the groups, voters first.
var Groups = []Group{Voters, Observers}

const observerIDOffset = 100

// MaxSeats is more than a group can have, since ids end at 254. It bounds what a name or a member's report can make the operator allocate.
const MaxSeats = 254

// Seat is a member's place in its ensemble. Its id, pod, claims and address all follow from it.
type Seat struct {
	Group   Group
	Ordinal int
}

// Seats returns the first n seats of the group.
func (g Group) Seats(n int) []Seat {
	seats := make([]Seat, n)
	for i := range seats {
		seats[i] = Seat{g, i}
	}
	return seats
}

// Volume is one of a member's volumes.
type Volume string

// The volumes.
const (
	DataVolume Volume = "data"
	LogVolume  Volume = "log"
)

// Volumes returns the volumes that each member has.
func Volumes(s v1alpha1.Storage) map[Volume]v1alpha1.Volume {
	volumes := map[Volume]v1alpha1.Volume{DataVolume: s.Volume}
	if s.Log != nil {
		volumes[LogVolume] = *s.Log
	}
	return volumes
}

// Names derives the names and ids of one ensemble's parts.
type Names struct {
	namespace, name string
	firstID         quorum.ServerID
	predecessor     v1alpha1.Predecessor
}

// NamesOf returns the names of e's parts.
func NamesOf(e *v1alpha1.ZKEnsemble) Names {
	n := Names{namespace: e.Namespace, name: e.Name, firstID: quorum.ServerID(e.Spec.FirstID)}
	if adopt := bootstrapOf(e).Adopt; adopt != nil {
		n.predecessor = adopt.From
	}
	return n
}

// Set names a group's StatefulSet and its clients' Service.
func (n Names) Set(g Group) string {
	if g == Observers {
		return n.name + "-observer"
	}
	return n.name
}

// Secret names the Secret that holds the ensemble's Identity.
func (n Names) Secret() string { return n.name + "-identity" }

// Pod names a member's pod.
func (n Names) Pod(s Seat) string { return n.Set(s.Group) + "-" + strconv.Itoa(s.Ordinal) }

// Claim names one of a member's claims.
func (n Names) Claim(v Volume, s Seat) string { return string(v) + "-" + n.Pod(s) }

// ID returns a member's myid.
func (n Names) ID(s Seat) quorum.ServerID {
	if s.Group == Observers {
		return n.firstID + observerIDOffset + quorum.ServerID(s.Ordinal)
	}
	return n.firstID + quorum.ServerID(s.Ordinal)
}

// SeatOfPod is the inverse of Pod.
func (n Names) SeatOfPod(name string) (Seat, bool) {
	ordinal, err := strconv.Atoi(name[strings.LastIndexByte(name, '-')+1:])
	for _, g := range Groups {
		if s := (Seat{g, ordinal}); err == nil && ordinal < MaxSeats && n.Pod(s) == name {
			return s, true
		}
	}
	return Seat{}, false
}

// SeatOfServer is the inverse of Server. It is false for a server that is none of this ensemble's pods.
func (n Names) SeatOfServer(m quorum.Member) (Seat, bool) {
	pod, _, _ := strings.Cut(m.Host, ".")
	s, ok := n.SeatOfPod(pod)
	return s, ok && n.ID(s) == m.ID
}

// Server returns a member's server line. It names no client port, which Curator would prefer to the Service's address.
func (n Names) Server(s Seat) quorum.Member {
	m := quorum.Member{ID: n.ID(s), Host: n.host(s), QuorumPort: quorumPort, ElectionPort: electionPort}
	if s.Group == Observers {
		m.Role = quorum.Observer
	}
	return m
}

// Selector returns the labels that match a group's pods and claims.
func (n Names) Selector(g Group) map[string]string {
	return merged(n.Owned(), map[string]string{v1alpha1.LabelGroup: string(g)})
}

// Owned returns the labels that match all of the ensemble's objects.
func (n Names) Owned() map[string]string {
	return map[string]string{LabelManagedBy: Manager, v1alpha1.LabelEnsemble: n.name}
}

func (n Names) labels() map[string]string {
	return merged(n.Owned(), map[string]string{"app.kubernetes.io/name": "zkensemble", "app.kubernetes.io/instance": n.name})
}

// Tasks returns the labels that match the pods of the ensemble's tasks. No Service or policy of the members selects them.
func (n Names) Tasks() map[string]string {
	return map[string]string{LabelManagedBy: Manager, v1alpha1.LabelTaskOf: n.name}
}

// peers has the name that both predecessors give it, if the ensemble is adopted, because clients may list each pod by it.
func (n Names) peers() string {
	if n.predecessor != "" {
		return n.name + "-headless"
	}
	return n.name + "-peers"
}

func (n Names) config() string { return n.name + "-config" }

// Hosts end in .svc, and the pod's search path supplies the cluster's domain, whatever that is.
func (n Names) host(s Seat) string  { return n.Pod(s) + "." + n.peers() + "." + n.namespace + ".svc" }
func (n Names) serviceHost() string { return n.name + "." + n.namespace + ".svc" }

// merged returns a new map, in which later maps win.
func merged(all ...map[string]string) map[string]string {
	result := map[string]string{}
	for _, m := range all {
		maps.Copy(result, m)
	}
	return result
}
