package peer_test

import (
	"crypto"
	"regexp"
	"testing"

	"github.com/go-zookeeper/zk"
	"github.com/google/go-cmp/cmp"

	"github.com/zkensemble/zkensemble/peer"
	"github.com/zkensemble/zkensemble/peer/internal/acl"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
	"github.com/zkensemble/zkensemble/peer/peertest"
)

func (b *logbook) find(pattern string) []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return regexp.MustCompile(pattern).FindAllString(b.text.String(), -1)
}

func requestFrame(op wire.OpCode, body []byte) []byte {
	return wire.AppendString(nil, append(wire.AppendInt32(wire.AppendInt32(nil, int32(1)), op), body...))
}

func authPacket(scheme, credential string) []byte {
	return wire.AppendString(wire.AppendString(make([]byte, 4), scheme), credential)
}

func creation(path string) []byte {
	return wire.Operation{Op: wire.OpCreate, Path: []byte(path), ACL: acl.Everyone(wire.PermAll)}.Append(nil)
}

func TestEachWriteIsAuditedOnceAndWithNoHash(t *testing.T) {
	var log logbook
	e := peertest.Start(t, 3, func(cfg *peer.Config) { cfg.Audit, cfg.Log = true, log.logger() })
	c := connect(t, e.Followers()[0].Addr())
	must(t, c.AddAuth("digest", []byte("ann:secret")))
	path := c.create(t, "/n", zk.FlagSequence)
	_, err := c.SetACL(path, append(zk.DigestACL(zk.PermAll, "ann", "secret"), zk.WorldACL(zk.PermRead)...), -1)
	must(t, err)
	if err := c.Delete(path, 7); err == nil {
		t.Fatal("the wrong version was accepted")
	}
	for _, m := range e.Members() {
		connect(t, m.Addr()).has(t, path)
	}

	const who = `"user"="127.0.0.1,ann" "ip"="127.0.0.1" `
	want := []string{
		who + `"operation"="create" "znode"="/n0000000000" "znode_type"="persistent_sequential" "result"="success"`,
		who + `"operation"="setAcl" "znode"="/n0000000000" "acl"="digest:ann:x:cdrwa,world:anyone:r" "result"="success"`,
		who + `"operation"="delete" "znode"="/n0000000000" "result"="failure"`,
	}
	if diff := cmp.Diff(want, log.find(`"user".*`)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestHangingUpDoesNotEscapeTheAudit(t *testing.T) {
	var log logbook
	addr := peertest.Start(t, 1, func(cfg *peer.Config) { cfg.Audit, cfg.Log = true, log.logger() }).Addrs()[0]
	// The member closes the connection at the unknown opcode, and by then the write is on its way.
	_, err := openSession(t, addr, nil).Write(append(requestFrame(wire.OpCreate, creation("/unseen")), requestFrame(999, nil)...))
	must(t, err)
	c := connect(t, addr)
	eventually(t, "the node exists", func() bool { return c.has(t, "/unseen") })
	if found := log.find(`"ip"="127.0.0.1" "operation"="create" "znode"="/unseen"`); len(found) != 1 {
		t.Errorf("the entries are %q", found)
	}
}

func TestASoftQuotaIsLoggedOnceAndRefusesNothing(t *testing.T) {
	var log logbook
	c := connect(t, peertest.Start(t, 1, func(cfg *peer.Config) { cfg.EnforceQuota, cfg.Log = true, log.logger() }).Addrs()...)
	for _, path := range []string{"/q", "/zookeeper/quota/q", "/zookeeper/quota/q/zookeeper_stats"} {
		c.create(t, path, 0)
	}
	_, err := c.Create("/zookeeper/quota/q/zookeeper_limits", []byte("count=2,bytes=-1"), 0, open)
	must(t, err)
	c.create(t, "/q/a", 0)
	c.create(t, "/q/b", 0)
	log.await(t, `"msg"="Quota exceeded" "path"="/q" "count"=3 "bytes"=10 "refused"=false`)
	for range 20 {
		c.create(t, "/q/more", zk.FlagSequence)
	}
	if found := log.find(`Quota exceeded|Audit`); len(found) != 1 {
		t.Errorf("the log has %q", found)
	}
}

func TestAClientOfAnotherEnsembleWritesNothing(t *testing.T) {
	var log logbook
	addr := peertest.Start(t, 1, func(cfg *peer.Config) { cfg.EnsembleAuthNames, cfg.Log = []string{"orders"}, log.logger() }).Addrs()[0]
	stray := openSession(t, addr, nil)
	_, err := stray.Write(append(requestFrame(wire.OpAuth, authPacket("ensemble", "billing")), requestFrame(wire.OpCreate, creation("/stray"))...))
	must(t, err)
	expectClosed(t, stray)
	log.await(t, "not in ensembleAuthName")

	c := connect(t, addr)
	must(t, c.AddAuth("ensemble", []byte("orders")))
	if c.has(t, "/stray") {
		t.Error("the write was carried out")
	}
}

func TestTheSuperUserIsHashedWithDigestAlg(t *testing.T) {
	c := connect(t, peertest.Start(t, 1, func(cfg *peer.Config) {
		cfg.DigestAlg, cfg.SuperDigest = crypto.SHA256, "super:wjySwxg860UATFtciuZ1lpzrCHrPeov6SPu/ZD56uig=" // Of super:test.
	}).Addrs()...)
	_, err := c.Create("/locked", nil, 0, zk.WorldACL(zk.PermRead))
	must(t, err)
	must(t, c.AddAuth("digest", []byte("super:test")))
	c.create(t, "/locked/child", 0)
}
