package store

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/zkensemble/zkensemble/peer/internal/vfs"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

var seeds = flag.Int("seeds", 200, "how many lives of a member to simulate")

// A life is one member doing random work between crashes, and what it has promised.
type life struct {
	*member
	rand *rand.Rand

	isEmpty, hasBase, mayBeFounded bool
	synced, snapshotZxid           wire.Zxid
	installing                     *history
	epoch                          wire.Epoch
	acceptedWas, currentWas        wire.Epoch
}

// awkwardBody makes data in which a lost sector is hard to see.
func awkwardBody(r *rand.Rand) []byte {
	size := r.IntN([]int{8, 100, 600, 2500}[r.IntN(4)])
	if r.IntN(3000) == 0 {
		size = flushSize
	}
	body := make([]byte, size)
	switch kind := r.IntN(3); {
	case kind == 0:
		for i := range body {
			body[i] = byte(r.Uint32())
		}
	case kind == 1 && size > 0:
		for range 3 {
			body[r.IntN(size)] = []byte{1, 0x80, recordEnd}[r.IntN(3)]
		}
	}
	return body
}

func (l *life) nextTxn(after wire.Zxid) wire.Txn {
	return newTxn(max(after+1, l.epoch.Zxid(1)), awkwardBody(l.rand))
}

// somePoint returns a zxid of the history that is no older than the snapshot.
func (l *life) somePoint() wire.Zxid {
	if len(l.want.txns) == 0 {
		return l.snapshotZxid
	}
	return max(l.snapshotZxid, l.want.txns[l.rand.IntN(len(l.want.txns))].Zxid())
}

func (l *life) install() error {
	next := l.want.upTo(l.somePoint())
	next.txns = next.txns[max(0, len(next.txns)-2):]
	if l.rand.IntN(2) == 0 {
		_ = next.Replay(l.nextTxn(next.zxid))
	}
	l.installing = next
	if err := l.Install(next); err != nil {
		return err
	}
	l.want, l.installing, l.synced, l.snapshotZxid, l.hasBase = next, nil, next.zxid, next.zxid, true
	return nil
}

func (l *life) syncing(do func() error) error {
	err := do()
	if err == nil {
		l.synced = l.want.zxid
	}
	return err
}

func (l *life) step() error {
	switch n := l.rand.IntN(24); {
	case n == 0 || !l.hasBase:
		return l.install()
	case n == 1:
		l.epoch++
		if err := l.SetAcceptedEpoch(l.epoch); err != nil {
			return err
		}
		l.acceptedWas = l.epoch
	case n <= 3:
		l.mayBeFounded = true
		if err := l.syncing(func() error { return l.SetCurrentEpoch(l.epoch) }); err != nil {
			return err
		}
		l.isEmpty, l.currentWas = false, l.epoch
	case n == 4:
		last := l.somePoint()
		l.synced = min(l.synced, last)
		if last == l.want.zxid {
			return l.Truncate(last)
		}
		if err := l.Truncate(last); err != nil {
			return err
		}
		l.want, l.synced = l.want.upTo(last), last
	case n == 5:
		l.snapshotZxid = l.somePoint()
		if _, err := l.SaveSnapshot(l.want.upTo(l.snapshotZxid)); err != nil {
			return err
		}
		l.synced = max(l.synced, l.snapshotZxid)
	case n == 6:
		return l.Purge()
	case n == 7:
		return l.syncing(l.Roll)
	case n <= 13:
		return l.syncing(l.Sync)
	default:
		txn := l.nextTxn(l.want.zxid)
		_ = l.want.Replay(txn)
		return l.Append(txn)
	}
	return nil
}

// reopen checks the files against the promises, and then promises what it found.
func (l *life) reopen() error {
	got, found, err := l.try()
	switch {
	case err != nil:
		return err
	case found.AcceptedEpoch < l.acceptedWas || found.CurrentEpoch < l.currentWas || found.CurrentEpoch > found.AcceptedEpoch:
		return fmt.Errorf("found %+v, after epochs %d and %d", found, l.acceptedWas, l.currentWas)
	case found.Empty && (!l.isEmpty || got.calls > 0):
		return fmt.Errorf("empty, with %d calls to the loader", got.calls)
	case found.Empty:
		l.snapshotZxid = 0
	case l.isEmpty && !l.mayBeFounded:
		return errors.New("no longer empty, before its first sync was over")
	case l.installing != nil && got.equal(l.installing):
		l.snapshotZxid = got.zxid
	case got.zxid < l.synced || got.zxid > l.want.zxid || !got.equal(l.want.upTo(got.zxid)) || found.Last != got.zxid:
		return fmt.Errorf("found a history up to %v, after syncing %v of %v", got.zxid, l.synced, l.want.zxid)
	}
	l.want, l.synced, l.installing, l.snapshotZxid = got, got.zxid, nil, min(l.snapshotZxid, got.zxid)
	l.isEmpty, l.hasBase, l.mayBeFounded = found.Empty, !found.Empty, false
	l.acceptedWas, l.currentWas = found.AcceptedEpoch, found.CurrentEpoch
	return nil
}

