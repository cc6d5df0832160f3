package admin

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/zkensemble/zkensemble/peer/adminapi"
	"github.com/zkensemble/zkensemble/peer/internal/acl"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
	"github.com/zkensemble/zkensemble/peer/quorum"
)

// A report is the member at one moment, in Apache's terms. The words and the commands each present it in their way.
type report struct {
	*Server
	status adminapi.Status
	stats  Stats
	// members is nil for a standalone server.
	members *quorum.Config
}

func (s *Server) report() *report {
	r := &report{Server: s, stats: s.member.Stats(), members: s.config.Members}
	r.status, _ = s.member.Status()
	if inForce, err := quorum.Parse(r.status.Membership); err == nil && r.members != nil {
		r.members = inForce
	}
	return r
}

// A field is a named value of one of the types that both text and JSON can show.
type field struct {
	key   string
	value any
}

func (r *report) serving() bool { return r.status.State == adminapi.Serving || r.stats.ReadOnly }

func (r *report) mode() string {
	switch {
	case r.stats.ReadOnly:
		return "read-only"
	case r.members == nil:
		return "standalone"
	default:
		return strings.ToLower(string(r.status.Role))
	}
}

func (r *report) leads() bool { return r.mode() == "leader" }

func (r *report) zabState() string {
	switch r.status.State {
	case adminapi.Serving:
		return "broadcast"
	case adminapi.Syncing:
		return "synchronization"
	default:
		return "election"
	}
}

func (r *report) peerState() string {
	doing := map[adminapi.Role]string{adminapi.Leader: "leading", adminapi.Follower: "following", adminapi.Observer: "observing"}
	if verb, ok := doing[r.status.Role]; ok {
		return verb + " - " + r.zabState()
	}
	return "looking"
}

// self is this member's server line.
func (r *report) self() quorum.Member {
	if r.members != nil {
		if m, ok := r.members.Member(r.status.ID); ok {
			return m
		}
	}
	return r.config.Self
}

// portOf gives -1 for no address.
func portOf(addr string) int {
	_, text, _ := net.SplitHostPort(addr)
	if port, err := strconv.Atoi(text); err == nil {
		return port
	}
	return -1
}

func (r *report) syncedLearners(observers bool) []adminapi.Learner {
	return slices.DeleteFunc(slices.Clone(r.status.Learners), func(l adminapi.Learner) bool { return !l.Synced || l.Observer != observers })
}

func (r *report) monitor() []field {
	s := r.stats
	var files syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files)
	open, _ := os.ReadDir("/dev/fd")
	fields := []field{
		{"version", Version}, {"server_state", r.mode()},
		{"avg_latency", meanMillis(s.Latency)}, {"max_latency", s.Latency.Max.Milliseconds()}, {"min_latency", s.Latency.Min.Milliseconds()},
		{"packets_received", s.Received}, {"packets_sent", s.Sent},
		{"num_alive_connections", s.Connections}, {"outstanding_requests", s.Outstanding},
		{"znode_count", s.Nodes}, {"watch_count", s.Watches}, {"ephemerals_count", s.Ephemerals},
		{"global_sessions", s.Sessions}, {"approximate_data_size", s.DataSize},
		{"open_file_descriptor_count", len(open)}, {"max_file_descriptor_count", files.Cur},
		{"uptime", time.Since(r.started).Milliseconds()},
	}
	if r.members != nil {
		fields = append(fields, field{"peer_state", r.peerState()}, field{"quorum_size", len(r.members.Voters())})
	}
	if !r.leads() {
		return fields
	}
	proposals := s.Proposals.orUnset()
	return append(fields,
		field{"learners", len(r.status.Learners)},
		field{"followers", len(r.status.Learners)}, // The older name, without which Solr misses the observers.
		field{"synced_followers", len(r.syncedLearners(false))}, field{"synced_observers", len(r.syncedLearners(true))},
		field{"pending_syncs", s.PendingSyncs}, field{"last_proposal_size", proposals.Last},
		field{"min_proposal_size", proposals.Min}, field{"max_proposal_size", proposals.Max})
}

func (s Sizes) orUnset() Sizes {
	if s == (Sizes{}) {
		return Sizes{-1, -1, -1}
	}
	return s
}

// meanMillis has at most four decimals, at least one, and never an exponent.
func meanMillis(l Latency) json.Number {
	text := strconv.FormatFloat(math.Round(float64(l.Mean)/100)/1e4, 'f', -1, 64)
	if !strings.Contains(text, ".") {
		text += ".0"
	}
	return json.Number(text)
}

