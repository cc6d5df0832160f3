package wire

import "iter"

// CreateMode is the flags field of a create request. It is an enumeration, not a set of bits.
type CreateMode int32

// The kinds of node that a client can ask for.
const (
	ModePersistent CreateMode = iota
	ModeEphemeral
	ModeSequential
	ModeEphemeralSequential
	ModeContainer
	ModeTTL
	ModeTTLSequential
)

// IsValid reports whether m is a known mode.
func (m CreateMode) IsValid() bool { return m >= ModePersistent && m <= ModeTTLSequential }

// IsEphemeral reports whether the node ends with its session.
func (m CreateMode) IsEphemeral() bool { return m == ModeEphemeral || m == ModeEphemeralSequential }

// IsSequential reports whether the server numbers the node's name.
func (m CreateMode) IsSequential() bool {
	return m == ModeSequential || m == ModeEphemeralSequential || m == ModeTTLSequential
}

// IsTTL reports whether the node ends when it has been left alone for long enough.
func (m CreateMode) IsTTL() bool { return m == ModeTTL || m == ModeTTLSequential }

// AnyVersion matches every version of a node.
const AnyVersion = -1

// MaxTTL is the longest life, in milliseconds, that a TTL node can be given.
const MaxTTL = 1<<40 - 1

// IsCreate reports whether op is one of the four that make a node.
func (op OpCode) IsCreate() bool {
	return op == OpCreate || op == OpCreate2 || op == OpCreateContainer || op == OpCreateTTL
}

// Operation is the body of a request about one node, alone or in a multi. Op says which other fields it has.
type Operation struct {
	Op         OpCode
	Mode       CreateMode
	Path, Data []byte
	ACL        ACL
	TTL        int64
	Version    int32
	Watch      bool
}

// Operation reads the body of a request of type op into o. It fails if op is not about one node.
func (d *Decoder) Operation(op OpCode, o *Operation) {
	*o = Operation{Op: op, Path: d.Buffer()}
	switch op {
	case OpCreate, OpCreate2, OpCreateContainer, OpCreateTTL:
		o.Data, o.ACL, o.Mode = d.Buffer(), d.ACL(), CreateMode(d.Int32())
		if op == OpCreateTTL {
			o.TTL = d.Int64()
		}
	case OpDelete, OpCheck:
		o.Version = d.Int32()
	case OpSetData:
		o.Data, o.Version = d.Buffer(), d.Int32()
	case OpSetACL:
		o.ACL, o.Version = d.ACL(), d.Int32()
	case OpExists, OpGetData, OpGetChildren, OpGetChildren2:
		o.Watch = d.Bool()
	case OpGetACL, OpGetAllChildrenNumber:
	default:
		d.fail()
	}
}

// Append encodes o as a client does.
func (o Operation) Append(dst []byte) []byte {
	dst = AppendBuffer(dst, o.Path)
	switch o.Op {
	case OpCreate, OpCreate2, OpCreateContainer, OpCreateTTL:
		dst = AppendInt32(o.ACL.Append(AppendBuffer(dst, o.Data)), o.Mode)
		if o.Op == OpCreateTTL {
			dst = AppendInt64(dst, o.TTL)
		}
		return dst
	case OpDelete, OpCheck:
		return AppendInt32(dst, o.Version)
	case OpSetData:
		return AppendInt32(AppendBuffer(dst, o.Data), o.Version)
	case OpSetACL:
		return AppendInt32(o.ACL.Append(dst), o.Version)
	case OpExists, OpGetData, OpGetChildren, OpGetChildren2:
		return AppendBool(dst, o.Watch)
	default:
		return dst
	}
}

// NextOperation reads one entry of a multi or multiRead into o. It returns false after the last, or on failure.
func (d *Decoder) NextOperation(o *Operation) bool {
	op, done, _ := OpCode(d.Int32()), d.Bool(), d.Int32()
	if done {
		return false
	}
	d.Operation(op, o)
	return !d.failed
}

// AppendMulti encodes the body of a multi or multiRead as a client does.
func AppendMulti(dst []byte, operations ...Operation) []byte {
	for _, o := range operations {
		dst = o.Append(AppendMultiHeader(dst, o.Op, -1))
	}
	return AppendMultiEnd(dst)
}

// AppendMultiHeader starts an entry in a multi or in its reply.
func AppendMultiHeader(dst []byte, op OpCode, code Code) []byte {
	return AppendInt32(AppendBool(AppendInt32(dst, op), false), code)
}

// AppendMultiError appends the whole result of an operation that had no effect.
func AppendMultiError(dst []byte, code Code) []byte {
	return AppendInt32(AppendMultiHeader(dst, OpError, code), code)
}

// AppendMultiEnd ends a multi or its reply.
func AppendMultiEnd(dst []byte) []byte {
	return AppendInt32(AppendBool(AppendInt32(dst, OpError), true), int32(-1))
}

// Paths is a run of encoded strings, none of them null.
type Paths []byte

// Paths reads a vector of strings as a view into the record. It fails if the vector or any string is null.
func (d *Decoder) Paths() Paths {
	n := d.Count(4)
	start := d.rest
	ok := n >= 0
	for ; ok && n > 0; n-- {
		ok = d.Buffer() != nil
	}
	if !ok {
		d.fail()
		return nil
	}
	return start[:len(start)-len(d.rest)]
}

// All yields each path in order.
func (p Paths) All() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for d := NewDecoder(p); len(d.rest) > 0; {
			if !yield(d.Buffer()) {
				return
			}
		}
	}
}

// Vector is a vector whose length is not known until its elements have been appended.
type Vector struct {
	mark int
	// Len is for the caller to raise with each element.
	Len int32
}

// BeginVector reserves room for a count, which [Vector.End] fills in.
func BeginVector(dst []byte) ([]byte, Vector) {
	dst, mark := BeginFrame(dst)
	return dst, Vector{mark: mark}
}

// End writes the count.
func (v Vector) End(dst []byte) []byte {
	AppendInt32(dst[:v.mark], v.Len)
	return dst
}

// ReconfigRequest asks for a change of membership: either Joining and Leaving, or NewMembers.
// Each is a list with commas between its items.
type ReconfigRequest struct {
	Joining, Leaving, NewMembers string
	// FromVersion is the version of the membership to change, or -1 for any.
	FromVersion int64
}

// DecodeReconfigRequest reads the body of a reconfig request.
func DecodeReconfigRequest(body []byte) (ReconfigRequest, error) {
	d := NewDecoder(body)
	r := ReconfigRequest{Joining: d.Text(), Leaving: d.Text(), NewMembers: d.Text(), FromVersion: d.Int64()}
	return r, d.Err()
}

// Append encodes r. Empty lists are null, since Apache takes an empty NewMembers for an ensemble of nobody.
func (r ReconfigRequest) Append(dst []byte) []byte {
	for _, list := range []string{r.Joining, r.Leaving, r.NewMembers} {
		if list == "" {
			dst = AppendBuffer(dst, nil)
		} else {
			dst = AppendString(dst, list)
		}
	}
	return AppendInt64(dst, r.FromVersion)
}
