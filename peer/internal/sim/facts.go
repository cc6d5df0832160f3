package sim

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/zkensemble/zkensemble/peer/adminapi"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// fact is something that a script can expect. holds is given what stood for each underscore in its pattern.
type fact struct {
	pattern *regexp.Regexp
	holds   func(w *world, blanks []string) bool
}

func newFact(pattern string, holds func(*world, []string) bool) fact {
	return fact{regexp.MustCompile("^" + strings.ReplaceAll(pattern, "_", "(.+)") + "$"), holds}
}

func ofMachine(pattern string, holds func(*machine, []string) bool) fact {
	return newFact("_ "+pattern, func(w *world, b []string) bool { return holds(w.machineNamed(b[0]), b[1:]) })
}

// ofMember makes a fact that is false of a member that is down.
func ofMember(pattern string, holds func(*member, []string) bool) fact {
	return ofMachine(pattern, func(m *machine, b []string) bool { return m.member != nil && holds(m.member, b) })
}

func ofClient(pattern string, holds func(*client, []string) bool) fact {
	return newFact("_ "+pattern, func(w *world, b []string) bool { return holds(w.clientNamed(b[0]), b[1:]) })
}

// facts are tried in order.
var facts = []fact{
	newFact("all serve", func(w *world, _ []string) bool { return w.allServing() && w.fullyConnected() }),
	newFact("nobody leads", func(w *world, _ []string) bool { return w.leader() == nil }),
	newFact("the voters are _", func(w *world, b []string) bool { return fmt.Sprint(w.ledger.members.Voters()) == "["+b[0]+"]" }),

	ofMachine("is down", func(m *machine, _ []string) bool { return m.member == nil }),
	ofMachine("refuses to start", func(m *machine, _ []string) bool { return m.refusal != nil }),
	ofMachine("has promised epoch _", func(m *machine, b []string) bool { return fmt.Sprint(m.accepted) == b[0] }),
	ofMachine("synced by _", func(m *machine, b []string) bool { return m.syncedBy == b[0] }),
	ofMachine("has saved _ snapshots?", func(m *machine, b []string) bool { return fmt.Sprint(m.snapshots) == b[0] }),

	ofMember("leads epoch _", func(m *member, b []string) bool { return m.leads() && m.status.Epoch == wire.Epoch(m.number(b[0])) }),
	ofMember("leads", func(m *member, _ []string) bool { return m.leads() }),
	ofMember("has chosen _", func(m *member, b []string) bool {
		leader := m.replica.Status().Leader
		return leader != nil && *leader == m.machineNamed(b[0]).id
	}),
	ofMember("serves", func(m *member, _ []string) bool { return m.serves() }),
	ofMember("is holding", func(m *member, _ []string) bool { return m.replica.Holding() }),
	ofMember("is empty", func(m *member, _ []string) bool { return m.status.State == adminapi.Empty }),
	ofMember("is reconfiguring", func(m *member, _ []string) bool { return m.status.Reconfiguring }),
	ofMember("has /_ as _", func(m *member, b []string) bool { v := m.node(root + b[0]); return v.exists && v.data == b[1] }),
	ofMember("has /_", func(m *member, b []string) bool { return m.node(root + b[0]).exists }),
	ofMember("lacks _", func(m *member, b []string) bool { return !m.node(b[0]).exists }),

	ofClient("is connected", func(c *client, _ []string) bool { return c.attached }),
	ofClient("is connecting", func(c *client, _ []string) bool { return c.socket != nil && !c.attached }),
	ofClient("is dropped", func(c *client, _ []string) bool { return c.socket == nil && c.drops > 0 }),
	ofClient("was never dropped", func(c *client, _ []string) bool { return c.drops == 0 }),
	ofClient("is refused", func(c *client, _ []string) bool { return c.expiries > 0 }),
	ofClient("has had _ events?", func(c *client, b []string) bool { return fmt.Sprint(c.events) == b[0] }),
	ofClient("waits", func(c *client, _ []string) bool { return len(c.scripted) > 0 && c.scripted[0].outcome == "" }),
	ofClient("hears _", func(c *client, b []string) bool { return c.heard(strings.Split(b[0], ", ")) }),
}

func (w *world) parseFact(text string) func() bool {
	for _, f := range facts {
		if match := f.pattern.FindStringSubmatch(text); match != nil {
			return func() bool { return f.holds(w, match[1:]) }
		}
	}
	w.fail(story, "there is no fact like %q", text)
	return nil
}

// heard reports whether these are the outcomes of all the calls since it was last true. A get's is the data that it read.
func (c *client) heard(outcomes []string) bool {
	same := slices.EqualFunc(c.scripted, outcomes, func(call *call, want string) bool {
		if call.Op == wire.OpGetData && call.saw.exists {
			return call.saw.data == want
		}
		return call.outcome == want
	})
	if same {
		c.scripted = nil
	}
	return same
}
