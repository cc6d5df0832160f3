package wire

import "iter"

// Perms is a set of permissions.
type Perms int32

// The permissions that an ACL can grant.
const (
	PermRead Perms = 1 << iota
	PermWrite
	PermCreate
	PermDelete
	PermAdmin
	PermAll = PermRead | PermWrite | PermCreate | PermDelete | PermAdmin
)

// ACL is a well-formed, encoded vector of grants. It stays encoded from request to snapshot. Nil is null.
type ACL []byte

// Grant is one entry of an ACL. A nil Scheme or ID is null.
type Grant struct {
	Perms      Perms
	Scheme, ID []byte
}

// Append encodes g.
func (g Grant) Append(dst []byte) []byte {
	return AppendBuffer(AppendBuffer(AppendInt32(dst, g.Perms), g.Scheme), g.ID)
}

// NewACL encodes grants.
func NewACL(grants ...Grant) ACL {
	list := AppendInt32(nil, int32(len(grants)))
	for _, g := range grants {
		list = g.Append(list)
	}
	return list
}

// Len returns the number of grants.
func (a ACL) Len() int {
	d := NewDecoder(a)
	return int(d.Int32())
}

// Grants yields the entries in order, as views into a.
func (a ACL) Grants() iter.Seq[Grant] {
	return func(yield func(Grant) bool) {
		d := NewDecoder(a)
		for range d.Int32() {
			if !yield(Grant{Perms: Perms(d.Int32()), Scheme: d.Buffer(), ID: d.Buffer()}) {
				return
			}
		}
	}
}

// Append encodes a.
func (a ACL) Append(dst []byte) []byte {
	if a == nil {
		return AppendBuffer(dst, nil)
	}
	return append(dst, a...)
}

// ACL reads an ACL as a view into the record.
func (d *Decoder) ACL() ACL {
	const shortestGrant = 12
	start := d.rest
	n := d.Count(shortestGrant)
	for range n {
		d.Int32()
		d.Buffer()
		d.Buffer()
	}
	if n < 0 || d.failed {
		return nil
	}
	return start[:len(start)-len(d.rest)]
}
