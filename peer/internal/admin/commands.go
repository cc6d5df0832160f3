package admin

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/zkensemble/zkensemble/peer/adminapi"
	"github.com/zkensemble/zkensemble/peer/quorum"
)

// An object is a JSON object whose keys Apache has fixed.
type object map[string]any

func objectOf(fields []field) object {
	o := make(object, len(fields))
	for _, f := range fields {
		o[f.key] = f.value
	}
	return o
}

// A call is one request for a command.
type call struct {
	*report
	w       http.ResponseWriter
	request *http.Request
}

// A command is one of the AdminServer's.
type command struct {
	// names are its name, then its aliases.
	names string
	// guarded is set if it changes something, or reveals paths or session ids, from which passwords may follow.
	guarded bool
	// always is set if a member that is not serving answers too.
	always bool
	// answer returns nil if it has written a response of its own.
	answer func(call) object
}

var commands = []command{
	{names: "configuration conf config", guarded: true, answer: call.configuration},
	{names: "connection_stat_reset crst", guarded: true, answer: func(c call) object {
		c.member.ResetConnectionStats()
		return object{}
	}},
	{names: "connections cons", guarded: true, answer: func(c call) object { return c.withConnections(object{}, true) }},
	{names: "dirs", answer: func(c call) object { return objectOf(c.dirs()) }},
	{names: "dump", guarded: true, answer: func(c call) object {
		sessions := c.sessions()
		return object{"expiry_time_to_session_ids": expiries(sessions), "session_id_to_ephemeral_paths": ephemerals(sessions)}
	}},
	{names: "environment env envi", always: true, answer: func(call) object { return objectOf(environment()) }},
	{names: "get_trace_mask gtmk", always: true, answer: func(c call) object { return object{"tracemask": c.traceMask.Load()} }},
	{names: "hash", answer: call.hash},
	{names: "initial_configuration icfg", guarded: true, answer: call.initialConfiguration},
	{names: "is_read_only isro", answer: func(c call) object { return object{"read_only": c.stats.ReadOnly} }},
	{names: "last_snapshot lsnp", answer: call.lastSnapshot},
	{names: "leader lead", answer: call.leader},
	{names: "monitor mntr", always: true, answer: func(c call) object { return objectOf(c.monitor()) }},
	// No counters are kept for an observer's link, so there are none to reset.
	{names: "observer_connection_stat_reset orst", guarded: true, answer: func(call) object { return object{} }},
	{names: "observers obsr", answer: call.observers},
	{names: "restore rest", guarded: true, always: true, answer: func(c call) object { return c.fail(http.StatusNotImplemented, errRestore) }},
	{names: "ruok", answer: func(call) object { return object{} }},
	{names: "server_stats srvr", answer: call.serverStats},
	{names: "set_trace_mask stmk", guarded: true, always: true, answer: call.setTraceMask},
	{names: "snapshot snap", guarded: true, answer: call.snapshot},
	{names: "stat_reset srst", guarded: true, answer: func(c call) object {
		c.member.ResetStats()
		return object{}
	}},
	{names: "stats stat", answer: func(c call) object { return c.withConnections(c.serverStats(), false) }},
	{names: "system_properties sysp", always: true, answer: func(call) object { return objectOf(environment()) }},
	{names: "voting_view", answer: call.votingView},
	{names: "watch_summary wchs", answer: func(c call) object {
		connections, paths, watches := c.member.WatchSummary()
		return object{"num_connections": connections, "num_paths": paths, "num_total_watches": watches}
	}},
	{names: "watches wchc", guarded: true, answer: func(c call) object { return object{"session_id_to_watched_paths": c.watchesBySession()} }},
	{names: "watches_by_path wchp", guarded: true, answer: func(c call) object { return object{"path_to_session_ids": c.watchesByPath()} }},
	{names: "zabstate", always: true, answer: call.zab},
}

func (c command) name() string { return strings.Fields(c.names)[0] }

