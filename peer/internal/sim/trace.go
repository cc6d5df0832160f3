package sim

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"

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
}

var codeNames = map[wire.Code]string{
	wire.OK: "ok", wire.NoNode: "no node", wire.NodeExists: "node exists", wire.BadVersion: "bad version",
	wire.SessionExpired: "session expired",
}

func describeCode(c wire.Code) string { return cmp.Or(codeNames[c], fmt.Sprint("error ", c)) }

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

// logger puts a member's own log in the trace.
func (p *process) logger() logr.Logger {
	if p.trace == nil {
		return logr.Discard()
	}
	plain := strings.NewReplacer(`"msg"=`, "", `"`, "")
	return funcr.New(func(_, line string) { p.say("* %s", plain.Replace(line)) }, funcr.Options{Verbosity: 1, LogInfoLevel: new("")})
}
