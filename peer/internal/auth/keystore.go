package auth

import (
	"bytes"
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/zkensemble/zkensemble/peer/pki"
	"github.com/zkensemble/zkensemble/peer/zoocfg"
)

func isJKS(content []byte) bool { return bytes.HasPrefix(content, []byte{0xfe, 0xed, 0xfe, 0xed}) }

// isPKCS12 looks for a long ASN.1 sequence, with which no text begins.
func isPKCS12(content []byte) bool {
	return len(content) > 1 && content[0] == 0x30 && content[1]&0xf8 == 0x80
}

// parseKeyStore returns a key and some certificates. separateKey, if not nil, is PEM.
func parseKeyStore(content, separateKey []byte, password string) (crypto.Signer, []*x509.Certificate, error) {
	switch {
	case separateKey == nil && isJKS(content):
		return parseJKSKey(content, password)
	case separateKey == nil && isPKCS12(content):
		key, first, rest, err := pkcs12.DecodeChain(content, password)
		signer, err := pki.AsSigner(key, err)
		return signer, append([]*x509.Certificate{first}, rest...), err
	case separateKey == nil:
		separateKey = content
	}
	certs, err := parsePEMCertificates(content)
	if err != nil {
		return nil, nil, err
	}
	text, err := zoocfg.DecodeText(separateKey)
	if err != nil {
		return nil, nil, err
	}
	key, err := pki.ParseKey([]byte(text), password)
	return key, certs, err
}

func parseTrustStore(content []byte, password string) (certs []*x509.Certificate, err error) {
	switch {
	case isJKS(content):
		certs, err = parseJKSAuthorities(content, password)
	case isPKCS12(content):
		certs, err = pkcs12.DecodeTrustStore(content, password)
	default:
		certs, err = parsePEMCertificates(content)
	}
	if err == nil && len(certs) == 0 {
		err = errors.New("the store holds no trusted certificate")
	}
	return certs, err
}

func parsePEMCertificates(content []byte) ([]*x509.Certificate, error) {
	text, err := zoocfg.DecodeText(content)
	if err != nil {
		return nil, err
	}
	return pki.ParseCertificates([]byte(text))
}

func openJKS(content []byte, password string) (keystore.KeyStore, error) {
	store := keystore.New(keystore.WithOrderedAliases(), keystore.WithCaseExactAliases())
	if err := store.Load(bytes.NewReader(content), []byte(password)); err != nil {
		return store, fmt.Errorf("the password is wrong, or the store is damaged: %w", err)
	}
	return store, nil
}

func parseJKSKey(content []byte, password string) (crypto.Signer, []*x509.Certificate, error) {
	store, err := openJKS(content, password)
	if err != nil {
		return nil, nil, err
	}
	aliases := slices.DeleteFunc(store.Aliases(), func(alias string) bool { return !store.IsPrivateKeyEntry(alias) })
	if len(aliases) != 1 {
		return nil, nil, fmt.Errorf("the store must hold one private key, and holds %d", len(aliases))
	}
	entry, err := store.GetPrivateKeyEntry(aliases[0], []byte(password))
	if err != nil {
		return nil, nil, err
	}
	key, keyErr := pki.AsSigner(x509.ParsePKCS8PrivateKey(entry.PrivateKey))
	certs, err := parseJKSCertificates(entry.CertificateChain)
	return key, certs, errors.Join(keyErr, err)
}

func parseJKSAuthorities(content []byte, password string) ([]*x509.Certificate, error) {
	store, err := openJKS(content, password)
	if err != nil {
		return nil, err
	}
	var trusted []keystore.Certificate
	for _, alias := range store.Aliases() {
		if entry, err := store.GetTrustedCertificateEntry(alias); err == nil { // As in Apache, a key's own chain is not trusted.
			trusted = append(trusted, entry.Certificate)
		}
	}
	return parseJKSCertificates(trusted)
}

func parseJKSCertificates(encoded []keystore.Certificate) ([]*x509.Certificate, error) {
	var der []byte
	for _, cert := range encoded {
		der = append(der, cert.Content...)
	}
	return x509.ParseCertificates(der)
}

// keyring is every certificate for one key, in the order of their file, each with its intermediates.
type keyring []tls.Certificate

// newKeyring picks from a bundle, which may hold other members' certificates too.
func newKeyring(key crypto.Signer, bundle []*x509.Certificate) (ring keyring, err error) {
	for _, leaf := range bundle {
		if !pki.Fits(leaf, key) {
			continue
		}
		own := tls.Certificate{PrivateKey: key, Leaf: leaf}
		for cert := leaf; cert != nil && len(own.Certificate) < len(bundle); cert = intermediateFor(cert, bundle) {
			own.Certificate = append(own.Certificate, cert.Raw)
		}
		ring = append(ring, own)
	}
	if len(ring) == 0 {
		return nil, errors.New("no certificate in it is for the private key")
	}
	return ring, nil
}

func intermediateFor(cert *x509.Certificate, bundle []*x509.Certificate) *x509.Certificate {
	for _, issuer := range bundle {
		if bytes.Equal(issuer.RawSubject, cert.RawIssuer) && cert.CheckSignatureFrom(issuer) == nil && issuer.CheckSignatureFrom(issuer) != nil {
			return issuer
		}
	}
	return nil
}

// at returns the first certificate that is valid at a time, or else the first, so that the other end can say what is wrong.
func (k keyring) at(now time.Time) *tls.Certificate {
	return &k[max(0, slices.IndexFunc(k, func(c tls.Certificate) bool { return !now.Before(c.Leaf.NotBefore) && !now.After(c.Leaf.NotAfter) }))]
}
