package zoocfg

import (
	"cmp"
	"crypto"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
)

// Secret is a value that prints as an ellipsis.
type Secret string

const redacted = "…"

func (Secret) String() string { return redacted }

// GoString covers the verb %#v.
func (Secret) GoString() string { return redacted }

// IsSecret reports whether a key's value is a secret.
func IsSecret(key string) bool {
	key = strings.ToLower(strings.TrimSpace(key))
	return strings.HasSuffix(key, "password") || strings.HasSuffix(key, "superdigest")
}

// SASL holds the settings of DIGEST-MD5 for clients.
type SASL struct {
	Section       string   // sasl.serverconfig: the part of the JAAS file that lists the users.
	UsersDir      string   // sasl.usersDir
	SuperUsers    []string // superUser and superUser.SUFFIX
	SuperPassword Secret   // SASLAuthenticationProvider.superPassword
	AllowFailed   bool     // allowSaslFailedClients
	AnyUser       string   // letAnySaslUserDoX: the id that stands, in an ACL, for every user.
}

// QuorumAuth holds the quorum.auth.* settings, of DIGEST-MD5 between members.
type QuorumAuth struct {
	Enabled         bool   // enableSasl: answer a member that logs in.
	LearnerRequires bool   // learnerRequireSasl: log in to each member dialled.
	ServerRequires  bool   // serverRequireSasl: refuse a member that does not log in.
	LearnerSection  string // learner.saslLoginContext
	ServerSection   string // server.saslLoginContext
}

const jaasKey = "java.security.auth.login.config"

// securityKeys returns the keys that say who is let in. A slip in one of them is an error, not a warning.
func (s *settings) securityKeys() map[string]setter {
	keys := map[string]setter{
		"secureClientPort":                     port(&s.securePort),
		"secureClientPortAddress":              host(&s.secureHost),
		"client.portUnification":               boolean(&s.ClientPortUnification),
		"ssl.hostnameVerification":             boolean(new(bool)), // It is for clients.
		"X509AuthenticationProvider.superUser": text(&s.X509SuperUser),

		"sslQuorum":                             boolean(&s.SSLQuorum),
		"portUnification":                       boolean(&s.PortUnification),
		"ssl.quorum.hostnameVerification":       boolean(&s.QuorumNames.Hosts),
		"ssl.quorum.clientHostnameVerification": boolean(&s.QuorumNames.DiallersHosts),
		"ssl.quorum.requireMemberURI":           boolean(&s.QuorumNames.RequireURI),

		"admin.forceHttps":       boolean(&s.Admin.ForceHTTPS),
		"admin.portUnification":  boolean(&s.Admin.PortUnification),
		"admin.needClientAuth":   boolean(&s.Admin.NeedClientAuth),
		"admin.operatorOnly":     boolean(&s.Admin.OperatorOnly),
		"admin.snapshot.enabled": boolean(&s.Admin.SnapshotEnabled),

		jaasKey:             path(&s.JAASFile),
		"fips-mode":         boolean(&s.fips),
		"sasl.serverconfig": text(&s.SASL.Section),
		"sasl.usersDir":     path(&s.SASL.UsersDir),
		"superUser":         s.addSuperUser,
		"SASLAuthenticationProvider.superPassword": text(&s.SASL.SuperPassword),
		"allowSaslFailedClients":                   boolean(&s.SASL.AllowFailed),
		"letAnySaslUserDoX":                        text(&s.SASL.AnyUser),

		"DigestAuthenticationProvider.enabled":   boolean(&s.DigestEnabled),
		"DigestAuthenticationProvider.digestAlg": s.setDigestAlg,
		"ensembleAuthName":                       list(&s.EnsembleAuthNames),
		"audit.enable":                           boolean(&s.Audit),

		"sessionRequireClientSASLAuth": boolean(&s.requireSASL),
		"enforce.auth.enabled":         boolean(&s.enforceAuth),
		"enforce.auth.schemes":         list(&s.EnforceAuthSchemes),

		"quorum.auth.enableSasl":               boolean(&s.QuorumAuth.Enabled),
		"quorum.auth.learnerRequireSasl":       boolean(&s.QuorumAuth.LearnerRequires),
		"quorum.auth.serverRequireSasl":        boolean(&s.QuorumAuth.ServerRequires),
		"quorum.auth.learner.saslLoginContext": text(&s.QuorumAuth.LearnerSection),
		"quorum.auth.server.saslLoginContext":  text(&s.QuorumAuth.ServerSection),
	}
	maps.Copy(keys, s.clientTLS.keys(clientPrefix, &s.ClientTLS))
	maps.Copy(keys, s.quorumTLS.keys(quorumPrefix, &s.QuorumTLS))
	return keys
}

// isAboutSecurity reports whether a key is in a family that only security settings belong to.
func isAboutSecurity(key string) bool {
	return slices.ContainsFunc([]string{"ssl.", "sasl.", "kerberos.", "quorum.auth.", "enforce.auth.", "java.security.", "javax.net.ssl."},
		func(prefix string) bool { return strings.HasPrefix(strings.ToLower(key), prefix) })
}

func (s *settings) addSuperUser(name string) error {
	if name != "" {
		s.SASL.SuperUsers = append(s.SASL.SuperUsers, name)
	}
	return nil
}

var digestAlgs = []crypto.Hash{
	crypto.SHA1, crypto.SHA224, crypto.SHA256, crypto.SHA384, crypto.SHA512, crypto.SHA512_224, crypto.SHA512_256,
	crypto.SHA3_224, crypto.SHA3_256, crypto.SHA3_384, crypto.SHA3_512,
}

