package store

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/zkensemble/zkensemble/peer/internal/vfs"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

func TestMissingLogsAreNoticed(t *testing.T) {
	for _, name := range []string{"log.100000001", "log.100000003", "log.200000001"} {
		m := blank(t).found()
		for _, z := range []wire.Zxid{0x100000001, 0x100000003, 0x200000001} {
			m.write(z, z+1)
			must(t, m.Roll())
		}
		must(t, m.disk.Remove(v2+name))
		m.isDamaged()
	}
	m := blank(t)
	m.put(v2+"snapshot.0", apacheSnapshot(&history{}))
	m.put(v2+"log.1", apacheLog(0, span(1, 2, 4, 5).txns...))
	m.isDamaged("gap between 0x2 and 0x4")
}

func TestLosingTheLogDirIsNoticedWhenTheSnapshotStopsShortOfIt(t *testing.T) {
	m := blank(t)
	m.options.LogDir = "/logs"
	m.found().write(1, 5)
	must(t, m.Roll())
	_, err := m.SaveSnapshot(m.want.upTo(3)) // The last two are acknowledged, and not yet known to be committed.
	must(t, err, m.disk.Remove("/logs/version-2/log.1"))
	m.isDamaged("reached 0x5")
}

func TestALogCutShortAfterACleanStopIsNoticed(t *testing.T) {
	m := blank(t).found()
	m.write(1, 9)
	must(t, m.Close())
	m.put(v2+"log.1", m.get(v2 + "log.1")[:300])
	m.isDamaged("reached 0x9")
}

func TestASnapshotThatTheLogsDoNotLeadToHasNoFallback(t *testing.T) {
	m := blank(t)
	m.put(v2+"snapshot.0", apacheSnapshot(&history{}))
	m.put(v2+"log.100000001", apacheLog(0, span(0x100000001, 0x100000002).txns...))
	m.put(v2+"snapshot.100000009", apacheSnapshot(span(0x100000001, 0x100000009))[:50])
	m.put(v2+"log.200000001", apacheLog(0, span(0x200000001, 0x200000002).txns...))
	m.isDamaged("snapshot.100000009", "do not lead to it")
}

type pickyLoader struct{ history }

func (*pickyLoader) Restore(wire.Zxid, io.Reader) error { return errors.ErrUnsupported }

func TestASoundSnapshotThatCannotBeLoadedIsNotDamage(t *testing.T) {
	m := blank(t).found()
	must(t, m.Close())
	if _, _, err := Open(m.disk, m.options, &pickyLoader{}); !errors.Is(err, errors.ErrUnsupported) || errors.Is(err, ErrDamaged) {
		t.Error(err)
	}
}

func TestLoweringTheLimitLosesNoTransaction(t *testing.T) {
	m := blank(t).found()
	m.batch(newTxn(1, bytes.Repeat([]byte("AB"), flushSize)), newTxn(2, nil))
	m.options.MaxTxn = 100
	m.open()
}

func TestFilesInTheWrongPlaceAreRefusedByName(t *testing.T) {
	for _, c := range []struct {
		logDir string
		files  []string
		want   string
	}{
		{"/logs", []string{v2 + "log.1", "/logs/version-2/snapshot.0"}, "swapped"},
		{"/logs", []string{v2 + "log.1", v2 + "snapshot.0"}, "logs belong in /logs/version-2"},
		{"/logs", []string{"/logs/version-2/snapshot.0"}, "snapshots belong in /data/version-2"},
		{"", []string{"/data/data/version-2/snapshot.0"}, "/data/data/version-2/snapshot.0"},
		{"", []string{"/data/log.1"}, "/data/log.1"},
		{"", []string{"/version-2/snapshot.5.gz"}, "/version-2/snapshot.5.gz"},
		{"", []string{v2 + "snapshot.0", "/data/txlog/version-2/log.1"}, "/data/txlog/version-2/log.1"},
	} {
		m := blank(t)
		m.options.LogDir = c.logDir
		for _, path := range c.files {
			m.put(path, []byte("history"))
		}
		if err := m.refuses(c.want); errors.Is(err, ErrDamaged) {
			t.Errorf("a mistaken setting would have the files set aside: %v", err)
		}
	}
}

func TestOtherFilesOnTheVolumeDoNotMatter(t *testing.T) {
	m := blank(t)
	for _, name := range []string{"myid", "logs/log.2024-05-01", "log.1.gz", "log.txt"} {
		m.put("/data/"+name, []byte("text"))
	}
	m.found()
	m.put("/data/backup/snapshot.0", nil)
	m.open()
}

func TestAnothersVolumeIsRefused(t *testing.T) {
	m := blank(t)
	m.options.EnsembleID = "orders"
	m.found()
	m.options.EnsembleID = "billing"
	_ = m.refuses(`"orders"`, `"billing"`)
	m.options.EnsembleID, m.options.ID = "orders", 2
	_ = m.refuses("member 1", "member 2")
	if _, err := SetAside(m.disk, m.options); err == nil {
		t.Error("set another member's files aside")
	}
}

