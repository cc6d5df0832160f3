package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/adler32"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/zkensemble/zkensemble/peer/internal/vfs"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

var errPower = errors.New("power cut")

// A history stands in for the tree: its state is simply every transaction so far, and so is its snapshot.
type history struct {
	zxid  wire.Zxid
	txns  []wire.Txn
	calls int
}

func (h *history) Zxid() wire.Zxid { return h.zxid }

func (h *history) body() []byte {
	body := wire.AppendInt32(nil, int32(len(h.txns)))
	for _, txn := range h.txns {
		body = wire.AppendString(body, txn)
	}
	return body
}

func (h *history) WriteBody(w io.Writer) (uint64, error) {
	_, err := w.Write(h.body())
	return 7, err
}

func (h *history) Restore(zxid wire.Zxid, body io.Reader) error {
	h.zxid, h.txns = zxid, nil
	h.calls++
	var count, length uint32
	err := binary.Read(body, binary.BigEndian, &count)
	for ; count > 0 && err == nil; count-- {
		var txn bytes.Buffer
		if err = binary.Read(body, binary.BigEndian, &length); err == nil {
			_, err = io.CopyN(&txn, body, int64(length))
		}
		h.txns = append(h.txns, txn.Bytes())
	}
	return err
}

func (h *history) Replay(txn wire.Txn) error {
	h.zxid, h.txns = txn.Zxid(), append(h.txns, slices.Clone(txn))
	h.calls++
	return nil
}

func (h *history) upTo(z wire.Zxid) *history {
	return &history{zxid: z, txns: slices.DeleteFunc(slices.Clone(h.txns), func(t wire.Txn) bool { return t.Zxid() > z })}
}

func (h *history) equal(other *history) bool {
	return h.zxid == other.zxid && slices.EqualFunc(h.txns, other.txns, func(a, b wire.Txn) bool { return bytes.Equal(a, b) })
}

func newTxn(z wire.Zxid, body []byte) wire.Txn {
	return append(wire.TxnHeader{Session: 9, Cxid: 1, Zxid: z, Time: 1e12, Op: wire.OpSetData}.Append(nil), body...)
}

// span returns a history of the given ranges of zxids, written as first, last, first, last and so on.
func span(bounds ...wire.Zxid) *history {
	h := &history{}
	for r := range slices.Chunk(bounds, 2) {
		for z := r[0]; z <= r[1]; z++ {
			_ = h.Replay(newTxn(z, []byte("value of "+z.String())))
		}
	}
	return h
}

func must(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// A member is a store on a disk of its own, and the history that it ought to hold.
type member struct {
	*Store
	t       testing.TB
	disk    *vfs.Mem
	options Options
	want    *history
}

func blank(t testing.TB) *member {
	return &member{t: t, disk: vfs.NewMem(), options: Options{DataDir: "/data", ID: 1}, want: &history{}}
}

func (m *member) found() *member {
	m.t.Helper()
	m.open()
	must(m.t, m.Install(m.want), m.SetCurrentEpoch(1))
	return m
}

func (m *member) try() (*history, Recovered, error) {
	m.disk.Kill()
	got := &history{}
	s, found, err := Open(m.disk, m.options, got)
	m.Store = s
	return got, found, err
}

// open kills the member and opens its files, which must hold just what it wants.
func (m *member) open() Recovered {
	m.t.Helper()
	got, found, err := m.try()
	must(m.t, err)
	if !got.equal(m.want) {
		m.t.Fatalf("loaded %d transactions up to %v, want %d up to %v", len(got.txns), got.zxid, len(m.want.txns), m.want.zxid)
	}
	return found
}

// refuses checks that Open fails in the given words, and tries to change nothing.
func (m *member) refuses(words ...string) error {
	m.t.Helper()
	m.disk.SetHook(func(op vfs.Op, path string) error {
		if op != vfs.OpMkdir {
			m.t.Errorf("a refusal did a %s of %s", op, path)
		}
		return nil
	})
	defer m.disk.SetHook(nil)
	_, _, err := m.try()
	if err == nil {
		m.t.Fatal("Open accepted the files")
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			m.t.Errorf("the error does not mention %q: %v", word, err)
		}
	}
	return err
}

func (m *member) isDamaged(words ...string) {
	m.t.Helper()
	if err := m.refuses(words...); !errors.Is(err, ErrDamaged) {
		m.t.Errorf("not ErrDamaged: %v", err)
	}
}

// batch appends transactions and syncs them.
func (m *member) batch(txns ...wire.Txn) {
	m.t.Helper()
	for _, txn := range txns {
		must(m.t, m.Append(txn), m.want.Replay(txn))
	}
	must(m.t, m.Sync())
}

func (m *member) write(first, last wire.Zxid) { m.batch(span(first, last).txns...) }

func (m *member) checkpoint() {
	m.t.Helper()
	must(m.t, m.Roll())
	_, err := m.SaveSnapshot(m.want)
	must(m.t, err)
}

func (m *member) clone() *member {
	return &member{t: m.t, disk: m.disk.Clone(), options: m.options, want: m.want}
}

func (m *member) put(path string, data []byte) {
	m.t.Helper()
	must(m.t, m.disk.MkdirAll(filepath.Dir(path)), vfs.WriteFile(m.disk, path, data))
}

func (m *member) get(path string) []byte {
	m.t.Helper()
	data, err := vfs.ReadFile(m.disk, path, 1<<30)
	must(m.t, err)
	return data
}

// historyFiles returns the names of the logs and snapshots.
func (m *member) historyFiles() string {
	var names []string
	for _, path := range m.disk.Files() {
		if name := filepath.Base(path); strings.HasPrefix(name, logPrefix) || strings.HasPrefix(name, snapshotPrefix) {
			names = append(names, name)
		}
	}
	return strings.Join(names, " ")
}

// apacheLog spells out Apache's format, apart from the code under test.
func apacheLog(padding int, txns ...wire.Txn) []byte {
	log := []byte("ZKLG\x00\x00\x00\x02\x00\x00\x00\x00\x00\x00\x00\x00")
	for _, txn := range txns {
		log = binary.BigEndian.AppendUint64(log, uint64(adler32.Checksum(txn)))
		log = binary.BigEndian.AppendUint32(log, uint32(len(txn)))
		log = append(append(log, txn...), 0x42)
	}
	return append(log, make([]byte, padding)...)
}

func apacheSnapshot(h *history, trailers ...[]byte) []byte {
	file := []byte("ZKSN\x00\x00\x00\x02\xff\xff\xff\xff\xff\xff\xff\xff")
	for _, section := range append([][]byte{h.body()}, trailers...) {
		file = append(file, section...)
		file = append(binary.BigEndian.AppendUint64(file, uint64(adler32.Checksum(file))), 0, 0, 0, 1, '/')
	}
	return file
}

func digestTrailer(z wire.Zxid) []byte {
	return append(wire.AppendInt64(nil, z), 0, 0, 0, 2, 0, 0, 0, 0, 0, 0, 0, 7)
}

const v2 = "/data/version-2/"
