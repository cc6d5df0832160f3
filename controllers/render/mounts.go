package render

import (
	"path"

	corev1 "k8s.io/api/core/v1"
)

// Where a member finds its files.
const (
	configDir     = "/etc/zkpeer/config"
	identityDir   = "/etc/zkpeer/identity"
	memberKeyFile = "/etc/zkpeer/member-key"
	zooCfgFile    = "zoo.cfg"
)

// mount is a volume of files for the member to read, named after the last part of its path.
type mount struct {
	path   string
	source corev1.VolumeSource
	// only, if set, picks the one file that the container gets. Kubernetes never updates such a file.
	only string
}

func (e Ensemble) mounts(g Group) []mount {
	n := NamesOf(e.ZKEnsemble)
	config := &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: n.config()}}
	// To name the keys keeps the CA's out of every pod, and has a pod wait for its own, which it would otherwise get as an empty directory.
	var memberKeys []string
	for _, s := range e.keyedSeats(g) {
		memberKeys = append(memberKeys, n.Pod(s)+memberKeySuffix)
	}
	mounts := []mount{
		{path: configDir, source: corev1.VolumeSource{ConfigMap: config}},
		{path: identityDir, source: secretFiles(n.Secret(), keyID, keySecret, keyAuthorities, keyCertificates)},
		{path: memberKeyFile, source: secretFiles(n.Secret(), memberKeys...), only: "$(POD_NAME)" + memberKeySuffix},
		logLevelMount(),
	}
	for _, s := range e.UserSecrets() {
		mounts = append(mounts, mount{path: s.dir, source: secretFiles(string(s.Name), s.Keys...)})
	}
	return mounts
}

// secretFiles holds these keys of a Secret, or all if none is named.
func secretFiles(name string, keys ...string) corev1.VolumeSource {
	secret := &corev1.SecretVolumeSource{SecretName: name}
	for _, key := range keys {
		secret.Items = append(secret.Items, corev1.KeyToPath{Key: key, Path: key})
	}
	return corev1.VolumeSource{Secret: secret}
}

func (m mount) addTo(pod *corev1.PodSpec, c *corev1.Container) {
	name := path.Base(m.path)
	pod.Volumes = append(pod.Volumes, corev1.Volume{Name: name, VolumeSource: m.source})
	c.VolumeMounts = append(c.VolumeMounts, corev1.VolumeMount{Name: name, MountPath: m.path, SubPathExpr: m.only, ReadOnly: true})
}
