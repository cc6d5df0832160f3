package peer_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/go-zookeeper/zk"

	"github.com/zkensemble/zkensemble/peer"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
	"github.com/zkensemble/zkensemble/peer/peertest"
	"github.com/zkensemble/zkensemble/peer/zoocfg"
)

// These are Apache's security advisories, but for those that security_test.go and login_test.go name.

// Apache skipped a check for some Kerberos principals (CVE-2023-44981). zkpeer has no Kerberos, and must not go on without.
func TestMembersThatCannotBeAuthorisedAreNotLetIn(t *testing.T) {
	var log logbook
	e := peertest.Start(t, 3, func(cfg *peer.Config) {
		cfg.Log, cfg.JAASFile = log.logger(), save(t, quorumJAAS("sesame"))
		cfg.QuorumAuth.Enabled, cfg.QuorumAuth.LearnerRequires, cfg.QuorumAuth.ServerRequires = true, true, true
	})
	m := e.Followers()[0]
	m.Stop()
	overwrite(t, m.Config.JAASFile, []byte(`QuorumServer { com.sun.security.auth.module.Krb5LoginModule required principal="zk@REALM"; };`))
	if err := peer.Run(t.Context(), m.Config); !strings.Contains(fmt.Sprint(err), "Krb5LoginModule") {
		t.Errorf("with Kerberos: %v", err)
	}
	overwrite(t, m.Config.JAASFile, []byte(strings.Replace(quorumJAAS("sesame"), `username="member"`, `username="member@REALM"`, 1)))
	m.Start()
	log.await(t, "the user is unknown")
}

// CVE-2024-23944.
func TestAPersistentWatchTellsNothingOfUnreadableNodes(t *testing.T) {
	m := peertest.Start(t, 1).Leader()
	const recursive int32 = 1
	watcher := openSession(t, m.Addr(), nil)
	code, _ := watcher.do(wire.OpAddWatch, wire.AppendInt32(wire.AppendString(nil, "/"), recursive))
	expectCode(t, "addWatch", code, wire.OK)
	createFor(t, m, "/hidden", "sasl", "ann")
	createFor(t, m, "/public", "world", "anyone")
	if event := readFrame(t, watcher); !bytes.HasSuffix(event, []byte("/public")) {
		t.Errorf("the first event is %q", event)
	}
}

// CVE-2019-0201.
func TestGetACLShowsAHashOnlyToWhoMayChangeIt(t *testing.T) {
	m := peertest.Start(t, 1).Leader()
	stranger, owner, owners := connect(t, m.Addr()), connect(t, m.Addr()), zk.DigestACL(zk.PermAll, "ann", "secret")
	must(t, owner.AddAuth("digest", []byte("ann:secret")))
	_, err := owner.Multi(
		&zk.CreateRequest{Path: "/closed", Acl: owners}, &zk.CreateRequest{Path: "/readable", Acl: append(zk.WorldACL(zk.PermRead), owners...)})
	must(t, err)
	for _, c := range []struct {
		who        *client
		path, want string
	}{{stranger, "/closed", zk.ErrNoAuth.Error()}, {stranger, "/readable", "ann:x}"}, {owner, "/readable", owners[0].ID}} {
		if list, _, err := c.who.GetACL(c.path); !strings.Contains(fmt.Sprint(list, err), c.want) {
			t.Errorf("%s: got %v, %v; want %s", c.path, list, err, c.want)
		}
	}
}

// Apache took the caller's address from a header (CVE-2024-51504), and some permissions on / for all (CVE-2025-58457).
func TestASnapshotIsNotGivenForAHeaderOrAnACL(t *testing.T) {
	m := peertest.Start(t, 1, func(cfg *peer.Config) { cfg.SuperDigest = superDigest }).Leader()
	_, err := connect(t, m.Addr()).SetACL("/", append(zk.DigestACL(zk.PermRead, "ann", "secret"), zk.ACL{Perms: zk.PermAll, Scheme: "ip", ID: "127.0.0.1"}), -1)
	must(t, err)
	const refused = http.StatusUnauthorized
	for credential, want := range map[string]int{"ip 127.0.0.1": refused, "digest ann:secret": refused, "digest super:test": http.StatusOK} {
		if got, _ := fetch(t, http.DefaultClient, "GET "+m.Admin().URL+"/commands/snapshot", "Authorization", credential, "X-Forwarded-For", "127.0.0.1"); got != want {
			t.Errorf("%s: %d", credential, got)
		}
	}
}

// CVE-2017-5637.
func TestTheCostlyWordsAreOffByDefault(t *testing.T) {
	m := peertest.Start(t, 1, func(cfg *peer.Config) { cfg.FourLetterWords = zoocfg.Default().FourLetterWords }).Leader()
	for _, word := range []string{"wchp", "wchc"} {
		if reply := say(t, m.Addr(), word); !strings.Contains(reply, "not in the whitelist") {
			t.Errorf("%s: %q", word, reply)
		}
	}
}

func say(t *testing.T, addr, word string) string {
	t.Helper()
	conn := dial(t, addr, nil)
	fmt.Fprint(conn, word)
	reply, err := io.ReadAll(conn)
	must(t, err)
	return string(reply)
}

// Apache closes the session's connection before it looks at the password.
func TestAWrongSessionPasswordDisturbsNobody(t *testing.T) {
	m := peertest.Start(t, 1, func(cfg *peer.Config) {
		cfg.EnsembleSecretFile, cfg.SessionPasswords = save(t, "secret"), zoocfg.PasswordsKeyed
	}).Leader()
	c := connect(t, m.Addr())
	reply := session{dial(t, m.Addr(), nil), t}.exchange(connectRequest(c.SessionID()))
	if reply.Int32(); reply.Int32() != 0 {
		t.Error("the session was resumed")
	}
	if c.create(t, "/alive", 0); c.drops.Load() > 0 {
		t.Error("the owner's connection was closed")
	}
}
