package render

import (
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
	"github.com/zkensemble/zkensemble/peer/adminapi"
	"github.com/zkensemble/zkensemble/peer/quorum"
)

// Marks that let claims and pods speak for themselves, if the Secret is lost or has moved on.
const (
	// AnnotationAdopted on a claim names what left its own files there.
	AnnotationAdopted = "zkensemble.io/adopted-from"
	// AnnotationRecoveries on a claim or a pod is [Recovery.Count].
	AnnotationRecoveries = "zkensemble.io/recoveries"
)

// Stage is the part of spec.bootstrap that is under way.
type Stage string

// The stages. Before the last there are no members.
const (
	Arrived   Stage = ""
	Restoring Stage = "Restoring"
	Adopting  Stage = "Adopting"
	Checking  Stage = "Checking"
	Migrating Stage = "Migrating"
)

// Origin is where an ensemble's data comes from. It is the zero value for one that was founded.
type Origin struct {
	Stage Stage `json:"stage,omitempty"`
	// Adopted is what ran on the claims before.
	Adopted v1alpha1.Predecessor `json:"adopted,omitempty"`
	// ClusterIP is that of the predecessor's Service, until ours has been made.
	ClusterIP string `json:"clusterIP,omitempty"`
	// Membership and MaxBuffer are those of the old ensemble, during a live move.
	Membership string `json:"membership,omitempty"`
	MaxBuffer  int    `json:"maxBuffer,omitempty"`

	v1alpha1.BootstrapStatus `json:",inline"`
}

// Recovery is the last recovery from a lost quorum.
type Recovery struct {
	Count int `json:"count,omitempty"`
	// Request is the ZKRecovery.
	Request  types.UID     `json:"request,omitempty"`
	Survivor Seat          `json:"survivor,omitzero"`
	Zxid     adminapi.Zxid `json:"zxid,omitempty"`
	// Pending is set until the survivor has led.
	Pending bool `json:"pending,omitempty"`
}

// Bootstrap is empty if the spec has none.
func (e Ensemble) Bootstrap() v1alpha1.Bootstrap { return bootstrapOf(e.ZKEnsemble) }

func bootstrapOf(e *v1alpha1.ZKEnsemble) v1alpha1.Bootstrap {
	return ptr.Deref(e.Spec.Bootstrap, v1alpha1.Bootstrap{})
}

// Predecessor is empty unless the spec says to adopt.
func (n Names) Predecessor() v1alpha1.Predecessor { return n.predecessor }

// Begin returns id as that of an ensemble that has no data yet. One with a bootstrap is never founded.
func (e Ensemble) Begin(id Identity) Identity {
	switch b := e.Bootstrap(); {
	case b.Restore != nil:
		id.Origin.Stage = Restoring
	case b.Adopt != nil:
		// The sessions that come with the data have Apache's passwords.
		id.Origin.Stage, id.Origin.Adopted, id.Links = Adopting, b.Adopt.From, LinksMixed
	case b.Migrate != nil:
		id.Origin.Stage, id.Links = Checking, LinksOpen
	default:
		id.Founders = int(e.Spec.Replicas)
	}
	return id
}

// OldMembership is nil unless a live move is under way.
func (e Ensemble) OldMembership() *quorum.Config {
	members, _ := quorum.Parse(e.Identity.Origin.Membership)
	return members
}

// ClaimMarks returns the annotations of a claim that holds this ensemble's data.
func (id Identity) ClaimMarks() map[string]string {
	marks := id.birthMarks()
	marks[AnnotationRecoveries] = strconv.Itoa(id.Recovery.Count)
	return marks
}

// birthMarks never change, as a claim template cannot.
func (id Identity) birthMarks() map[string]string {
	marks := map[string]string{AnnotationEnsembleID: id.ID}
	if id.Origin.Adopted != "" {
		marks[AnnotationAdopted] = string(id.Origin.Adopted)
	}
	return marks
}

// RecoveriesOf reads [AnnotationRecoveries], which is zero if it is missing.
func RecoveriesOf(annotations map[string]string) int {
	count, _ := strconv.Atoi(annotations[AnnotationRecoveries])
	return count
}

// recoveryArgs are in the pod, not in zoo.cfg, so that no pod can start from a stale copy of them.
func (e Ensemble) recoveryArgs() (args []string) {
	r := e.Identity.Recovery
	if r.Count > 0 {
		args = append(args, "--recoveries="+strconv.Itoa(r.Count))
	}
	if r.Pending {
		args = append(args, "--survivor="+strconv.Itoa(int(NamesOf(e.ZKEnsemble).ID(r.Survivor))))
	}
	return args
}

// volumeMount shows a member of an adopted ensemble only a directory of its own, so that it cannot touch the original files.
func (e Ensemble) volumeMount(v Volume) corev1.VolumeMount {
	m := corev1.VolumeMount{Name: string(v), MountPath: v.dir()}
	if v == DataVolume && e.Identity.Origin.Adopted != "" {
		m.SubPath = "zkpeer-" + e.Identity.ID
	}
	return m
}

// FormerService names the Service that the predecessor's clients use.
func (n Names) FormerService() string {
	if n.predecessor == v1alpha1.Pravega {
		return n.name + "-client"
	}
	return n.name
}

// FormerLogClaim names the claim that Bitnami's chart makes for a dataLogDir.
func (n Names) FormerLogClaim(s Seat) string { return "data-log-" + n.Pod(s) }
