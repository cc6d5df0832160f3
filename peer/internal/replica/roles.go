package replica

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/zkensemble/zkensemble/peer/adminapi"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
	"github.com/zkensemble/zkensemble/peer/internal/zab"
	"github.com/zkensemble/zkensemble/peer/quorum"
)

const (
	// quickRetries is how many roles may fail in a row before the member pauses between attempts.
	quickRetries = 3
	longestPause = time.Second
)

var errNoSupport = errors.New("the election's result lost its support")

// seeking is the time between losing a leader and serving under the next.
type seeking struct {
	cause    error
	since    time.Duration
	failures int
	// deposed means that this member was the leader.
	deposed bool
	// looking is false while the election is paused, until the disk is idle and lookAt has come.
	looking   bool
	lookAt    time.Duration
	appointed *wire.Vote
	// early are learners that decided before this member did.
	early []earlyLearner
	// addresses are where other zkpeers say that they take learners.
	addresses map[quorum.ServerID]string
	// nextReport is when to say again what an empty member is waiting for.
	nextReport time.Duration
}

type earlyLearner struct {
	link zab.Link
	info wire.LearnerInfo
}

func (s *seeking) begin(cause error, now time.Duration) {
	s.cause, s.since, s.failures, s.nextReport = cause, now, 0, now+longestPause
}

// advance flushes the present role, or moves to the next. It reports whether there may be more to do.
func (r *Replica) advance() bool {
	switch {
	case r.primary != nil:
		leader := r.primary.leader
		if !leader.Established() && r.election.Stuck() {
			leader.Resign(errNoSupport)
		}
		leader.Flush()
		return r.endRole(leader.Err(), leader.Established(), true)
	case r.learner != nil:
		if !r.learner.Answered() && r.election.Stuck() {
			r.learner.Stop(errNoSupport)
		}
		r.resumeIfCaughtUp()
		r.learner.Flush()
		return r.endRole(r.learner.Err(), r.learner.UpToDate(), r.learner.Native())
	default:
		return !r.stopping && r.seek()
	}
}

// endRole goes back to seeking if the role has ended, and reports whether it had.
func (r *Replica) endRole(cause error, served, nativeLeader bool) bool {
	if cause == nil {
		return false
	}
	s, now := &r.seeking, r.node.Now
	led := r.primary != nil
	if led {
		r.primary.abandon(cause)
	}
	r.primary, r.learner = nil, nil
	if served {
		s.begin(cause, now)
		s.deposed = led
		r.suspendService(nativeLeader && !r.stopping, cause)
	} else if s.failures++; s.failures > quickRetries && s.failures&(s.failures-1) == 0 {
		r.log.Info("Cannot join a quorum", "attempts", s.failures, "cause", cause.Error())
	}
	if r.stopping {
		r.closeClients(errStopping)
	}
	if successor, named := errors.AsType[zab.SuccessorError](cause); named {
		s.appointed = &successor.Vote
	}
	r.log.V(1).Info("Looking for a leader", "cause", cause.Error())
	r.lookAgain()
	s.lookAt = now + min(time.Duration(max(s.failures-quickRetries, 0))*TickEvery, longestPause)
	return true
}

func (r *Replica) lookAgain() {
	r.election.Pause()
	r.seeking.looking = false
}

// seek takes the election as far as it can go, and reports whether anything changed.
func (r *Replica) seek() bool {
	s, n := &r.seeking, &r.node
	leader, decided := r.election.Leader()
	switch {
	case !s.looking && (!n.Journal.Idle() || n.Now < s.lookAt):
		return false // A vote must say what is on disk, and a member whose disk has stalled should not win.
	case !s.looking && s.appointed != nil:
		r.election.Appoint(*s.appointed)
		s.looking, s.appointed = true, nil
	case !s.looking:
		r.announce()
		r.election.Look(n.CurrentEpoch, n.Position(), n.Now)
		s.looking = true
	case decided && leader == n.ID:
		r.lead()
	case decided:
		r.learn(leader)
	case n.Empty && r.mayFound && r.election.AllEmpty():
		r.found()
		r.lookAgain()
	case r.election.Stuck():
		r.lookAgain()
	default:
		r.reportWaiting()
		return false
	}
	return true
}

func (r *Replica) reportWaiting() {
	if s, now := &r.seeking, r.node.Now; now >= s.nextReport {
		s.nextReport = now + min(now-s.since, time.Minute)
		r.log.Info("Waiting for a quorum", "empty", r.node.Empty, "unheard", r.election.Unheard(), "cause", s.cause.Error())
	}
}

func (r *Replica) lead() {
	r.checkHold()
	r.primary = &primary{r: r}
	r.primary.leader = zab.Lead(&r.node, r.primary)
	for _, early := range r.seeking.early {
		r.primary.leader.Accept(early.link, early.info)
	}
	r.seeking.early = nil
}

func (r *Replica) learn(leader quorum.ServerID) {
	r.dismissEarly(func(earlyLearner) bool { return true })
	addr, known := r.seeking.addresses[leader]
	for _, m := range r.node.Membership.Members() {
		if m.ID == leader {
			addr, known = m.QuorumAddr(), true
		}
	}
	r.learner = zab.Learn(&r.node, backup{r}, leader, r.net.Dial(leader, addr))
	if !known {
		r.learner.Stop(fmt.Errorf("the address of member %d is not known", leader))
	}
}

func (r *Replica) dismissEarly(match func(earlyLearner) bool) {
	r.seeking.early = slices.DeleteFunc(r.seeking.early, func(e earlyLearner) bool {
		dismissed := match(e)
		if dismissed {
			e.link.Close()
		}
		return dismissed
	})
}

// elected records the end of an election.
func (r *Replica) elected(epoch wire.Epoch) {
	r.election.Established(epoch)
	leader, _ := r.election.Leader()
	e := &adminapi.Election{Cause: r.seeking.cause.Error(), Leader: leader, Epoch: epoch, Duration: r.node.Now - r.seeking.since}
	e.Ended, e.Deposed = adminapi.TimeOf(r.wall), r.seeking.deposed
	r.lastElection = e
	r.timings.Elections.Observe(e.Duration)
	r.log.Info("Elected", "leader", e.Leader, "epoch", e.Epoch, "took", e.Duration.String(), "cause", e.Cause)
}
