package sim

import (
	"maps"
	"slices"
	"strings"

	"github.com/zkensemble/zkensemble/peer/internal/wire"
	"github.com/zkensemble/zkensemble/test/register"
)

// ephemeralPrefix starts the names of the nodes that are ephemeral. Those can change with no call, so only the ledger checks them.
const ephemeralPrefix = "/e"

var (
	registerKinds = map[wire.OpCode]register.Kind{
		wire.OpCreate: register.Create, wire.OpSetData: register.Set, wire.OpDelete: register.Delete, wire.OpGetData: register.Get,
	}
	registerOutcomes = map[wire.Code]register.Outcome{
		wire.OK: register.OK, wire.NoNode: register.NoNode, wire.NodeExists: register.NodeExists, wire.BadVersion: register.BadVersion,
	}
)

// history is the writes that took effect, and the reads that followed a sync, for each node.
// A write whose reply was lost counts as having returned when it committed.
type history map[string][]*call

func (h history) add(c *call) {
	_, modelled := registerKinds[c.Op]
	if path := string(c.Path); modelled && registerOutcomes[c.code] != register.Unknown && !strings.Contains(path, ephemeralPrefix) {
		h[path] = append(h[path], c)
	}
}

func (w *world) checkLinearizable() {
	for _, path := range slices.Sorted(maps.Keys(w.history)) {
		var calls []register.Call
		for _, c := range w.history[path] {
			r := register.Call{
				Kind: registerKinds[c.Op], Data: string(c.Data), Version: c.Version, Outcome: registerOutcomes[c.code],
				Called: c.called, Returned: c.returned,
			}
			if c.Op == wire.OpGetData {
				r.Data, r.Version = c.saw.data, c.saw.number
			}
			calls = append(calls, r)
		}
		w.stats["linearized calls"] += len(calls)
		if !register.Linearizable(calls) {
			w.fail(linearizable, "the %d calls on %s fit no order", len(calls), path)
		}
	}
}
