package store

import (
	"bytes"
	"hash/adler32"
	"hash/crc32"
	"math"

	"github.com/zkensemble/zkensemble/peer/internal/vfs"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// A tail describes what follows the last good record.
type tail struct {
	// newest is the seal of the latest batch, if any is left.
	newest seal
	// written is the end of the last byte that is neither zero nor part of a seal.
	written int64
	// blank is the offset of the first sector that may never have been written, or else the file's size.
	blank int64
}

var zeroSector [vfs.SectorSize]byte

func (r *logReader) survey() (tail, error) {
	t := tail{blank: r.size}
	// A record starts with four zeros, so a sector that holds no more of it than that says nothing.
	const alwaysZero = 4
	err := r.scan(r.offset, r.size, func(offset int64, piece []byte) bool {
		for len(piece) > 0 {
			end := min(sectorEnd(offset), offset+int64(len(piece)))
			sector := piece[:end-offset]
			piece = piece[len(sector):]
			if n := len(sector) - sealSize; n >= 0 {
				if s, ok := parseSeal(sector[n:], end-sealSize); ok {
					t.newest, sector = s, sector[:n]
				}
			}
			if !bytes.Equal(sector, zeroSector[:len(sector)]) {
				t.written = offset + int64(len(bytes.TrimRight(sector, "\x00")))
			} else if end > r.offset+alwaysZero {
				t.blank = min(t.blank, offset)
			}
			offset = end
		}
		return true
	})
	return t, err
}

// diagnose decides why there is no ordinary record at r.offset, by the rules in the package's documentation.
// It returns a transaction if there is one after all, and nothing if the log ends here.
func (r *logReader) diagnose() (wire.Txn, error) {
	h, err := r.header()
	if err != nil {
		return nil, err
	}
	t, err := r.survey()
	if err != nil {
		return nil, err
	}
	length, err := r.lengthByChecksum(h.sum, t.written)
	if err != nil {
		return nil, err
	}
	if length == h.length {
		return r.record(length) // It is above the limit, which has since been lowered.
	}
	if t.newest.start <= r.offset && r.offset < t.newest.end && r.repair == nil {
		if txn, err := r.repairBatch(t.newest); txn != nil || err != nil {
			return txn, err
		}
	}
	if length >= 0 || !r.endsHere(h, t) {
		return nil, damaged(r.path, "the record at byte %d is bad, and not as an interrupted write would leave it", r.offset)
	}
	r.torn = t.written > r.offset
	return nil, nil
}

// endsHere reports whether nothing from r.offset on can have been synced.
func (r *logReader) endsHere(h recordHeader, t tail) bool {
	marker := r.offset + recordHeaderSize + h.length
	plausible := h.sum <= math.MaxUint32 && h.length <= math.MaxInt32
	switch {
	case t.newest.start > r.offset:
		return false
	case t.newest.end > r.offset:
		return plausible && t.blank <= min(marker, t.newest.end-1)
	case t.newest.end == r.offset: // A later sync would have overwritten this seal.
		return true
	case r.prev != wire.NoZxid && (h.length == 0 || t.blank <= marker):
		return plausible
	default:
		return plausible && t.written <= marker
	}
}

// lengthByChecksum returns the length that makes the record at r.offset whole, whatever its header says, or else -1.
func (r *logReader) lengthByChecksum(sum uint64, limit int64) (int64, error) {
	body, length, running := r.offset+recordHeaderSize, int64(-1), adler32.New()
	err := r.scan(body, limit, func(offset int64, piece []byte) bool {
		hashed := 0
		for i, b := range piece {
			if b != recordEnd {
				continue
			}
			_, _ = running.Write(piece[hashed:i])
			hashed = i
			if n := offset + int64(i) - body; n >= wire.TxnHeaderSize && uint64(running.Sum32()) == sum {
				length = n
				return false
			}
		}
		_, _ = running.Write(piece[hashed:])
		return true
	})
	return length, err
}

// repairBatch returns the transaction at r.offset if changing one bit makes both it and its batch whole.
func (r *logReader) repairBatch(s seal) (wire.Txn, error) {
	var sum uint32
	err := r.scan(s.start, s.end, func(_ int64, piece []byte) bool {
		sum = crc32.Update(sum, castagnoli, piece)
		return true
	})
	fromEnd, ok := locateFlip(sum^s.sum, 8*(s.end-r.offset))
	if err != nil || !ok {
		return nil, err
	}
	offset := s.end - 1 - fromEnd/8
	b, err := r.view(offset, 1)
	if err != nil {
		return nil, err
	}
	r.repair, r.window = &repair{offset, b[0] ^ 0x80>>(fromEnd%8)}, r.window[:0]
	txn, err := r.record(s.end - r.offset)
	if txn == nil {
		r.repair, r.window = nil, r.window[:0]
	}
	return txn, err
}

// locateFlip returns how far from a message's end one bit must be to change its CRC by the given difference.
// A CRC is linear, so that difference is the register's value once the bit has been shifted through to the end.
func locateFlip(difference uint32, bits int64) (int64, bool) {
	register := uint32(1)
	for fromEnd := range bits {
		register = register>>1 ^ crc32.Castagnoli*(register&1)
		if register == difference {
			return fromEnd, true
		}
	}
	return 0, false
}
