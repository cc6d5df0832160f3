package store

import (
	"bytes"
	"compress/gzip"
	"io"
	"strings"
	"testing"

	"github.com/klauspost/compress/snappy/xerial"

	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

func TestOurFilesAreInApachesFormats(t *testing.T) {
	m := blank(t).found()
	m.write(1, 3)
	m.checkpoint()
	log := m.get(v2 + "log.1")
	clear(log[8:16]) // Apache does not read the dbid.
	if !bytes.HasPrefix(log, apacheLog(12, m.want.txns...)) {
		t.Errorf("log: %q", log[:300])
	}
	if got := m.get(v2 + "snapshot.3"); !bytes.Equal(got, apacheSnapshot(m.want, digestTrailer(3), digestTrailer(3)[:8])) {
		t.Errorf("snapshot: %q", got)
	}
	if got := string(m.get(v2 + "currentEpoch")); !strings.HasPrefix(got, "1\n") || strings.TrimSpace(got) != "1" {
		t.Errorf("currentEpoch: %q", got)
	}
	m.options.NoDigest = true
	m.open()
	m.checkpoint()
	if got := m.get(v2 + "snapshot.3"); !bytes.Equal(got, apacheSnapshot(m.want)) {
		t.Errorf("snapshot without a digest: %q", got)
	}
}

func TestCompressedSnapshotsAgreeWithOtherCodecs(t *testing.T) {
	state := span(1, 5000)
	plain := apacheSnapshot(state, digestTrailer(5000), digestTrailer(5000)[:8])
	var zipped bytes.Buffer
	z := gzip.NewWriter(&zipped)
	_, err := z.Write(plain)
	must(t, err, z.Close())
	for method, c := range map[Compression]struct {
		encoded []byte
		decode  func([]byte) ([]byte, error)
	}{
		Snappy: {xerial.Encode(nil, plain), xerial.Decode},
		Gzip: {zipped.Bytes(), func(b []byte) ([]byte, error) {
			r, err := gzip.NewReader(bytes.NewReader(b))
			must(t, err)
			return io.ReadAll(r)
		}},
	} {
		m, path := blank(t), v2+"snapshot.1388."+string(method)
		m.want, m.options.Compression = state, method
		m.put(path, c.encoded)
		m.open()
		must(t, m.disk.Remove(path))
		m.checkpoint()
		if got, err := c.decode(m.get(path)); err != nil || !bytes.Equal(got, plain) {
			t.Errorf("%s: decoded %d bytes of %d: %v", method, len(got), len(plain), err)
		}
	}
}

func TestApachesDirectoryOpensWhole(t *testing.T) {
	m := blank(t)
	m.options.LogDir = "/logs"
	m.want = span(0x100000001, 0x100000009, 0x300000001, 0x300000002)
	torn := apacheLog(0, span(0x100000004, 0x10000000a).txns...)
	m.put(v2+"snapshot.100000005", apacheSnapshot(m.want.upTo(0x100000005), digestTrailer(0x100000007)))
	m.put(v2+"snapshot.100000008", apacheSnapshot(m.want.upTo(0x100000008))[:100])
	m.put(v2+"currentEpoch", []byte("1"))
	m.put(v2+"acceptedEpoch", []byte("3\r\n"))
	m.put("/logs/version-2/log.100000001", []byte("older than anything that is needed"))
	m.put("/logs/version-2/log.100000004", append(torn[:len(torn)-20], make([]byte, 5000)...))
	m.put("/logs/version-2/log.300000001", apacheLog(1<<20, m.want.txns[9:]...))
	m.put("/logs/version-2/log.300000003", nil)

	found := m.open()
	if found.CurrentEpoch != 1 || found.AcceptedEpoch != 3 || found.LogTxns != 6 || found.FuzzyUntil != 0x100000007 || len(found.Repairs) != 2 {
		t.Errorf("found %+v", found)
	}
	m.write(0x400000001, 0x400000001)
	m.open()
	if got := m.historyFiles(); got != "snapshot.100000005 log.100000001 log.100000004 log.300000001 log.400000001" {
		t.Error(got)
	}
}

func TestApacheMayStopWritingAtAnyByte(t *testing.T) {
	all := span(1, 3)
	log := apacheLog(0, all.txns...)
	for n := range log {
		for _, padding := range []int{0, 4096} {
			if n < fileHeaderSize && padding > 0 {
				continue // It pads only once the header is out.
			}
			m := blank(t)
			m.want = all.upTo(wire.Zxid(max(0, n-fileHeaderSize) / (len(all.txns[0]) + 13)))
			m.put(v2+"snapshot.0", apacheSnapshot(&history{}))
			m.put(v2+"log.1", append(log[:n:n], make([]byte, padding)...))
			m.open()
		}
	}
}

func TestApacheMayLogAnErrorUnderAUsedZxid(t *testing.T) {
	m := blank(t)
	m.want = span(1, 2)
	failure := wire.AppendErrorTxn(nil, wire.TxnHeader{Zxid: 1}, wire.MarshallingError)
	m.put(v2+"snapshot.0", apacheSnapshot(&history{}))
	m.put(v2+"log.1", apacheLog(0, m.want.txns[0], failure, m.want.txns[1]))
	m.open()
}

func TestMissingEpochsComeFromTheLastZxidOnce(t *testing.T) {
	m := blank(t)
	m.want = span(0x4fffffffe, 0x500000001) // A standalone Apache carries into the upper half.
	m.put(v2+"snapshot.4fffffffe", apacheSnapshot(m.want.upTo(0x4fffffffe)))
	m.put(v2+"log.4ffffffff", apacheLog(0, m.want.txns[1:]...))
	m.open()
	m.write(0x600000001, 0x600000001)
	if found := m.open(); found.CurrentEpoch != 5 {
		t.Errorf("found %+v", found)
	}
}

func TestLogsWithoutASnapshotNeedTrust(t *testing.T) {
	m := blank(t)
	m.want = span(1, 3)
	m.put(v2+"log.1", apacheLog(100, m.want.txns...))
	m.isDamaged("no snapshot", "snapshot.trust.empty")
	m.options.TrustEmpty = true
	m.open()
}

func TestApacheMayShortenTheHistoryWhileWeAreAway(t *testing.T) {
	m := blank(t).found()
	m.write(1, 9)
	must(t, m.Close())
	m.want = m.want.upTo(4)
	m.put(v2+"log.1", m.get(v2 + "log.1")[:len(apacheLog(0, m.want.txns...))])
	m.put(v2+"acceptedEpoch", []byte("2"))
	m.open()
	m.open()
}

func TestAHistoryThatApacheFinishedIsNotTakenForLeftovers(t *testing.T) {
	m := blank(t)
	m.open()
	must(t, m.Install(m.want))
	m.write(1, 2)
	m.put(v2+"zkpeer.install.0", apacheSnapshot(&history{}))
	m.put(v2+"zkpeer.cut.1", nil)
	m.put(v2+"acceptedEpoch", []byte("4"))
	m.put(v2+"currentEpoch", []byte("4"))
	m.open()
	m.open()
}
