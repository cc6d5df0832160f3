package session

import (
	"time"

	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// bucket numbers the ticks of the clock.
type bucket int64

type lease struct {
	due   bucket // when the session expires unless it is touched
	filed bucket // where the tracker will next look at it; never after due
}

// Tracker is the leader's record of when each session expires. Deadlines are rounded up to a tick.
// A touch only moves the deadline, and a session is refiled when its old bucket comes up, so touches cost no list work.
type Tracker struct {
	tick    time.Duration
	next    bucket
	leases  map[wire.SessionID]lease
	buckets map[bucket][]wire.SessionID
}

// NewTracker returns a tracker with no sessions.
func NewTracker(tick, now time.Duration) *Tracker {
	return &Tracker{
		tick: tick, next: bucket(now / tick),
		leases: map[wire.SessionID]lease{}, buckets: map[bucket][]wire.SessionID{},
	}
}

// Add starts tracking a session, or touches it if it is tracked already.
func (t *Tracker) Add(s wire.Touch, now time.Duration) {
	l, tracked := t.leases[s.Session]
	l.due = bucket((now+time.Duration(s.Timeout)*time.Millisecond)/t.tick) + 1
	if !tracked || l.due < l.filed {
		l = t.file(s.Session, l)
	}
	t.leases[s.Session] = l
}

// Touch gives a session its full timeout again, unless it has expired or closed.
func (t *Tracker) Touch(s wire.Touch, now time.Duration) {
	if _, tracked := t.leases[s.Session]; tracked {
		t.Add(s, now)
	}
}

// Deadline returns when a session will expire unless it is touched.
func (t *Tracker) Deadline(id wire.SessionID) (time.Duration, bool) {
	l, tracked := t.leases[id]
	return time.Duration(l.due) * t.tick, tracked
}

// Remove stops tracking a session.
func (t *Tracker) Remove(id wire.SessionID) { delete(t.leases, id) }

// Expire removes and returns the sessions whose time has run out.
func (t *Tracker) Expire(now time.Duration) (expired []wire.SessionID) {
	for ; t.next <= bucket(now/t.tick); t.next++ {
		for _, id := range t.buckets[t.next] {
			switch l, tracked := t.leases[id]; {
			case !tracked || l.filed != t.next:
			case l.due > t.next:
				t.leases[id] = t.file(id, l)
			default:
				t.Remove(id)
				expired = append(expired, id)
			}
		}
		delete(t.buckets, t.next)
	}
	return expired
}

func (t *Tracker) file(id wire.SessionID, l lease) lease {
	l.filed = max(l.due, t.next)
	t.buckets[l.filed] = append(t.buckets[l.filed], id)
	return l
}