// failAfter lets n more changes through, and no more.
func failAfter(n int) vfs.Hook {
	return func(vfs.Op, string) error {
		if n--; n < 0 {
			return errPower
		}
		return nil
	}
}

func TestNoCrashBreaksAPromiseOrStopsTheNextStart(t *testing.T) {
	for seed := range uint64(*seeds) {
		r := rand.New(rand.NewPCG(seed, 0))
		l := &life{member: blank(t), rand: r, isEmpty: true, epoch: 1}
		l.options.LogDir = []string{"", "/logs"}[r.IntN(2)]
		l.options.Compression = []Compression{Uncompressed, Uncompressed, Uncompressed, Snappy}[r.IntN(4)]
		l.options.EnsembleID, l.options.Retain = "orders", 1+r.IntN(3)
		for round := range 25 {
			l.disk.SetHook(failAfter(r.IntN([]int{20, 80}[r.IntN(2)])))
			err := l.reopen()
			for err == nil {
				err = l.step()
			}
			if !errors.Is(err, errPower) {
				t.Fatalf("seed %d, round %d: %v\n%v", seed, round, err, l.disk.Files())
			}
			if r.IntN(4) > 0 { // Otherwise only the process dies, and the power may yet fail.
				l.disk.Crash(r)
			}
		}
	}
}

func TestWhatApacheNeverSyncedIsDurableOnceAccepted(t *testing.T) {
	for seed := range uint64(20) {
		m := blank(t)
		m.want = span(1, 4)
		must(t, m.disk.MkdirAll(v2))
		put := func(name string, data []byte) {
			f, err := m.disk.Create(v2 + name)
			must(t, err)
			_, err = f.WriteAt(data, 0)
			must(t, err)
		}
		put("snapshot.2", apacheSnapshot(m.want.upTo(2)))
		put("log.3", apacheLog(100, m.want.txns[2:]...))
		m.open()
		m.disk.Crash(rand.New(rand.NewPCG(seed, 2)))
		m.open()
	}
}

// tearBatch leaves one batch after the synced history, with some of its sectors lost.
func tearBatch(m *member, r *rand.Rand) {
	m.disk.SetHook(func(op vfs.Op, _ string) error {
		if op == vfs.OpSync {
			return errPower
		}
		return nil
	})
	for range 1 + r.IntN(4) {
		txn := newTxn(m.want.zxid+1, awkwardBody(r))
		must(m.t, m.Append(txn), m.want.Replay(txn))
	}
	if err := m.Sync(); !errors.Is(err, errPower) {
		m.t.Fatalf("Sync: %v", err)
	}
	m.disk.SetHook(nil)
	m.disk.Crash(r)
}

func TestABatchTornAtAnyAlignmentIsCutOff(t *testing.T) {
	torn := 0
	for seed := range uint64(*seeds * 10) {
		r := rand.New(rand.NewPCG(seed, 1))
		m := blank(t).found()
		m.batch(newTxn(1, make([]byte, seed%vfs.SectorSize)))
		tearBatch(m, r)
		got, found, err := m.try()
		if err != nil || got.zxid < 1 || !got.equal(m.want.upTo(got.zxid)) {
			t.Fatalf("seed %d: up to %v, %v", seed, got.zxid, err)
		}
		torn += len(found.Repairs)
	}
	if torn == 0 {
		t.Error("no batch was torn")
	}
}

func TestALostSectorThatHeldOneBitIsRestored(t *testing.T) {
	m := blank(t).found()
	m.write(1, 1)
	body := make([]byte, 4*vfs.SectorSize)
	body[2*vfs.SectorSize] = 0x10
	m.batch(newTxn(2, body))
	log := m.get(v2 + "log.1")
	clear(log[2*vfs.SectorSize : 3*vfs.SectorSize])
	m.put(v2+"log.1", log)
	if found := m.open(); len(found.Repairs) != 1 {
		t.Errorf("repairs: %q", found.Repairs)
	}
	if found := m.open(); len(found.Repairs) != 0 {
		t.Errorf("the repair did not last: %q", found.Repairs)
	}
}

