package tree

import (
	"bytes"
	"maps"
	"testing"

	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

func TestAWornCounterIsKnownUntilItsNodeGoes(t *testing.T) {
	tr := New()
	apply := func(op wire.OpCode, path string, creations int32) {
		tr.Apply(&wire.TxnHeader{}, &wire.Change{Op: op, Path: []byte(path), Version: creations}, new(Effect))
	}
	expect := func(want map[string]int64) {
		t.Helper()
		if got := maps.Collect(tr.Counters()); !maps.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
	apply(wire.OpCreate, "/q", 1)
	apply(wire.OpCreate, "/q/a", wornAt-1)
	expect(nil)
	apply(wire.OpCreate, "/q/b", 2_000_000_000)
	expect(map[string]int64{"/q": 2_000_000_000})

	var body bytes.Buffer
	_, err := tr.View().WriteBody(&body)
	if err == nil {
		tr, err = Read(&body, 0)
	}
	if err != nil {
		t.Fatal(err)
	}
	expect(map[string]int64{"/q": 2_000_000_000})
	apply(wire.OpDelete, "/q", 0)
	expect(nil)
}
