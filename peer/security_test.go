package peer_test

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/zkensemble/zkensemble/peer"
	"github.com/zkensemble/zkensemble/peer/adminapi"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
	"github.com/zkensemble/zkensemble/peer/peertest"
	"github.com/zkensemble/zkensemble/peer/pki"
	"github.com/zkensemble/zkensemble/peer/pki/pkitest"
	"github.com/zkensemble/zkensemble/peer/quorum"
	"github.com/zkensemble/zkensemble/peer/zoocfg"
)

const ensembleID = "orders"

// httpsClient talks only to the given member.
func httpsClient(own tls.Certificate, authorities *x509.CertPool, member quorum.ServerID) *http.Client {
	return &http.Client{Transport: &http.Transport{TLSClientConfig: pki.DialConfig(own, authorities, pki.Member(ensembleID, member))}}
}

func save(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	overwrite(t, path, []byte(content))
	return path
}

func overwrite(t *testing.T, path string, content []byte) {
	t.Helper()
	must(t, os.WriteFile(path+".new", content, 0o600))
	must(t, os.Rename(path+".new", path))
}

// asOperated secures members as the operator does.
func asOperated(t *testing.T, ca *pkitest.CA) func(*peer.Config) {
	return func(cfg *peer.Config) {
		cfg.EnsembleIDFile = save(t, ensembleID)
		cfg.SSLQuorum, cfg.QuorumNames.RequireURI, cfg.Admin.PortUnification = true, true, true
		cfg.QuorumTLS.KeyStore.Location = ca.NewHolder(pki.Request{Identity: pki.Member(ensembleID, cfg.Self.ID)}).File
		cfg.QuorumTLS.TrustStore.Location = ca.File
	}
}

// dial uses TLS unless config is nil.
func dial(t *testing.T, addr string, config *tls.Config) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", addr)
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	must(t, conn.SetDeadline(time.Now().Add(30*time.Second)))
	if config == nil {
		return conn
	}
	return tls.Client(conn, config)
}

// presenting shows a certificate whoever signed it, and believes any server.
func presenting(own tls.Certificate) *tls.Config {
	return &tls.Config{
		InsecureSkipVerify:   true,
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &own, nil },
	}
}

// answers reports whether the other end replies to a message, as opposed to hanging up.
func answers(t *testing.T, conn net.Conn, message []byte) bool {
	t.Helper()
	_, err := conn.Write(message)
	if err == nil {
		_, err = conn.Read(make([]byte, 1))
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatal("neither an answer nor a refusal came")
	}
	return err == nil
}

// introductions are what a member with an id says first, by the address of the port.
func introductions(to *peertest.Member, as quorum.ServerID) map[string][]byte {
	return map[string][]byte{
		to.Config.Self.ElectionAddr(): wire.Greeting{ID: as, Address: "127.0.0.1:1"}.Append(nil),
		to.Config.Self.QuorumAddr():   wire.LearnerInfo{ID: as, Observer: true}.Packet().Append(nil),
	}
}

// Without this, any host that reaches the ports can join (CVE-2018-8012).
func TestOnlyAMembersOwnCertificateLetsItSpeak(t *testing.T) {
	ca := pkitest.NewCA(t.TempDir())
	leader := peertest.Start(t, 1, asOperated(t, ca)).Leader()
	nine := pki.Member(ensembleID, 9)
	holding := func(ca *pkitest.CA, r pki.Request) *tls.Config { return presenting(ca.NewHolder(r).Certificate) }
	for name, config := range map[string]*tls.Config{
		"its own":          holding(ca, pki.Request{Identity: nine}),
		"plaintext":        nil,
		"no certificate":   presenting(tls.Certificate{}),
		"the wrong CA":     holding(pkitest.NewCA(t.TempDir()), pki.Request{Identity: nine}),
		"expired":          holding(ca, pki.Request{Identity: nine, NotAfter: time.Now().Add(-time.Minute)}),
		"the wrong member": holding(ca, pki.Request{Identity: pki.Member(ensembleID, 8)}),
		"another ensemble": holding(ca, pki.Request{Identity: pki.Member("billing", 9)}),
		"the operator":     holding(ca, pki.Request{Identity: pki.Operator(ensembleID)}),
		"a client":         holding(ca, pki.Request{Hosts: []string{"127.0.0.1"}}),
	} {
		for addr, message := range introductions(leader, 9) {
			if got := answers(t, dial(t, addr, config), message); got != (name == "its own") {
				t.Errorf("%s at %s: answered is %v", name, addr, got)
			}
		}
	}
}

