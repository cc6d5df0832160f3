package cluster

import (
	"crypto/tls"

	"github.com/zkensemble/zkensemble/peer/pki"
	"github.com/zkensemble/zkensemble/peer/pki/pkitest"
)

// TLS writes certificates into dir. It returns the settings with which either kind of server uses mutual TLS between
// members and with clients, and what such a client needs. The client port takes plaintext too, for [Member.Word].
func TLS(dir string) (Settings, *tls.Config) {
	ca := pkitest.NewCA(dir)
	server, client := ca.NewHolder(pki.Request{Name: "server", Hosts: []string{Loopback}}), ca.NewHolder(pki.Request{Name: "client"})
	settings := Settings{
		"sslQuorum": "true", "client.portUnification": "true",
		"serverCnxnFactory": "org.apache.zookeeper.server.NettyServerCnxnFactory",          // Apache's other one has no TLS.
		"authProvider.x509": "org.apache.zookeeper.server.auth.X509AuthenticationProvider", // Apache adds it by itself only for secureClientPort.
	}
	for _, prefix := range []string{"ssl.", "ssl.quorum."} {
		settings[prefix+"keyStore.location"], settings[prefix+"trustStore.location"] = server.File, ca.File
	}
	return settings, &tls.Config{Certificates: []tls.Certificate{client.Certificate}, RootCAs: ca.Pool(), ServerName: Loopback}
}
