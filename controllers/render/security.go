package render

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
	"github.com/zkensemble/zkensemble/controllers/pki"
)

// Where a member finds the user's Secrets.
const (
	serverCertificateDir = "/etc/zkpeer/client-tls"
	clientAuthorityDir   = "/etc/zkpeer/client-ca"
	usersDir             = "/etc/zkpeer/sasl-users"
	jaasDir              = "/etc/zkpeer/sasl-jaas"
)

// Keys of the user's Secrets, beside Kubernetes' own for a certificate and its key.
const (
	KeyAuthority = "ca.crt"
	keyJAAS      = "jaas.conf"
)

// UserSecret is a Secret that the spec names. No member can start without it.
type UserSecret struct {
	Name v1alpha1.SecretName
	// Field is where the spec names it.
	Field string
	// Keys must be there, and are all that a member gets. If there are none, it gets the whole.
	Keys []string
	dir  string
}

// UserSecrets returns the Secrets that the spec names.
func (e Ensemble) UserSecrets() []UserSecret {
	tls, auth := e.tls(), e.Spec.Auth
	all := []UserSecret{
		{tls.SecretName, "tls.secretName", []string{corev1.TLSCertKey, corev1.TLSPrivateKeyKey}, serverCertificateDir},
		{auth.UsersSecretName, "auth.usersSecretName", nil, usersDir},
		{auth.JAASSecretName, "auth.jaasSecretName", []string{keyJAAS}, jaasDir},
	}
	if e.takesClientCertificates() {
		all = append(all, UserSecret{cmp.Or(tls.ClientCASecretName, tls.SecretName), "tls.clientCertificates", []string{KeyAuthority}, clientAuthorityDir})
	}
	return slices.DeleteFunc(all, func(s UserSecret) bool { return s.Name == "" })
}

func (e Ensemble) tls() v1alpha1.TLS { return ptr.Deref(e.Spec.TLS, v1alpha1.TLS{}) }

func (e Ensemble) takesClientCertificates() bool {
	choice := e.tls().ClientCertificates
	return choice == v1alpha1.ClientCertificatesOptional || choice == v1alpha1.ClientCertificatesRequired
}

// memberSettings secure the members' links and the admin port.
func (e Ensemble) memberSettings() map[string]string {
	return merged(e.Identity.Links.settings(), map[string]string{
		"ssl.quorum.keyStore.location":    identityDir + "/" + keyCertificates,
		"ssl.quorum.keyStore.keyLocation": memberKeyFile,
		"ssl.quorum.trustStore.location":  identityDir + "/" + keyAuthorities,
		"ssl.quorum.requireMemberURI":     "true",
		"admin.portUnification":           "true", // Probes and scrapers use plain HTTP.
		"admin.operatorOnly":              "true",
	})
}

// clientPortSettings open the clients' ports.
func (e Ensemble) clientPortSettings() map[string]string {
	settings, tls := map[string]string{}, e.tls()
	if !tls.Only {
		settings["clientPort"] = strconv.Itoa(ClientPort)
	}
	if e.Spec.TLS == nil {
		return settings
	}
	certificate, key, clientAuth := identityDir+"/"+keyCertificates, memberKeyFile, "none"
	if tls.SecretName != "" {
		certificate, key = serverCertificateDir+"/"+corev1.TLSCertKey, serverCertificateDir+"/"+corev1.TLSPrivateKeyKey
	}
	if e.takesClientCertificates() {
		settings["ssl.trustStore.location"], clientAuth = clientAuthorityDir+"/"+KeyAuthority, "want"
	}
	if tls.ClientCertificates == v1alpha1.ClientCertificatesRequired {
		clientAuth = "need"
	}
	return merged(settings, map[string]string{
		"secureClientPort": strconv.Itoa(SecureClientPort), "ssl.keyStore.location": certificate, "ssl.keyStore.keyLocation": key, "ssl.clientAuth": clientAuth,
	})
}

func (e Ensemble) authSettings() map[string]string {
	settings, auth := map[string]string{}, e.Spec.Auth
	// The digest scheme is never enough, since it takes any password.
	var schemes []string
	switch {
	case auth.UsersSecretName != "":
		settings["sasl.usersDir"], schemes = usersDir, []string{"sasl"}
	case auth.JAASSecretName != "":
		settings["java.security.auth.login.config"], schemes = jaasDir+"/"+keyJAAS, []string{"sasl"}
	}
	if e.takesClientCertificates() {
		schemes = append(schemes, "x509")
	}
	if auth.SuperUser != "" {
		settings["superUser"] = auth.SuperUser
	}
	if auth.Required {
		settings["enforce.auth.enabled"], settings["enforce.auth.schemes"] = "true", strings.Join(schemes, ",")
	}
	return settings
}

// publishedAuthority tells TLS clients whom to trust. It is nil if there is nothing to tell.
func (e Ensemble) publishedAuthority() (*corev1.ConfigMap, error) {
	authority := e.Identity.Keyring.Authorities
	if e.tls().SecretName != "" {
		authority = e.UserAuthority
	}
	if e.Spec.TLS == nil || len(authority) == 0 {
		return nil, nil
	}
	certificates, trustStore, err := pki.Publish(authority)
	if err != nil {
		return nil, err
	}
	published := NamesOf(e.ZKEnsemble).configMap(e.Name+"-ca", map[string]string{KeyAuthority: string(certificates)})
	published.BinaryData = map[string][]byte{"truststore.p12": trustStore}
	return published, nil
}
