package state_test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"

	"github.com/zkensemble/zkensemble/peer/internal/state"
	"github.com/zkensemble/zkensemble/peer/internal/tree"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// pipeline drives a server as a busy leader does, applying in batches and reusing its buffers.
type pipeline struct {
	*server
	session     wire.SessionID
	txns, reply []byte
	ends        []int
}

func newPipeline(b *testing.B) *pipeline {
	b.ReportAllocs()
	s := newServer(b, state.Options{})
	c := s.connect()
	c.must(create("/bench"))
	return &pipeline{server: s, session: c.Session}
}

func (p *pipeline) write(op wire.OpCode, body []byte) {
	p.zxid++
	w := wire.Write{Session: p.session, Request: wire.Request{Op: op, Body: body}}
	p.txns = p.preparer.Prepare(p.txns, w, p.zxid, p.now)
	if p.ends = append(p.ends, len(p.txns)); len(p.ends) == 128 {
		p.flush()
	}
}

func (p *pipeline) flush() {
	start := 0
	for _, end := range p.ends {
		txn := wire.Txn(p.txns[start:end])
		if err := p.Apply(txn); err != nil || txn.ErrorCode() != wire.OK {
			p.t.Fatal(err, txn.ErrorCode())
		}
		p.reply, start = p.AppendReplyTo(p.reply[:0], wire.Request{Xid: 1}), end
	}
	p.preparer.Applied(p.zxid)
	p.txns, p.ends = p.txns[:0], p.ends[:0]
}

func numbered(mode wire.CreateMode, size int) []byte {
	return holding(strings.Repeat("x", size), createAs(wire.OpCreate, "/bench/n", mode)).Append(nil)
}

func (p *pipeline) fill(nodes int, mode wire.CreateMode, size int) *pipeline {
	body := numbered(mode, size)
	for range nodes {
		p.write(wire.OpCreate, body)
	}
	p.flush()
	return p
}

func nodePath(i int) string { return fmt.Sprintf("/bench/n%010d", i) }

func BenchmarkCreate(b *testing.B) {
	p, body := newPipeline(b), numbered(wire.ModeSequential, 256)
	for b.Loop() {
		p.write(wire.OpCreate, body)
	}
}

func BenchmarkSetData(b *testing.B) {
	for _, spread := range []int{1, 97} {
		b.Run(fmt.Sprint(spread, " sizes"), func(b *testing.B) {
			p := newPipeline(b).fill(1000, wire.ModeSequential, 256)
			var bodies [][]byte
			for i := range 3000 {
				bodies = append(bodies, set(nodePath(i%1000), strings.Repeat("y", 256+i%spread)).Append(nil))
			}
			for i := 0; b.Loop(); i++ {
				p.write(wire.OpSetData, bodies[i%len(bodies)])
			}
		})
	}
}

func BenchmarkMulti(b *testing.B) {
	for _, size := range []int{3, 1000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			p := newPipeline(b).fill(size, wire.ModeSequential, 256)
			var operations []wire.Operation
			for i := range size {
				operations = append(operations, set(nodePath(i), strings.Repeat("y", 256)))
			}
			body := wire.AppendMulti(nil, operations...)
			for b.Loop() {
				p.write(wire.OpMulti, body)
			}
		})
	}
}

func benchmarkRead(b *testing.B, p *pipeline, operations ...wire.Operation) {
	var c state.Caller
	var requests []wire.Request
	for _, o := range operations {
		requests = append(requests, wire.Request{Op: o.Op, Body: o.Append(nil)})
	}
	for i := 0; b.Loop(); i++ {
		p.reply = p.Read(p.reply[:0], &c, requests[i%len(requests)])
	}
}

func BenchmarkGetData(b *testing.B) {
	var operations []wire.Operation
	for i := range 1000 {
		operations = append(operations, read(wire.OpGetData, nodePath(i)))
	}
	benchmarkRead(b, newPipeline(b).fill(1000, wire.ModeSequential, 256), operations...)
}

func BenchmarkGetChildren100000(b *testing.B) {
	benchmarkRead(b, newPipeline(b).fill(100_000, wire.ModeSequential, 100), read(wire.OpGetChildren, "/bench"))
}

func BenchmarkCloseSession(b *testing.B) {
	for _, nodes := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint(nodes), func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				p := newPipeline(b).fill(nodes, wire.ModeEphemeralSequential, 10)
				b.StartTimer()
				p.write(wire.OpCloseSession, nil)
				p.flush()
			}
		})
	}
}

func BenchmarkEmptyServer(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		newServer(b, state.Options{})
	}
}

func heap() float64 {
	var m runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&m)
	return float64(m.HeapAlloc)
}

func BenchmarkMillionNodes(b *testing.B) {
	const nodes = 1_000_000
	before := heap()
	p := newPipeline(b).fill(nodes, wire.ModeSequential, 100)
	perNode := (heap() - before) / nodes
	b.Run("collect", func(b *testing.B) {
		for b.Loop() {
			runtime.GC()
		}
		b.ReportMetric(perNode, "heap-B/node")
	})
	b.Run("view", func(b *testing.B) {
		for b.Loop() {
			p.Tree().View().Close()
		}
	})
	b.Run("write", func(b *testing.B) {
		view := p.Tree().View()
		defer view.Close()
		for b.Loop() {
			if _, err := view.WriteBody(io.Discard); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("load", func(b *testing.B) {
		body := p.snapshot()
		for b.Loop() {
			if _, err := tree.Read(bufio.NewReaderSize(bytes.NewReader(body), 64<<10), 1); err != nil {
				b.Fatal(err)
			}
		}
	})
}
