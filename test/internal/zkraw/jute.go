package zkraw

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// A Body is a record being encoded. Each method appends one field.
type Body []byte

// Int appends an int32.
func (b Body) Int(n int32) Body { return binary.BigEndian.AppendUint32(b, uint32(n)) }

// Long appends an int64.
func (b Body) Long(n int64) Body { return binary.BigEndian.AppendUint64(b, uint64(n)) }

// Bool appends one byte.
func (b Body) Bool(v bool) Body {
	if v {
		return append(b, 1)
	}
	return append(b, 0)
}

// Buffer appends bytes, of which nil is null.
func (b Body) Buffer(data []byte) Body {
	if data == nil {
		return b.Int(-1)
	}
	return append(b.Int(int32(len(data))), data...)
}

// Text appends a string.
func (b Body) Text(s string) Body { return append(b.Int(int32(len(s))), s...) }

// Texts appends a vector of strings.
func (b Body) Texts(list []string) Body {
	b = b.Int(int32(len(list)))
	for _, s := range list {
		b = b.Text(s)
	}
	return b
}

// ACL appends a vector of ACL entries, of which nil is null.
func (b Body) ACL(acl []ACL) Body {
	if acl == nil {
		return b.Int(-1)
	}
	b = b.Int(int32(len(acl)))
	for _, a := range acl {
		b = b.Int(int32(a.Perms)).Text(a.Scheme).Text(a.ID)
	}
	return b
}

// reader yields zeros once it has run out, which finish then reports.
type reader struct {
	rest  []byte
	short bool
}

func (r *reader) take(n int) []byte {
	if n > len(r.rest) {
		r.rest, r.short = nil, true
		return make([]byte, 8)
	}
	taken := r.rest[:n:n]
	r.rest = r.rest[n:]
	return taken
}

func (r *reader) int() int32     { return int32(binary.BigEndian.Uint32(r.take(4))) }
func (r *reader) long() int64    { return int64(binary.BigEndian.Uint64(r.take(8))) }
func (r *reader) bool() bool     { return r.take(1)[0] != 0 }
func (r *reader) string() string { return string(r.buffer()) }

func (r *reader) buffer() []byte {
	if n := r.int(); n >= 0 {
		return r.take(int(n))
	}
	return nil
}

func vector[T any](r *reader, item func() T) (items []T) {
	for n := r.int(); n > 0 && !r.short; n-- {
		items = append(items, item())
	}
	return items
}

func (r *reader) finish() error {
	if r.short {
		return errors.New("the frame ends too soon")
	}
	if len(r.rest) > 0 {
		return fmt.Errorf("%d bytes are left over", len(r.rest))
	}
	return nil
}