// setDigestAlg takes Java's names, which are Go's, with or without the hyphen.
func (s *settings) setDigestAlg(name string) error {
	for _, alg := range digestAlgs {
		if strings.EqualFold(name, alg.String()) || strings.EqualFold(name, strings.Replace(alg.String(), "SHA-", "SHA", 1)) {
			s.DigestAlg = alg
			return nil
		}
	}
	return fmt.Errorf("want one of %v", digestAlgs)
}

func (l *loader) settleSecurity() error {
	if l.has("secureClientPort") {
		l.SecureClientAddr = net.JoinHostPort(l.secureHost, strconv.Itoa(l.securePort))
	}
	if l.EnsembleSecretFile != "" {
		l.SessionPasswords = cmp.Or(l.SessionPasswords, PasswordsKeyed)
	}
	l.SessionPasswords = cmp.Or(l.SessionPasswords, PasswordsApache)
	return errors.Join(
		l.settleEnforcement(), l.settleTLS(clientPrefix, l.clientTLS, &l.ClientTLS), l.settleTLS(quorumPrefix, l.quorumTLS, &l.QuorumTLS),
		l.checkCompanions())
}

func (l *loader) settleEnforcement() error {
	key := "enforce.auth.schemes"
	switch {
	case l.requireSASL:
		key, l.EnforceAuthSchemes = "sessionRequireClientSASLAuth", []string{"sasl"}
	case !l.enforceAuth:
		l.EnforceAuthSchemes = nil
	case len(l.EnforceAuthSchemes) == 0:
		return l.entries["enforce.auth.enabled"].errorf("enforce.auth.schemes must be set too")
	}
	for _, scheme := range l.EnforceAuthSchemes {
		switch {
		case !slices.Contains([]string{"digest", "ip", "sasl", "x509"}, scheme):
			return l.entries[key].errorf("zkpeer can enforce digest, ip, sasl and x509, not %s", scheme)
		case scheme == "digest" && !l.DigestEnabled:
			return l.entries[key].errorf("DigestAuthenticationProvider.enabled is false")
		case scheme == "sasl" && l.JAASFile == "" && l.SASL.UsersDir == "":
			return l.entries[key].errorf("there are no SASL users; set sasl.usersDir or %s", jaasKey)
		case scheme == "x509" && (!l.ServesClientsTLS() || l.ClientTLS.ClientAuth == ClientAuthNone):
			return l.entries[key].errorf("no client is asked for a certificate; see secureClientPort and ssl.clientAuth")
		}
	}
	return nil
}

// checkCompanions refuses a setting that would protect less than it seems to without another.
func (l *loader) checkCompanions() error {
	var errs []error
	needs := func(key string, on, satisfied bool, what string) {
		if on && !satisfied {
			errs = append(errs, l.entries[key].errorf("%s", what))
		}
	}
	too := func(key string) string { return fmt.Sprintf("%s must be set too", key) }
	needsStores := func(key string, on bool, prefix string, t TLS, verifies bool) {
		needs(key, on, t.KeyStore.Location != "", too(prefix+"keyStore.location"))
		needs(key, on && verifies, t.TrustStore.Location != "", too(prefix+"trustStore.location")+", to say whose certificates are good")
	}
	needs("sessionPasswords", l.SessionPasswords != PasswordsApache, l.EnsembleSecretFile != "", too("ensembleSecretFile"))

	asks := l.ClientTLS.ClientAuth != ClientAuthNone
	needs("secureClientPortAddress", l.has("secureClientPortAddress"), l.has("secureClientPort"), too("secureClientPort"))
	needsStores("secureClientPort", l.SecureClientAddr != "", clientPrefix, l.ClientTLS, asks)
	needsStores("client.portUnification", l.ClientPortUnification, clientPrefix, l.ClientTLS, asks)

	needsStores("sslQuorum", l.SSLQuorum, quorumPrefix, l.QuorumTLS, true)
	needsStores("portUnification", l.PortUnification, quorumPrefix, l.QuorumTLS, true)
	const requireURI = "ssl.quorum.requireMemberURI"
	needs(requireURI, l.QuorumNames.RequireURI, l.EnsembleIDFile != "", too("ensembleIdFile"))
	needs(requireURI, l.QuorumNames.RequireURI, l.QuorumTLS.ClientAuth == ClientAuthNeed, "ssl.quorum.clientAuth must be need")

	admin := l.Admin
	needsStores("admin.forceHttps", admin.Enabled && admin.ForceHTTPS, quorumPrefix, l.QuorumTLS, true)
	needsStores("admin.portUnification", admin.Enabled && admin.PortUnification, quorumPrefix, l.QuorumTLS, true)
	https, eitherKey := admin.ForceHTTPS || admin.PortUnification, too("admin.forceHttps or admin.portUnification")
	needs("admin.needClientAuth", admin.NeedClientAuth, https, eitherKey)
	needs("admin.operatorOnly", admin.OperatorOnly, https, eitherKey)
	needs("admin.operatorOnly", admin.OperatorOnly, l.EnsembleIDFile != "", too("ensembleIdFile"))
	needs("admin.operatorOnly", admin.OperatorOnly, admin.TokenFile == "", "no token is accepted then; remove admin.tokenFile")

	needs("fips-mode", l.fips, l.JAASFile == "" && l.SASL.UsersDir == "", "that forbids DIGEST-MD5, the only SASL mechanism in zkpeer")
	auth := l.QuorumAuth
	needs("quorum.auth.enableSasl", auth.Enabled, l.JAASFile != "", too(jaasKey))
	needs("quorum.auth.learnerRequireSasl", auth.LearnerRequires, auth.Enabled, too("quorum.auth.enableSasl"))
	needs("quorum.auth.serverRequireSasl", auth.ServerRequires, auth.LearnerRequires, too("quorum.auth.learnerRequireSasl"))
	return errors.Join(errs...)
}
