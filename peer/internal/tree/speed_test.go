package tree

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// million returns a tree of a million nodes, a thousand to a parent.
func million() *Tree {
	tree, data := New(), make([]byte, 100)
	for i := range 1000 {
		path := fmt.Appendf(nil, "/parent-%03d/node-000", i)
		apply(tree, wire.OpCreate, string(path[:len("/parent-000")]), "")
		for j := range 1000 {
			copy(path[len(path)-3:], []byte{byte('0' + j/100), byte('0' + j/10%10), byte('0' + j%10)})
			tree.Apply(&wire.TxnHeader{}, &wire.Change{Op: wire.OpCreate, Path: path, Data: data, Version: -1}, new(Effect))
		}
	}
	return tree
}

func BenchmarkCreateAMillion(b *testing.B) {
	for b.Loop() {
		million()
	}
}

func BenchmarkReadAMillion(b *testing.B) {
	var body bytes.Buffer
	if _, err := million().View().WriteBody(&body); err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		if _, err := Read(bytes.NewReader(body.Bytes()), 0); err != nil {
			b.Fatal(err)
		}
	}
}
