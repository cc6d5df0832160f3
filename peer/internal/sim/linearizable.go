package sim

import (
	"maps"
	"slices"
	"strings"

	"github.com/anishathalye/porcupine"

	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// ephemeralPrefix starts the paths that may be ephemeral. Those can change with no call, so only the ledger checks them.
const ephemeralPrefix = "/e"

// history is the writes that took effect, and the reads that followed a sync, for each node.
// A write whose reply was lost counts as having returned when it committed.
type history map[string][]*call

func (h *history) add(c *call) {
	if path := string(c.Path); path != root && !strings.HasPrefix(path, ephemeralPrefix) && c.code != wire.SessionExpired {
		if *h == nil {
			*h = history{}
		}
		(*h)[path] = append((*h)[path], c)
	}
}

// register is a node as clients know it.
type register struct {
	exists  bool
	data    string
	version int32
}

func (r register) step(c *call) (bool, register) {
	switch {
	case c.Op == wire.OpGetData:
		return r == register{c.saw.exists, c.saw.data, c.saw.number}, r
	case c.Op == wire.OpCreate && r.exists:
		return c.code == wire.NodeExists, r
	case c.Op == wire.OpCreate:
		return c.code == wire.OK, register{true, string(c.Data), 0}
	case !r.exists:
		return c.code == wire.NoNode, r
	case c.Version != wire.AnyVersion && c.Version != r.version:
		return c.code == wire.BadVersion, r
	case c.Op == wire.OpDelete:
		return c.code == wire.OK, register{}
	default:
		return c.code == wire.OK, register{true, string(c.Data), r.version + 1}
	}
}

var registerModel = porcupine.Model{
	Init: func() any { return register{} },
	Step: func(state, input, _ any) (bool, any) { return state.(register).step(input.(*call)) },
}

func (w *world) checkLinearizable() {
	for _, path := range slices.Sorted(maps.Keys(w.history)) {
		var operations []porcupine.Operation
		for _, c := range w.history[path] {
			operations = append(operations, porcupine.Operation{Input: c, Call: int64(c.called), Return: int64(c.returned)})
		}
		w.stats["linearized calls"] += len(operations)
		if !porcupine.CheckOperations(registerModel, operations) {
			w.fail(linearizable, "the %d calls on %s fit no order", len(operations), path)
		}
	}
}
