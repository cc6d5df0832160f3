package zkraw

import "time"

// Op is an opcode.
type Op int32

// The opcodes that clients send, and the type of a failed result in a multi.
const (
	OpCreate               Op = 1
	OpDelete               Op = 2
	OpExists               Op = 3
	OpGetData              Op = 4
	OpSetData              Op = 5
	OpGetACL               Op = 6
	OpSetACL               Op = 7
	OpGetChildren          Op = 8
	OpSync                 Op = 9
	OpPing                 Op = 11
	OpGetChildren2         Op = 12
	OpCheck                Op = 13
	OpMulti                Op = 14
	OpCreate2              Op = 15
	OpReconfig             Op = 16
	OpCheckWatches         Op = 17
	OpRemoveWatches        Op = 18
	OpCreateContainer      Op = 19
	OpCreateTTL            Op = 21
	OpMultiRead            Op = 22
	OpAuth                 Op = 100
	OpSetWatches           Op = 101
	OpGetEphemerals        Op = 103
	OpGetAllChildrenNumber Op = 104
	OpSetWatches2          Op = 105
	OpAddWatch             Op = 106
	OpWhoAmI               Op = 107
	OpCloseSession         Op = -11
	OpError                Op = -1
)

// Mode is a create request's flags.
type Mode int32

// The kinds of node.
const (
	Persistent Mode = iota
	Ephemeral
	Sequential
	EphemeralSequential
	Container
	TTL
	TTLSequential
)

// Perms is a set of permissions.
type Perms int32

// The permissions.
const (
	Read Perms = 1 << iota
	Write
	CreateChild
	DeleteChild
	Admin
	All = Read | Write | CreateChild | DeleteChild | Admin
)

// An ACL is one entry of an access control list.
type ACL struct {
	Perms      Perms
	Scheme, ID string
}

// Open lets anyone do anything.
var Open = []ACL{{All, "world", "anyone"}}

// AnyVersion matches every version of a node.
const AnyVersion = -1

// A Request is an opcode and its encoded body. Those with no body, such as OpPing, need no function below.
type Request struct {
	Op   Op
	Body Body
}

// Create makes a node that is open to all.
func Create(path string, data []byte, mode Mode) Request {
	return CreateWith(OpCreate, path, data, Open, mode, 0)
}

// CreateWith is any of the four create requests. Only OpCreateTTL sends ttl.
func CreateWith(op Op, path string, data []byte, acl []ACL, mode Mode, ttl time.Duration) Request {
	body := Body{}.Text(path).Buffer(data).ACL(acl).Int(int32(mode))
	if op == OpCreateTTL {
		body = body.Long(ttl.Milliseconds())
	}
	return Request{op, body}
}

// SetData replaces a node's data.
func SetData(path string, data []byte, version int32) Request {
	return Request{OpSetData, Body{}.Text(path).Buffer(data).Int(version)}
}

// SetACL replaces a node's ACL.
func SetACL(path string, acl []ACL, version int32) Request {
	return Request{OpSetACL, Body{}.Text(path).ACL(acl).Int(version)}
}

// Delete removes a node.
func Delete(path string, version int32) Request { return PathInt(OpDelete, path, version) }

// Path is OpGetACL, OpSync, OpGetEphemerals or OpGetAllChildrenNumber.
func Path(op Op, path string) Request { return Request{op, Body{}.Text(path)} }

// PathInt is OpDelete or OpCheck with a version, OpAddWatch with a mode, or OpCheckWatches or OpRemoveWatches with a type.
func PathInt(op Op, path string, n int32) Request { return Request{op, Body{}.Text(path).Int(n)} }

// Get is OpExists, OpGetData, OpGetChildren or OpGetChildren2.
func Get(op Op, path string, watch bool) Request { return Request{op, Body{}.Text(path).Bool(watch)} }

// Multi is OpMulti or OpMultiRead.
func Multi(op Op, requests ...Request) Request {
	var body Body
	for _, req := range requests {
		body = append(body.Int(int32(req.Op)).Bool(false).Int(-1), req.Body...)
	}
	return Request{op, body.Int(-1).Bool(true).Int(-1)}
}

// Auth adds an identity to the connection.
func Auth(scheme, credential string) Request {
	return Request{OpAuth, Body{}.Int(0).Text(scheme).Text(credential)}
}

// SetWatches restores watches as of a zxid. It takes the data, exist and child paths,
// and, for OpSetWatches2, the persistent and recursive ones.
func SetWatches(op Op, zxid int64, paths ...[]string) Request {
	body := Body{}.Long(zxid)
	for _, list := range paths {
		body = body.Texts(list)
	}
	return Request{op, body}
}

// Reconfig changes the membership. An empty list is sent as null.
func Reconfig(joining, leaving, newMembers string, version int64) Request {
	var body Body
	for _, list := range []string{joining, leaving, newMembers} {
		body = body.Buffer(append([]byte(nil), list...))
	}
	return Request{OpReconfig, body.Long(version)}
}
