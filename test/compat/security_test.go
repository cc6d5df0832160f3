//go:build compat

package compat

import (
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/zkensemble/zkensemble/test/internal/cluster"
)

const (
	storePassword = "store-secret"
	// clientSubject has what Go and Java spell differently.
	clientSubject = `EMAILADDRESS=ann@example.org, CN=Ann \"A\" \+ Zo\\e\, jr. + UID=7, O=a=b, OU=shop, DC=org`
	jaasTemplate  = `
		Server { %[1]s user_ann="pässword-secret"; };
		Client { %[1]s username="ann" password="pässword-secret"; };
		Mistaken { %[1]s username="ann" password="wrong-secret"; };
		QuorumServer { %[1]s user_member="member-secret"; };
		QuorumLearner { %[1]s username="member" password="member-secret"; };`
)

// securedSite is the files of an ensemble that was secured as Apache's guide says: with keytool, and self-signed certificates.
type securedSite string

func (s securedSite) file(name string) string { return filepath.Join(string(s), name) }

func newSecuredSite(t *testing.T) securedSite {
	s := securedSite(t.ArtifactDir())
	for _, args := range [][]string{
		{"-genkeypair -keystore server.p12 -storetype PKCS12 -keyalg RSA -dname CN=server -ext SAN=dns:localhost,ip:" + cluster.Loopback},
		{"-genkeypair -keystore client.jks -storetype JKS -keyalg EC -keypass " + storePassword + " -dname", clientSubject},
		{"-exportcert -keystore server.p12 -file server.der"},
		{"-exportcert -keystore client.jks -file client.der"},
		{"-importcert -keystore servers.jks -storetype JKS -noprompt -file server.der"},
		{"-importcert -keystore clients.p12 -storetype PKCS12 -noprompt -file client.der"},
	} {
		cmd := exec.Command("keytool", slices.Concat(strings.Fields(args[0]), args[1:], []string{"-storepass", storePassword, "-J-XX:TieredStopAtLevel=1"})...)
		cmd.Dir = string(s)
		launch(t, cmd).succeed(t)
	}
	jaas := fmt.Appendf(nil, jaasTemplate, "org.apache.zookeeper.server.auth.DigestLoginModule required")
	check(t, os.WriteFile(s.file("jaas.conf"), jaas, 0o600))
	return s
}

func (s securedSite) stores(prefix, keys, trusted string) cluster.Settings {
	return cluster.Settings{
		prefix + "keyStore.location": s.file(keys), prefix + "keyStore.password": storePassword,
		prefix + "trustStore.location": s.file(trusted), prefix + "trustStore.password": storePassword,
	}
}

// jvmFlags has what Apache takes only from there. Its FIPS mode, which is on by default, forbids DIGEST-MD5.
func (s securedSite) jvmFlags() string {
	return "JVMFLAGS=" + cluster.QuickJVM + " -Dzookeeper.fips-mode=false -Djava.security.auth.login.config=" + s.file("jaas.conf")
}

func (s securedSite) start(t *testing.T, kinds ...cluster.Kind) *cluster.Cluster {
	settings := usual(cluster.Settings{
		"sslQuorum": "true", "client.portUnification": "true", "java.security.auth.login.config": s.file("jaas.conf"),
		"quorum.auth.enableSasl": "true", "quorum.auth.learnerRequireSasl": "true", "quorum.auth.serverRequireSasl": "true",
		"serverCnxnFactory": "org.apache.zookeeper.server.NettyServerCnxnFactory",
		"authProvider.1":    "org.apache.zookeeper.server.auth.SASLAuthenticationProvider",
		"authProvider.2":    "org.apache.zookeeper.server.auth.X509AuthenticationProvider",
	})
	maps.Copy(settings, s.stores("ssl.", "server.p12", "clients.p12"))
	maps.Copy(settings, s.stores("ssl.quorum.", "server.p12", "servers.jks"))
	return cluster.StartT(t, cluster.Options{Kinds: kinds, Settings: settings, Env: []string{s.jvmFlags()}})
}

// zkCli logs in over TLS with a section of the JAAS file, waits for the session to reach a state, and runs commands.
func (s securedSite) zkCli(t *testing.T, m *cluster.Member, section, state, commands string) *program {
	flags := []string{s.jvmFlags(), "client.secure=true", "clientCnxnSocket=org.apache.zookeeper.ClientCnxnSocketNetty", "sasl.clientconfig=" + section}
	for key, value := range s.stores("ssl.", "client.jks", "servers.jks") {
		flags = append(flags, key+"="+value)
	}
	cmd := java(t, "cli", "-server", m.Addr())
	cmd.Env = append(cmd.Env, strings.Join(flags, " -Dzookeeper."))
	input, err := cmd.StdinPipe()
	check(t, err)
	cli := launch(t, cmd)
	cli.await(t, "state:"+state, 1) // Another thread prints this, and quit would not wait for it.
	_, err = io.WriteString(input, commands+"\nquit\n")
	check(t, err)
	return cli
}

func identities(output string) []string {
	return slices.Sorted(slices.Values(regexp.MustCompile(`(?m)^(x509|sasl|ip): .*`).FindAllString(output, -1)))
}

func TestASecuredEnsembleIsReplacedOneMemberAtATime(t *testing.T) {
	t.Parallel()
	site := newSecuredSite(t)
	c := site.start(t, apache, apache, apache)
	before := site.zkCli(t, c.Members[0], "Client", "SaslAuthenticated", "whoami\ncreate /mine by-login auth::cdrwa").succeed(t)
	load := startLoad(t, c)
	step := func(m *cluster.Member, kind cluster.Kind) {
		replace(t, c, m, kind)
		load.awaitProgress(t)
	}
	// Between them, these have each kind lead the other, and dial it from both a lower and a higher id.
	step(c.Members[0], ours)
	step(c.Members[2], ours)
	if c.Leader(t).Kind() == apache {
		step(c.Members[1], apache)
	}
	step(c.Members[1], ours)
	load.stop()
	load.verify(t, converged(t, c))

	mistaken := site.zkCli(t, c.Members[1], "Mistaken", "AuthFailed", "get /mine")
	after := site.zkCli(t, c.Members[0], "Client", "SaslAuthenticated", "whoami\nget /mine").succeed(t)
	wantText(t, after, "\nby-login\n")
	if was, is := identities(before), identities(after); len(was) != 3 || !slices.Equal(was, is) {
		t.Errorf("the client was %q, and is %q", was, is)
	}
	if out, _ := mistaken.finish(); strings.Contains(out, "by-login") {
		t.Errorf("with the wrong password:\n%s", out)
	}
	for _, m := range c.Members {
		if strings.Contains(m.Log(), "-secret") {
			t.Errorf("%v logged a secret:\n%s", m, m.Log())
		}
	}
}