func TestHostNamesAreBoundToTheClaimedID(t *testing.T) {
	ca := pkitest.NewCA(t.TempDir())
	e := peertest.Start(t, 3, func(cfg *peer.Config) {
		cfg.SSLQuorum, cfg.QuorumTLS.TrustStore.Location = true, ca.File
		cfg.QuorumTLS.KeyStore.Location = ca.NewHolder(pki.Request{Hosts: []string{"127.0.0.1"}}).File
	})
	e.Members()[2].Stop()
	// The loopback address is called localhost by no server line, only by reverse DNS, which Apache believed (CVE-2026-24281).
	for host, want := range map[string]bool{"127.0.0.1": true, "localhost": false, "192.0.2.1": false} {
		config := presenting(ca.NewHolder(pki.Request{Hosts: []string{host}}).Certificate)
		if leader := e.Leader(); answers(t, dial(t, leader.Config.Self.ElectionAddr(), config), introductions(leader, 3)[leader.Config.Self.ElectionAddr()]) != want {
			t.Errorf("a certificate for %s: want answered to be %v", host, want)
		}
	}
}

func TestAMemberThatHasLeftMayComeBackOnAnotherHost(t *testing.T) {
	ca := pkitest.NewCA(t.TempDir())
	here := ca.NewHolder(pki.Request{Hosts: []string{"127.0.0.1"}})
	m := peertest.Start(t, 1, func(cfg *peer.Config) {
		cfg.SSLQuorum, cfg.QuorumTLS.KeyStore.Location, cfg.QuorumTLS.TrustStore.Location = true, here.File, ca.File
		var err error
		cfg.ListedMembers, err = quorum.Parse(cfg.Members.Lines() + "server.9=192.0.2.1:1:2")
		must(t, err)
	}).Leader()
	if addr := m.Config.Self.QuorumAddr(); !answers(t, dial(t, addr, presenting(here.Certificate)), introductions(m, 9)[addr]) {
		t.Error("it was held to the host that it had at the start")
	}
}

func TestAMemberChecksWhomItHasDialled(t *testing.T) {
	ca := pkitest.NewCA(t.TempDir())
	leader := peertest.Start(t, 1, asOperated(t, ca)).Leader()
	zero := pki.Request{Identity: pki.Member(ensembleID, 0)}
	genuine := ca.NewHolder(zero)
	for name, shown := range map[string]pkitest.Holder{
		"its own":          genuine,
		"the wrong member": ca.NewHolder(pki.Request{Identity: pki.Member(ensembleID, 2)}),
		"the wrong CA":     pkitest.NewCA(t.TempDir()).NewHolder(zero),
		"expired":          ca.NewHolder(pki.Request{Identity: zero.Identity, NotAfter: time.Now().Add(-time.Minute)}),
	} {
		listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: []tls.Certificate{shown.Certificate}})
		must(t, err)
		callMe := wire.Greeting{ID: 0, Address: listener.Addr().String()}.Append(nil)
		answers(t, dial(t, leader.Config.Self.ElectionAddr(), presenting(genuine.Certificate)), callMe)
		call, err := listener.Accept()
		must(t, err)
		if _, err := call.Read(make([]byte, 1)); (err == nil) != (name == "its own") {
			t.Errorf("%s: %v", name, err)
		}
		call.Close()
		listener.Close()
	}
}

func TestAMemberWillNotStartWithAnothersCertificate(t *testing.T) {
	ca := pkitest.NewCA(t.TempDir())
	m := peertest.Start(t, 1, asOperated(t, ca)).Leader()
	m.Stop()
	m.Config.QuorumTLS.KeyStore.Location = ca.NewHolder(pki.Request{Identity: pki.Member(ensembleID, 2)}).File
	if err := peer.Run(t.Context(), m.Config); !strings.Contains(fmt.Sprint(err), "is for urn:zkensemble:orders:member:2") {
		t.Errorf("got %v", err)
	}
}

