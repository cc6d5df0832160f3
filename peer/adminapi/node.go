package adminapi

import (
	"time"

	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// Node is a znode, as tools print it. Zxids and sessions are in hexadecimal, since not all JSON readers keep 64 bits.
type Node struct {
	Path string `json:"path"`
	// Data is nil if it is null.
	Data []byte `json:"data"`
	ACL  []ACL  `json:"acl"`

	Created        time.Time `json:"created"`
	Modified       time.Time `json:"modified"`
	Czxid          string    `json:"czxid"`
	Mzxid          string    `json:"mzxid"`
	Pzxid          string    `json:"pzxid"`
	Version        int32     `json:"version"`
	Cversion       int32     `json:"cversion"`
	Aversion       int32     `json:"aversion"`
	Children       int32     `json:"children"`
	EphemeralOwner string    `json:"ephemeralOwner,omitempty"`
}

// NodeOf puts a node together. It keeps data.
func NodeOf(path string, data []byte, list wire.ACL, s wire.Stat) Node {
	n := Node{
		Path: path, Data: data, ACL: ACLOf(list), Created: TimeOf(s.Ctime), Modified: TimeOf(s.Mtime),
		Czxid: s.Czxid.String(), Mzxid: s.Mzxid.String(), Pzxid: s.Pzxid.String(),
		Version: s.Version, Cversion: s.Cversion, Aversion: s.Aversion, Children: s.NumChildren,
	}
	if s.EphemeralOwner != 0 {
		n.EphemeralOwner = s.EphemeralOwner.String()
	}
	return n
}

// ACLOf decodes a list.
func ACLOf(list wire.ACL) (entries []ACL) {
	for g := range list.Grants() {
		entries = append(entries, ACL{Scheme: string(g.Scheme), ID: string(g.ID), Permissions: g.Perms.Letters()})
	}
	return entries
}

// TimeOf returns a timestamp in UTC.
func TimeOf(t wire.Timestamp) time.Time { return time.UnixMilli(int64(t)).UTC() }

func (a ACL) String() string { return a.Scheme + ":" + a.ID + ":" + a.Permissions }