func (s *Server) listCommands(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	for _, c := range commands {
		link := url.URL{Path: s.config.Admin.CommandURL + "/" + c.name()}
		fmt.Fprintf(w, "<a href=\"%s\">%s</a>\n<br/>\n", link.EscapedPath(), c.name())
	}
}

// runCommand reports an unknown command or a member that is not serving with status 200, as Apache does.
func (s *Server) runCommand(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("name")
	i := slices.IndexFunc(commands, func(c command) bool { return slices.Contains(strings.Fields(c.names), name) })
	if i < 0 {
		writeJSON(w, http.StatusOK, object{"command": name, "error": "Unknown command: " + name})
		return
	}
	cmd := commands[i]
	r.SetPathValue("name", cmd.name())
	c := call{w: w, request: r}
	if cmd.guarded && !s.admits(r) {
		c.fail(http.StatusUnauthorized, errNotAdmitted)
		return
	}
	if c.report = s.report(); !cmd.always && !c.serving() {
		c.fail(http.StatusOK, errors.New(notServing)) //nolint:staticcheck // Tools match Apache's sentence.
		return
	}
	if answer := cmd.answer(c); answer != nil {
		answer["command"], answer["error"] = cmd.name(), nil
		writeJSON(w, http.StatusOK, answer)
	}
}

func (c call) fail(status int, err error) object {
	writeJSON(c.w, status, object{"command": c.request.PathValue("name"), "error": err.Error()})
	return nil
}

func (c call) configuration() object {
	return object{
		"client_port": portOf(c.config.ClientAddr), "data_dir": c.dataDir(), "data_log_dir": c.logDir(),
		"tick_time": c.config.TickTime.Milliseconds(), "max_client_cnxns": c.config.MaxClientCnxns,
		"min_session_timeout": c.config.MinSessionTimeout.Milliseconds(),
		"max_session_timeout": c.config.MaxSessionTimeout.Milliseconds(),
		"server_id":           c.status.ID, "client_port_listen_backlog": -1,
	}
}

// initialConfiguration gives the membership at start. Apache gives all of zoo.cfg, which can hold secrets.
func (c call) initialConfiguration() object {
	if c.config.Members == nil {
		return object{"initial_configuration": ""}
	}
	return object{"initial_configuration": c.config.Members.Lines()}
}

func (c call) withConnections(answer object, withSessions bool) object {
	bySecure := map[bool][]object{false: {}, true: {}}
	for _, conn := range c.connections() {
		fields := []field{
			{"remote_socket_address", javaAddress(conn.Remote)}, {"interest_ops", 1},
			{"outstanding_requests", conn.Outstanding}, {"packets_received", conn.Received}, {"packets_sent", conn.Sent},
		}
		if withSessions {
			fields = append(fields, []field{
				{"session_id", conn.Session}, {"last_operation", conn.lastOperation()},
				{"established", unixMillis(conn.Established)}, {"session_timeout", conn.Timeout},
				{"last_cxid", conn.LastXid}, {"last_zxid", conn.LastZxid}, {"last_response_time", unixMillis(conn.LastReply)},
				{"last_latency", conn.LastLatency.Milliseconds()}, {"min_latency", conn.Latency.Min.Milliseconds()},
				{"avg_latency", conn.Latency.Mean.Milliseconds()}, {"max_latency", conn.Latency.Max.Milliseconds()},
			}...)
		}
		bySecure[conn.Secure] = append(bySecure[conn.Secure], objectOf(fields))
	}
	answer["connections"], answer["secure_connections"] = bySecure[false], bySecure[true]
	return answer
}

// hash gives the present digest, where Apache lists one for every 128th transaction.
func (c call) hash() object {
	const digestVersion = 2
	d := c.member.Digest()
	return object{"digests": []object{{"zxid": d.Zxid, "digest": int64(d.Digest), "digest_version": digestVersion}}}
}

func (c call) lastSnapshot() object {
	if c.stats.LastSnapshotTime.IsZero() {
		return object{"zxid": "ffffffffffffffff", "timestamp": -1}
	}
	return object{"zxid": strconv.FormatInt(int64(c.stats.LastSnapshot), 16), "timestamp": c.stats.LastSnapshotTime.Unix()}
}

