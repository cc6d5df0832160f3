package inspect

import (
	"fmt"
	"time"

	"github.com/zkensemble/zkensemble/peer/adminapi"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// Txn is one transaction of a log.
type Txn struct {
	Zxid    string    `json:"zxid"`
	Time    time.Time `json:"time"`
	Session string    `json:"session"`
	Cxid    int32     `json:"cxid"`
	Change
	// Changes are those of a multi.
	Changes []Change `json:"changes,omitempty"`
}

// Change is what a transaction, or one part of a multi, does.
type Change struct {
	// Op is as Apache names it, or "undecodable".
	Op   string         `json:"op"`
	Path string         `json:"path,omitempty"`
	Data []byte         `json:"data,omitempty"`
	ACL  []adminapi.ACL `json:"acl,omitempty"`
	// Version is the node's new one. For a create it is the number of children that the parent has ever had.
	Version   int32 `json:"version,omitempty"`
	Ephemeral bool  `json:"ephemeral,omitempty"`
	// Millis is a session's timeout, or a node's time to live.
	Millis int64 `json:"millis,omitempty"`
	// Error is ZooKeeper's code for why the request failed.
	Error int32 `json:"error,omitempty"`
}

var opNames = map[wire.OpCode]string{
	wire.OpCreateSession: "createSession", wire.OpCloseSession: "closeSession", wire.OpError: "error", wire.OpMulti: "multi",
	wire.OpCreate: "create", wire.OpCreate2: "create2", wire.OpCreateContainer: "createContainer", wire.OpCreateTTL: "createTTL",
	wire.OpDelete: "delete", wire.OpDeleteContainer: "deleteContainer", wire.OpSetData: "setData", wire.OpSetACL: "setACL",
	wire.OpCheck: "check", wire.OpReconfig: "reconfig",
}

func decode(txn wire.Txn) Txn {
	t := Txn{Zxid: txn.Zxid().String(), Time: adminapi.TimeOf(txn.Time()), Session: txn.Session().String(), Cxid: int32(txn.Cxid())}
	var c wire.Change
	d := wire.NewDecoder(txn.Body())
	switch t.Op = opNames[txn.Op()]; txn.Op() {
	case wire.OpCreateSession:
		t.Millis = int64(d.Int32())
	case wire.OpCloseSession:
	case wire.OpMulti:
		for range d.MultiLen() {
			d.MultiChange(&c)
			t.Changes = append(t.Changes, changeOf(&c))
		}
	default:
		d.Change(txn.Op(), &c)
		t.Change = changeOf(&c)
	}
	if d.Err() != nil {
		t.Change, t.Changes = Change{Op: fmt.Sprintf("undecodable(%d)", txn.Op()), Data: txn.Body()}, nil
	}
	return t
}

func changeOf(c *wire.Change) Change {
	return Change{
		Op: opNames[c.Op], Path: string(c.Path), Data: c.Data, ACL: adminapi.ACLOf(c.ACL),
		Version: c.Version, Ephemeral: c.Ephemeral, Millis: c.TTL, Error: int32(c.Code),
	}
}
