package wire

import (
	"encoding/binary"
	"errors"
)

// ErrMalformed means that a record ends early or holds an impossible length.
var ErrMalformed = errors.New("malformed record")

// AppendInt32 appends v.
func AppendInt32[T ~int32](dst []byte, v T) []byte {
	return binary.BigEndian.AppendUint32(dst, uint32(v))
}

// AppendInt64 appends v.
func AppendInt64[T ~int64](dst []byte, v T) []byte {
	return binary.BigEndian.AppendUint64(dst, uint64(v))
}

// AppendBool appends v as one byte.
func AppendBool(dst []byte, v bool) []byte {
	if v {
		return append(dst, 1)
	}
	return append(dst, 0)
}

// AppendBuffer appends b with its length. A nil b is null, which is not the same as empty.
func AppendBuffer(dst, b []byte) []byte {
	if b == nil {
		return AppendInt32(dst, int32(-1))
	}
	return AppendString(dst, b)
}

// AppendString appends s with its length. It is never null.
func AppendString[T ~string | ~[]byte](dst []byte, s T) []byte {
	return append(AppendInt32(dst, int32(len(s))), s...)
}

// BeginFrame reserves room for a length, which [EndFrame] fills in when given the returned mark.
func BeginFrame(dst []byte) (out []byte, mark int) {
	return append(dst, 0, 0, 0, 0), len(dst)
}

// EndFrame writes, at mark, the number of bytes appended since [BeginFrame].
func EndFrame(dst []byte, mark int) []byte {
	binary.BigEndian.PutUint32(dst[mark:], uint32(len(dst)-mark-4))
	return dst
}

// Decoder reads fields from a record. After the first failure every read gives zero, so callers check [Decoder.Err] once.
type Decoder struct {
	rest   []byte
	failed bool
}

// NewDecoder reads from record.
func NewDecoder(record []byte) Decoder { return Decoder{rest: record} }

// Err returns [ErrMalformed] if any read has failed.
func (d *Decoder) Err() error {
	if d.failed {
		return ErrMalformed
	}
	return nil
}

// Rest returns the bytes not yet read.
func (d *Decoder) Rest() []byte { return d.rest }

func (d *Decoder) fail() { d.rest, d.failed = nil, true }

// Int32 reads an int32.
func (d *Decoder) Int32() int32 {
	if len(d.rest) < 4 {
		d.fail()
		return 0
	}
	v := binary.BigEndian.Uint32(d.rest)
	d.rest = d.rest[4:]
	return int32(v)
}

// Int64 reads an int64.
func (d *Decoder) Int64() int64 {
	if len(d.rest) < 8 {
		d.fail()
		return 0
	}
	v := binary.BigEndian.Uint64(d.rest)
	d.rest = d.rest[8:]
	return int64(v)
}

// Bool reads one byte.
func (d *Decoder) Bool() bool {
	if len(d.rest) < 1 {
		d.fail()
		return false
	}
	v := d.rest[0]
	d.rest = d.rest[1:]
	return v != 0
}

// Buffer reads a buffer or string as a view into the record. Null is nil.
func (d *Decoder) Buffer() []byte {
	n := d.Count(1)
	if n < 0 {
		return nil
	}
	v := d.rest[:n:n]
	d.rest = d.rest[n:]
	return v
}

// Text reads a string into memory of its own. Null is empty.
func (d *Decoder) Text() string { return string(d.Buffer()) }

// Count reads the length of a vector whose elements take at least elementSize bytes each, or -1 for null.
// It fails unless that many could follow, so the result is safe to allocate for.
func (d *Decoder) Count(elementSize int) int {
	n := int(d.Int32())
	if d.failed || n < -1 || n*elementSize > len(d.rest) {
		d.fail()
		return -1
	}
	return n
}
