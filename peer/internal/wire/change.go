package wire

// Change is the body of a transaction about one node, or of an error, alone or in a multi.
// It holds results, not conditions. Op says which other fields it has.
type Change struct {
	Op OpCode
	// Version is the node's new version or ACL version. For a create it is the parent's new count of creations.
	Version    int32
	Path, Data []byte
	ACL        ACL
	TTL        int64
	Code       Code
	Ephemeral  bool
}

// Append encodes c.
func (c *Change) Append(dst []byte) []byte {
	if c.Op == OpError {
		return AppendInt32(dst, c.Code)
	}
	dst = AppendString(dst, c.Path)
	switch c.Op {
	case OpCreate, OpCreate2:
		return AppendInt32(AppendBool(c.ACL.Append(AppendBuffer(dst, c.Data)), c.Ephemeral), c.Version)
	case OpCreateContainer:
		return AppendInt32(c.ACL.Append(AppendBuffer(dst, c.Data)), c.Version)
	case OpCreateTTL:
		return AppendInt64(AppendInt32(c.ACL.Append(AppendBuffer(dst, c.Data)), c.Version), c.TTL)
	case OpSetData, OpReconfig:
		return AppendInt32(AppendBuffer(dst, c.Data), c.Version)
	case OpSetACL:
		return AppendInt32(c.ACL.Append(dst), c.Version)
	case OpCheck:
		return AppendInt32(dst, c.Version)
	default:
		return dst
	}
}

// Change reads the body of a transaction of type op into c. It fails if op is not about one node.
func (d *Decoder) Change(op OpCode, c *Change) {
	if op == OpError {
		*c = Change{Op: op, Code: Code(d.Int32())}
		return
	}
	*c = Change{Op: op, Path: d.Buffer()}
	switch op {
	case OpCreate, OpCreate2:
		c.Data, c.ACL, c.Ephemeral, c.Version = d.Buffer(), d.ACL(), d.Bool(), d.Int32()
	case OpCreateContainer:
		c.Data, c.ACL, c.Version = d.Buffer(), d.ACL(), d.Int32()
	case OpCreateTTL:
		c.Data, c.ACL, c.Version, c.TTL = d.Buffer(), d.ACL(), d.Int32(), d.Int64()
		if c.TTL <= 0 || c.TTL > MaxTTL {
			d.fail()
		}
	case OpSetData, OpReconfig:
		c.Data, c.Version = d.Buffer(), d.Int32()
	case OpSetACL:
		c.ACL, c.Version = d.ACL(), d.Int32()
	case OpCheck:
		c.Version = d.Int32()
	case OpDelete, OpDeleteContainer:
	default:
		d.fail()
	}
}

// AppendToMulti encodes c as an element of a multi transaction's vector.
func (c *Change) AppendToMulti(dst []byte) []byte {
	dst, mark := BeginFrame(AppendInt32(dst, c.Op))
	return EndFrame(c.Append(dst), mark)
}

// MultiLen reads the number of changes in a multi transaction.
func (d *Decoder) MultiLen() int {
	const shortestChange = 12
	return max(d.Count(shortestChange), 0)
}

// MultiChange reads one element of a multi transaction's vector into c.
func (d *Decoder) MultiChange(c *Change) {
	op := OpCode(d.Int32())
	body := NewDecoder(d.Buffer())
	body.Change(op, c)
	if body.failed || op == OpReconfig || op == OpSetACL {
		d.fail()
	}
}

// AppendErrorTxn appends the transaction of a request that failed. It ignores h.Op.
func AppendErrorTxn(dst []byte, h TxnHeader, code Code) []byte {
	h.Op = OpError
	return AppendInt32(h.Append(dst), code)
}

// ErrorCode returns why t's request failed. It is OK unless t's type is [OpError].
func (t Txn) ErrorCode() Code {
	if t.Op() != OpError {
		return OK
	}
	d := NewDecoder(t.Body())
	return Code(d.Int32())
}

// SessionTimeout returns the timeout in a transaction of type [OpCreateSession].
func (t Txn) SessionTimeout() Millis {
	d := NewDecoder(t.Body())
	return Millis(d.Int32())
}

// ConfigText returns the new membership in a transaction of type [OpReconfig].
func (t Txn) ConfigText() (string, error) {
	var c Change
	d := NewDecoder(t.Body())
	d.Change(OpReconfig, &c)
	return string(c.Data), d.Err()
}
