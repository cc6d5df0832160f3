package wire

import "encoding/binary"

// Stat is what clients see of a node besides its data and ACL.
type Stat struct {
	Czxid, Mzxid                Zxid
	Ctime, Mtime                Timestamp
	Version, Cversion, Aversion int32
	EphemeralOwner              SessionID
	DataLength, NumChildren     int32
	Pzxid                       Zxid
}

const statSize = 68

// Append encodes s.
func (s *Stat) Append(dst []byte) []byte {
	dst = append(dst, make([]byte, statSize)...)
	b := (*[statSize]byte)(dst[len(dst)-statSize:])
	binary.BigEndian.PutUint64(b[0:], uint64(s.Czxid))
	binary.BigEndian.PutUint64(b[8:], uint64(s.Mzxid))
	binary.BigEndian.PutUint64(b[16:], uint64(s.Ctime))
	binary.BigEndian.PutUint64(b[24:], uint64(s.Mtime))
	binary.BigEndian.PutUint32(b[32:], uint32(s.Version))
	binary.BigEndian.PutUint32(b[36:], uint32(s.Cversion))
	binary.BigEndian.PutUint32(b[40:], uint32(s.Aversion))
	binary.BigEndian.PutUint64(b[44:], uint64(s.EphemeralOwner))
	binary.BigEndian.PutUint32(b[52:], uint32(s.DataLength))
	binary.BigEndian.PutUint32(b[56:], uint32(s.NumChildren))
	binary.BigEndian.PutUint64(b[60:], uint64(s.Pzxid))
	return dst
}

// Stat reads a Stat.
func (d *Decoder) Stat() Stat {
	return Stat{
		Czxid: Zxid(d.Int64()), Mzxid: Zxid(d.Int64()), Ctime: Timestamp(d.Int64()), Mtime: Timestamp(d.Int64()),
		Version: d.Int32(), Cversion: d.Int32(), Aversion: d.Int32(), EphemeralOwner: SessionID(d.Int64()),
		DataLength: d.Int32(), NumChildren: d.Int32(), Pzxid: Zxid(d.Int64()),
	}
}