// everyFlip damages each bit of each file in turn. The member must refuse to start, or start as if nothing had happened.
func everyFlip(t *testing.T, m *member) {
	t.Helper()
	want := m.clone().open()
	for _, path := range m.disk.Files() {
		data := m.get(path)
		for len(data) > 64 && !slices.ContainsFunc(data[len(data)-64:], func(b byte) bool { return b != 0 }) {
			data = data[:len(data)-32] // All padding is alike.
		}
		for bit := range int64(8 * len(data)) {
			if testing.Short() && bit%7 != 0 {
				continue
			}
			victim := m.clone()
			must(t, victim.disk.FlipBit(path, bit))
			got, found, err := victim.try()
			switch {
			case errors.Is(err, ErrDamaged):
			case err != nil && path == "/data/"+identityName:
			case err != nil:
				t.Fatalf("bit %d of %s: %v", bit, path, err)
			case !got.equal(m.want) || found.AcceptedEpoch != want.AcceptedEpoch || found.CurrentEpoch != want.CurrentEpoch:
				t.Fatalf("bit %d of %s went unnoticed: %+v", bit, path, found)
			}
		}
	}
}

func TestNoFlippedBitGoesUnnoticed(t *testing.T) {
	sparse := make([]byte, 1100)
	sparse[550] = 4
	for name, prepare := range map[string]func(*member){
		"killed while it served": func(m *member) {
			m.options.EnsembleID = "orders"
			m.found().write(0x100000001, 0x100000002)
			must(m.t, m.Roll(), m.SetAcceptedEpoch(12), m.SetCurrentEpoch(10))
			m.write(0xa00000001, 0xa00000002)
			m.batch(newTxn(0xa00000003, sparse), newTxn(0xa00000004, make([]byte, 32)))
		},
		"with snapshots to fall back on": func(m *member) {
			m.found().write(1, 2)
			m.checkpoint()
			m.options.Compression = Snappy
			m.open()
			m.write(3, 3)
			m.checkpoint()
		},
		"truncated": func(m *member) {
			m.found().write(1, 2)
			m.write(3, 5)
			must(m.t, m.Truncate(4))
			m.want = m.want.upTo(4)
		},
		"as Apache left it": func(m *member) {
			m.want = span(0x100000001, 0x100000002, 0x200000001, 0x200000001)
			must(m.t, m.want.Replay(newTxn(0x200000002, sparse)), m.want.Replay(newTxn(0x200000003, make([]byte, 32))))
			m.put(v2+"snapshot.0", apacheSnapshot(&history{}, digestTrailer(0)))
			m.put(v2+"log.100000001", apacheLog(4096, m.want.txns[:2]...))
			m.put(v2+"log.200000001", apacheLog(4096, m.want.txns[2:]...))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := blank(t)
			prepare(m)
			everyFlip(t, m)
		})
	}
}

func TestWorseDamageToSyncedRecordsIsRefused(t *testing.T) {
	m := blank(t).found()
	for z := wire.Zxid(1); z < 90; z += 30 {
		m.write(z, z+29)
	}
	end := len(apacheLog(0, m.want.txns...))
	for name, hurt := range map[string]func(log []byte){
		"a blank sector in an earlier batch": func(log []byte) { clear(log[1024:1536]) },
		"a blank first sector":               func(log []byte) { clear(log[:512]) },
		"a wholly blank file":                func(log []byte) { clear(log) },
		"garbage in the last record":         func(log []byte) { copy(log[end-10:], "garbage") },
		"no end marker on the last record":   func(log []byte) { log[end-1] = 0 },
		"a wild length in the last record":   func(log []byte) { copy(log[end-49:], "\x01\xff\xff\xff") },
		"garbage over the end and the seal":  func(log []byte) { copy(log[end-100:], slices.Repeat([]byte("junk"), 200)) },
	} {
		t.Run(name, func(t *testing.T) {
			victim := m.clone()
			victim.t = t
			log := victim.get(v2 + "log.1")
			hurt(log)
			victim.put(v2+"log.1", log)
			victim.isDamaged("/data/version-2")
		})
	}
}
