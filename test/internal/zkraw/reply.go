package zkraw

// Code is the server's verdict on a request.
type Code int32

// The codes that tests look for.
const (
	OK                   Code = 0
	RuntimeInconsistency Code = -2
	MarshallingError     Code = -5
	Unimplemented        Code = -6
	BadArguments         Code = -8
	NewConfigNoQuorum    Code = -13
	NoNode               Code = -101
	NoAuth               Code = -102
	BadVersion           Code = -103
	NodeExists           Code = -110
	AuthFailed           Code = -115
	NotReadOnly          Code = -119
	ReconfigDisabled     Code = -123
	AuthRequired         Code = -124
	QuotaExceeded        Code = -125
)

// Stat is a node's metadata.
type Stat struct {
	Czxid, Mzxid, Ctime, Mtime  int64
	Version, Cversion, Aversion int32
	EphemeralOwner              int64
	DataLength, NumChildren     int32
	Pzxid                       int64
}

// A Reply holds whichever fields its opcode has.
type Reply struct {
	Op      Op
	Zxid    int64
	Err     Code
	Path    string
	Data    []byte // Nil for null.
	Stat    *Stat
	Names   []string // Children, ephemeral paths, or identities as scheme:user.
	ACL     []ACL
	Number  int32   // The count of descendants, or the code in the body of an addWatch reply or of a failed result.
	Results []Reply // Of a multi.
}

// EventType says what happened to a watched node.
type EventType int32

// The types of event.
const (
	Created EventType = iota + 1
	Deleted
	DataChanged
	ChildrenChanged
)

// An Event is a watch firing.
type Event struct {
	Zxid  int64
	Type  EventType
	State int32
	Path  string
}

func (reply *Reply) decode(r *reader) {
	switch reply.Op {
	case OpCreate, OpSync:
		reply.Path = r.string()
	case OpCreate2, OpCreateContainer, OpCreateTTL:
		reply.Path, reply.Stat = r.string(), r.stat()
	case OpExists, OpSetData, OpSetACL:
		reply.Stat = r.stat()
	case OpGetData, OpReconfig:
		reply.Data, reply.Stat = r.buffer(), r.stat()
	case OpGetACL:
		reply.ACL = vector(r, func() ACL { return ACL{Perms(r.int()), r.string(), r.string()} })
		reply.Stat = r.stat()
	case OpGetChildren, OpGetEphemerals:
		reply.Names = vector(r, r.string)
	case OpGetChildren2:
		reply.Names, reply.Stat = vector(r, r.string), r.stat()
	case OpWhoAmI:
		reply.Names = vector(r, func() string { return r.string() + ":" + r.string() })
	case OpGetAllChildrenNumber, OpAddWatch, OpError:
		reply.Number = r.int()
	case OpMulti, OpMultiRead:
		for {
			op, done, code := Op(r.int()), r.bool(), Code(r.int())
			if done || r.short {
				return
			}
			result := Reply{Op: op, Err: code}
			result.decode(r)
			reply.Results = append(reply.Results, result)
		}
	}
}

func (r *reader) stat() *Stat {
	return &Stat{r.long(), r.long(), r.long(), r.long(), r.int(), r.int(), r.int(), r.long(), r.int(), r.int(), r.long()}
}
