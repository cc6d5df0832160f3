package wire

// EventType says what happened to a watched node.
type EventType int32

// The events that a server sends.
const (
	NodeCreated         EventType = 1
	NodeDeleted         EventType = 2
	NodeDataChanged     EventType = 3
	NodeChildrenChanged EventType = 4
)

// AppendEvent appends a framed watch event. Its zxid is that of the cause, or [NoZxid] if that is unknown.
func AppendEvent(dst []byte, event EventType, path []byte, zxid Zxid) []byte {
	const syncConnected int32 = 3
	dst, mark := BeginReply(dst, XidNotification, zxid, OK)
	return EndFrame(AppendString(AppendInt32(AppendInt32(dst, event), syncConnected), path), mark)
}
