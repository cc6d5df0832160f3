package wire

// PasswordSize is the length of a session's password.
const PasswordSize = 16

// Password proves that a client owns a session.
type Password [PasswordSize]byte

// ConnectRequest is the first frame of a client connection.
type ConnectRequest struct {
	LastZxidSeen Zxid
	Timeout      Millis
	// Session is zero to ask for a new one.
	Session  SessionID
	Password []byte
	// KnowsReadOnly is set if the request had the readOnly byte, which the response must then have too.
	KnowsReadOnly  bool
	AllowsReadOnly bool
}

// DecodeConnectRequest reads a frame's payload.
func DecodeConnectRequest(payload []byte) (ConnectRequest, error) {
	d := NewDecoder(payload)
	d.Int32() // The protocol version has always been 0, and Apache does not check it.
	r := ConnectRequest{LastZxidSeen: Zxid(d.Int64()), Timeout: Millis(d.Int32()), Session: SessionID(d.Int64()), Password: d.Buffer()}
	if len(d.Rest()) > 0 {
		r.KnowsReadOnly, r.AllowsReadOnly = true, d.Bool()
	}
	return r, d.Err()
}

// ConnectResponse answers a [ConnectRequest]. Its zero value says that the session has expired.
type ConnectResponse struct {
	Timeout  Millis
	Session  SessionID
	Password Password
	ReadOnly bool
}

// Append encodes r as a frame, in the form that the sender of req understands.
func (r ConnectResponse) Append(dst []byte, req ConnectRequest) []byte {
	dst, mark := BeginFrame(dst)
	dst = AppendInt64(AppendInt32(AppendInt32(dst, int32(0)), r.Timeout), r.Session)
	dst = AppendString(dst, r.Password[:])
	if req.KnowsReadOnly {
		dst = AppendBool(dst, r.ReadOnly)
	}
	return EndFrame(dst, mark)
}

// DecodeAuth reads the body of an auth request.
func DecodeAuth(body []byte) (scheme string, credential []byte, err error) {
	d := NewDecoder(body)
	d.Int32() // An unused type.
	scheme, credential = d.Text(), d.Buffer()
	return scheme, credential, d.Err()
}
