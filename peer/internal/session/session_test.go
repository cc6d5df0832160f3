package session_test

import (
	"encoding/hex"
	"slices"
	"testing"
	"time"

	"github.com/zkensemble/zkensemble/peer/internal/session"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

func TestIDsAreMadeOfMemberAndTime(t *testing.T) {
	ids := session.NewIDs(2, 0xAB_12_3456_789A)
	if first, second := ids.Next(), ids.Next(); first != 0x02_123456789A_0001 || second != first+1 {
		t.Errorf("got %v and %v", first, second)
	}
	high := session.NewIDs(200, 1)
	if id := high.Next(); id >= 0 || uint64(id)>>56 != 200 {
		t.Errorf("member 200 minted %v", id)
	}
}

func TestTimeoutsAreClamped(t *testing.T) {
	limits := session.Limits{Min: 4000, Max: 40000}
	for asked, want := range map[wire.Millis]wire.Millis{-1: 4000, 3999: 4000, 9000: 9000, 40001: 40000} {
		if got := limits.Negotiate(asked); got != want {
			t.Errorf("asked for %d and got %d, not %d", asked, got, want)
		}
	}
}

func TestWithoutASecretPasswordsAreApaches(t *testing.T) {
	for _, id := range []wire.SessionID{1, 0x0100000000000001} {
		password := session.Passwords{}.Issue(id)
		if got := hex.EncodeToString(password[:]); got != "054cc74a37327db215e702e20c73f005" {
			t.Errorf("session %v has password %s", id, got)
		}
	}
}

func TestEachStepBetweenPasswordKindsKeepsSessions(t *testing.T) {
	secret := []byte("secret")
	apache := session.Passwords{Secret: secret, IssueApache: true, AcceptApache: true}
	mixed := session.Passwords{Secret: secret, AcceptApache: true}
	keyed := session.Passwords{Secret: secret}
	for name, c := range map[string]struct {
		issuer, checker session.Passwords
		want            bool
	}{
		"apache to mixed": {apache, mixed, true},
		"mixed to apache": {mixed, apache, true},
		"mixed to keyed":  {mixed, keyed, true},
		"apache to keyed": {apache, keyed, false},
		"another secret":  {keyed, session.Passwords{Secret: []byte("other")}, false},
	} {
		password := c.issuer.Issue(7)
		if got := c.checker.Accept(7, password[:]); got != c.want {
			t.Errorf("%s: accepted = %v", name, got)
		}
		if c.checker.Accept(8, password[:]) || c.checker.Accept(7, nil) {
			t.Errorf("%s: accepted another session's password, or none", name)
		}
	}
}

func TestSessionsExpireAtTheFirstTickAfterTheirTimeout(t *testing.T) {
	const ms = time.Millisecond
	tracker := session.NewTracker(1000*ms, 0)
	expect := func(now time.Duration, want ...wire.SessionID) {
		t.Helper()
		if got := tracker.Expire(now); !slices.Equal(got, want) {
			t.Errorf("at %v, %v expired, not %v", now, got, want)
		}
	}
	for id := range wire.SessionID(4) {
		tracker.Add(wire.Touch{Session: id + 1, Timeout: 4000}, 100*ms)
	}
	tracker.Touch(wire.Touch{Session: 2, Timeout: 4000}, 2500*ms)
	tracker.Remove(3)
	tracker.Touch(wire.Touch{Session: 3, Timeout: 4000}, 200*ms) // A late touch does not revive it.
	tracker.Touch(wire.Touch{Session: 4, Timeout: 2000}, 200*ms) // Its client came back asking for less.

	expect(2999 * ms)
	expect(3000*ms, 4)
	expect(4999 * ms)
	expect(5000*ms, 1)
	expect(6999 * ms)
	expect(time.Minute, 2)
}