func TestTheAuthorityIsReplacedWithNoRestartAndNoElection(t *testing.T) {
	old, next := pkitest.NewCA(t.TempDir()), pkitest.NewCA(t.TempDir())
	e := peertest.Start(t, 3, asOperated(t, old))
	leader := e.Leader()
	c := connect(t, leader.Addr())
	before, err := leader.Admin().Status(t.Context())
	must(t, err)

	overwrite(t, old.File, pki.EncodeCertificates(next.Certificate))
	for _, m := range e.Members() {
		own := next.NewHolder(pki.Request{Identity: pki.Member(ensembleID, m.ID())})
		must(t, os.Rename(own.File, m.Config.QuorumTLS.KeyStore.Location))
		status, err := m.Admin().Status(t.Context())
		must(t, err)
		if got := status.Certificate; got.Serial != own.Leaf.SerialNumber.String() || !slices.Equal(got.Authorities, []string{pki.Fingerprint(next.Certificate)}) {
			t.Errorf("member %d reports %+v", m.ID(), got)
		}
	}
	c.create(t, "/after", 0)
	for ca, want := range map[*pkitest.CA]bool{old: false, next: true} {
		config := pki.DialConfig(ca.NewHolder(pki.Request{Identity: pki.Member(ensembleID, 9)}).Certificate, next.Pool(), pki.Member(ensembleID, leader.ID()))
		if addr := leader.Config.Self.ElectionAddr(); answers(t, dial(t, addr, config), introductions(leader, 9)[addr]) != want {
			t.Errorf("want answered to be %v", want)
		}
	}
	follower := e.Followers()[0]
	follower.Stop()
	follower.Start()
	if after, err := e.Leader().Admin().Status(t.Context()); err != nil || after.Epoch != before.Epoch || c.drops.Load() > 0 {
		t.Errorf("epoch %d became %d, with %d drops, %v", before.Epoch, after.Epoch, c.drops.Load(), err)
	}
}

func TestAMemberThatStartsExpiredJoinsOnceItIsRenewed(t *testing.T) {
	var log logbook
	ca := pkitest.NewCA(t.TempDir())
	e := peertest.Start(t, 3, asOperated(t, ca), func(cfg *peer.Config) { cfg.Log = log.logger() })
	m := e.Followers()[0]
	m.Stop()
	valid := m.Config.QuorumTLS.KeyStore.Location
	m.Config.QuorumTLS.KeyStore.Location = ca.NewHolder(pki.Request{Identity: pki.Member(ensembleID, m.ID()), NotAfter: time.Now().Add(-time.Minute)}).File
	m.Start()
	log.await(t, "certificate has expired")
	must(t, os.Rename(valid, m.Config.QuorumTLS.KeyStore.Location))
	e.Leader()
}

// roll restarts each member with each change in turn, and writes after every restart.
func roll(t *testing.T, e *peertest.Ensemble, changes ...func(*peer.Config)) {
	t.Helper()
	for _, change := range changes {
		for _, m := range e.Members() {
			m.Stop()
			change(&m.Config)
			m.Start()
			e.Leader()
			c := connect(t, m.Addr())
			_, err := c.Set("/", []byte("rolled"), -1)
			must(t, err)
			c.Close()
		}
	}
}

func expectStrangers(t *testing.T, leader *peertest.Member, admitted bool) {
	t.Helper()
	for addr, message := range introductions(leader, 9) {
		if answers(t, dial(t, addr, nil), message) != admitted {
			t.Errorf("at %s, want a stranger's admission to be %v", addr, admitted)
		}
	}
}

func TestAnEnsembleRollsToTLSAndBack(t *testing.T) {
	stage := func(dials, unified bool) func(*peer.Config) {
		return func(cfg *peer.Config) { cfg.SSLQuorum, cfg.PortUnification = dials, unified }
	}
	e := peertest.Start(t, 3, asOperated(t, pkitest.NewCA(t.TempDir())), stage(false, false))
	roll(t, e, stage(false, true), stage(true, true), stage(true, false))
	expectStrangers(t, e.Leader(), false)
	roll(t, e, stage(true, true), stage(false, true), stage(false, false))
	expectStrangers(t, e.Leader(), true)
	expectSameTrees(t, e.Members()...)
}

func quorumJAAS(password string) string {
	const module = "org.apache.zookeeper.server.auth.DigestLoginModule required"
	return fmt.Sprintf(`QuorumServer { %s user_member="sesame"; }; QuorumLearner { %[1]s username="member" password="%s"; };`, module, password)
}

