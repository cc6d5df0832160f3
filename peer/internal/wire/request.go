package wire

// Request is one request of a client. Body is a view into the frame that it came in.
type Request struct {
	Xid  Xid
	Op   OpCode
	Body []byte
}

// DecodeRequest splits a frame's payload into header and body.
func DecodeRequest(payload []byte) (Request, error) {
	d := NewDecoder(payload)
	r := Request{Xid: Xid(d.Int32()), Op: OpCode(d.Int32())}
	r.Body = d.Rest()
	return r, d.Err()
}

// Write is a request on its way to the leader, with who made it.
type Write struct {
	Request
	Session    SessionID
	Identities []Identity
}

// BeginReply starts a framed reply, which [EndFrame] finishes once the body, if any, has been appended.
func BeginReply(dst []byte, xid Xid, zxid Zxid, code Code) (out []byte, mark int) {
	dst, mark = BeginFrame(dst)
	return AppendInt32(AppendInt64(AppendInt32(dst, xid), zxid), code), mark
}

// AppendBareReply appends a framed reply that has no body.
func AppendBareReply(dst []byte, xid Xid, zxid Zxid, code Code) []byte {
	return EndFrame(BeginReply(dst, xid, zxid, code))
}
