package store

import (
	"encoding/binary"
	"hash/adler32"
	"hash/crc32"
	"path/filepath"

	"github.com/zkensemble/zkensemble/peer/internal/vfs"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

const (
	logMagic         = "ZKLG\x00\x00\x00\x02"
	fileHeaderSize   = 16
	recordHeaderSize = 12
	recordEnd        = 'B'
	sealSize         = 24

	flushSize = 1 << 20
	// A file grows ahead of its records by its own size, within these bounds, so that few syncs have a length to record.
	minPadding = 8 << 10
	maxPadding = 16 << 20
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A seal says that a batch lies between two offsets, and so that all before start had been synced.
type seal struct {
	start, end int64
	sum        uint32
}

// offset returns where s belongs: at the end of the first sector that leaves room for the log's end mark.
func (s seal) offset() int64 { return sectorEnd(s.end+recordHeaderSize+sealSize-1) - sealSize }

func sectorEnd(offset int64) int64 { return (offset/vfs.SectorSize + 1) * vfs.SectorSize }

// append adds all that follows a batch: zeros, then the seal.
func (s seal) append(dst []byte) []byte {
	dst = append(dst, make([]byte, s.offset()-s.end)...)
	mark := len(dst)
	dst = binary.BigEndian.AppendUint32(wire.AppendInt64(wire.AppendInt64(dst, s.start), s.end), s.sum)
	return binary.BigEndian.AppendUint32(dst, crc32.Checksum(dst[mark:], castagnoli))
}

// parseSeal reads the bytes found at an offset. A seal counts only in its own place, not as a copy in a node's data.
func parseSeal(b []byte, offset int64) (seal, bool) {
	d := wire.NewDecoder(b)
	s := seal{start: d.Int64(), end: d.Int64(), sum: uint32(d.Int32())}
	return s, 0 <= s.start && s.start < s.end && s.offset() == offset &&
		uint32(d.Int32()) == crc32.Checksum(b[:sealSize-4], castagnoli)
}

// A logWriter fills one new log. The file gets its real name at its first sync, so a log never lacks a header.
type logWriter struct {
	*layout
	file    vfs.File
	first   wire.Zxid
	noSync  bool
	pending []byte // follows batch.end
	batch   seal   // what has been written since the last sync
	size    int64
}

// begin starts a file whose first transaction follows prev.
func (w *logWriter) begin(prev, first wire.Zxid) (err error) {
	w.first, w.batch, w.size = first, seal{}, 0
	w.pending = wire.AppendInt64(append(w.pending[:0], logMagic...), prev+1)
	create := w.fs.CreateLog
	if w.noSync {
		create = w.fs.Create
	}
	w.file, err = create(tempPath(w.logDir, "log"))
	return err
}

func (w *logWriter) append(txn wire.Txn) error {
	w.pending = wire.AppendInt64(w.pending, int64(adler32.Checksum(txn)))
	w.pending = append(wire.AppendString(w.pending, txn), recordEnd)
	if len(w.pending) < flushSize {
		return nil
	}
	w.extendBatch()
	return w.write(w.batch.end)
}

func (w *logWriter) extendBatch() {
	w.batch.end += int64(len(w.pending))
	w.batch.sum = crc32.Update(w.batch.sum, castagnoli, w.pending)
}

// write puts the pending bytes in the file, ending at the given offset.
func (w *logWriter) write(end int64) error {
	if end > w.size {
		w.size = sectorEnd(end + min(max(end, minPadding), maxPadding))
		if err := w.file.Truncate(w.size); err != nil {
			return err
		}
	}
	_, err := w.file.WriteAt(w.pending, end-int64(len(w.pending)))
	w.pending = w.pending[:0]
	if cap(w.pending) > 4*flushSize {
		w.pending = nil
	}
	return err
}

// sync makes all that was appended durable, and reports whether that was the file's first batch.
func (w *logWriter) sync() (first bool, err error) {
	if w.extendBatch(); w.batch.start == w.batch.end {
		return false, nil
	}
	w.pending = w.batch.append(w.pending)
	if err := w.write(w.batch.offset() + sealSize); err != nil {
		return false, err
	}
	first = w.batch.start == 0
	w.batch = seal{start: w.batch.end, end: w.batch.end}
	if first || !w.noSync {
		err = w.file.Sync()
	}
	if first && err == nil {
		err = w.rename(tempPath(w.logDir, "log"), filepath.Join(w.logDir, zxidName(logPrefix, w.first)))
	}
	return first, err
}

func (w *logWriter) close() error {
	if w.file == nil {
		return nil
	}
	file := w.file
	w.file = nil
	if w.noSync {
		if err := file.Sync(); err != nil {
			_ = file.Close() // The failed sync is the news.
			return err
		}
	}
	return file.Close()
}
