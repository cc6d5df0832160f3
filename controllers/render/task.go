package render

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
)

// Where a task finds what is not its ensemble's.
const (
	placeDir     = "/place"
	sourceLogDir = "/place-log"
	s3CADir      = "/etc/zkpeer/s3-ca"
	backupKeyDir = "/etc/zkpeer/backup-key"
)

const reportFlag = "--report=" + corev1.TerminationMessagePathDefault

// Task is one run of a zkpeer command, in a pod of its own. The kubelet tries it again until it succeeds.
type Task struct {
	// Name is the pod's. It changes with anything that could change the result.
	Name string
	// Backup is the ZKBackup that the task is for, if any.
	Backup *v1alpha1.ZKBackup
	// Claims must be made before the pod.
	Claims []corev1.PersistentVolumeClaim

	// heavy means that it loads the tree, and so needs a member's resources.
	heavy bool
	// amongMembers gives it a name and a place in the network like a member's.
	amongMembers bool
	pod          corev1.PodSpec
}

func newTask(args ...string) *Task {
	return &Task{pod: corev1.PodSpec{Containers: []corev1.Container{{Args: args}}}}
}

func (t *Task) container() *corev1.Container { return &t.pod.Containers[0] }

func (t *Task) arg(args ...string) { t.container().Args = append(t.container().Args, args...) }

func (t *Task) env(vars ...corev1.EnvVar) { t.container().Env = append(t.container().Env, vars...) }

func secretVar(name string, secret v1alpha1.SecretName, key string, optional bool) corev1.EnvVar {
	from := &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: string(secret)}, Key: key, Optional: &optional}
	return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{SecretKeyRef: from}}
}

// mountClaim has one volume for each claim, since a kubelet waits for ever for a claim that is named twice.
func (t *Task) mountClaim(claim string, at corev1.VolumeMount) {
	i := slices.IndexFunc(t.pod.Volumes, func(v corev1.Volume) bool {
		return v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == claim
	})
	if i < 0 {
		i = len(t.pod.Volumes)
		// A source that is read-only keeps its files' owners.
		source := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim, ReadOnly: at.ReadOnly}
		t.pod.Volumes = append(t.pod.Volumes, corev1.Volume{Name: "claim-" + strconv.Itoa(i), VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: source}})
	}
	at.Name = t.pod.Volumes[i].Name
	t.container().VolumeMounts = append(t.container().VolumeMounts, at)
}

func (t *Task) reachClaim(c v1alpha1.ClaimPath, dir string, readOnly bool) string {
	t.mountClaim(c.Name, corev1.VolumeMount{MountPath: dir, ReadOnly: readOnly})
	return path.Join(dir, string(c.Path))
}

// reach gives the task a way to a place, and returns what to call it.
func (t *Task) reach(p v1alpha1.BackupPlace, readOnly bool) string {
	s3 := p.S3
	if s3 == nil {
		return t.reachClaim(*p.Claim, placeDir, readOnly)
	}
	t.pod.ServiceAccountName = s3.ServiceAccountName
	if s3.Endpoint != "" {
		t.env(corev1.EnvVar{Name: "AWS_ENDPOINT_URL", Value: s3.Endpoint})
	}
	if s3.Region != "" {
		t.env(corev1.EnvVar{Name: "AWS_REGION", Value: s3.Region})
	}
	if secret := s3.CredentialsSecretName; secret != "" {
		for _, key := range []string{"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"} {
			t.env(secretVar(key, secret, key, key == "AWS_SESSION_TOKEN"))
		}
	}
	if s3.CASecretName != "" {
		mount{path: s3CADir, source: secretFiles(string(s3.CASecretName), KeyAuthority)}.addTo(&t.pod, t.container())
		t.env(corev1.EnvVar{Name: "SSL_CERT_FILE", Value: s3CADir + "/" + KeyAuthority})
	}
	return Location(p)
}

// Location spells a place for a person, and a bucket for zkpeer too.
func Location(p v1alpha1.BackupPlace) string {
	if p.S3 != nil {
		return "s3://" + path.Join(p.S3.Bucket, string(p.S3.Prefix))
	}
	return p.Claim.Name + ":" + path.Join("/", string(p.Claim.Path))
}

// named finishes a task that is run again if it, or its ensemble's pods, would be any different.
func (e Ensemble) named(kind string, t *Task, also ...string) Task {
	t.Name = fmt.Sprintf("%s-%s-%s", e.Name, kind, Hash([]string{Hash(t.pod), string(e.UID), e.Revision(), Hash(also)})[:8])
	return *t
}

// TaskPod returns a task's pod, which may run wherever a member may, and as the same user.
func (e Ensemble) TaskPod(t Task) (*corev1.Pod, error) {
	n := NamesOf(e.ZKEnsemble)
	template, err := e.podTemplate(Voters)
	if err != nil {
		return nil, fmt.Errorf("spec.podTemplate: %w", err)
	}
	like := template.Spec
	member := like.Containers[slices.IndexFunc(like.Containers, func(c corev1.Container) bool { return c.Name == Container })]
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: e.Namespace, Name: t.Name, Labels: template.Labels, Annotations: template.Annotations},
		Spec:       *t.pod.DeepCopy(),
	}
	// What is left is the user's, such as a label that another NetworkPolicy admits.
	ours := func(key, _ string) bool {
		return strings.HasPrefix(key, v1alpha1.GroupVersion.Group+"/") || n.labels()[key] != ""
	}
	maps.DeleteFunc(pod.Labels, ours)
	maps.DeleteFunc(pod.Annotations, ours)
	maps.Copy(pod.Labels, n.Tasks())

	spec, c := &pod.Spec, &pod.Spec.Containers[0]
	spec.RestartPolicy, spec.AutomountServiceAccountToken, spec.EnableServiceLinks = corev1.RestartPolicyOnFailure, new(false), new(false)
	spec.SecurityContext, spec.ImagePullSecrets, spec.RuntimeClassName = like.SecurityContext, like.ImagePullSecrets, like.RuntimeClassName
	spec.NodeSelector, spec.Tolerations, spec.PriorityClassName = like.NodeSelector, like.Tolerations, like.PriorityClassName
	spec.DNSPolicy, spec.DNSConfig, spec.HostAliases = like.DNSPolicy, like.DNSConfig, like.HostAliases
	if like.Affinity != nil {
		spec.Affinity = &corev1.Affinity{NodeAffinity: like.Affinity.NodeAffinity}
	}
	if spec.ServiceAccountName == "" {
		spec.ServiceAccountName = like.ServiceAccountName
	}
	c.Name, c.Image, c.ImagePullPolicy, c.SecurityContext = Container, member.Image, member.ImagePullPolicy, member.SecurityContext
	c.TerminationMessagePolicy = corev1.TerminationMessageFallbackToLogsOnError
	c.Resources = corev1.ResourceRequirements{
		Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("50m"), corev1.ResourceMemory: resource.MustParse("64Mi")},
		Limits:   corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1"), corev1.ResourceMemory: resource.MustParse("256Mi")},
	}
	if t.heavy {
		c.Resources = member.Resources
	}
	limitHeap(c)
	if t.amongMembers {
		maps.Copy(pod.Labels, n.Owned())
		spec.Hostname, spec.Subdomain = t.Name, n.peers()
	}
	return pod, nil
}
