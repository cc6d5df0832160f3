package main

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/zkensemble/zkensemble/peer/inspect"
	"github.com/zkensemble/zkensemble/peer/peertest"
)

func got[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// inspected returns all that the command prints, its error included.
func inspected(t *testing.T, args ...string) string {
	var out bytes.Buffer
	root := newRootCommand()
	root.SetOut(&out)
	root.SetArgs(append([]string{"inspect"}, args...))
	if err := root.ExecuteContext(t.Context()); err != nil {
		fmt.Fprint(&out, "FAILED: ", err)
	}
	return out.String()
}

func TestInspect(t *testing.T) {
	member := peertest.Start(t, 1).Leader()
	conn, _, _ := zk.Connect([]string{member.Addr()}, 30*time.Second, zk.WithLogInfo(false))
	defer conn.Close()
	open := zk.WorldACL(zk.PermAll)
	got(conn.Create("/a", []byte("first\x1b[2J"), 0, open))
	got(conn.Multi(&zk.CreateRequest{Path: "/a/b", Acl: open}, &zk.SetDataRequest{Path: "/a", Data: []byte("second"), Version: -1}))
	got(conn.Create("/c", nil, zk.FlagEphemeral, open))
	digest := got(member.Admin().Digest(t.Context()))
	resp, err := http.Get(member.Admin().URL + "/commands/snapshot")
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	snapshot := got(io.ReadAll(resp.Body))

	dir, elsewhere := member.Config.DataDir, t.TempDir()
	log := got(filepath.Glob(dir + "/version-2/log.*"))[0]
	save := func(name string, content []byte) string {
		path := filepath.Join(elsewhere, name)
		got(0, os.WriteFile(path, content, 0o600))
		return path
	}
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	got(zipper.Write(snapshot))
	got(0, zipper.Close())

	for _, path := range []string{dir, dir + "/version-2", save("copy", snapshot), save("zipped", zipped.Bytes())} {
		var report inspect.Report
		if text := inspected(t, path, "-o=json"); json.Unmarshal([]byte(text), &report) != nil ||
			report.Tree.Digest != fmt.Sprint(digest.Digest) || report.Tree.Zxid != digest.Zxid.String() || report.Tree.Nodes != 7 {
			t.Errorf("the member has %+v, but %s gives %s", digest, path, text)
		}
	}
	expect := func(want string, args ...string) {
		t.Helper()
		if text := inspected(t, args...); !strings.Contains(text, want) || strings.Contains(text, "FAILED") != strings.HasPrefix(want, "FAILED") {
			t.Errorf("%v: want %q in\n%s", args, want, text)
		}
	}
	expect("7 nodes (1 ephemeral), 1 sessions", dir)
	expect(`data="second"`, dir, "--nodes", "--data")
	expect(`create /a acl=world:anyone:cdrwa data="first\x1b[2J"`, save("renamed", got(os.ReadFile(log))), "--transactions", "--data")
	expect("multi; create /a/b acl=world:anyone:cdrwa; setData /a bytes=6\n", dir, "--transactions")
	expect("FAILED: found no log or snapshot", t.TempDir())
	expect("FAILED: "+elsewhere+"/notes is damaged: it does not start as a snapshot does", save("notes", []byte("some text that is no snapshot")))
	expect("FAILED: "+elsewhere+"/short is damaged", save("short", snapshot[:len(snapshot)/2]))

	member.Stop()
	spoilt := bytes.Replace(got(os.ReadFile(log)), []byte("second"), []byte("SECOND"), 1)
	got(0, os.WriteFile(log, spoilt, 0o600))
	expect("FAILED: a member would refuse these files: "+log+" is damaged", dir)
	if text := inspected(t, log, "--transactions"); !strings.Contains(text, "create /a ") || !strings.Contains(text, "FAILED") {
		t.Errorf("want all before the damage, and then the damage:\n%s", text)
	}
	if !bytes.Equal(got(os.ReadFile(log)), spoilt) {
		t.Error("the log was changed")
	}
}
