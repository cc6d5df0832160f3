package render

import (
	"fmt"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	keyID     = "id"
	keySecret = "secret"
	keyToken  = "admin-token"

	annotationFounders     = "zkensemble.io/founders"
	annotationDefaultImage = "zkensemble.io/default-image"
)

// Identity is what is settled once for an ensemble, and must last as long as its data. A Secret holds it.
type Identity struct {
	// ID is stamped on volumes and sent between members.
	ID string
	// Secret keys the session passwords.
	Secret string
	// AdminToken authorises the operator's calls to members.
	AdminToken string
	// DefaultImage is the zkpeer image of the operator that created the ensemble.
	DefaultImage string
	// Founders is the number of voters that may found the ensemble, or zero once it has served.
	Founders int
}

// IdentityOf reads what [Names.IdentitySecret] wrote.
func IdentityOf(s *corev1.Secret) (Identity, error) {
	for _, key := range []string{keyID, keySecret, keyToken} {
		if len(s.Data[key]) == 0 {
			return Identity{}, fmt.Errorf("the Secret %s has no %q; restore it, or delete it to have a new one made", s.Name, key)
		}
	}
	founders, _ := strconv.Atoi(s.Annotations[annotationFounders]) // Anything but a number forbids founding.
	return Identity{
		ID:           string(s.Data[keyID]),
		Secret:       string(s.Data[keySecret]),
		AdminToken:   string(s.Data[keyToken]),
		DefaultImage: s.Annotations[annotationDefaultImage],
		Founders:     max(founders, 0),
	}, nil
}

// IdentitySecret returns the Secret that holds id.
func (n Names) IdentitySecret(id Identity) *corev1.Secret {
	s := &corev1.Secret{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
		ObjectMeta: n.meta(n.Secret()),
		Data:       map[string][]byte{keyID: []byte(id.ID), keySecret: []byte(id.Secret), keyToken: []byte(id.AdminToken)},
	}
	s.Annotations = map[string]string{annotationDefaultImage: id.DefaultImage, annotationFounders: strconv.Itoa(id.Founders)}
	return s
}
