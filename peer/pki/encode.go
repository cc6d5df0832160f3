package pki

import (
	"bytes"
	"crypto"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"

	"github.com/youmark/pkcs8"
)

const (
	certificateBlock = "CERTIFICATE"
	keyBlock         = "PRIVATE KEY"
)

// EncodeKey returns a key as PEM, in PKCS #8.
func EncodeKey(key crypto.Signer) ([]byte, error) {
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, err
	}
	return pem.EncodeToMemory(&pem.Block{Type: keyBlock, Bytes: der}), nil
}

// EncodeCertificates returns certificates as PEM.
func EncodeCertificates(certs ...*x509.Certificate) (text []byte) {
	for _, cert := range certs {
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: certificateBlock, Bytes: cert.Raw})...)
	}
	return text
}

// Fingerprint returns a certificate's SHA-256, in hexadecimal.
func Fingerprint(cert *x509.Certificate) string { return fmt.Sprintf("%x", sha256.Sum256(cert.Raw)) }

// Fits reports whether a certificate is for a key.
func Fits(cert *x509.Certificate, key crypto.Signer) bool {
	public, ok := key.Public().(interface{ Equal(crypto.PublicKey) bool })
	return ok && public.Equal(cert.PublicKey)
}

// ParseCertificates returns the certificates in PEM text, of which there must be some.
func ParseCertificates(text []byte) (certs []*x509.Certificate, err error) {
	blocks, err := decodeBlocks(text, certificateBlock)
	for i, block := range blocks {
		cert, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, fmt.Errorf("certificate %d: %w", i+1, err)
		}
		certs = append(certs, cert)
	}
	return certs, err
}

// ParseKey returns the first key in PEM text. The password is used if that is encrypted.
func ParseKey(text []byte, password string) (crypto.Signer, error) {
	blocks, err := decodeBlocks(text, keyBlock)
	if err != nil {
		return nil, err
	}
	switch block := blocks[0]; {
	case len(block.Headers) > 0:
		return nil, errors.New("the key is encrypted in OpenSSL's old way; convert it with openssl pkcs8 -topk8")
	case block.Type == "RSA "+keyBlock:
		return AsSigner(x509.ParsePKCS1PrivateKey(block.Bytes))
	case block.Type == "EC "+keyBlock:
		return AsSigner(x509.ParseECPrivateKey(block.Bytes))
	case block.Type == "ENCRYPTED "+keyBlock && password == "":
		return nil, errors.New("the key is encrypted, and no password is set")
	case block.Type == "ENCRYPTED "+keyBlock:
		return AsSigner(pkcs8.ParsePKCS8PrivateKey(block.Bytes, []byte(password)))
	default:
		return AsSigner(x509.ParsePKCS8PrivateKey(block.Bytes))
	}
}

// AsSigner narrows the result of a function that parses a key.
func AsSigner(key crypto.PrivateKey, err error) (crypto.Signer, error) {
	if err != nil {
		return nil, err
	}
	if signer, ok := key.(crypto.Signer); ok {
		return signer, nil
	}
	return nil, fmt.Errorf("a key of type %T cannot sign", key)
}

// decodeBlocks returns the blocks whose type ends in kind. Where package pem skips a damaged block, this refuses the text.
func decodeBlocks(text []byte, kind string) (blocks []*pem.Block, err error) {
	unread := bytes.Count(text, []byte("-----BEGIN"))
	for block, rest := pem.Decode(bytes.ReplaceAll(text, []byte("\ufeff"), nil)); block != nil; block, rest = pem.Decode(rest) {
		if unread--; strings.HasSuffix(block.Type, kind) {
			blocks = append(blocks, block)
		}
	}
	switch {
	case unread > 0:
		return nil, errors.New("a PEM block is damaged or cut short")
	case len(blocks) == 0:
		return nil, fmt.Errorf("there is no %s in PEM form", strings.ToLower(kind))
	}
	return blocks, nil
}