func environment() []field {
	host, _ := os.Hostname()
	return []field{
		{"zookeeper.version", Version}, {"host.name", cmp.Or(host, "<NA>")}, {"go.version", runtime.Version()},
		{"os.name", runtime.GOOS}, {"os.arch", runtime.GOARCH},
	}
}

// A directory is where snapshots or logs are.
type directory string

func directoryUnder(root string) directory {
	path := filepath.Join(root, "version-2")
	absolute, _ := filepath.Abs(path)
	return directory(cmp.Or(absolute, path))
}

func (r *report) dataDir() directory { return directoryUnder(r.config.DataDir) }

func (r *report) logDir() directory {
	return directoryUnder(cmp.Or(r.config.DataLogDir, r.config.DataDir))
}

// size leaves out what it cannot read, such as a file that is purged meanwhile.
func (d directory) size() (total int64) {
	entries, _ := os.ReadDir(string(d))
	for _, e := range entries {
		if info, err := e.Info(); err == nil && info.Mode().IsRegular() {
			total += info.Size()
		}
	}
	return total
}

func (r *report) dirs() []field {
	return []field{{"datadir_size", r.dataDir().size()}, {"logdir_size", r.logDir().size()}}
}

func (r *report) connections() []Connection {
	all := r.member.Connections()
	slices.SortFunc(all, func(a, b Connection) int { return a.Remote.Compare(b.Remote) })
	return all
}

func (r *report) sessions() []Session {
	all := r.member.Sessions()
	slices.SortFunc(all, func(a, b Session) int { return cmp.Compare(a.ID, b.ID) })
	return all
}

// expiries groups sessions by the millisecond of their deadline, if the member knows it.
func expiries(sessions []Session) map[wire.Timestamp][]wire.SessionID {
	sets := map[wire.Timestamp][]wire.SessionID{}
	for _, s := range sessions {
		if at := wire.Timestamp(s.Expires.UnixMilli()); !s.Expires.IsZero() {
			sets[at] = append(sets[at], s.ID)
		}
	}
	return sets
}

func ephemerals(sessions []Session) map[wire.SessionID][]string {
	owned := map[wire.SessionID][]string{}
	for _, s := range sessions {
		if len(s.Ephemerals) > 0 {
			owned[s.ID] = s.Ephemerals
		}
	}
	return owned
}

func (r *report) watchesBySession() map[wire.SessionID][]string {
	groups := map[wire.SessionID][]string{}
	for _, w := range r.member.Watches() {
		groups[w.Session] = append(groups[w.Session], w.Path)
	}
	return groups
}

func (r *report) watchesByPath() map[string][]wire.SessionID {
	groups := map[string][]wire.SessionID{}
	for _, w := range r.member.Watches() {
		groups[w.Path] = append(groups[w.Path], w.Session)
	}
	return groups
}

// javaAddress spells an address as Java does, which never abbreviates IPv6.
func javaAddress(a netip.AddrPort) string {
	return net.JoinHostPort(acl.IPIdentity(a.Addr()).ID, fmt.Sprint(a.Port()))
}

var operationNames = map[wire.OpCode]string{
	wire.OpPing: "PING", wire.OpCreateSession: "SESS", wire.OpCloseSession: "CLOS", wire.OpSync: "SYNC",
	wire.OpCreate: "CREA", wire.OpCreate2: "CREA", wire.OpCreateContainer: "CREA", wire.OpCreateTTL: "CREA",
	wire.OpDelete: "DELE", wire.OpSetData: "SETD", wire.OpSetACL: "SETA", wire.OpReconfig: "RECO",
	wire.OpMulti: "MULT", wire.OpMultiRead: "MLTR", wire.OpExists: "EXIS", wire.OpGetData: "GETD", wire.OpGetACL: "GETA",
	wire.OpGetChildren: "GETC", wire.OpGetChildren2: "GETC", wire.OpGetAllChildrenNumber: "GETACN",
	wire.OpGetEphemerals: "GETE", wire.OpWhoAmI: "HOMI", wire.OpSetWatches: "SETW", wire.OpSetWatches2: "SETW",
	wire.OpAddWatch: "ADDW", wire.OpCheckWatches: "CHKW", wire.OpRemoveWatches: "REMW",
}

func (c Connection) lastOperation() string { return cmp.Or(operationNames[c.LastOp], "NA") }

// unixMillis gives zero for a time that has not come.
func unixMillis(t time.Time) int64 { return max(0, t.UnixMilli()) }
