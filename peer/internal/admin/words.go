package admin

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// A word is one four-letter command.
type word struct {
	answer func(r *report, out *bytes.Buffer)
	// always is set if a member that is not serving answers too.
	always bool
}

var words = map[string]word{
	"conf": {answer: (*report).writeConf},
	"cons": {answer: func(r *report, out *bytes.Buffer) { r.writeConnections(out, true) }},
	"dump": {answer: (*report).writeDump},
	"isro": {answer: (*report).writeIsReadOnly, always: true},
	"srvr": {answer: func(r *report, out *bytes.Buffer) { r.writeServer(out, false) }},
	"stat": {answer: func(r *report, out *bytes.Buffer) { r.writeServer(out, true) }},
	"dirs": {answer: func(r *report, out *bytes.Buffer) { writeFields(out, "%s: %v\n", r.dirs()) }},
	"mntr": {answer: func(r *report, out *bytes.Buffer) { writeFields(out, "zk_%s\t%v\n", r.monitor()) }},
	"ruok": {answer: func(_ *report, out *bytes.Buffer) { out.WriteString("imok") }, always: true},
	"gtmk": {answer: (*report).writeTraceMask, always: true},
	"stmk": {answer: (*report).writeTraceMask, always: true},
	"envi": {always: true, answer: func(_ *report, out *bytes.Buffer) {
		out.WriteString("Environment:\n")
		writeFields(out, "%s=%v\n", environment())
	}},
	"crst": {answer: func(r *report, out *bytes.Buffer) {
		r.member.ResetConnectionStats()
		out.WriteString("Connection stats reset.\n")
	}},
	"srst": {answer: func(r *report, out *bytes.Buffer) {
		r.member.ResetStats()
		out.WriteString("Server stats reset.\n")
	}},
	"hash": {answer: func(r *report, out *bytes.Buffer) {
		d := r.member.Digest()
		fmt.Fprintf(out, "%x: %d\n", int64(d.Zxid), int64(d.Digest))
	}},
	"wchc": {answer: func(r *report, out *bytes.Buffer) {
		writeGroups(out, "%v\n", r.watchesBySession())
		out.WriteByte('\n')
	}},
	"wchp": {answer: func(r *report, out *bytes.Buffer) {
		writeGroups(out, "%v\n", r.watchesByPath())
		out.WriteByte('\n')
	}},
	"wchs": {answer: func(r *report, out *bytes.Buffer) {
		connections, paths, watches := r.member.WatchSummary()
		fmt.Fprintf(out, "%d connections watching %d paths\nTotal watches:%d\n", connections, paths, watches)
	}},
}

// IsFourLetterWord reports whether the first four bytes of a connection are a command and not a length.
func IsFourLetterWord(first []byte) bool {
	_, ok := words[string(first)]
	return ok
}

// FourLetterWord returns the answer to a word, which some tools need in one write. rest is what follows the word.
func (s *Server) FourLetterWord(name string, rest io.Reader) []byte {
	w, known := words[name]
	if !known || !s.config.AllowsWord(name) {
		return []byte(name + " is not executed because it is not in the whitelist.\n")
	}
	if name == "stmk" {
		var mask int64
		if err := binary.Read(rest, binary.BigEndian, &mask); err != nil {
			return []byte("stmk must be followed by a mask of eight bytes.\n")
		}
		s.traceMask.Store(mask)
	}
	r := s.report()
	if !w.always && !r.serving() {
		return []byte(notServing + "\n")
	}
	var out bytes.Buffer
	w.answer(r, &out)
	return out.Bytes()
}

func writeFields(out *bytes.Buffer, format string, fields []field) {
	for _, f := range fields {
		fmt.Fprintf(out, format, f.key, f.value)
	}
}

// writeGroups writes each key in order as a heading, with its items indented below.
func writeGroups[K, V string | wire.SessionID](out *bytes.Buffer, heading string, groups map[K][]V) {
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		fmt.Fprintf(out, heading, key)
		writeIndented(out, groups[key])
	}
}

func writeIndented[V string | wire.SessionID](out *bytes.Buffer, items []V) {
	for _, item := range items {
		fmt.Fprintf(out, "\t%v\n", item)
	}
}

func (r *report) writeTraceMask(out *bytes.Buffer) { fmt.Fprint(out, r.traceMask.Load()) }

func (r *report) writeIsReadOnly(out *bytes.Buffer) {
	switch {
	case r.stats.ReadOnly:
		out.WriteString("ro")
	case r.serving():
		out.WriteString("rw")
	default:
		out.WriteString("null")
	}
}

