package peer_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/zkensemble/zkensemble/peer"
	"github.com/zkensemble/zkensemble/peer/internal/sasl"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
	"github.com/zkensemble/zkensemble/peer/peertest"
	"github.com/zkensemble/zkensemble/peer/pki"
	"github.com/zkensemble/zkensemble/peer/pki/pkitest"
	"github.com/zkensemble/zkensemble/peer/zoocfg"
)

// withClientTLS unifies the client port.
func withClientTLS(ca *pkitest.CA, ask zoocfg.ClientAuth) func(*peer.Config) {
	return func(cfg *peer.Config) {
		cfg.ClientPortUnification, cfg.ClientTLS.ClientAuth = true, ask
		cfg.ClientTLS.KeyStore.Location, cfg.ClientTLS.TrustStore.Location = ca.NewHolder(pki.Request{Hosts: []string{"127.0.0.1"}}).File, ca.File
	}
}

func listeningAlsoOn(listener net.Listener) func(*peer.Config) {
	return func(cfg *peer.Config) {
		usual := cfg.Listen
		cfg.Listen = func(ctx context.Context, addr string) (net.Listener, error) {
			if addr == listener.Addr().String() {
				return listener, nil
			}
			return usual(ctx, addr)
		}
	}
}

// session sends requests that go-zookeeper cannot.
type session struct {
	net.Conn
	t *testing.T
}

// connectRequest has a password of zeros. A session of zero asks for a new one.
func connectRequest(session int64) []byte {
	const timeout int32 = 30000
	return wire.AppendString(nil, wire.AppendString(wire.AppendInt64(wire.AppendInt32(make([]byte, 12), timeout), session), make([]byte, wire.PasswordSize)))
}

func openSession(t *testing.T, addr string, config *tls.Config) session {
	t.Helper()
	s := session{dial(t, addr, config), t}
	s.exchange(connectRequest(0))
	return s
}

func (s session) exchange(frame []byte) wire.Decoder {
	s.t.Helper()
	_, err := s.Write(frame)
	must(s.t, err)
	return wire.NewDecoder(readFrame(s.t, s))
}

func (s session) do(op wire.OpCode, body []byte) (wire.Code, wire.Decoder) {
	s.t.Helper()
	reply := s.exchange(requestFrame(op, body))
	reply.Int32()
	reply.Int64()
	return wire.Code(reply.Int32()), reply
}

func (s session) read(path string) wire.Code {
	s.t.Helper()
	code, _ := s.do(wire.OpGetData, wire.AppendBool(wire.AppendString(nil, path), false))
	return code
}

func (s session) logIn(user, password string) wire.Code {
	s.t.Helper()
	return s.answer(s.challenge(), user, password)
}

func (s session) challenge() []byte {
	s.t.Helper()
	_, reply := s.do(wire.OpSASL, wire.AppendString(nil, ""))
	return reply.Buffer()
}

func (s session) answer(challenge []byte, user, password string) wire.Code {
	s.t.Helper()
	response, confirm, err := sasl.Login{User: user, Password: password}.Respond(sasl.Clients, challenge, "nonce")
	must(s.t, err)
	code, reply := s.do(wire.OpSASL, wire.AppendString(nil, response))
	if token := reply.Buffer(); code == wire.OK {
		must(s.t, confirm(token))
	} else {
		must(s.t, reply.Err())
		expectClosed(s.t, s)
	}
	return code
}

func expectCode(t *testing.T, what string, got, want wire.Code) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func createFor(t *testing.T, m *peertest.Member, path, scheme, id string) {
	t.Helper()
	_, err := connect(t, m.Addr()).Create(path, nil, 0, []zk.ACL{{Perms: zk.PermAll, Scheme: scheme, ID: id}})
	must(t, err)
}

func withUsers(t *testing.T, users ...string) func(*peer.Config) {
	return func(cfg *peer.Config) {
		cfg.SASL.UsersDir, cfg.SASL.SuperUsers = t.TempDir(), []string{"root"}
		for _, user := range users {
			overwrite(t, filepath.Join(cfg.SASL.UsersDir, user), []byte(user+"'s\n"))
		}
	}
}

