package wire

import "encoding/binary"

// Txn is one transaction, exactly as it is logged and broadcast: a header, a body and an optional digest.
// It is encoded once and never changed, so it may be shared. Its accessors need [TxnHeaderSize] bytes.
//
//	session int64 | cxid int32 | zxid int64 | time int64 | type int32 | body
type Txn []byte

// TxnHeaderSize is the length of the shortest transaction.
const TxnHeaderSize = 32

// TxnHeader is what every transaction starts with.
type TxnHeader struct {
	Session SessionID
	Cxid    Xid
	Zxid    Zxid
	Time    Timestamp
	Op      OpCode
}

// Append encodes h.
func (h TxnHeader) Append(dst []byte) []byte {
	dst = AppendInt32(AppendInt64(dst, h.Session), h.Cxid)
	return AppendInt32(AppendInt64(AppendInt64(dst, h.Zxid), h.Time), h.Op)
}

// Session returns the session that asked for t, or zero if the leader itself did.
func (t Txn) Session() SessionID { return SessionID(binary.BigEndian.Uint64(t)) }

// Cxid returns the xid of the request that t came from.
func (t Txn) Cxid() Xid { return Xid(binary.BigEndian.Uint32(t[8:])) }

// Zxid returns t's place in the history.
func (t Txn) Zxid() Zxid { return Zxid(binary.BigEndian.Uint64(t[12:])) }

// Time returns the leader's clock when it made t.
func (t Txn) Time() Timestamp { return Timestamp(binary.BigEndian.Uint64(t[20:])) }

// Op returns the type of t's body.
func (t Txn) Op() OpCode { return OpCode(binary.BigEndian.Uint32(t[28:])) }

// Body returns what follows the header.
func (t Txn) Body() []byte { return t[TxnHeaderSize:] }