func (c call) leader() object {
	if c.members == nil || c.status.Leader == nil {
		return c.fail(http.StatusOK, errors.New("server is not initialized"))
	}
	leader, _ := c.members.Member(*c.status.Leader)
	return object{"is_leader": c.leads(), "leader_id": *c.status.Leader, "leader_ip": leader.Host}
}

func (c call) observers() object {
	list := []object{}
	for _, l := range c.syncedLearners(true) {
		list = append(list, object{"sid": l.ID})
	}
	return object{"synced_observers": len(list), "observers": list}
}

func (s Sizes) object() object {
	s = s.orUnset()
	return object{"last_buffer_size": s.Last, "min_buffer_size": s.Min, "max_buffer_size": s.Max}
}

func (c call) serverStats() object {
	s := c.stats
	answer := object{
		"version": Version, "read_only": s.ReadOnly, "node_count": s.Nodes, "client_response": Sizes{}.object(),
		"server_stats": object{
			"packets_sent": s.Sent, "packets_received": s.Received, "outstanding_requests": s.Outstanding,
			"min_latency": s.Latency.Min.Milliseconds(), "avg_latency": meanMillis(s.Latency), "max_latency": s.Latency.Max.Milliseconds(),
			"server_state": c.mode(), "last_processed_zxid": c.status.Zxid, "num_alive_client_connections": s.Connections,
			"data_dir_size": c.dataDir().size(), "log_dir_size": c.logDir().size(), "uptime": time.Since(c.started).Milliseconds(),
		},
	}
	if c.leads() {
		answer["proposal_stats"] = s.Proposals.object()
	}
	return answer
}

func (c call) setTraceMask() object {
	text := c.request.URL.Query().Get("traceMask")
	mask, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return c.fail(http.StatusOK, fmt.Errorf("setTraceMask requires long traceMask argument, got %q", text))
	}
	c.traceMask.Store(mask)
	return object{"tracemask": mask}
}

func (c call) votingView() object {
	view := map[quorum.ServerID]object{}
	if c.members != nil {
		for _, id := range c.members.Voters() {
			m, _ := c.members.Member(id)
			view[id] = object{
				"server_addresses": []string{m.QuorumAddr()}, "election_addresses": []string{m.ElectionAddr()},
				"client_address": m.ClientAddr(), "learner_type": m.Role.String(),
			}
		}
	}
	return object{"current_config": view}
}

func (c call) zab() object {
	if c.members == nil {
		return object{"voting": false, "zabstate": ""}
	}
	self, zxid := c.self(), c.status.Zxid
	addresses := func(addr string) object { return object{"all_addresses": []string{addr}, "one": addr} }
	return object{
		"myid": c.status.ID, "is_leader": c.leads(), "voting": c.members.IsVoter(c.status.ID), "zabstate": c.zabState(),
		"quorum_address": addresses(self.QuorumAddr()), "election_address": addresses(self.ElectionAddr()),
		"client_address": cmp.Or(self.ClientAddr(), c.config.ClientAddr),
		"last_zxid":      zxid.String(), "zab_epoch": zxid.Epoch(), "zab_counter": zxid.Counter(),
	}
}

// snapshot sends the state as a snapshot file, straight from memory. With streaming=false it saves one instead.
func (c call) snapshot() object {
	if !c.snapshotting.CompareAndSwap(false, true) {
		return c.fail(http.StatusTooManyRequests, errSnapshotting)
	}
	defer c.snapshotting.Store(false)
	if query := c.request.URL.Query(); query.Has("streaming") && !strings.EqualFold(query.Get("streaming"), "true") {
		zxid, err := c.member.SaveSnapshot(c.request.Context())
		if err != nil {
			return c.fail(statusOf(err), err)
		}
		c.w.Header()[adminapi.HeaderZxid] = []string{zxid.String()}
		return object{}
	}
	if err := c.streamSnapshot(c.w); err != nil {
		return c.fail(statusOf(err), err)
	}
	return nil
}
