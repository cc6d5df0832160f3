package zoocfg

import (
	"crypto/tls"
	"errors"
	"slices"
	"strings"
)

const (
	clientPrefix = "ssl."
	quorumPrefix = "ssl.quorum."
)

// TLS holds the settings that ssl.* and ssl.quorum.* have in common.
type TLS struct {
	KeyStore, TrustStore Store
	// KeyLocation, from keyStore.keyLocation, is a PEM key that is kept apart from its certificate.
	KeyLocation string
	ClientAuth  ClientAuth
	// MinVersion and MaxVersion follow from protocol, enabledProtocols and ciphersuites.
	MinVersion, MaxVersion uint16
	// CipherSuites is nil for Go's choice.
	CipherSuites []uint16
}

// Store is a PEM, PKCS12 or JKS file. Its content says which.
type Store struct {
	Location string
	Password Secret
	// PasswordPath, if set, is a file that overrides Password.
	PasswordPath string
}

// ClientAuth says whether the end that dials is asked for a certificate.
type ClientAuth string

// The values of clientAuth.
const (
	ClientAuthNone ClientAuth = "none"
	ClientAuthWant ClientAuth = "want"
	ClientAuthNeed ClientAuth = "need"
)

// QuorumNames says how a certificate proves which member holds it.
type QuorumNames struct {
	Hosts         bool // ssl.quorum.hostnameVerification
	DiallersHosts bool // ssl.quorum.clientHostnameVerification
	RequireURI    bool // ssl.quorum.requireMemberURI
}

func defaultTLS() TLS {
	return TLS{ClientAuth: ClientAuthNeed, MinVersion: tls.VersionTLS12, MaxVersion: tls.VersionTLS13}
}

// ServesClientsTLS reports whether any port takes clients over TLS.
func (c Config) ServesClientsTLS() bool { return c.SecureClientAddr != "" || c.ClientPortUnification }

// versionChoice is what protocol and enabledProtocols say.
type versionChoice struct {
	protocol string
	enabled  []uint16
}

var tlsVersions = map[string]uint16{"TLSv1.2": tls.VersionTLS12, "TLSv1.3": tls.VersionTLS13}

func (v *versionChoice) keys(prefix string, to *TLS) map[string]setter {
	keys := map[string]setter{
		prefix + "keyStore.keyLocation": path(&to.KeyLocation),
		prefix + "clientAuth":           optional(oneOf(&to.ClientAuth, ClientAuthNone, ClientAuthWant, ClientAuthNeed)),
		prefix + "protocol":             oneOf(&v.protocol, "TLS", "TLSv1.2", "TLSv1.3"),
		prefix + "enabledProtocols":     someOf(&v.enabled, tlsVersions),
		prefix + "ciphersuites":         someOf(&to.CipherSuites, cipherSuites()),
	}
	for name, store := range map[string]*Store{"keyStore.": &to.KeyStore, "trustStore.": &to.TrustStore} {
		keys[prefix+name+"location"] = optional(path(&store.Location))
		keys[prefix+name+"password"] = text(&store.Password)
		keys[prefix+name+"passwordPath"] = optional(path(&store.PasswordPath))
		keys[prefix+name+"type"] = optional(oneOf(new(string), "PEM", "PKCS12", "JKS"))
	}
	return keys
}

func cipherSuites() map[string]uint16 {
	ids := map[string]uint16{}
	for _, suite := range tls.CipherSuites() {
		ids[suite.Name] = suite.ID
	}
	return ids
}

// someOf reads a list of what is allowed. Leaving out what zkpeer lacks only makes that stricter.
func someOf(to *[]uint16, known map[string]uint16) setter {
	return func(value string) error {
		var lacking []string
		for _, name := range splitList(value) {
			if id, ok := known[name]; ok {
				*to = append(*to, id)
			} else {
				lacking = append(lacking, name)
			}
		}
		if len(*to) == 0 {
			return errors.New("zkpeer has none of these")
		} else if len(lacking) > 0 {
			return remark("zkpeer does without " + strings.Join(lacking, ", "))
		}
		return nil
	}
}

func (l *loader) settleTLS(prefix string, choice versionChoice, t *TLS) error {
	versions := choice.enabled
	switch {
	case versions != nil:
	case choice.protocol == "TLSv1.2", choice.protocol == "TLSv1.3" && prefix == clientPrefix: // Between members, Apache's 1.3 includes 1.2.
		versions = []uint16{tlsVersions[choice.protocol]}
	default:
		versions = []uint16{tls.VersionTLS12, tls.VersionTLS13}
	}
	if t.CipherSuites != nil {
		entry := l.entries[prefix+"ciphersuites"]
		versions = slices.DeleteFunc(versions, func(version uint16) bool {
			return !slices.ContainsFunc(tls.CipherSuites(), func(suite *tls.CipherSuite) bool {
				return slices.Contains(t.CipherSuites, suite.ID) && slices.Contains(suite.SupportedVersions, version)
			})
		})
		if len(versions) == 0 {
			return entry.errorf("none of these is for a version of TLS that is enabled")
		}
		if slices.Contains(versions, tls.VersionTLS13) && !slices.Contains(t.CipherSuites, tls.TLS_AES_128_GCM_SHA256) {
			return entry.errorf("in TLS 1.3 zkpeer cannot help preferring TLS_AES_128_GCM_SHA256; add it, or set %senabledProtocols=TLSv1.2", prefix)
		}
	}
	t.MinVersion, t.MaxVersion = slices.Min(versions), slices.Max(versions)
	return nil
}