func TestAVolumeKeepsItsMemberWithoutAnEnsembleID(t *testing.T) {
	m := blank(t)
	m.options.ID, m.options.Standalone = 0, true
	m.found()
	m.options.ID, m.options.Standalone = 1, false
	m.open()
	m.options.ID = 3
	_ = m.refuses("member 1", "myid says member 3")

	m.options.ID, m.options.EnsembleID = 1, "orders"
	m.open()
	m.options.EnsembleID = "billing"
	_ = m.refuses(`"orders"`, `"billing"`)
}

func TestTheInitializeMarkerIsUsedOnce(t *testing.T) {
	m := blank(t)
	m.put("/data/initialize", nil)
	for range 2 {
		if found := m.open(); !found.Empty || !found.Initialize || found.Last != wire.NoZxid {
			t.Errorf("found %+v", found)
		}
	}
	m.found()
	if slices.Contains(m.disk.Files(), "/data/initialize") {
		t.Error("the marker is still there")
	}
}

func TestSettingAsideKeepsEveryFileAndLeavesAnEmptyMember(t *testing.T) {
	hurt := blank(t)
	hurt.options.LogDir = "/logs"
	hurt.found().write(1, 3)
	hurt.put(v2+"snapshot.0", []byte("rubbish"))
	for allowed := range 5 {
		m := hurt.clone()
		m.disk.SetHook(failAfter(allowed))
		_, err := SetAside(m.disk, m.options)
		m.disk.SetHook(nil)
		m.disk.Crash(rand.New(rand.NewPCG(1, 1)))
		if _, _, openErr := m.try(); err != nil && errors.Is(openErr, ErrDamaged) {
			m.disk.Kill()
			_, err = SetAside(m.disk, m.options)
			must(t, err)
		}
		m.want = &history{}
		if found := m.open(); !found.Empty || !found.WasDamaged {
			t.Errorf("found %+v", found)
		}
		m.found()
		for _, path := range hurt.disk.Files() {
			if !bytes.Equal(hurt.get(path), m.get(strings.Replace(path, versionDir, "zkpeer.damaged-1", 1))) {
				t.Errorf("%s changed", path)
			}
		}
	}
}

func TestPurgeKeepsWhatTheOldestSnapshotNeeds(t *testing.T) {
	m := blank(t).found()
	for z := wire.Zxid(1); z < 10; z += 2 {
		m.write(z, z+1)
		m.checkpoint()
	}
	must(t, m.Purge())
	if got := m.historyFiles(); got != "log.5 log.7 log.9 snapshot.6 snapshot.8 snapshot.a" {
		t.Error(got)
	}
	m.put(v2+"snapshot.a", nil)
	m.put(v2+"snapshot.8", nil)
	m.open()

	m.want = span(1, 4)
	must(t, m.Install(m.want))
	if got := m.historyFiles(); got != "snapshot.4" {
		t.Errorf("after an install: %s", got)
	}
}

func TestAFailedSyncIsFinal(t *testing.T) {
	m := blank(t).found()
	m.write(1, 1)
	must(t, m.Append(newTxn(2, nil)))
	m.disk.SetHook(failAfter(1))
	first := m.Sync()
	m.disk.SetHook(nil)
	_, saved := m.SaveSnapshot(m.want)
	for i, err := range []error{first, m.Sync(), m.Append(newTxn(3, nil)), m.SetAcceptedEpoch(5), saved, m.Purge(), m.Close()} {
		if !errors.Is(err, errPower) {
			t.Errorf("call %d: %v", i, err)
		}
	}
}

type abandonedSnapshot struct{ history }

func (*abandonedSnapshot) WriteBody(io.Writer) (uint64, error) { return 0, io.ErrClosedPipe }

func TestAnAbandonedSnapshotLeavesNoTrace(t *testing.T) {
	m := blank(t).found()
	before := m.disk.Files()
	if _, err := m.SaveSnapshot(&abandonedSnapshot{}); !errors.Is(err, io.ErrClosedPipe) || !slices.Equal(before, m.disk.Files()) {
		t.Errorf("%v, leaving %v", err, m.disk.Files())
	}
	m.write(1, 1)
}