func TestSASLUsersGetWhatTheirACLsGiveThem(t *testing.T) {
	m := peertest.Start(t, 1, withUsers(t, "ann", "bob", "root")).Leader()
	createFor(t, m, "/ann", "sasl", "ann")
	expectCode(t, "nobody", openSession(t, m.Addr(), nil).read("/ann"), wire.NoAuth)
	for user, want := range map[string]wire.Code{"ann": wire.OK, "bob": wire.NoAuth, "root": wire.OK} {
		s := openSession(t, m.Addr(), nil)
		expectCode(t, user+"'s login", s.logIn(user, user+"'s"), wire.OK)
		expectCode(t, user, s.read("/ann"), want)
	}
	expectCode(t, "a wrong password", openSession(t, m.Addr(), nil).logIn("ann", "bob's"), wire.AuthFailed)

	must(t, os.Rename(filepath.Join(m.Config.SASL.UsersDir, "bob"), filepath.Join(m.Config.SASL.UsersDir, "cid")))
	expectCode(t, "a user that has gone", openSession(t, m.Addr(), nil).logIn("bob", "bob's"), wire.AuthFailed)
	expectCode(t, "a new user", openSession(t, m.Addr(), nil).logIn("cid", "bob's"), wire.OK)
}

// Apache once shared this state (ZOOKEEPER-4839).
func TestOneConnectionsLoginIsNothingToAnother(t *testing.T) {
	m := peertest.Start(t, 1, withUsers(t, "ann", "bob")).Leader()
	createFor(t, m, "/ann", "sasl", "ann")
	ann, bob, stranger, copier := openSession(t, m.Addr(), nil), openSession(t, m.Addr(), nil), openSession(t, m.Addr(), nil), openSession(t, m.Addr(), nil)
	forAnn, forBob, forStranger, _ := ann.challenge(), bob.challenge(), stranger.challenge(), copier.challenge()
	expectCode(t, "ann", ann.answer(forAnn, "ann", "ann's"), wire.OK)
	expectCode(t, "an unknown name with the last password", stranger.answer(forStranger, "eve", "ann's"), wire.AuthFailed)
	expectCode(t, "a copy of ann's response", copier.answer(forAnn, "ann", "ann's"), wire.AuthFailed)
	expectCode(t, "bob", bob.answer(forBob, "bob", "bob's"), wire.OK)
	expectCode(t, "bob at ann's node", bob.read("/ann"), wire.NoAuth)
}

func TestTheUnauthenticatedCanBeRefused(t *testing.T) {
	ca := pkitest.NewCA(t.TempDir())
	m := peertest.Start(t, 1, withUsers(t, "ann"), withClientTLS(ca, zoocfg.ClientAuthWant), func(cfg *peer.Config) {
		cfg.EnforceAuthSchemes = []string{"sasl", "x509"}
	}).Leader()
	expectCode(t, "nobody", openSession(t, m.Addr(), nil).read("/"), wire.AuthRequired)
	expectCode(t, "TLS alone", openSession(t, m.Addr(), presenting(tls.Certificate{})).read("/"), wire.AuthRequired)
	expectCode(t, "a certificate", openSession(t, m.Addr(), presenting(ca.NewHolder(pki.Request{}).Certificate)).read("/"), wire.OK)
	expectCode(t, "a wrong password", openSession(t, m.Addr(), nil).logIn("ann", "x"), wire.AuthRequired)
	s := openSession(t, m.Addr(), nil)
	s.challenge()
	expectCode(t, "half a login", s.read("/"), wire.AuthRequired)
	s = openSession(t, m.Addr(), presenting(tls.Certificate{}))
	s.logIn("ann", "ann's")
	expectCode(t, "ann", s.read("/"), wire.OK)
}

