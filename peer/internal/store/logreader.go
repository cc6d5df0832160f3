package store

import (
	"encoding/binary"
	"errors"
	"hash/adler32"
	"io"

	"github.com/zkensemble/zkensemble/peer/internal/vfs"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

const readSize = 256 << 10

// A logReader walks the records of one log, and changes nothing.
type logReader struct {
	zxidFile
	file   vfs.File
	size   int64
	maxTxn int64
	// prev is the zxid before the file's first, or NoZxid if Apache wrote the file.
	prev wire.Zxid
	// offset is the end of the last good record.
	offset int64
	// torn is set if the remains of a batch follow that record.
	torn bool
	// repair is a correction that applies to all that is read.
	repair *repair

	window   []byte
	windowAt int64
}

// A repair gives one byte its right value.
type repair struct {
	offset int64
	value  byte
}

// readLog calls use with a reader that stands before the first record. The reader's findings outlast the call.
func (s *Store) readLog(f zxidFile, use func(*logReader) error) (*logReader, error) {
	file, err := s.fs.Open(f.path)
	if err != nil {
		return nil, err
	}
	r := &logReader{zxidFile: f, file: file, maxTxn: int64(s.options.MaxTxn), prev: wire.NoZxid}
	if err = r.readHeader(); err == nil {
		err = use(r)
	}
	r.window = nil
	return r, errors.Join(err, file.Close())
}

func (r *logReader) readHeader() (err error) {
	if r.size, err = r.file.Size(); err != nil {
		return err
	}
	header, err := r.view(0, fileHeaderSize)
	if err != nil {
		return err
	}
	if len(header) == fileHeaderSize && string(header[:len(logMagic)]) == logMagic {
		r.prev, r.offset = wire.Zxid(binary.BigEndian.Uint64(header[len(logMagic):]))-1, fileHeaderSize
		return nil
	}
	// Apache may have died between creating the file and writing to it.
	if t, err := r.survey(); err != nil || t.written == 0 || r.size < fileHeaderSize {
		r.size = 0
		return err
	}
	return damaged(r.path, "it does not start as a log does")
}

// view returns n bytes at an offset, or fewer where the file ends. They are valid until the next call.
func (r *logReader) view(offset, n int64) ([]byte, error) {
	if n = min(n, r.size-offset); n <= 0 {
		return nil, nil
	}
	if offset < r.windowAt || offset+n > r.windowAt+int64(len(r.window)) {
		length := min(max(n, readSize), r.size-offset)
		if int64(cap(r.window)) < length {
			r.window = make([]byte, length)
		}
		r.window, r.windowAt = r.window[:length], offset
		if got, err := r.file.ReadAt(r.window, offset); got < len(r.window) {
			r.window = nil
			return nil, err
		}
		if r.repair != nil && offset <= r.repair.offset && r.repair.offset < offset+length {
			r.window[r.repair.offset-offset] = r.repair.value
		}
	}
	return r.window[offset-r.windowAt:][:n:n], nil
}

// scan calls visit with successive pieces of a range, until it returns false. No piece but the last splits a sector.
func (r *logReader) scan(from, to int64, visit func(offset int64, piece []byte) bool) error {
	for to = min(to, r.size); from < to; {
		piece, err := r.view(from, min(to-from, readSize-from%vfs.SectorSize))
		if err != nil || !visit(from, piece) {
			return err
		}
		from += int64(len(piece))
	}
	return nil
}

// A recordHeader is what a record claims about its transaction.
type recordHeader struct {
	sum    uint64
	length int64
}

// header reads the header at r.offset. Bytes past the end of the file count as zeros.
func (r *logReader) header() (recordHeader, error) {
	var h [recordHeaderSize]byte
	b, err := r.view(r.offset, recordHeaderSize)
	copy(h[:], b)
	return recordHeader{binary.BigEndian.Uint64(h[:]), int64(binary.BigEndian.Uint32(h[8:]))}, err
}

// record returns the transaction at r.offset, or nil if there is no good one of at most limit bytes.
func (r *logReader) record(limit int64) (wire.Txn, error) {
	h, err := r.header()
	body := r.offset + recordHeaderSize
	if err != nil || h.length < wire.TxnHeaderSize || h.length > limit || body+h.length >= r.size {
		return nil, err
	}
	b, err := r.view(body, h.length+1)
	if err != nil || b[h.length] != recordEnd || uint64(adler32.Checksum(b[:h.length])) != h.sum {
		return nil, err
	}
	return b[:h.length:h.length], nil
}

// next returns the next transaction, which is valid until the next call, or io.EOF where the log rightly ends.
func (r *logReader) next() (wire.Txn, error) {
	txn, err := r.record(r.maxTxn)
	if txn == nil && err == nil {
		txn, err = r.diagnose()
	}
	switch {
	case err != nil:
		return nil, err
	case txn == nil:
		return nil, io.EOF
	case r.offset == fileHeaderSize && txn.Zxid() != r.zxid:
		return nil, damaged(r.path, "its first transaction is %v", txn.Zxid())
	}
	r.offset += recordHeaderSize + int64(len(txn)) + 1
	return txn, nil
}

// hasRecords reports whether any good record has been passed.
func (r *logReader) hasRecords() bool { return r.offset > fileHeaderSize }

// through visits each transaction up to last, and stops just after the final one. If that is last itself, it does not
// look further.
func (r *logReader) through(last wire.Zxid, visit func(wire.Txn) error) error {
	for {
		before := r.offset
		txn, err := r.next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case txn.Zxid() > last:
			r.offset = before
			return nil
		}
		if err := visit(txn); err != nil || txn.Zxid() == last {
			return err
		}
	}
}