func TestAnEnsembleRollsToSASLAndThenRefusesTheWrongPassword(t *testing.T) {
	e := peertest.Start(t, 3, func(cfg *peer.Config) { cfg.JAASFile = save(t, quorumJAAS("sesame")) })
	roll(t, e,
		func(cfg *peer.Config) { cfg.QuorumAuth.Enabled = true },
		func(cfg *peer.Config) { cfg.QuorumAuth.LearnerRequires = true },
		func(cfg *peer.Config) { cfg.QuorumAuth.ServerRequires = true })
	leader := e.Leader()
	for addr, message := range introductions(leader, 9) {
		if answers(t, dial(t, addr, nil), wire.Notification{}.Append(message)) {
			t.Errorf("%s answered a member that did not log in", addr)
		}
	}

	var log logbook
	m := e.Followers()[0]
	m.Stop()
	m.Config.Log = log.logger()
	overwrite(t, m.Config.JAASFile, []byte(quorumJAAS("hunter2")))
	m.Start()
	log.await(t, "it refused this member's user or password")
	if status := loadedStatus(t, m); status.State == adminapi.Serving {
		t.Errorf("got %+v", status)
	}
	overwrite(t, m.Config.JAASFile, []byte(quorumJAAS("sesame")))
	e.Leader()
}

// fetch returns a status of zero if there was no response.
func fetch(t *testing.T, client *http.Client, request string, headers ...string) (status int, body string) {
	t.Helper()
	defer client.CloseIdleConnections()
	method, url, _ := strings.Cut(request, " ")
	req, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(`{"path": "/app"}`))
	must(t, err)
	for header := range slices.Chunk(headers, 2) {
		req.Header.Set(header[0], header[1])
	}
	resp, err := client.Do(req)
	if err != nil {
		return 0, err.Error()
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	must(t, err)
	return resp.StatusCode, string(text)
}

const superDigest = "super:D/InIHSb7yEEbrWz8b9l71RjZJU=" // Of super:test.

func TestOnlyTheOperatorsCertificateManages(t *testing.T) {
	ca := pkitest.NewCA(t.TempDir())
	m := peertest.Start(t, 1, asOperated(t, ca), func(cfg *peer.Config) { cfg.Admin.OperatorOnly, cfg.SuperDigest = true, superDigest }).Leader()
	operator := pki.Request{Identity: pki.Operator(ensembleID)}
	const cutOff, forbidden, served = 0, http.StatusForbidden, http.StatusOK
	for name, c := range map[string]struct {
		scheme string
		own    tls.Certificate
		want   int
	}{
		"the operator":       {"https", ca.NewHolder(operator).Certificate, served},
		"plaintext":          {"http", tls.Certificate{}, forbidden},
		"no certificate":     {"https", tls.Certificate{}, forbidden},
		"a member":           {"https", ca.NewHolder(pki.Request{Identity: pki.Member(ensembleID, 1)}).Certificate, forbidden},
		"a client":           {"https", ca.NewHolder(pki.Request{Name: string(operator.Identity)}).Certificate, forbidden},
		"another's operator": {"https", ca.NewHolder(pki.Request{Identity: pki.Operator("billing")}).Certificate, forbidden},
		"the wrong CA":       {"https", pkitest.NewCA(t.TempDir()).NewHolder(operator).Certificate, cutOff},
		"expired":            {"https", ca.NewHolder(pki.Request{Identity: operator.Identity, NotAfter: time.Now().Add(-time.Minute)}).Certificate, cutOff},
	} {
		client := httpsClient(c.own, ca.Pool(), m.ID())
		at := " " + c.scheme + "://" + m.Config.Admin.Addr
		for _, request := range []string{"POST /v1/chroots", "GET /v1/digest", "GET /commands/snapshot", "GET /commands/dump"} {
			if got, body := fetch(t, client, strings.Replace(request, " ", at, 1), "Authorization", "digest super:test"); got != c.want {
				t.Errorf("%s, %s: %d %.200q", name, request, got, body)
			}
		}
		for _, path := range []string{"/livez", "/readyz", "/v1/status", "/commands/mntr"} {
			if got, body := fetch(t, client, "GET"+at+path); c.want != cutOff && got != served {
				t.Errorf("%s, %s: %d %s", name, path, got, body)
			}
		}
	}
	mistaken := httpsClient(tls.Certificate{}, ca.Pool(), 2)
	if _, body := fetch(t, mistaken, "GET https://"+m.Config.Admin.Addr+"/livez"); !strings.Contains(body, "not urn:zkensemble:orders:member:2") {
		t.Errorf("member 1 passed for member 2: %s", body)
	}
}

