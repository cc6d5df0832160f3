package auth

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-logr/logr"

	"github.com/zkensemble/zkensemble/peer/pki"
	"github.com/zkensemble/zkensemble/peer/zoocfg"
)

// stores is one set of TLS settings with its files. The key and the authorities reload apart from each other.
type stores struct {
	settings zoocfg.TLS
	keys     *reloading[keyring]
	trust    *reloading[authorities] // Nil if there is no trust store.
}

type authorities struct {
	pool         *x509.CertPool
	fingerprints []string
}

// openStores refuses a key store, now or at a reload, if check refuses a certificate that it would present.
func openStores(prefix string, settings zoocfg.TLS, check func(*x509.Certificate) error, log logr.Logger) (*stores, error) {
	s := &stores{settings: settings}
	var keysErr, trustErr error
	s.keys, keysErr = load(prefix+"keyStore.location", log, func(files [][]byte) (keyring, error) {
		password, err := storePassword(settings.KeyStore, files[1])
		if err != nil {
			return nil, err
		}
		key, bundle, err := parseKeyStore(files[0], files[2], password)
		if err != nil {
			return nil, err
		}
		ring, err := newKeyring(key, bundle)
		for _, own := range ring {
			err = errors.Join(err, check(own.Leaf))
		}
		return ring, err
	}, settings.KeyStore.Location, settings.KeyStore.PasswordPath, settings.KeyLocation)

	if settings.TrustStore.Location != "" {
		s.trust, trustErr = load(prefix+"trustStore.location", log, func(files [][]byte) (authorities, error) {
			password, err := storePassword(settings.TrustStore, files[1])
			if err != nil {
				return authorities{}, err
			}
			certs, err := parseTrustStore(files[0], password)
			trusted := authorities{pool: pki.Pool(certs...)}
			for _, cert := range certs {
				trusted.fingerprints = append(trusted.fingerprints, pki.Fingerprint(cert))
			}
			return trusted, err
		}, settings.TrustStore.Location, settings.TrustStore.PasswordPath)
	}
	return s, errors.Join(keysErr, trustErr)
}

func storePassword(store zoocfg.Store, file []byte) (string, error) {
	if store.PasswordPath == "" {
		return string(store.Password), nil
	}
	return passwordIn(file)
}

func (s *stores) own() *tls.Certificate { return s.keys.current().at(time.Now()) }

func (s *stores) authorities() authorities {
	if s.trust == nil {
		return authorities{pool: pki.Pool()}
	}
	return s.trust.current()
}

func (s *stores) config() *tls.Config {
	return &tls.Config{
		MinVersion: s.settings.MinVersion, MaxVersion: s.settings.MaxVersion, CipherSuites: s.settings.CipherSuites,
		// Connections last long, and each is to be judged by the files as they are now.
		SessionTicketsDisabled: true,
		// Small first records help a browser to start drawing, and would only cost us.
		DynamicRecordSizingDisabled: true,
		VerifyConnection:            s.checkCipherSuite,
	}
}

// checkCipherSuite extends the setting to TLS 1.3, where Go does not apply it.
func (s *stores) checkCipherSuite(state tls.ConnectionState) error {
	if allowed := s.settings.CipherSuites; allowed != nil && !slices.Contains(allowed, state.CipherSuite) {
		return fmt.Errorf("%s is not among the ciphersuites", tls.CipherSuiteName(state.CipherSuite))
	}
	return nil
}

func (s *stores) serverConfig(ask zoocfg.ClientAuth) *tls.Config {
	config := s.config()
	config.Certificates, config.ClientCAs = []tls.Certificate{*s.own()}, s.authorities().pool
	switch ask {
	case zoocfg.ClientAuthNone:
	case zoocfg.ClientAuthWant:
		config.ClientAuth = tls.VerifyClientCertIfGiven
	default:
		config.ClientAuth = tls.RequireAndVerifyClientCert
	}
	return config
}

// dialConfig has check judge the server's certificate, in place of Go's comparison with a host name.
func (s *stores) dialConfig(check func(*x509.Certificate) error) *tls.Config {
	config := s.config()
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return s.own(), nil }
	config.InsecureSkipVerify = true
	config.VerifyConnection = func(state tls.ConnectionState) error {
		if err := errors.Join(s.checkCipherSuite(state), pki.VerifyServer(state.PeerCertificates, s.authorities().pool)); err != nil {
			return err
		}
		return check(state.PeerCertificates[0])
	}
	return config
}
