package state

import "github.com/zkensemble/zkensemble/peer/internal/wire"

// A plainCreate is a result in a multi's reply whose form the transaction leaves open, since create and create2
// are logged alike there.
type plainCreate struct {
	index      int
	start, end int // In State.reply.
	stat       wire.Stat
}

// AppendReplyTo appends the framed reply to req, which caused the transaction last applied.
func (s *State) AppendReplyTo(dst []byte, req wire.Request) []byte {
	dst, mark := wire.BeginReply(dst, req.Xid, s.tree.Zxid(), s.code)
	var o wire.Operation
	asked, read, copied := wire.NewDecoder(req.Body), 0, 0
	for _, created := range s.plainCreates {
		for ; read <= created.index; read++ {
			asked.NextOperation(&o)
		}
		if o.Op == wire.OpCreate2 {
			dst = wire.AppendMultiHeader(append(dst, s.reply[copied:created.start]...), wire.OpCreate2, wire.OK)
			dst = created.stat.Append(append(dst, s.reply[created.start+multiHeaderSize:created.end]...))
			copied = created.end
		}
	}
	return wire.EndFrame(append(dst, s.reply[copied:]...), mark)
}

// multiHeaderSize is that of a type, a flag and a code.
const multiHeaderSize = 9
