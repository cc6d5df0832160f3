package sim

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"github.com/zkensemble/zkensemble/peer/adminapi"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
	"github.com/zkensemble/zkensemble/peer/quorum"
)

// entry is a transaction that some member has logged.
type entry struct {
	txn      wire.Txn
	previous wire.Zxid
	// reconfig is the last one in the history that ends here.
	reconfig wire.Zxid
	// holders has the bits of the hosts that have ever synced it.
	holders   uint64
	committed bool
}

// session is what the ledger knows of one.
type session struct {
	id       wire.SessionID
	timeout  time.Duration
	password []byte
	// closedAt is zero while it is open.
	opened, closedAt wire.Zxid
	// unlogged are the writes of the client's newest connection that have no transaction yet. No others may get one.
	unlogged []*call
}

// ledger is the one true history. A transaction enters it when any member first acts on it as committed.
type ledger struct {
	w       *world
	entries map[wire.Zxid]*entry
	last    wire.Zxid
	leaders map[wire.Epoch]quorum.ServerID
	epoch   wire.Epoch

	members *quorum.Config
	// proposed are the memberships that any member has been asked for.
	proposed []*quorum.Config
	sessions map[wire.SessionID]*session
	open     []*session
	tree     model
}

func newLedger(w *world) *ledger {
	return &ledger{
		w: w, entries: map[wire.Zxid]*entry{0: {committed: true}}, leaders: map[wire.Epoch]quorum.ServerID{},
		sessions: map[wire.SessionID]*session{}, tree: model{versions: map[string][]version{}, protectedAt: map[string]wire.Zxid{}},
	}
}

// logged checks that a zxid means the same transaction, after the same history, on every member.
func (l *ledger) logged(by quorum.ServerID, previous wire.Zxid, txn wire.Txn) {
	switch e := l.entries[txn.Zxid()]; {
	case e == nil:
		e = &entry{txn: txn, previous: previous, reconfig: l.lastReconfig(previous)}
		if l.entries[txn.Zxid()] = e; txn.Op() == wire.OpReconfig {
			e.reconfig = txn.Zxid()
		}
	case !bytes.Equal(e.txn, txn):
		l.w.fail(oneLeader, "%d logs %s, and another has logged %s", by, describeTxn(txn), describeTxn(e.txn))
	case e.previous != previous:
		l.w.fail(agreement, "%d logs %v after %v, and another after %v", by, txn.Zxid(), previous, e.previous)
	}
	if limit := l.w.epochLength; limit > 0 && txn.Zxid().Counter() > limit {
		l.w.fail(agreement, "%d logs %v, past the end of its epoch", by, txn.Zxid())
	}
	if readable := l.w.maxBuffer + max(l.w.maxBuffer, 1024); len(txn) > readable {
		l.w.fail(survival, "%d logs %d bytes at %v, and Apache can read only %d", by, len(txn), txn.Zxid(), readable)
	}
}

func (l *ledger) lastReconfig(through wire.Zxid) wire.Zxid {
	if e := l.entries[through]; e != nil {
		return e.reconfig
	}
	return 0
}

// checkMembership fails if a member, whose disk is idle, could count a quorum without heed to a reconfig in its history.
func (l *ledger) checkMembership(m *member) {
	known := m.replica.Membership()
	newest := cmp.Or(known.Pending, known.Active).Version()
	if at := l.lastReconfig(m.disk.last); at > wire.Zxid(newest) && m.machine.hasHistory {
		l.w.fail(membership, "%d has the reconfig %v in its history, and knows only of version %v", m.id, at, newest)
	}
}

func (l *ledger) synced(m *machine, last wire.Zxid) {
	for e := l.entries[last]; e != nil && !e.committed && e.holders&m.host.bit == 0; e = l.entries[e.previous] {
		e.holders |= m.host.bit
	}
}

func (l *ledger) isCommitted(z wire.Zxid) bool { return l.entries[z] != nil && l.entries[z].committed }

// commit records that a member has applied the history that ends at z.
func (l *ledger) commit(by quorum.ServerID, z wire.Zxid) {
	e := l.entries[z]
	switch {
	case e == nil:
		l.w.fail(durability, "%d commits %v, which is on no disk", by, z)
	case e.committed:
		return
	}
	if l.commit(by, e.previous); e.previous != l.last {
		l.w.fail(durability, "%d commits %v after %v, but the history went on to %v", by, z, e.previous, l.last)
	}
	l.checkHolders(by, e)
	e.committed, l.last = true, z
	l.w.stats["transactions"]++
	if l.w.trace != nil {
		l.w.note("", "committed %s", describeTxn(e.txn))
	}
	if l.apply(e.txn); e.txn.Op() == wire.OpReconfig {
		l.checkHolders(by, e)
	}
}

func (l *ledger) checkHolders(by quorum.ServerID, e *entry) {
	if !l.members.IsQuorum(func(id quorum.ServerID) bool { return e.holders&l.w.machineOf(id).host.bit != 0 }) {
		l.w.fail(durability, "%d commits %v before a quorum of %v has synced it", by, e.txn.Zxid(), l.members.Voters())
	}
}

