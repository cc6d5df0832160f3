package pki

import (
	"crypto"
	"crypto/x509"
	"slices"
	"time"

	"github.com/zkensemble/zkensemble/peer/pki"
	"github.com/zkensemble/zkensemble/peer/quorum"
)

// A certificate is renewed after a third of its life, which leaves an ensemble eight months without an operator.
const (
	memberLife    = 365 * 24 * time.Hour
	authorityLife = 10 * memberLife
	// clockSkew is how far the clocks of two nodes may differ.
	clockSkew = time.Hour
)

// Need is what a keyring must provide for.
type Need struct {
	// Ensemble is the ensemble's id.
	Ensemble string
	Holders  []Holder
	// InUse are the CAs of the keys that running members hold.
	InUse []PEM
}

// Holder is a member that needs a key and a certificate.
type Holder struct {
	Name string
	ID   quorum.ServerID
	// Hosts are the DNS names by which clients may know it.
	Hosts []string
}

// Renewed returns a whole keyring that meets the need. It equals k if nothing is missing or due.
func (k Keyring) Renewed(need Need, now time.Time) (Keyring, error) {
	var inUse []*x509.Certificate
	for _, text := range need.InUse {
		inUse = append(inUse, text.Certificates()...)
	}
	issued := map[string]*x509.Certificate{}
	for _, cert := range k.Certificates.Certificates() {
		issued[cert.Subject.CommonName] = cert
	}
	known := k.Authorities.Certificates()
	if k.hasLostAKey(known, issued) {
		k, known, issued = Keyring{}, inUse, nil
	}

	next := Keyring{MemberKeys: map[string]PEM{}}
	var authority pki.Authority
	var err error
	if authority.Key, next.AuthorityKey, err = keyOrNew(k.AuthorityKey); err != nil {
		return k, err
	}
	if len(known) > 0 && pki.Fits(known[0], authority.Key) && !isDue(known[0], now) {
		authority.Certificate = known[0]
	} else if authority, err = pki.NewAuthority("zkensemble "+need.Ensemble, authority.Key, now.Add(-clockSkew), now.Add(authorityLife)); err != nil {
		return k, err
	}
	trusted := []*x509.Certificate{authority.Certificate}
	for _, old := range known {
		if hasKeyOf(inUse, old) && !hasKeyOf(trusted, old) {
			trusted = append(trusted, old)
		}
	}
	next.Authorities = pki.EncodeCertificates(trusted...)

	for _, h := range need.Holders {
		var key crypto.Signer
		if key, next.MemberKeys[h.Name], err = keyOrNew(k.MemberKeys[h.Name]); err != nil {
			return k, err
		}
		cert, identity, hosts := issued[h.Name], pki.Member(need.Ensemble, h.ID), slices.Compact(slices.Sorted(slices.Values(h.Hosts)))
		if cert == nil || isDue(cert, now) || identity.Check(cert) != nil || !slices.Equal(cert.DNSNames, hosts) {
			request := pki.Request{Name: h.Name, Identity: identity, Hosts: hosts, PublicKey: key.Public(), NotBefore: now.Add(-clockSkew), NotAfter: now.Add(memberLife)}
			if cert, err = authority.Issue(request); err != nil {
				return k, err
			}
		}
		next.Certificates = append(next.Certificates, pki.EncodeCertificates(cert)...)
	}
	return next, nil
}

// hasLostAKey reports whether a key is missing, damaged or replaced. A running member cannot take a new one.
func (k Keyring) hasLostAKey(authorities []*x509.Certificate, issued map[string]*x509.Certificate) bool {
	if key, err := pki.ParseKey(k.AuthorityKey, ""); err != nil || len(authorities) > 0 && !pki.Fits(authorities[0], key) {
		return true
	}
	for name, cert := range issued {
		if key, err := pki.ParseKey(k.MemberKeys[name], ""); err != nil || !pki.Fits(cert, key) {
			return true
		}
	}
	return false
}

func keyOrNew(text PEM) (crypto.Signer, PEM, error) {
	key, err := pki.ParseKey(text, "")
	if err == nil {
		return key, text, nil
	}
	if key, err = pki.NewKey(); err != nil {
		return nil, nil, err
	}
	text, err = pki.EncodeKey(key)
	return key, text, err
}

func isDue(cert *x509.Certificate, now time.Time) bool {
	return now.Before(cert.NotBefore) || now.Sub(cert.NotBefore) > cert.NotAfter.Sub(cert.NotBefore)/3
}

func hasKeyOf(certs []*x509.Certificate, other *x509.Certificate) bool {
	return slices.ContainsFunc(certs, func(c *x509.Certificate) bool {
		return slices.Equal(c.RawSubjectPublicKeyInfo, other.RawSubjectPublicKeyInfo)
	})
}
