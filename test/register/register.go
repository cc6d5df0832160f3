// Package register checks that the calls on one znode are linearizable. The simulation and the fault tests share it.
package register

import (
	"math"
	"time"

	"github.com/anishathalye/porcupine"
)

// Kind is what a call asks for.
type Kind int

// The kinds. Only a read that follows a sync is promised to be linearizable, and it counts from when the sync was called.
const (
	Create Kind = iota
	Set
	Delete
	Get
)

// Outcome is how a call was answered.
type Outcome int

// The outcomes. A call whose outcome is Unknown may take effect at any later time, or never.
const (
	Unknown Outcome = iota
	OK
	NoNode
	NodeExists
	BadVersion
)

// AnyVersion makes a Set or a Delete unconditional.
const AnyVersion = -1

// Call is one request and its answer.
type Call struct {
	Kind Kind
	// Data and Version are what a write was given, or what a Get returned.
	Data    string
	Version int32
	Outcome Outcome
	// Called and Returned are on one clock for all clients.
	Called, Returned time.Duration
}

type node struct {
	exists  bool
	data    string
	version int32
}

// answer returns what a single server would say to c, and the node afterwards.
func (n node) answer(c *Call) (Outcome, node) {
	switch {
	case c.Kind == Create && n.exists:
		return NodeExists, n
	case c.Kind == Create:
		return OK, node{true, c.Data, 0}
	case !n.exists:
		return NoNode, n
	case c.Kind == Get:
		return OK, n
	case c.Version != AnyVersion && c.Version != n.version:
		return BadVersion, n
	case c.Kind == Delete:
		return OK, node{}
	default:
		return OK, node{true, c.Data, n.version + 1}
	}
}

var model = porcupine.Model{
	Init: func() any { return node{} },
	Step: func(state, input, _ any) (bool, any) {
		c := input.(*Call)
		outcome, next := state.(node).answer(c)
		misread := c.Kind == Get && c.Outcome == OK && next != node{true, c.Data, c.Version}
		return c.Outcome == Unknown || c.Outcome == outcome && !misread, next
	},
}

// Linearizable reports whether one order explains all the calls on a node that did not exist before them.
// Each unknown outcome can double the work, so a long history should be spread over many nodes.
func Linearizable(calls []Call) bool {
	operations := make([]porcupine.Operation, len(calls))
	for i := range calls {
		c := &calls[i]
		operations[i] = porcupine.Operation{Input: c, Call: int64(c.Called), Return: int64(c.Returned)}
		if c.Outcome == Unknown {
			operations[i].Return = math.MaxInt64
		}
	}
	return porcupine.CheckOperations(model, operations)
}