func (l *ledger) apply(txn wire.Txn) {
	s := l.sessions[txn.Session()]
	switch op := txn.Op(); {
	case op == wire.OpReconfig:
		text, _ := txn.ConfigText()
		l.members, _ = quorum.Parse(text)
		l.w.stats["reconfigs"]++
	case op == wire.OpCreateSession && s == nil && txn.Cxid() == 0:
		s = &session{id: txn.Session(), timeout: time.Duration(txn.SessionTimeout()) * time.Millisecond, opened: txn.Zxid()}
		l.sessions[s.id], l.open = s, append(l.open, s)
	case op == wire.OpError && txn.Session() == 0:
		l.w.stats["hand-offs"]++
	case op == wire.OpError && txn.Cxid() <= 0:
		l.w.stats["resumes refused"]++
	case s != nil && s.closedAt != 0 && isRefusal(txn): // It has no effect, and no connection is left to hear of it.
	case s == nil || s.closedAt != 0 && op != wire.OpCloseSession:
		l.w.fail(sessionLife, "%s has no open session", describeTxn(txn))
	case op == wire.OpCreateSession:
		l.w.stats["resumes"]++
	case op == wire.OpCloseSession:
		if s.closedAt == 0 {
			s.closedAt, l.open = txn.Zxid(), slices.DeleteFunc(l.open, func(other *session) bool { return other == s })
			l.tree.removeEphemerals(s.id, txn.Zxid())
		}
	default:
		l.applyWrite(s, txn)
	}
}

func (l *ledger) applyWrite(s *session, txn wire.Txn) {
	changes := changesIn(txn)
	if len(s.unlogged) == 0 || !s.unlogged[0].madeInto(txn.Cxid(), changes) {
		l.w.fail(sessionOrder, "%s is not the next write of the session's newest connection", describeTxn(txn))
	}
	c := s.unlogged[0]
	s.unlogged = s.unlogged[1:]
	c.zxid, c.code, c.returned = txn.Zxid(), txn.ErrorCode(), l.w.now
	c.results = l.tree.perform(c.steps, s.id, c.zxid)
	if !slices.EqualFunc(changes, c.results, func(logged wire.Change, r result) bool { return logged.Code == r.code }) {
		l.w.fail(agreement, "%s does not fit the tree as it then is, which gives %+v", describeTxn(txn), c.results)
	}
	l.w.history.addWrite(c)
	if c.Op == wire.OpMulti {
		l.w.stats["multis: "+describeCode(failure(c.results))]++
	}
	if c.Mode.IsSequential() && c.code == wire.OK {
		l.w.stats["sequential nodes"]++
	}
}

func isRefusal(txn wire.Txn) bool {
	return txn.Op() == wire.OpError || txn.Op() == wire.OpMulti && changesIn(txn)[0].Code == wire.SessionExpired
}

func changesIn(txn wire.Txn) []wire.Change {
	d := wire.NewDecoder(txn.Body())
	if txn.Op() != wire.OpMulti {
		var only wire.Change
		d.Change(txn.Op(), &only)
		return []wire.Change{only}
	}
	changes := make([]wire.Change, d.MultiLen())
	for i := range changes {
		d.MultiChange(&changes[i])
	}
	return changes
}

// elected checks a member's claim to serve in an epoch.
func (l *ledger) elected(m *member, e *adminapi.Election) {
	leader, known := l.leaders[e.Epoch]
	if known && (leader != e.Leader || leader == m.id) || !known && e.Leader != m.id {
		l.w.fail(oneLeader, "%d serves in epoch %d under %d, and its leader was %d", m.id, e.Epoch, e.Leader, leader)
	}
	if known {
		return
	}
	if e.Epoch > l.epoch && m.applied < l.last {
		l.w.fail(durability, "%d leads epoch %d from %v, but %v is committed", m.id, e.Epoch, m.applied, l.last)
	}
	l.leaders[e.Epoch], l.epoch = m.id, max(l.epoch, e.Epoch)
	l.w.stats["elections"]++
}

// compare checks a member's nodes and sessions against the history up to the last transaction that it has applied.
func (l *ledger) compare(m *member) {
	t := m.replica.State().Tree()
	for _, path := range l.tree.paths {
		if has, want := m.node(path), l.tree.at(path, t.Zxid()); has != want {
			l.w.fail(agreement, "at %v, %d has %s as %v, and the history as %v", t.Zxid(), m.id, path, has, want)
		}
	}
	var want, has []wire.SessionID
	for id, s := range l.sessions {
		if s.opened <= t.Zxid() && (s.closedAt == 0 || s.closedAt > t.Zxid()) {
			want = append(want, id)
		}
	}
	for id := range t.Sessions() {
		has = append(has, id)
	}
	if slices.Sort(want); !slices.Equal(has, want) {
		l.w.fail(sessionLife, "at %v, %d has the sessions %v, and the history %v", t.Zxid(), m.id, has, want)
	}
}
