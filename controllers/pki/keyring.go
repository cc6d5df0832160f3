// Package pki keeps an ensemble's CA and its members' certificates in date.
//
// Renewal signs the same keys again, so certificates of any age work together, in whatever order they reach the
// members. Keys change only if one is missing, and then all do: the old CA stays trusted while a pod holds a key of its.
package pki

import (
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"time"

	"software.sslmate.com/src/go-pkcs12"

	"github.com/zkensemble/zkensemble/peer/pki"
)

// PEM is keys or certificates as text.
type PEM []byte

// Certificates returns none if the text is damaged.
func (p PEM) Certificates() []*x509.Certificate {
	certs, err := pki.ParseCertificates(p)
	if err != nil {
		return nil
	}
	return certs
}

// Keyring is an ensemble's keys and certificates. [Keyring.Renewed] makes a whole one out of any, even an empty one.
type Keyring struct {
	AuthorityKey PEM
	// Authorities are the CAs to trust. The first is that of AuthorityKey.
	Authorities PEM
	// Certificates are every member's. A member finds its own by its key.
	Certificates PEM
	// MemberKeys are under their holders' names.
	MemberKeys map[string]PEM
}

// Authority returns the certificate of the present CA.
func (k Keyring) Authority() PEM {
	all := k.Authorities.Certificates()
	return pki.EncodeCertificates(all[:min(1, len(all))]...)
}

// Fingerprint is how a member reports that it trusts the present CA. The keyring must be whole.
func (k Keyring) Fingerprint() string { return pki.Fingerprint(k.Authorities.Certificates()[0]) }

// Pool returns the CAs by which to know a member.
func (k Keyring) Pool() *x509.CertPool { return pki.Pool(k.Authorities.Certificates()...) }

// Operator returns a certificate, good for an hour, with which to manage the ensemble. The keyring must be whole.
func (k Keyring) Operator(ensemble string, now time.Time) (tls.Certificate, error) {
	cert, key, err := k.issue("zkoperator", pki.Operator(ensemble), now, 0)
	if err != nil {
		return tls.Certificate{}, err
	}
	return tls.Certificate{Certificate: [][]byte{cert.Raw}, PrivateKey: key, Leaf: cert}, nil
}

// Backup returns a certificate with which to read the ensemble's snapshot for a while. The keyring must be whole.
func (k Keyring) Backup(ensemble string, now time.Time, life time.Duration) (certificate, key PEM, err error) {
	cert, signer, err := k.issue("backup", pki.Backup(ensemble), now, life)
	if err != nil {
		return nil, nil, err
	}
	key, err = pki.EncodeKey(signer)
	return pki.EncodeCertificates(cert), key, err
}

func (k Keyring) issue(name string, identity pki.Identity, now time.Time, life time.Duration) (*x509.Certificate, crypto.Signer, error) {
	signer, err := pki.ParseKey(k.AuthorityKey, "")
	if err != nil {
		return nil, nil, err
	}
	key, err := pki.NewKey()
	if err != nil {
		return nil, nil, err
	}
	cert, err := pki.Authority{Certificate: k.Authorities.Certificates()[0], Key: signer}.Issue(pki.Request{
		Name: name, Identity: identity, PublicKey: key.Public(), NotBefore: now.Add(-clockSkew), NotAfter: now.Add(life + clockSkew),
	})
	return cert, key, err
}

// Publish returns the certificates in some text, and nothing else that it holds, as PEM and as a trust store for Java.
// The store has no password, since it has no secret, and so its bytes are the same each time.
func Publish(authorities PEM) (text PEM, trustStore []byte, err error) {
	certs, err := pki.ParseCertificates(authorities)
	if err != nil {
		return nil, nil, err
	}
	var entries []pkcs12.TrustStoreEntry
	for _, cert := range certs {
		entries = append(entries, pkcs12.TrustStoreEntry{Cert: cert, FriendlyName: pki.Fingerprint(cert)}) // Java keeps one entry for each name.
	}
	trustStore, err = pkcs12.Passwordless.EncodeTrustStoreEntries(entries, "")
	return pki.EncodeCertificates(certs...), trustStore, err
}
