package prepare

import "github.com/zkensemble/zkensemble/peer/internal/wire"

// WellFormed reports whether a write can be decoded. One that cannot fails with MarshallingError, whatever the tree holds.
func WellFormed(req wire.Request) bool {
	var o wire.Operation
	d := wire.NewDecoder(req.Body)
	switch req.Op {
	case wire.OpCloseSession:
	case wire.OpReconfig:
		_, err := wire.DecodeReconfigRequest(req.Body)
		return err == nil
	case wire.OpMulti:
		for d.NextOperation(&o) {
			if !admitToMulti(&o) || o.Path == nil {
				return false
			}
		}
	default:
		if d.Operation(req.Op, &o); o.Path == nil && req.Op != wire.OpSetData && req.Op != wire.OpSetACL {
			return false
		}
	}
	return d.Err() == nil
}
