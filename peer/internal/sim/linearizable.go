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
type history map[string][]access

// access is what one call did with one node.
type access struct {
	call    *call
	step    wire.Operation
	outcome register.Outcome
}

func (h history) add(c *call, step wire.Operation, code wire.Code) {
	_, modelled := registerKinds[step.Op]
	path, outcome := string(step.Path), registerOutcomes[code]
	if modelled && outcome != register.Unknown && !step.Mode.IsSequential() && !strings.Contains(path, ephemeralPrefix) {
		h[path] = append(h[path], access{c, step, outcome})
	}
}

// addWrite leaves out a multi that failed, whose verdict may rest on its own steps that were taken back.
func (h history) addWrite(c *call) {
	if c.Op != wire.OpMulti || failure(c.results) == wire.OK {
		for _, step := range c.steps {
			h.add(c, step, c.code)
		}
	}
}

func (w *world) checkLinearizable() {
	for _, path := range slices.Sorted(maps.Keys(w.history)) {
		var calls []register.Call
		for _, a := range w.history[path] {
			r := register.Call{
				Kind: registerKinds[a.step.Op], Data: string(a.step.Data), Version: a.step.Version, Outcome: a.outcome,
				Called: a.call.called, Returned: a.call.returned,
			}
			if a.step.Op == wire.OpGetData {
				r.Data, r.Version = a.call.saw.data, a.call.saw.number
			}
			calls = append(calls, r)
		}
		w.stats["linearized calls"] += len(calls)
		if !register.Linearizable(calls) {
			w.fail(linearizable, "the %d calls on %s fit no order", len(calls), path)
		}
	}
}
