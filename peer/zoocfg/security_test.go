package zoocfg_test

import (
	"crypto/tls"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/zkensemble/zkensemble/peer/zoocfg"
)

const (
	clientStores = "ssl.keyStore.location=/k\nssl.trustStore.location=/t\n"
	quorumStores = "ssl.quorum.keyStore.location=/k\nssl.quorum.trustStore.location=/t\n"
	jaas         = "java.security.auth.login.config=/jaas\n"
)

func TestSecuritySettings(t *testing.T) {
	versions := func(t zoocfg.TLS, lowest, highest uint16) bool {
		return t.MinVersion == lowest && t.MaxVersion == highest
	}
	const v12, v13 = tls.VersionTLS12, tls.VersionTLS13
	for text, holds := range map[string]func(c zoocfg.Config) bool{
		clientStores + "secureClientPort=2281": func(c zoocfg.Config) bool {
			return c.SecureClientAddr == "0.0.0.0:2281" && c.ClientTLS.ClientAuth == zoocfg.ClientAuthNeed && versions(c.ClientTLS, v12, v13)
		},
		"secureClientPort=1\nssl.keyStore.location=/k\nssl.clientAuth=NONE\nssl.trustStore.location=": func(c zoocfg.Config) bool {
			return c.ClientTLS.ClientAuth == zoocfg.ClientAuthNone
		},
		"ssl.protocol=TLSv1.3\nssl.quorum.protocol=TLSv1.3": func(c zoocfg.Config) bool {
			return versions(c.ClientTLS, v13, v13) && versions(c.QuorumTLS, v12, v13)
		},
		"ssl.ciphersuites=TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384": func(c zoocfg.Config) bool { return versions(c.ClientTLS, v12, v12) },
		"zookeeper.superUser=ann\nsuperUser.ops=bob":             func(c zoocfg.Config) bool { return slices.Equal(c.SASL.SuperUsers, []string{"ann", "bob"}) },
		jaas + "sessionRequireClientSASLAuth=true\nenforce.auth.enabled=true\nenforce.auth.schemes=digest": func(c zoocfg.Config) bool {
			return slices.Equal(c.EnforceAuthSchemes, []string{"sasl"})
		},
		"ssl.keyStore.password=hunter2\nSASLAuthenticationProvider.superPassword=hunter2": func(c zoocfg.Config) bool {
			return c.ClientTLS.KeyStore.Password == "hunter2" && !strings.Contains(fmt.Sprintf("%+v %#v", c, c), "hunter2")
		},
	} {
		if c := cfg(ensemble + text).mustLoad(t); !holds(c) {
			t.Errorf("%q gave %+v", text, c)
		}
	}
}

func TestASecuritySettingIsNeverIgnored(t *testing.T) {
	for text, want := range map[string]string{
		"ssl.crl=true":                                                  "revocation lists",
		"ssl.quorum.ocsp=true":                                          "OCSP",
		"ssl.quorum.allowReverseDnsLookup=true":                         "reverse DNS",
		"ssl.context.supplier.class=a.B":                                "Java classes",
		"ssl.keyStore.type=BCFKS":                                       "want one of",
		"ssl.enabledProtocols=TLSv1,TLSv1.1":                            "none of these",
		"ssl.ciphersuites=TLS_AES_256_GCM_SHA384":                       "TLS_AES_128_GCM_SHA256",
		jaas + "fips-mode=true":                                         "forbids DIGEST-MD5",
		"sslquorum=true":                                                "did you mean sslQuorum?",
		"ssl.keyStore.pasword=hunter2":                                  "ssl.keyStore.pasword=…: unknown key",
		"ssl.keyStore.password=hunter2 #\nsasl.x=hunter2":               "ignores no security setting",
		"quorum.auth.somethingNew=true":                                 "ignores no security setting",
		"secureClientPort=2281":                                         "ssl.keyStore.location must be set",
		"secureClientPort=2281\nssl.keyStore.location=/k":               "ssl.trustStore.location must be set",
		"sslQuorum=true\n" + clientStores:                               "ssl.quorum.keyStore.location must be set",
		"admin.forceHttps=true":                                         "ssl.quorum.keyStore.location must be set",
		"admin.needClientAuth=true":                                     "admin.forceHttps or",
		quorumStores + "admin.forceHttps=true\nadmin.operatorOnly=true": "ensembleIdFile must be set",
		"ensembleIdFile=/i\nssl.quorum.requireMemberURI=true\nssl.quorum.clientAuth=want": "must be need",
		"quorum.auth.enableSasl=true":                          "login.config must be set",
		jaas + "quorum.auth.serverRequireSasl=true":            "learnerRequireSasl must be set",
		"sessionRequireClientSASLAuth=true":                    "no SASL users",
		"enforce.auth.enabled=true\nenforce.auth.schemes=x509": "no client is asked",
	} {
		_, warnings, err := cfg(ensemble + text).load()
		if !strings.Contains(fmt.Sprint(err), want) || strings.Contains(fmt.Sprint(warnings, err), "hunter2") {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
