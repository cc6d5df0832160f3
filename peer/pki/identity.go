// Package pki makes and reads the certificates by which an ensemble's members and its operator know each other.
package pki

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/url"
	"strings"

	"github.com/zkensemble/zkensemble/peer/quorum"
)

// Identity is who a certificate's holder is to an ensemble. A certificate states it as a URI among its alternative names:
//
//	urn:zkensemble:ENSEMBLE:member:N
//	urn:zkensemble:ENSEMBLE:operator
//	urn:zkensemble:ENSEMBLE:backup
type Identity string

const identityPrefix = "urn:zkensemble:"

// Member returns the identity of the member with a server id.
func Member(ensemble string, id quorum.ServerID) Identity {
	return Identity(fmt.Sprintf("%s%s:member:%d", identityPrefix, url.QueryEscape(ensemble), id))
}

// Operator returns the identity that may manage an ensemble.
func Operator(ensemble string) Identity {
	return Identity(identityPrefix + url.QueryEscape(ensemble) + ":operator")
}

// Backup returns the identity that may read an ensemble's snapshot, and nothing more.
func Backup(ensemble string) Identity {
	return Identity(identityPrefix + url.QueryEscape(ensemble) + ":backup")
}

// IdentityOf returns the identity that a certificate states, if any. One that states several is nobody's.
func IdentityOf(cert *x509.Certificate) (Identity, bool) {
	var stated []string
	for _, uri := range cert.URIs {
		if text := uri.String(); strings.HasPrefix(text, identityPrefix) {
			stated = append(stated, text)
		}
	}
	return Identity(strings.Join(stated, " and ")), len(stated) > 0
}

// Check returns an error unless the certificate states this identity. It does not ask who signed it.
func (want Identity) Check(cert *x509.Certificate) error {
	switch stated, ok := IdentityOf(cert); {
	case !ok:
		return fmt.Errorf("the certificate of %q does not name %s", cert.Subject, want)
	case stated != want:
		return fmt.Errorf("the certificate is for %s, not %s", stated, want)
	}
	return nil
}

// VerifyServer returns an error unless the chain that a server presented leads to one of the authorities.
// It checks no name.
func VerifyServer(chain []*x509.Certificate, authorities *x509.CertPool) error {
	if authorities == nil {
		authorities = x509.NewCertPool() // Nil would mean every public authority.
	}
	_, err := chain[0].Verify(x509.VerifyOptions{Roots: authorities, Intermediates: Pool(chain[1:]...)})
	return err
}

// Pool returns a pool of the given certificates.
func Pool(certs ...*x509.Certificate) *x509.CertPool {
	pool := x509.NewCertPool()
	for _, cert := range certs {
		pool.AddCert(cert)
	}
	return pool
}

// DialConfig returns the settings with which to present own to a server that must prove an identity, at whatever address.
func DialConfig(own tls.Certificate, authorities *x509.CertPool, want Identity) *tls.Config {
	return &tls.Config{
		Certificates:       []tls.Certificate{own},
		InsecureSkipVerify: true, // The usual check is of a host name. VerifyConnection takes its place.
		VerifyConnection: func(state tls.ConnectionState) error {
			if err := VerifyServer(state.PeerCertificates, authorities); err != nil {
				return err
			}
			return want.Check(state.PeerCertificates[0])
		},
	}
}
