package sim

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-logr/logr"

	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

var packetNames = map[wire.PacketType]string{
	wire.PacketRequest: "REQUEST", wire.PacketProposal: "PROPOSAL", wire.PacketAck: "ACK", wire.PacketCommit: "COMMIT",
	wire.PacketPing: "PING", wire.PacketSync: "SYNC", wire.PacketInform: "INFORM", wire.PacketNewLeader: "NEWLEADER",
	wire.PacketFollowerInfo: "FOLLOWERINFO", wire.PacketUpToDate: "UPTODATE", wire.PacketDiff: "DIFF", wire.PacketTrunc: "TRUNC",
	wire.PacketSnap: "SNAP", wire.PacketObserverInfo: "OBSERVERINFO", wire.PacketLeaderInfo: "LEADERINFO",
	wire.PacketAckEpoch: "ACKEPOCH", wire.PacketInformAndActivate: "INFORMANDACTIVATE",
}

var opNames = map[wire.OpCode]string{
	wire.OpCreateSession: "createSession", wire.OpCloseSession: "closeSession", wire.OpError: "error", wire.OpReconfig: "reconfig",
	wire.OpCreate: "create", wire.OpDelete: "delete", wire.OpSetData: "set", wire.OpExists: "exists", wire.OpGetData: "get",
	wire.OpGetChildren: "list", wire.OpSync: "sync", wire.OpPing: "ping", wire.OpSetWatches: "setWatches",
	wire.OpSetACL: "setACL", wire.OpCheck: "check", wire.OpMulti: "multi", wire.OpSetWatches2: "setWatches2",
	wire.OpAddWatch: "addWatch", wire.OpRemoveWatches: "removeWatches",
}

var codeNames = map[wire.Code]string{
	wire.OK: "ok", wire.NoNode: "no node", wire.NodeExists: "node exists", wire.BadVersion: "bad version",
	wire.SessionExpired: "session expired", wire.NoAuth: "no auth", wire.Unimplemented: "unimplemented", wire.NotEmpty: "not empty",
}

func describeCode(c wire.Code) string {
	if name, known := codeNames[c]; known {
		return name
	}
	return fmt.Sprint("error ", c)
}

func describeCall(c *call) string {
	describe := func(o wire.Operation) string {
		return strings.TrimSpace(fmt.Sprintf("%s %s %.12s", opNames[o.Op], o.Path, o.Data))
	}
	parts := []string{describe(c.Operation)}
	if c.subscription.recursive {
		parts = append(parts, "and below")
	}
	if c.Op == wire.OpMulti {
		for _, step := range c.steps {
			parts = append(parts, describe(step))
		}
	}
	return strings.Join(parts, ", ")
}

func describeNotification(n wire.Notification) string {
	state := [...]string{"LOOKING", "FOLLOWING", "LEADING", "OBSERVING"}[n.State]
	vote := fmt.Sprintf("for %d at epoch %d zxid %v", n.Vote.Leader, n.Vote.Epoch, n.Vote.Zxid)
	if n.Vote.Zxid < 0 {
		vote = "with no vote"
	}
	return fmt.Sprintf("%s round %d %s", state, n.Round, vote)
}

func describePacket(p wire.Packet) string {
	switch name := packetNames[p.Type]; {
	case p.Type == wire.PacketProposal || p.Type == wire.PacketInform:
		return name + " " + describeTxn(p.Data)
	case p.Type == wire.PacketRequest:
		w, _ := new(wire.WriteDecoder).Decode(p)
		return fmt.Sprintf("%s %s of %v xid %d", name, opNames[w.Op], w.Session, w.Xid)
	case p.Zxid == wire.NoZxid:
		return name
	default:
		return name + " " + p.Zxid.String()
	}
}

func describeTxn(t wire.Txn) string {
	return fmt.Sprintf("%v %s of %v xid %d", t.Zxid(), opNames[t.Op()], t.Session(), t.Cxid())
}

func (w *world) describeMembers() {
	for _, machine := range w.machines {
		if m := machine.member; m != nil {
			known := m.replica.Membership()
			m.say("is left %s and %s at epoch %d and zxid %v, with the voters %v of version %v",
				m.status.Role, m.status.State, m.status.Epoch, m.disk.last, known.Active.Voters(), known.Active.Version())
			if known.Pending != nil {
				m.say("has the voters %v of version %v pending", known.Pending.Voters(), known.Pending.Version())
			}
		}
	}
}

var numbers = regexp.MustCompile(`0x[0-9a-f]+|[0-9]+`)

// countCause counts why something happened, whatever the members and zxids involved.
func (w *world) countCause(what, cause string) {
	w.stats[what+": "+numbers.ReplaceAllString(cause, "N")]++
}

// memberLog puts a member's own log in the trace, and counts why its roles end.
type memberLog struct{ *process }

func (l memberLog) Info(_ int, message string, pairs ...any) {
	if l.trace != nil {
		l.say("* %s%s", message, describePairs(pairs))
	}
	if i := slices.Index(pairs, "cause"); message == "Looking for a leader" {
		l.countCause("role ended", pairs[i+1].(string))
	}
}

func describePairs(pairs []any) string {
	var text []byte
	for pair := range slices.Chunk(pairs, 2) {
		text = fmt.Appendf(text, ", %v: %v", pair...)
	}
	return strings.ReplaceAll(string(text), "\n", " ")
}

func (l memberLog) Error(err error, message string, _ ...any) {
	l.must(fmt.Errorf("%s: %w", message, err))
}
func (l memberLog) Init(logr.RuntimeInfo)          {}
func (l memberLog) Enabled(int) bool               { return true }
func (l memberLog) WithValues(...any) logr.LogSink { return l }
func (l memberLog) WithName(string) logr.LogSink   { return l }
