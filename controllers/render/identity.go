package render

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/zkensemble/zkensemble/controllers/pki"
)

// The keys of the Secret. A member's private key is under its pod's name, with memberKeySuffix.
const (
	keyID           = "id"
	keySecret       = "secret"
	keyAuthorityKey = "ca.key"
	keyAuthorities  = "ca.crt"
	keyCertificates = "members.crt"
	memberKeySuffix = ".member.key"
)

const (
	annotationFounders     = "zkensemble.io/founders"
	annotationDefaultImage = "zkensemble.io/default-image"
	annotationLinks        = "zkensemble.io/links"
	annotationOrigin       = "zkensemble.io/origin"
	annotationRecovery     = "zkensemble.io/recovery"
)

// maxVoters is how many voters' keys exist from the start, so that the pod template need not change with scaling.
const maxVoters = 7

// Identity is what must last as long as an ensemble's data. A Secret holds it.
type Identity struct {
	// ID is stamped on volumes and sent between members.
	ID string
	// Secret keys the session passwords.
	Secret string
	// Keyring has the members' keys under the names of their pods.
	Keyring pki.Keyring
	Links   Links
	// DefaultImage is the zkpeer image of the operator that created the ensemble.
	DefaultImage string
	// Founders is the number of voters that may found the ensemble, or zero once it has served.
	Founders int
	Origin   Origin
	Recovery Recovery
}

// IdentityOf reads what [Names.IdentitySecret] wrote. With an error, it returns as much as there is.
func IdentityOf(s *corev1.Secret) (Identity, error) {
	founders, _ := strconv.Atoi(s.Annotations[annotationFounders]) // Anything but a number forbids founding.
	id := Identity{
		ID:     string(s.Data[keyID]),
		Secret: string(s.Data[keySecret]),
		Keyring: pki.Keyring{
			AuthorityKey: s.Data[keyAuthorityKey], Authorities: s.Data[keyAuthorities], Certificates: s.Data[keyCertificates], MemberKeys: map[string]pki.PEM{},
		},
		Links:        LinksOf(s.Annotations),
		DefaultImage: s.Annotations[annotationDefaultImage],
		Founders:     max(founders, 0),
	}
	for key, value := range s.Data {
		if pod, is := strings.CutSuffix(key, memberKeySuffix); is {
			id.Keyring.MemberKeys[pod] = value
		}
	}
	decode := func(key string) []byte { return []byte(cmp.Or(s.Annotations[key], "{}")) }
	if err := errors.Join(json.Unmarshal(decode(annotationOrigin), &id.Origin), json.Unmarshal(decode(annotationRecovery), &id.Recovery)); err != nil {
		return id, fmt.Errorf("the Secret %s has a damaged %s or %s; restore it: %w", s.Name, annotationOrigin, annotationRecovery, err)
	}
	for _, key := range []string{keyID, keySecret} {
		if len(s.Data[key]) == 0 {
			return id, fmt.Errorf("the Secret %s has no %q; restore it, or delete it to have a new one made", s.Name, key)
		}
	}
	return id, nil
}

// IdentitySecret returns the Secret that holds id.
func (n Names) IdentitySecret(id Identity) *corev1.Secret {
	s := &corev1.Secret{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
		ObjectMeta: n.meta(n.Secret()),
		Data: map[string][]byte{
			keyID: []byte(id.ID), keySecret: []byte(id.Secret),
			keyAuthorityKey: id.Keyring.AuthorityKey, keyAuthorities: id.Keyring.Authorities, keyCertificates: id.Keyring.Certificates,
		},
	}
	for pod, key := range id.Keyring.MemberKeys {
		s.Data[pod+memberKeySuffix] = key
	}
	s.Annotations = map[string]string{
		annotationDefaultImage: id.DefaultImage, annotationFounders: strconv.Itoa(id.Founders), annotationLinks: id.Links.String(),
		annotationOrigin: string(encode(id.Origin)), annotationRecovery: string(encode(id.Recovery)),
	}
	return s
}

// Holders returns the members that need a certificate.
func (e Ensemble) Holders() []pki.Holder {
	n := NamesOf(e.ZKEnsemble)
	var holders []pki.Holder
	for _, s := range slices.Concat(e.keyedSeats(Voters), e.keyedSeats(Observers)) {
		h := pki.Holder{Name: n.Pod(s), ID: n.ID(s)}
		// No member checks these names. They are for clients, who may spell an address in any of these ways.
		for _, suffix := range []string{"", "." + n.namespace, "." + n.namespace + ".svc", "." + n.namespace + ".svc.cluster.local"} {
			h.Hosts = append(h.Hosts, n.Set(s.Group)+suffix, n.Pod(s)+"."+n.peers()+suffix)
		}
		h.Hosts = append(h.Hosts, e.tls().DNSNames...)
		holders = append(holders, h)
	}
	return holders
}

// keyedSeats never shrinks, because the pods that stay have volumes that list the keys of those that leave.
func (e Ensemble) keyedSeats(g Group) []Seat {
	if g == Voters {
		return g.Seats(maxVoters)
	}
	count := int(e.Spec.Observers)
	for e.Identity.Keyring.MemberKeys[NamesOf(e.ZKEnsemble).Pod(Seat{g, count})] != nil {
		count++
	}
	return g.Seats(count)
}

// CertificatesVersion changes whenever a member has a certificate to reload.
func (id Identity) CertificatesVersion() string {
	return Hash([]pki.PEM{id.Keyring.Authorities, id.Keyring.Certificates})
}
