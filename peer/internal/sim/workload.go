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
	openACL       = acl.Everyone(wire.PermAll)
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
		o := wire.Operation{Path: pick(c.world, workloadPaths...), Version: wire.AnyVersion}
		switch o.Op = pick(c.world, wire.OpCreate, wire.OpSetData, wire.OpSetData, wire.OpDelete, wire.OpSync, wire.OpExists, wire.OpCreate); o.Op {
		case wire.OpSync:
			c.syncAndRead(o.Path)
			continue
		case wire.OpExists:
			if o.Watch = true; c.oneIn(4) {
				o.Op, o.Path = wire.OpGetChildren, []byte(root)
			}
		default:
			c.fillWrite(&o)
		}
		c.send(o)
	}
}

func (c *client) syncAndRead(path []byte) {
	c.send(wire.Operation{Op: wire.OpSync, Path: path})
	c.send(wire.Operation{Op: wire.OpGetData, Path: path, Watch: c.oneIn(2)})
}

func modeOf(path []byte) wire.CreateMode {
	if strings.Contains(string(path), ephemeralPrefix) {
		return wire.ModeEphemeral
	}
	return wire.ModePersistent
}

// fillWrite gives a write data that no other has, and that sometimes spans sectors.
func (c *client) fillWrite(o *wire.Operation) {
	if o.Op != wire.OpDelete {
		c.seq++
		o.Data, o.ACL = fmt.Append(nil, c.host.name, ".", c.seq), openACL
		if c.erratic && c.oneIn(10) {
			o.Data = append(o.Data, strings.Repeat(" ", c.rand.IntN(700))...)
		}
	}
	o.Mode = modeOf(o.Path)
	if c.erratic && c.oneIn(4) {
		o.Version = c.rand.Int32N(2)
	}
}
