package sim

import (
	"fmt"
	"strings"
	"time"

	"github.com/zkensemble/zkensemble/peer/internal/acl"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// deepestPipeline keeps the histories within what porcupine checks quickly.
const deepestPipeline = 4

var (
	workloadPaths = [][]byte{[]byte("/a"), []byte("/b"), []byte("/c"), []byte(ephemeralPrefix + "1"), []byte(ephemeralPrefix + "2")}
	// The second lot ends with its sessions, so that its parent can be deleted and its numbers begin again.
	sequentialPaths       = [][]byte{[]byte("/s-"), []byte("/c" + ephemeralPrefix + "-")}
	workloadSubscriptions = []subscription{{root, true}, {root, false}, {"/c", true}, {"/c", false}, {"/a", false}}
	openACL               = acl.Everyone(wire.PermAll)
)

// work has the client make a few calls every so often, for as long as it lives.
func (c *client) work(pause time.Duration) {
	c.after(c.upTo(2*pause), func() {
		if !c.resting {
			c.burst()
			c.work(pause)
		}
	})
}

func (c *client) burst() {
	for range 1 + c.rand.IntN(3) {
		if !c.attached || len(c.waiting) >= deepestPipeline {
			return
		}
		switch path := pick(c.world, workloadPaths...); c.rand.IntN(10) {
		case 0, 1, 2, 3:
			c.send(c.drawWrite(pick(c.world, wire.OpCreate, wire.OpCreate, wire.OpSetData, wire.OpSetData, wire.OpDelete), path))
		case 4:
			c.send(c.drawWrite(wire.OpCreate, pick(c.world, sequentialPaths...)))
		case 5, 6:
			c.multi(c.drawSteps())
		case 7:
			c.syncAndRead(path)
		default:
			c.drawWatch(path)
		}
	}
}

func (c *client) drawWatch(path []byte) {
	switch c.rand.IntN(6) {
	case 0, 1:
		c.subscribe(pick(c.world, wire.OpAddWatch, wire.OpAddWatch, wire.OpRemoveWatches), pick(c.world, workloadSubscriptions...))
	case 2:
		c.send(wire.Operation{Op: wire.OpGetChildren, Path: []byte(root), Watch: true})
	default:
		c.send(wire.Operation{Op: wire.OpExists, Path: path, Watch: true})
	}
}

// drawSteps looks at the history, as a client would at what it has read, or hardly any multi would succeed.
func (c *client) drawSteps() []wire.Operation {
	steps, flipped := make([]wire.Operation, 2+c.rand.IntN(2)), map[string]bool{}
	for i := range steps {
		op, path := wire.OpCreate, pick(c.world, workloadPaths...)
		if c.oneIn(6) {
			path = pick(c.world, sequentialPaths...)
		} else if name := string(path); c.ledger.tree.at(name, c.ledger.last).exists != flipped[name] {
			op = pick(c.world, wire.OpSetData, wire.OpDelete, wire.OpCheck)
		}
		if op == wire.OpCreate || op == wire.OpDelete {
			flipped[string(path)] = !flipped[string(path)]
		}
		steps[i] = c.drawWrite(op, path)
	}
	return steps
}

func (c *client) syncAndRead(path []byte) {
	c.send(wire.Operation{Op: wire.OpSync, Path: path})
	c.send(wire.Operation{Op: wire.OpGetData, Path: path, Watch: c.oneIn(2)})
}

func modeOf(path []byte) wire.CreateMode {
	switch ephemeral, sequential := strings.Contains(string(path), ephemeralPrefix), strings.HasSuffix(string(path), "-"); {
	case ephemeral && sequential:
		return wire.ModeEphemeralSequential
	case ephemeral:
		return wire.ModeEphemeral
	case sequential:
		return wire.ModeSequential
	default:
		return wire.ModePersistent
	}
}

// drawWrite gives a write data that no other has, and that sometimes spans sectors.
func (c *client) drawWrite(op wire.OpCode, path []byte) wire.Operation {
	o := wire.Operation{Op: op, Path: path, Mode: modeOf(path), Version: wire.AnyVersion}
	if op == wire.OpCreate || op == wire.OpSetData {
		c.seq++
		o.Data, o.ACL = fmt.Append(nil, c.host.name, ".", c.seq), openACL
		if c.erratic && c.oneIn(10) {
			o.Data = append(o.Data, strings.Repeat(" ", c.rand.IntN(700))...)
		}
	}
	if c.erratic && c.oneIn(4) {
		o.Version = c.rand.Int32N(2)
	}
	return o
}
