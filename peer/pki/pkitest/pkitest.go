// Package pkitest makes certificates for tests and benchmarks. Like package httptest, it panics if it cannot.
package pkitest

import (
	"cmp"
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"os"
	"time"

	"github.com/zkensemble/zkensemble/peer/pki"
)

const validity = 48 * time.Hour

// CA is an authority that keeps its files in one directory.
type CA struct {
	pki.Authority
	// File is its certificate, as PEM.
	File string
	dir  string
}

// Holder is a key and its certificate.
type Holder struct {
	tls.Certificate
	Key crypto.Signer
	// File holds both, as PEM.
	File string
}

// NewCA returns a new authority.
func NewCA(dir string) *CA {
	now := time.Now()
	ca := must(pki.NewAuthority("test authority", must(pki.NewKey()), now.Add(-validity), now.Add(validity)))
	return &CA{ca, save(dir, pki.EncodeCertificates(ca.Certificate)), dir}
}

// Pool returns a pool that trusts this authority alone.
func (ca *CA) Pool() *x509.CertPool { return pki.Pool(ca.Certificate) }

// NewHolder makes a key, and issues it a certificate that is valid now unless the request says otherwise.
func (ca *CA) NewHolder(r pki.Request) Holder {
	key, now := must(pki.NewKey()), time.Now()
	r.PublicKey, r.Name = key.Public(), cmp.Or(r.Name, "test")
	r.NotBefore, r.NotAfter = cmp.Or(r.NotBefore, now.Add(-validity)), cmp.Or(r.NotAfter, now.Add(validity))
	cert := must(ca.Issue(r))
	return Holder{
		Certificate: tls.Certificate{Certificate: [][]byte{cert.Raw}, PrivateKey: key, Leaf: cert}, Key: key,
		File: save(ca.dir, append(must(pki.EncodeKey(key)), pki.EncodeCertificates(cert)...)),
	}
}

func save(dir string, content []byte) string {
	file := must(os.CreateTemp(dir, "*.pem"))
	defer file.Close()
	must(file.Write(content))
	return file.Name()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