func TestTheAdminPortCanDemandHTTPSAndRefuseSnapshots(t *testing.T) {
	ca := pkitest.NewCA(t.TempDir())
	m := peertest.Start(t, 1, asOperated(t, ca)).Leader()
	m.Stop()
	m.Config.Admin.ForceHTTPS, m.Config.Admin.NeedClientAuth, m.Config.Admin.SnapshotEnabled = true, true, false
	m.Start()
	get := func(own tls.Certificate, scheme, path string) int {
		status, _ := fetch(t, httpsClient(own, ca.Pool(), 1), "GET "+scheme+m.Config.Admin.Addr+path)
		return status
	}
	operator := ca.NewHolder(pki.Request{Identity: pki.Operator(ensembleID)}).Certificate
	eventually(t, "it is ready", func() bool { return get(operator, "https://", "/readyz") == http.StatusOK })
	got := []int{get(operator, "http://", "/livez"), get(tls.Certificate{}, "https://", "/livez"), get(operator, "https://", "/commands/snap")}
	if !slices.Equal(got, []int{0, 0, http.StatusForbidden}) {
		t.Errorf("got %v", got)
	}
}

func TestTheAdminTokenIsReadAtEachUse(t *testing.T) {
	m := peertest.Start(t, 1, func(cfg *peer.Config) { cfg.Admin.TokenFile = save(t, "old\n") }).Leader()
	overwrite(t, m.Config.Admin.TokenFile, []byte("new\n"))
	for token, want := range map[string]int{"old": http.StatusUnauthorized, "new": http.StatusOK} {
		if got, body := fetch(t, http.DefaultClient, "POST "+m.Admin().URL+"/v1/chroots", "Authorization", "Bearer "+token, "X-Forwarded-For", "127.0.0.1"); got != want {
			t.Errorf("%s: %d %s", token, got, body)
		}
	}
}

// Apache once logged its settings (CVE-2026-24308).
func TestNoReportOrLogHoldsASecret(t *testing.T) {
	const secret = "hunter2"
	var log logbook
	ca := pkitest.NewCA(t.TempDir())
	m := peertest.Start(t, 1, asOperated(t, ca), withClientTLS(ca, zoocfg.ClientAuthWant), func(cfg *peer.Config) {
		cfg.Log, cfg.SuperDigest, cfg.SASL.SuperPassword = log.logger(), "super:"+secret, secret
		cfg.ClientTLS.KeyStore.Password, cfg.QuorumTLS.TrustStore.Password = secret, secret
		cfg.EnsembleSecretFile, cfg.Admin.TokenFile = save(t, secret), save(t, secret)
		cfg.JAASFile = save(t, `Server { x.DigestLoginModule required user_ann="hunter2"; };`)
	}).Leader()
	overwrite(t, m.Config.JAASFile, []byte(`Server { x.DigestLoginModule required user_ann "hunter2"; };`))
	openSession(t, m.Addr(), nil).logIn("ann", secret+"?")
	openSession(t, m.Addr(), nil).logIn(secret, "ann")
	log.await(t, "the user is unknown")

	_, said := fetch(t, http.DefaultClient, "GET "+m.Admin().URL+"/v1/status")
	_, links := fetch(t, http.DefaultClient, "GET "+m.Admin().URL+"/commands")
	for link := range strings.SplitSeq(links, `"`) {
		if strings.HasPrefix(link, "/") {
			_, body := fetch(t, http.DefaultClient, "GET "+m.Admin().URL+link)
			said += body
		}
	}
	for _, word := range []string{"conf", "envi", "cons", "dump", "mntr", "stat"} {
		said += say(t, m.Addr(), word)
	}
	m.Stop()
	said += log.text.String()
	if strings.Contains(said, secret) || !strings.Contains(said, "initial_configuration") || !strings.Contains(said, "Cannot reload") {
		t.Errorf("it said:\n%s", said)
	}
}