func (r *report) writeServer(out *bytes.Buffer, withClients bool) {
	s := r.stats
	fmt.Fprintf(out, "Zookeeper version: %s\n", Version)
	if s.ReadOnly {
		out.WriteString("READ-ONLY mode; serving only read-only clients\n")
	}
	if withClients {
		out.WriteString("Clients:\n")
		r.writeConnections(out, false)
	}
	fmt.Fprintf(out, "Latency min/avg/max: %d/%s/%d\n", s.Latency.Min.Milliseconds(), meanMillis(s.Latency), s.Latency.Max.Milliseconds())
	writeFields(out, "%s: %v\n", []field{
		{"Received", s.Received}, {"Sent", s.Sent}, {"Connections", s.Connections}, {"Outstanding", s.Outstanding},
		{"Zxid", r.status.Zxid}, {"Mode", r.mode()}, {"Node count", s.Nodes},
	})
	if p := s.Proposals.orUnset(); r.leads() {
		fmt.Fprintf(out, "Proposal sizes last/min/max: %d/%d/%d\n", p.Last, p.Min, p.Max)
	}
}

func (r *report) writeConnections(out *bytes.Buffer, withSessions bool) {
	for _, c := range r.connections() {
		fmt.Fprintf(out, " /%s[1](queued=%d,recved=%d,sent=%d", javaAddress(c.Remote), c.Outstanding, c.Received, c.Sent)
		if withSessions && c.Session != 0 {
			writeFields(out, ",%s=%v", []field{
				{"sid", c.Session}, {"lop", c.lastOperation()}, {"est", unixMillis(c.Established)}, {"to", c.Timeout},
				{"lcxid", fmt.Sprintf("%#x", max(0, c.LastXid))}, {"lzxid", c.LastZxid}, {"lresp", unixMillis(c.LastReply)},
				{"llat", c.LastLatency.Milliseconds()}, {"minlat", c.Latency.Min.Milliseconds()},
				{"avglat", c.Latency.Mean.Milliseconds()}, {"maxlat", c.Latency.Max.Milliseconds()},
			})
		}
		out.WriteString(")\n")
	}
	out.WriteByte('\n')
}

func (r *report) writeConf(out *bytes.Buffer) {
	c, self := &r.config, r.self()
	writeFields(out, "%s=%v\n", []field{
		{"clientPort", portOf(c.ClientAddr)}, {"secureClientPort", portOf(c.SecureClientAddr)},
		{"dataDir", r.dataDir()}, {"dataDirSize", r.dataDir().size()}, {"dataLogDir", r.logDir()}, {"dataLogSize", r.logDir().size()},
		{"tickTime", c.TickTime.Milliseconds()}, {"maxClientCnxns", c.MaxClientCnxns},
		{"minSessionTimeout", c.MinSessionTimeout.Milliseconds()}, {"maxSessionTimeout", c.MaxSessionTimeout.Milliseconds()},
		{"clientPortListenBacklog", -1}, {"serverId", r.status.ID},
	})
	if r.members == nil {
		return
	}
	writeFields(out, "%s=%v\n", []field{
		{"initLimit", c.InitLimit}, {"syncLimit", c.SyncLimit}, {"electionAlg", 3},
		{"electionPort", self.ElectionPort}, {"quorumPort", self.QuorumPort}, {"peerType", int(self.Role)},
	})
	fmt.Fprintf(out, "membership: \n%s", r.members)
}

func (r *report) writeDump(out *bytes.Buffer) {
	sessions := r.sessions()
	out.WriteString("SessionTracker dump:\n")
	if sets := expiries(sessions); len(sets) > 0 {
		fmt.Fprintf(out, "Session Sets (%d)/(%d):\n", len(sets), len(sessions))
		for _, at := range slices.Sorted(maps.Keys(sets)) {
			fmt.Fprintf(out, "%d expire at %s:\n", len(sets[at]), time.UnixMilli(int64(at)).UTC().Format("Mon Jan 02 15:04:05 MST 2006"))
			writeIndented(out, sets[at])
		}
	} else {
		fmt.Fprintf(out, "Global Sessions(%d):\n", len(sessions))
		for _, s := range sessions {
			fmt.Fprintf(out, "%v\t%dms\n", s.ID, s.Timeout)
		}
	}
	owned, connections := ephemerals(sessions), r.connections()
	fmt.Fprintf(out, "ephemeral nodes dump:\nSessions with Ephemerals (%d):\n", len(owned))
	writeGroups(out, "%v:\n", owned)
	fmt.Fprintf(out, "Connections dump:\nConnections Sets (1)/(%d):\n", len(connections))
	for _, c := range connections {
		fmt.Fprintf(out, "\tip: /%s sessionId: %v\n", javaAddress(c.Remote), c.Session)
	}
}
