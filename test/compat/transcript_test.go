//go:build compat

package compat

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/zkensemble/zkensemble/test/internal/cluster"
	"github.com/zkensemble/zkensemble/test/internal/zkraw"
)

const actors = 3

// A stage has a few sessions take turns on one member, and writes down all that they are told,
// in a form that does not depend on the member's clock, session ids or zxids.
type stage struct {
	t        *testing.T
	member   *cluster.Member
	sessions [actors]session
	lines    []string
	zxids    map[int64]string
	owners   map[int64]string
}

// perform runs a script on m and returns its transcript, one line for each request.
func perform(t *testing.T, m *cluster.Member, script func(*stage)) []string {
	t.Helper()
	s := &stage{t: t, member: m, zxids: map[int64]string{0: "0", -1: "-1"}, owners: map[int64]string{0: "nobody"}}
	for who := range actors {
		s.enter(who)
	}
	script(s)
	for _, session := range s.sessions {
		session.end()
	}
	return s.lines
}

// wantSameTranscript runs a script on both members.
func wantSameTranscript(t *testing.T, reference, m *cluster.Member, script func(*stage)) {
	t.Helper()
	want, got := perform(t, reference, script), perform(t, m, script)
	differences := 0
	for i := 0; i < min(len(want), len(got)) && differences < 3; i++ {
		if want[i] != got[i] {
			t.Errorf("request %d\nApache: %s\n  ours: %s", i, want[i], got[i])
			differences++
		}
	}
	if len(want) != len(got) || len(want) == 0 {
		t.Errorf("%d requests on Apache, %d on ours", len(want), len(got))
	}
}

func (s *stage) enter(who int) {
	s.sessions[who] = connect(s.t, s.member)
	s.owners[s.sessions[who].Session.ID] = fmt.Sprint("session", len(s.owners))
}

// reconnect moves a session to a new connection, which has no watches or identities.
func (s *stage) reconnect(who int) {
	s.sessions[who].Close()
	s.sessions[who] = resume(s.t, s.member, s.sessions[who].Session)
	s.align(who) // zkpeer logs a resume and Apache does not.
}

// align gives either kind of server a new zxid, with a write that fails.
func (s *stage) align(who int) { s.do(who, zkraw.Delete("/nothing", zkraw.AnyVersion)) }

// do sends a request, and records its reply and the events that anybody got because of it.
func (s *stage) do(who int, req zkraw.Request) {
	s.t.Helper()
	s.doAs(who, fmt.Sprintf("%.200q", req.Body), req)
}

// doAs is do for a request whose bytes differ from server to server.
func (s *stage) doAs(who int, description string, req zkraw.Request) {
	s.t.Helper()
	line := fmt.Sprintf("%d sends %d %s:", who, req.Op, description)
	reply, err := s.sessions[who].Do(req)
	if hungUp(err) {
		s.lines = append(s.lines, line+" hung up")
		s.reconnect(who)
		return
	}
	check(s.t, err)
	if reply.Err == zkraw.MarshallingError {
		// Whether a request that cannot be decoded uses a zxid depends, in Apache, on where the decoding stopped.
		reply.Zxid = 0
		defer s.align(who)
	}
	closed := req.Op == zkraw.OpCloseSession
	line += s.describeEvents(s.sessions[who].Events(), closed) + " " + s.describe(reply)
	for other, session := range s.sessions {
		if closed && other == who {
			continue
		}
		if other == who && (reply.Err == zkraw.Unimplemented || reply.Err == zkraw.AuthFailed) {
			_, err = session.Receive() // A ping could slip in before Apache hangs up.
		} else {
			_, err = session.Do(zkraw.Request{Op: zkraw.OpPing})
		}
		if other == who && hungUp(err) {
			defer s.reconnect(who)
			line += "; then hung up"
			continue
		}
		check(s.t, err)
		if events := session.Events(); len(events) > 0 {
			line += fmt.Sprintf("; %d hears%s", other, s.describeEvents(events, closed))
		}
	}
	s.lines = append(s.lines, line)
	if closed {
		s.enter(who)
	}
}

func hungUp(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}

// echoed undoes Apache's way of repeating a character beyond U+FFFF, which is not UTF-8. No valid path has one.
var echoed = strings.NewReplacer("\xed\xa0\xbd\xed\xb8\x80", "😀").Replace

// zxid names a zxid after the request at which it was first seen.
func (s *stage) zxid(z int64) string {
	s.zxids[z] = cmp.Or(s.zxids[z], fmt.Sprint("@", len(s.lines)))
	return s.zxids[z]
}

// describeEvents can sort, since Apache deletes a session's ephemeral nodes in hash order.
func (s *stage) describeEvents(events []zkraw.Event, sorted bool) string {
	var words []string
	for _, e := range events {
		words = append(words, fmt.Sprintf(" event(%d %q state %d zxid %s)", e.Type, echoed(e.Path), e.State, s.zxid(e.Zxid)))
	}
	if sorted {
		slices.Sort(words)
	}
	return strings.Join(words, "")
}

func (s *stage) describe(r zkraw.Reply) string {
	slices.Sort(r.Names)
	text := fmt.Sprintf("[op %d code %d zxid %s path %q data %.100q null %t names %q acl %v number %d",
		r.Op, r.Err, s.zxid(r.Zxid), echoed(r.Path), r.Data, r.Data == nil, r.Names, r.ACL, r.Number)
	if st := r.Stat; st != nil {
		text += fmt.Sprintf(" czxid %s mzxid %s pzxid %s timed %t versions %d/%d/%d owner %s length %d children %d",
			s.zxid(st.Czxid), s.zxid(st.Mzxid), s.zxid(st.Pzxid), 0 < st.Ctime && st.Ctime <= st.Mtime,
			st.Version, st.Cversion, st.Aversion, cmp.Or(s.owners[st.EphemeralOwner], fmt.Sprint(st.EphemeralOwner)),
			st.DataLength, st.NumChildren)
	}
	parts := []string{text}
	for _, result := range r.Results {
		parts = append(parts, s.describe(result))
	}
	return strings.Join(parts, " ") + "]"
}
