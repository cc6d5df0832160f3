package tree

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/zkensemble/zkensemble/peer/internal/acl"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

func apply(t *Tree, op wire.OpCode, path, data string) wire.Code {
	var e Effect
	t.Advance(t.Zxid() + 1)
	t.Apply(&wire.TxnHeader{Zxid: t.Zxid()}, &wire.Change{Op: op, Path: []byte(path), Data: []byte(data), Version: -1}, &e)
	return e.Code
}

func contents(v *View) map[string]string {
	all := map[string]string{}
	for path, n := range v.all() {
		all[string(path)] = string(v.data(n))
	}
	return all
}

func snapshot(t *testing.T, tree *Tree) []byte {
	t.Helper()
	var body bytes.Buffer
	v := tree.View()
	defer v.Close()
	if digest, err := v.WriteBody(&body); err != nil || digest != v.Digest() {
		t.Fatalf("WriteBody() = %d, %v; the digest is %d", digest, err, v.Digest())
	}
	return body.Bytes()
}

func TestNewTreeHasApachesDigestAndCounts(t *testing.T) {
	tree := New()
	got := fmt.Sprint(tree.View().Digest(), tree.NodeCount(), tree.ApproximateDataSize())
	if want := "1371985504 5 44"; got != want {
		t.Errorf("digest, nodes and size are %s, want %s", got, want)
	}
}

// The tree spans many pages and chunks, and records of every size come and go while views are read.
func TestTreeAndViewsAgreeWithAMap(t *testing.T) {
	random, tree := rand.New(rand.NewPCG(1, 2)), New()
	var readers sync.WaitGroup
	defer readers.Wait()
	view := tree.View()
	model := contents(view)
	view.Close()
	for round := range 30 {
		frozen, view := maps.Clone(model), tree.View()
		verify := func() {
			defer view.Close()
			if !maps.Equal(contents(view), frozen) {
				t.Errorf("the view of round %d differs from the model", round)
			}
		}
		switch round % 3 {
		case 0:
			verify()
		case 1:
			readers.Go(verify)
		}
		for step := range 2000 {
			path := fmt.Sprint("/", strings.Repeat("n", 200*random.IntN(2)), random.IntN(700))
			data := strings.Repeat(string(rune('a'+step%26)), []int{0, 50, 50, random.IntN(900), 9000}[random.IntN(5)])
			op := []wire.OpCode{wire.OpCreate, wire.OpSetData, wire.OpDelete}[random.IntN(3)]
			_, exists := model[path]
			succeeds := exists != (op == wire.OpCreate)
			if code := apply(tree, op, path, data); (code == wire.OK) != succeeds {
				t.Fatalf("op %d on %s gave %d", op, path, code)
			}
			if op == wire.OpDelete {
				delete(model, path)
			} else if succeeds {
				model[path] = data
			}
		}
		if round%3 == 2 {
			verify()
		}
	}
}

func TestDataMemoryFollowsContentDown(t *testing.T) {
	tree := New()
	for i := range 20_000 {
		apply(tree, wire.OpCreate, fmt.Sprint("/", i), strings.Repeat("x", 500))
	}
	for i := range 20_000 {
		if i%100 != 0 {
			apply(tree, wire.OpDelete, fmt.Sprint("/", i), "")
		}
	}
	var held int64
	for id := chunkID(1); id <= tree.chunks.last; id++ {
		held += int64(len(tree.chunks.get(id).bytes))
	}
	if limit := 2*tree.ApproximateDataSize() + maxChunk; held > limit {
		t.Errorf("chunks hold %d bytes, want at most %d", held, limit)
	}
}

func TestPathsWithOneHashStayApart(t *testing.T) {
	var paths [2]string
	for i, seen := 0, map[pathHash]string{}; paths[0] == ""; i++ {
		path := fmt.Sprint("/", i)
		hash := hashOf([]byte(path))
		paths, seen[hash] = [2]string{seen[hash], path}, path
	}
	for i, gone := range paths {
		tree, kept := New(), paths[1-i]
		apply(tree, wire.OpCreate, paths[0], paths[0])
		apply(tree, wire.OpCreate, paths[1], paths[1])
		apply(tree, wire.OpDelete, gone, "")
		if _, found := tree.Get([]byte(gone)); found {
			t.Errorf("%s is still there", gone)
		}
		if n, found := tree.Get([]byte(kept)); !found || string(n.Data()) != kept {
			t.Errorf("%s is lost", kept)
		}
	}
}

func TestReadStopsAtTheEndAndRefusesLess(t *testing.T) {
	tree := New()
	tree.PutSession(7, 4000)
	apply(tree, wire.OpCreate, "/a", "data")
	body := snapshot(t, tree)

	r := bytes.NewBufferString(string(body) + "seal")
	loaded, err := Read(r, 1)
	if err != nil || r.String() != "seal" || !bytes.Equal(snapshot(t, loaded), body) {
		t.Fatalf("Read: %v, leaving %q", err, r)
	}
	for n := range body {
		if _, err := Read(bytes.NewReader(body[:n]), 1); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("the first %d bytes gave %v", n, err)
		}
	}
	orphan := bytes.Replace(body, []byte("/zookeeper/quota"), []byte("/elsewhere/quota"), 1)
	if _, err := Read(bytes.NewReader(orphan), 1); !errors.Is(err, wire.ErrMalformed) {
		t.Errorf("a node without a parent gave %v", err)
	}
}

func TestReadDoesNotBelieveLengths(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for zeros := range 4 {
		body := wire.AppendInt32(make([]byte, 4*zeros), int32(1<<31-1))
		if _, err := Read(bytes.NewReader(body), 0); err == nil {
			t.Errorf("%x was accepted", body)
		}
	}
	if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 1<<20 {
		t.Errorf("allocated %d bytes", after.TotalAlloc-before.TotalAlloc)
	}
}

// ZOOKEEPER-3306 and 4846.
func TestNodeWhoseACLMissedTheSnapshotIsClosedUntilReplay(t *testing.T) {
	const countsSize, keySize = 8, 8
	body := snapshot(t, New())
	body = append(make([]byte, countsSize), body[countsSize+keySize+len(readOnlyACL):]...)
	tree, err := Read(bytes.NewReader(body), 0)
	if err != nil {
		t.Fatal(err)
	}
	readable := func() bool {
		n, _ := tree.Get([]byte(ConfigPath))
		return acl.Allows(n.ACL(), wire.PermRead, nil)
	}
	if readable() {
		t.Error("a node with an unknown ACL is open")
	}
	if code := apply(tree, wire.OpCreate, ConfigPath, ""); code != wire.NodeExists || !readable() {
		t.Errorf("replaying its creation gave %d, and readable is %v", code, readable())
	}
}

func TestValidPaths(t *testing.T) {
	for _, path := range []string{"/", "/a", "/a/b", "/...", "/.a/a.", "/a b", "/é/日本", "/\u00a0", "/\uf900"} {
		if !IsValidPath([]byte(path)) {
			t.Errorf("%q is refused", path)
		}
	}
	for _, path := range []string{
		"", "a", "//", "/a/", "/a//b", "/.", "/a/../b", "/\x00", "/\x1f", "/\x7f", "/\u009f", "/\ue000", "/\ufff0",
		"/\U0001f600", "/\xff",
	} {
		if IsValidPath([]byte(path)) {
			t.Errorf("%q is accepted", path)
		}
	}
}
