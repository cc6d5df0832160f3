package pki

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"net/url"
	"time"
)

// NewKey returns an ECDSA key on P-256, which every client's TLS can use.
func NewKey() (crypto.Signer, error) { return ecdsa.GenerateKey(elliptic.P256(), rand.Reader) }

// Authority issues certificates.
type Authority struct {
	Certificate *x509.Certificate
	Key         crypto.Signer
}

// NewAuthority returns one with a self-signed certificate.
func NewAuthority(name string, key crypto.Signer, notBefore, notAfter time.Time) (Authority, error) {
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotBefore: notBefore, NotAfter: notAfter,
		BasicConstraintsValid: true, IsCA: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign,
	}
	cert, err := Authority{template, key}.sign(template, key.Public())
	return Authority{cert, key}, err
}

// Request says what a certificate is to state.
type Request struct {
	// Name is the subject's common name.
	Name string
	// Identity is empty for a client.
	Identity Identity
	// Hosts are DNS names and IP addresses.
	Hosts               []string
	PublicKey           crypto.PublicKey
	NotBefore, NotAfter time.Time
}

// Issue returns a certificate that is good for either end of a connection.
func (a Authority) Issue(r Request) (*x509.Certificate, error) {
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: r.Name}, NotBefore: r.NotBefore, NotAfter: r.NotAfter, BasicConstraintsValid: true,
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	for _, host := range r.Hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	if r.Identity != "" {
		uri, err := url.Parse(string(r.Identity))
		if err != nil {
			return nil, err
		}
		template.URIs = []*url.URL{uri}
	}
	return a.sign(template, r.PublicKey)
}

func (a Authority) sign(template *x509.Certificate, key crypto.PublicKey) (*x509.Certificate, error) {
	der, err := x509.CreateCertificate(rand.Reader, template, a.Certificate, key, a.Key)
	if err != nil {
		return nil, err
	}
	return x509.ParseCertificate(der)
}