func TestTheSecurePortTakesOnlyGoodCertificates(t *testing.T) {
	ca := pkitest.NewCA(t.TempDir())
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	secure := listener.Addr().String()
	m := peertest.Start(t, 1, withClientTLS(ca, zoocfg.ClientAuthNeed), listeningAlsoOn(listener), func(cfg *peer.Config) {
		cfg.ClientPortUnification, cfg.SecureClientAddr, cfg.X509SuperUser = false, secure, "CN=root"
		cfg.ClientTLS.MinVersion = tls.VersionTLS13
	}).Leader()
	createFor(t, m, "/ann", "x509", "CN=ann")
	named := func(name string) *tls.Config { return presenting(ca.NewHolder(pki.Request{Name: name}).Certificate) }
	for name, want := range map[string]wire.Code{"ann": wire.OK, "bob": wire.NoAuth, "root": wire.OK} {
		expectCode(t, name, openSession(t, secure, named(name)).read("/ann"), want)
	}
	var listed struct {
		Secure []struct{} `json:"secure_connections"`
	}
	_, body := fetch(t, http.DefaultClient, "GET http://"+m.Config.Admin.Addr+"/commands/connections")
	if must(t, json.Unmarshal([]byte(body), &listed)); len(listed.Secure) != 3 {
		t.Errorf("three secure connections are listed as %s", body)
	}
	outdated := named("ann")
	outdated.MaxVersion = tls.VersionTLS12
	for name, config := range map[string]*tls.Config{
		"plaintext":      nil,
		"no certificate": presenting(tls.Certificate{}),
		"the wrong CA":   presenting(pkitest.NewCA(t.TempDir()).NewHolder(pki.Request{Name: "root"}).Certificate),
		"expired":        presenting(ca.NewHolder(pki.Request{NotAfter: time.Now().Add(-time.Minute)}).Certificate),
		"TLS 1.2":        outdated,
	} {
		if answers(t, dial(t, secure, config), connectRequest(0)) {
			t.Errorf("%s got a session", name)
		}
	}
}

func TestLargeValuesAndWordsCrossTLS(t *testing.T) {
	ca := pkitest.NewCA(t.TempDir())
	e := peertest.Start(t, 3, asOperated(t, ca), withClientTLS(ca, zoocfg.ClientAuthNone))
	config := &tls.Config{RootCAs: ca.Pool()}
	conn, _, err := zk.Connect([]string{e.Followers()[0].Addr()}, 30*time.Second, zk.WithLogger(silent{}),
		zk.WithDialer(func(network, addr string, _ time.Duration) (net.Conn, error) { return tls.Dial(network, addr, config) }))
	must(t, err)
	defer conn.Close()
	value := bytes.Repeat([]byte("0123456789"), 100_000)
	_, err = conn.Create("/large", value, 0, open)
	must(t, err)
	if got, _, err := conn.Get("/large"); err != nil || !bytes.Equal(got, value) {
		t.Errorf("got %d bytes, %v", len(got), err)
	}

	wiped := e.Followers()[1]
	wiped.Stop()
	must(t, os.RemoveAll(wiped.Config.DataDir))
	wiped.Start()
	e.Leader()
	expectSameTrees(t, e.Members()...)

	word := dial(t, wiped.Addr(), presenting(tls.Certificate{}))
	_, err = io.WriteString(word, "ruok\n")
	must(t, err)
	if reply, err := io.ReadAll(word); string(reply) != "imok" || err != nil {
		t.Errorf("got %q, %v", reply, err)
	}
}

func TestUnderTheOperatorNoClientChangesTheMembership(t *testing.T) {
	m := peertest.Start(t, 1, asOperated(t, pkitest.NewCA(t.TempDir())), func(cfg *peer.Config) {
		cfg.Admin.OperatorOnly, cfg.ReconfigEnabled, cfg.SkipACL = true, true, true
	}).Leader()
	join := wire.ReconfigRequest{Joining: "server.9=127.0.0.1:1:2:observer", FromVersion: -1}
	code, _ := openSession(t, m.Addr(), nil).do(wire.OpReconfig, join.Append(nil))
	expectCode(t, "reconfig", code, wire.ReconfigDisabled)
}
