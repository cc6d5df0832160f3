package sim

import (
	"io"
	"slices"
	"strings"
	"time"

	"github.com/zkensemble/zkensemble/peer/internal/acl"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// scriptedTimeout is the session timeout of a script's clients, whose connections are therefore held for two seconds.
const scriptedTimeout = 12 * time.Second

// Script stages a story, then ends every fault and demands progress as [Run] does. trace may be nil.
//
// A line is some commands, and perhaps "=>" and some [facts], each with semicolons between them. Time passes until each
// fact in turn is true, for no longer than a final "within 50ms" allows. After "wait", they must be true already.
// Bytes take a millisecond to cross the network, and a batch as long to reach the disk. seed decides what a crash loses.
func Script(text string, seed uint64, trace io.Writer) error {
	w := newWorld(seed, trace)
	return w.play(func() {
		for line := range strings.Lines(text) {
			line, _, _ = strings.Cut(line, "#")
			commands, expected, _ := strings.Cut(line, "=>")
			w.expect(expected, w.direct(strings.TrimSpace(commands)))
		}
		for _, c := range w.clients {
			c.roams = true
			c.roam()
		}
		w.demandProgress()
	})
}

// direct carries out a line's commands, and returns how long its facts may take to come true.
func (w *world) direct(commands string) time.Duration {
	switch verb, rest, _ := strings.Cut(commands, " "); verb {
	case "":
	case "with":
		w.change(strings.Cut(rest, "="))
	case "members":
		w.ledger.members = w.parseMembers(strings.Fields(rest))
		for _, m := range w.machines {
			w.start(m)
		}
	case "wait":
		w.runFor(w.duration(rest))
		return 0
	default:
		w.do(commands)
	}
	return patience
}

func (w *world) change(setting, value string, _ bool) {
	switch setting {
	case "reconfigurable":
		w.reconfigurable = true
	case "window":
		w.window = w.number(value)
	case "maxBuffer":
		w.maxBuffer = w.number(value)
	case "epochLength":
		w.epochLength = uint32(w.number(value))
	default:
		w.fail(story, "there is no setting %q", setting)
	}
}

func (w *world) expect(expected string, limit time.Duration) {
	expected, within, limited := strings.Cut(expected, " within ")
	if limited {
		limit = w.duration(strings.TrimSpace(within))
	}
	deadline := w.now + limit
	for _, fact := range strings.FieldsFunc(strings.TrimSpace(expected), func(r rune) bool { return r == ';' }) {
		fact = strings.TrimSpace(fact)
		if !w.runUntil(deadline-w.now, w.parseFact(fact)) {
			w.fail(story, "it is not true that %s", fact)
		}
		w.note("", "=== so %s", fact)
	}
}

func isClientName(word string) bool { return len(word) == 1 && 'A' <= word[0] && word[0] <= 'Z' }

func (w *world) clientNamed(name string) *client {
	if i := slices.IndexFunc(w.clients, func(c *client) bool { return c.host.name == name }); i >= 0 {
		return w.clients[i]
	}
	return w.newClient(name, scriptedTimeout)
}

var scriptedOps = map[string]wire.OpCode{
	"create": wire.OpCreate, "set": wire.OpSetData, "delete": wire.OpDelete, "get": wire.OpGetData, "watch": wire.OpExists,
	"check": wire.OpCheck, "protect": wire.OpSetACL, "sync": wire.OpSync, "ping": wire.OpPing, "close": wire.OpCloseSession,
}

func (c *client) do(verb string, args []string) {
	switch {
	case verb == "connects":
		c.scripted = nil
		c.connect(c.machineNamed(args[0]))
	case verb == "impersonates":
		c.session, c.password = c.clientNamed(args[0]).session, make([]byte, wire.PasswordSize)
		c.connect(c.machineNamed(args[1]))
	case !c.attached:
		c.fail(story, "%s cannot %s", c.host.name, verb)
	case verb == "subscribe":
		c.scripted = append(c.scripted, c.subscribe(wire.OpAddWatch, subscription{args[0], len(args) > 1}))
	case verb == "multi":
		var steps []wire.Operation
		for step := range strings.SplitSeq(strings.Join(args, " "), ",") {
			words := strings.Fields(step)
			steps = append(steps, c.parseOperation(words[0], words[1:]))
		}
		c.scripted = append(c.scripted, c.multi(steps))
	default:
		c.scripted = append(c.scripted, c.send(c.parseOperation(verb, args)))
	}
}

func (w *world) parseOperation(verb string, args []string) wire.Operation {
	op, known := scriptedOps[verb]
	if !known {
		w.fail(story, "no client can %s", verb)
	}
	o := wire.Operation{Op: op, Path: []byte(root), Version: wire.AnyVersion, ACL: openACL, Watch: verb == "watch"}
	if len(args) > 0 {
		o.Path = []byte(args[0])
	}
	if len(args) > 1 {
		o.Data = []byte(args[1])
	}
	if op == wire.OpSetACL {
		o.ACL = acl.Everyone(wire.PermRead)
	}
	o.Mode = modeOf(o.Path)
	return o
}
