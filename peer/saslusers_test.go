package peer_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/zkensemble/zkensemble/peer"
	"github.com/zkensemble/zkensemble/peer/internal/sasl"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
	"github.com/zkensemble/zkensemble/peer/peertest"
)

func TestAClientWhoseLoginFailsMayStayAsNobody(t *testing.T) {
	allow := func(cfg *peer.Config) { cfg.SASL.AllowFailed = true }
	m := peertest.Start(t, 1, withUsers(t, "ann"), allow).Leader()
	createFor(t, m, "/ann", "sasl", "ann")
	s := openSession(t, m.Addr(), nil)
	challenge := s.challenge()
	for _, password := range []string{"wrong", "ann's"} { // A connection has one guess.
		response, _, err := sasl.Login{User: "ann", Password: password}.Respond(sasl.Clients, challenge, "nonce")
		must(t, err)
		code, reply := s.do(wire.OpSASL, wire.AppendString(nil, response))
		if token := reply.Buffer(); code != wire.OK || token != nil || reply.Err() != nil {
			t.Errorf("%s: got %v and the token %q, %v", password, code, token, reply.Err())
		}
		expectCode(t, "an open node", s.read("/"), wire.OK)
		expectCode(t, "ann's node", s.read("/ann"), wire.NoAuth)
	}

	strict := peertest.Start(t, 1, withUsers(t, "ann"), allow, func(cfg *peer.Config) { cfg.EnforceAuthSchemes = []string{"sasl"} }).Leader()
	expectCode(t, "where SASL is required", openSession(t, strict.Addr(), nil).logIn("ann", "wrong"), wire.AuthRequired)
}

func TestOneIDCanStandForEverySASLUser(t *testing.T) {
	m := peertest.Start(t, 1, withUsers(t, "ann"), func(cfg *peer.Config) { cfg.SASL.AnyUser = "all" }).Leader()
	createFor(t, m, "/all", "sasl", "all")
	createFor(t, m, "/bob", "sasl", "bob")
	_, err := connect(t, m.Addr()).Create("/reading", nil, 0, []zk.ACL{{Perms: zk.PermRead, Scheme: "sasl", ID: "all"}})
	must(t, err)
	s := openSession(t, m.Addr(), nil)
	write := func(path string) wire.Code {
		code, _ := s.do(wire.OpSetData, wire.Operation{Op: wire.OpSetData, Path: []byte(path), Version: -1}.Append(nil))
		return code
	}
	expectCode(t, "nobody", s.read("/all"), wire.NoAuth)
	expectCode(t, "ann's login", s.logIn("ann", "ann's"), wire.OK)
	expectCode(t, "a read", s.read("/reading"), wire.OK)
	expectCode(t, "a write", write("/all"), wire.OK)
	expectCode(t, "a write that was not granted", write("/reading"), wire.NoAuth)
	expectCode(t, "another user's node", s.read("/bob"), wire.NoAuth)
}

func TestOnlyARemovedUserLosesItsConnections(t *testing.T) {
	jaas := save(t, `Server { org.apache.zookeeper.server.auth.DigestLoginModule required user_cid="cid's" user_dee="dee's"; };`)
	m := peertest.Start(t, 1, withUsers(t, "ann", "bob"), func(cfg *peer.Config) {
		cfg.JAASFile, cfg.TickTime, cfg.InitLimit, cfg.SyncLimit = jaas, 10*time.Millisecond, 3000, 3000
	}).Leader()
	sessions := map[string]session{"nobody": openSession(t, m.Addr(), nil)}
	for _, user := range []string{"ann", "bob", "cid", "dee"} {
		sessions[user] = openSession(t, m.Addr(), nil)
		expectCode(t, user+"'s login", sessions[user].logIn(user, user+"'s"), wire.OK)
	}

	overwrite(t, filepath.Join(m.Config.SASL.UsersDir, "ann"), []byte("new"))
	overwrite(t, jaas, []byte(`Server { org.apache.zookeeper.server.auth.DigestLoginModule required user_cid="new"; };`))
	expectClosed(t, sessions["dee"])
	must(t, os.Remove(jaas)) // A file that goes missing keeps its users.
	must(t, os.Remove(filepath.Join(m.Config.SASL.UsersDir, "bob")))
	expectClosed(t, sessions["bob"])
	for _, user := range []string{"nobody", "ann", "cid"} {
		expectCode(t, user, sessions[user].read("/"), wire.OK)
	}
}
