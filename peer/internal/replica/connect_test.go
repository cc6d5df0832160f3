package replica_test

import (
	"testing"

	"github.com/zkensemble/zkensemble/peer/internal/acl"
	"github.com/zkensemble/zkensemble/peer/internal/session"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// Apache's passwords can be computed, and a clock that was set back gives an expired session's ID again.
func TestANewSessionDoesNotTakeAnIDThatAnotherConnectionAsksFor(t *testing.T) {
	s := newSubject(t, oneVoter)
	next := s.connect().Session().Session + 1
	password := session.Passwords{}.Issue(next)
	resume := wire.ConnectRequest{Timeout: 30000, Session: next, Password: password[:]}
	early := s.Connect(resume, []wire.Identity{{Scheme: acl.IP, ID: "127.0.0.1"}}, func(bool) {})
	if early.Queued() != 1 {
		t.Fatalf("the resume did not wait for the leader: %v", early.TakeOutput(nil).End)
	}
	if got := s.connect().Session().Session; got == next || got == 0 || early.TakeOutput(nil).End == nil {
		t.Errorf("the new session is %v, and the resume of %v must be refused", got, next)
	}
}