func TestWhatCouldNotBeReopenedIsNotWritten(t *testing.T) {
	for want, misuse := range map[string]func(*member) error{
		"cannot follow":      func(m *member) error { return m.found().Append(newTxn(2, nil)) },
		"needs a snapshot":   func(m *member) error { m.open(); return m.SetCurrentEpoch(1) },
		"below the snapshot": func(m *member) error { m.found().write(1, 3); m.checkpoint(); return m.Truncate(2) },
	} {
		if err := misuse(blank(t)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestABatchOrAnEpochCostsOneWriteAndOneSync(t *testing.T) {
	m := blank(t).found()
	m.write(1, 1)
	var ops []vfs.Op
	m.disk.SetHook(func(op vfs.Op, _ string) error { ops = append(ops, op); return nil })
	m.write(2, 50)
	must(t, m.Sync(), m.SetAcceptedEpoch(10), m.SetCurrentEpoch(10))
	if !slices.Equal(ops, slices.Repeat([]vfs.Op{vfs.OpWrite, vfs.OpSync}, 3)) {
		t.Error(ops)
	}
}

func TestOnARealDiskWithSnapshotsAlongside(t *testing.T) {
	dir := t.TempDir()
	o := Options{DataDir: filepath.Join(dir, "data"), LogDir: filepath.Join(dir, "alias")}
	must(t, os.Mkdir(o.DataDir, 0o700), os.Symlink(o.DataDir, o.LogDir))
	s, _, err := Open(vfs.OS{}, o, &history{})
	must(t, err)
	must(t, s.Install(&history{}), s.SetCurrentEpoch(0))
	if _, _, err := Open(vfs.OS{}, o, &history{}); !errors.Is(err, vfs.ErrLocked) {
		t.Errorf("a second Open: %v", err)
	}
	want := span(1, 100)
	var background sync.WaitGroup
	for txns := range slices.Chunk(want.txns, 10) {
		last := txns[len(txns)-1].Zxid()
		must(t, each(txns, s.Append), s.Append(newTxn(last+1, nil)), s.Truncate(last), s.SetCurrentEpoch(wire.Epoch(last)))
		background.Wait()
		background.Go(func() {
			if _, err := s.SaveSnapshot(want.upTo(last - 5)); errors.Join(err, s.Purge()) != nil {
				t.Errorf("snapshot and purge: %v", s.err())
			}
		})
	}
	background.Wait()
	must(t, s.Close())
	if err := s.Sync(); !errors.Is(err, fs.ErrClosed) {
		t.Errorf("Sync after Close: %v", err)
	}
	got := &history{}
	s, found, err := Open(vfs.OS{}, o, got)
	must(t, err)
	must(t, s.Close())
	if !got.equal(want) || found.LogTxns != 5 || found.CurrentEpoch != 100 {
		t.Errorf("found %+v", found)
	}
}

func FuzzLog(f *testing.F) {
	m := blank(f).found()
	base := m.clone()
	m.write(1, 2)
	m.write(3, 4)
	f.Add(m.get(v2 + "log.1")[:1024])
	f.Add(apacheLog(20, m.want.txns...))
	f.Fuzz(func(t *testing.T, log []byte) {
		m := base.clone()
		m.t = t
		m.put(v2+"log.1", log)
		got, _, err := m.try()
		if errors.Is(err, ErrDamaged) {
			return
		}
		must(t, err)
		m.want = got
		m.write(got.zxid+1, got.zxid+1)
		m.open()
	})
}

func FuzzSnapshot(f *testing.F) {
	methods := []Compression{Uncompressed, Gzip, Snappy}
	for i, method := range methods {
		var file bytes.Buffer
		must(f, method.compress(&file, func(w io.Writer) error { return WriteSnapshot(w, span(1, 2)) }))
		f.Add(file.Bytes(), uint8(i))
	}
	f.Fuzz(func(t *testing.T, file []byte, method uint8) {
		m := blank(t)
		m.put(v2+"snapshot.2"+methods[int(method)%len(methods)].suffix(), file)
		if got, _, err := m.try(); err == nil {
			m.want = got
			m.open()
		}
	})
}

func openOnDisk(b *testing.B) (*Store, Options) {
	o := Options{DataDir: b.TempDir()}
	s, _, err := Open(vfs.OS{}, o, &history{})
	must(b, err)
	must(b, s.Install(&history{}), s.SetCurrentEpoch(0))
	return s, o
}

func appendBatch(b *testing.B, s *Store, size int) {
	txn := newTxn(0, bytes.Repeat([]byte("x"), 268))
	for range size {
		wire.AppendInt64(txn[:12], s.last+1)
		if err := s.Append(txn); err != nil {
			b.Fatal(err)
		}
	}
	must(b, s.Sync())
}

func BenchmarkBatch(b *testing.B) {
	for _, size := range []int{1, 50, 1000} {
		b.Run(strconv.Itoa(size), func(b *testing.B) {
			s, _ := openOnDisk(b)
			for b.Loop() {
				appendBatch(b, s, size)
			}
			must(b, s.Close())
		})
	}
}

func BenchmarkEpoch(b *testing.B) {
	s, _ := openOnDisk(b)
	for b.Loop() {
		must(b, s.SetAcceptedEpoch(s.accepted.value+1))
	}
	must(b, s.Close())
}

func BenchmarkColdStart(b *testing.B) {
	for b.Loop() {
		s, _ := openOnDisk(b)
		appendBatch(b, s, 1)
		must(b, s.Close())
	}
}

type forgetfulLoader struct{ history }

func (*forgetfulLoader) Replay(wire.Txn) error { return nil }

func BenchmarkReplayAMillion(b *testing.B) {
	s, o := openOnDisk(b)
	appendBatch(b, s, 1e6)
	must(b, s.Close())
	for b.Loop() {
		s, _, err := Open(vfs.OS{}, o, &forgetfulLoader{})
		must(b, err)
		must(b, s.Close())
	}
}
