package election_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/zkensemble/zkensemble/peer/internal/election"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
	"github.com/zkensemble/zkensemble/peer/internal/zab"
	"github.com/zkensemble/zkensemble/peer/quorum"
)

const (
	self     quorum.ServerID = 2
	observer quorum.ServerID = 9
	nobody   quorum.ServerID = 0
)

// own is the vote of the member under test, unless it is empty. Its first round is 1.
var own = wire.Vote{Leader: self, Epoch: 5, Zxid: 50}

// rig is member 2's election, with a connection to every other member.
type rig struct {
	*election.Election
	now  time.Duration
	told map[quorum.ServerID][]wire.Notification
}

type step func(*rig)

type setup struct {
	voters int
	// lines are added to the membership.
	lines string
	empty bool
}

func (s setup) run(t *testing.T, steps []step) *rig {
	t.Helper()
	text := []byte("server.9=m9:1:2:observer\n" + s.lines)
	for id := range max(s.voters, 3) {
		text = fmt.Appendf(text, "server.%d=m%[1]d:1:2\n", id+1)
	}
	members, err := quorum.Parse(string(text))
	if err != nil {
		t.Fatal(err)
	}
	r := &rig{told: map[quorum.ServerID][]wire.Notification{}}
	r.Election = election.New(self, &zab.Membership{Active: members}, func(to quorum.ServerID, n wire.Notification) {
		r.told[to] = append(r.told[to], n)
	})
	for _, m := range members.Members() {
		if m.ID != self {
			r.Connected(m.ID)
		}
	}
	if s.empty {
		r.Look(0, wire.NoZxid, 0)
	} else {
		r.Look(own.Epoch, own.Zxid, 0)
	}
	for _, step := range steps {
		step(r)
	}
	return r
}

func vote(leader quorum.ServerID, epoch wire.Epoch, zxid wire.Zxid) wire.Vote {
	return wire.Vote{Leader: leader, Epoch: epoch, Zxid: zxid}
}

func says(from quorum.ServerID, state wire.PeerState, round wire.Round, v wire.Vote) step {
	return func(r *rig) { r.Receive(from, wire.Notification{State: state, Round: round, Vote: v}, r.now) }
}

func backs(from quorum.ServerID, v wire.Vote) step { return says(from, wire.Looking, 1, v) }
func isEmpty(from quorum.ServerID) step            { return backs(from, vote(from, 0, wire.NoZxid)) }
func back(id quorum.ServerID) step                 { return func(r *rig) { r.Connected(id) } }
func gone(id quorum.ServerID) step                 { return func(r *rig) { r.Disconnected(id, r.now) } }

func after(d time.Duration) step {
	return func(r *rig) {
		r.now += d
		r.Tick(r.now)
	}
}

func TestAMemberBacksTheBestCandidateThatItCanReach(t *testing.T) {
	weightless := func(id int) setup { return setup{lines: fmt.Sprintf("group.1=1:2:3\nweight.%d=0\n", id)} }
	for name, c := range map[string]struct {
		setup
		steps []step
		want  quorum.ServerID
	}{
		"a later epoch beats a later zxid":      {steps: []step{backs(1, vote(1, 6, 10))}, want: 1},
		"an earlier epoch loses":                {steps: []step{backs(3, vote(3, 4, 99))}, want: self},
		"a later zxid beats a higher ID":        {steps: []step{backs(1, vote(1, 5, 51))}, want: 1},
		"an earlier zxid loses":                 {steps: []step{backs(3, vote(3, 5, 49))}, want: self},
		"a higher ID breaks a tie":              {steps: []step{backs(3, vote(3, 5, 50))}, want: 3},
		"a lower ID loses a tie":                {steps: []step{backs(1, vote(1, 5, 50))}, want: self},
		"an older round does not count":         {steps: []step{says(3, wire.Looking, 0, vote(3, 9, 99))}, want: self},
		"a newer round starts from its own":     {steps: []step{backs(3, vote(3, 9, 99)), says(1, wire.Looking, 2, vote(1, 5, 1))}, want: self},
		"a newer round's better vote is taken":  {steps: []step{says(1, wire.Looking, 2, vote(1, 5, 51))}, want: 1},
		"a candidate out of reach is no use":    {steps: []step{gone(3), backs(1, vote(3, 9, 99))}, want: self},
		"until it comes within reach":           {steps: []step{gone(3), backs(1, vote(3, 9, 99)), back(3)}, want: 3},
		"an observer has no say":                {steps: []step{backs(observer, vote(3, 9, 99))}, want: self},
		"a candidate with no weight is no use":  {weightless(3), []step{backs(1, vote(3, 9, 99))}, self},
		"with no weight it backs any candidate": {weightless(2), []step{backs(1, vote(1, 1, 1))}, 1},
		"an empty member backs nobody else":     {setup{empty: true}, []step{backs(3, vote(3, 9, 99))}, self},
	} {
		if told := c.run(t, c.steps).told[1]; told[len(told)-1].Vote.Leader != c.want {
			t.Errorf("%s: its last word is %+v, want a vote for %d", name, told[len(told)-1], c.want)
		}
	}
}

func TestAMemberDecidesOnceNoBetterVoteCanBeOnItsWay(t *testing.T) {
	const wait = 200 * time.Millisecond
	better, old := vote(3, 5, 51), vote(3, 1, 1)
	leads, follows := says(3, wire.Leading, 7, old), says(1, wire.Following, 7, old)
	busy := says(3, wire.Following, 7, vote(4, 1, 1))
	apacheWaits := says(3, wire.Leading, 7, better)
	zkpeerWaits := func(r *rig) {
		r.Receive(3, wire.Notification{State: wire.Leading, Round: 7, Vote: better, Badge: wire.Badge{Native: true}}, r.now)
	}
	for name, c := range map[string]struct {
		setup
		steps []step
		want  quorum.ServerID
	}{
		"at once if every voter agrees":                 {steps: []step{backs(1, own), backs(3, own)}, want: self},
		"at once if the other has no connection":        {steps: []step{gone(3), backs(1, own)}, want: self},
		"at once when the other's connection ends":      {steps: []step{backs(1, own), gone(3)}, want: self},
		"at once if the other is empty":                 {steps: []step{isEmpty(3), backs(1, own)}, want: self},
		"at once if only a frozen one's kernel is back": {steps: []step{gone(3), back(3), backs(1, own)}, want: self},
		"not if one that was lost has spoken again":     {steps: []step{gone(3), back(3), busy, backs(1, own)}, want: nobody},
		"not while a connected voter may yet speak":     {steps: []step{backs(1, own), after(wait - 1)}, want: nobody},
		"when that voter has had its time":              {steps: []step{backs(1, own), after(wait)}, want: self},
		"for the better vote that came in that time":    {steps: []step{backs(1, own), backs(3, better), after(wait)}, want: 3},
		"not without a quorum":                          {setup{voters: 5}, []step{backs(1, own), after(time.Hour)}, nobody},
		"not with an observer for a quorum":             {steps: []step{backs(observer, own), after(time.Hour)}, want: nobody},
		"not with a vote from another round":            {steps: []step{says(1, wire.Looking, 0, own), after(time.Hour)}, want: nobody},
		"not with a vote whose connection has ended":    {steps: []step{backs(1, own), gone(1), after(time.Hour)}, want: nobody},
		"not for a candidate that has not spoken":       {steps: []step{backs(1, better), after(time.Hour)}, want: nobody},
		"not while it is paused":                        {steps: []step{(*rig).Pause, backs(1, own), backs(3, own)}, want: nobody},
		"for a standing leader, however far behind":     {steps: []step{leads, follows}, want: 3},
		"not on a leader's word alone":                  {steps: []step{leads, after(time.Hour)}, want: nobody},
		"not on its followers' word alone":              {setup{voters: 4}, []step{follows, says(4, wire.Following, 7, old), says(3, wire.Following, 7, old)}, nobody},
		"not if they speak of different epochs":         {steps: []step{leads, says(1, wire.Following, 7, vote(3, 2, 1))}, want: nobody},
		"for Apache, if it needs this member":           {steps: []step{gone(1), apacheWaits}, want: 3},
		"not if another could be elected":               {steps: []step{apacheWaits, after(time.Hour)}, want: nobody},
		"not if Apache is behind":                       {steps: []step{gone(1), leads, after(time.Hour)}, want: nobody},
		"not for a zkpeer, which gives up":              {steps: []step{gone(1), zkpeerWaits, after(time.Hour)}, want: nobody},
		"if empty, never to make Apache's quorum":       {setup{empty: true}, []step{gone(1), apacheWaits, after(time.Hour)}, nobody},
		"if empty, for a standing leader":               {setup{empty: true}, []step{leads, follows}, 3},
		"if empty, never by its own vote":               {setup{empty: true}, []step{gone(1), backs(3, better), after(time.Hour)}, nobody},
	} {
		leader, decided := c.run(t, c.steps).Leader()
		if decided != (c.want != nobody) || decided && leader != c.want {
			t.Errorf("%s: decided is %v for %d, want %d", name, decided, leader, c.want)
		}
	}
}

func TestARoundIsGivenUpOnceItCanComeToNothing(t *testing.T) {
	better, again := vote(3, 5, 51), func(id quorum.ServerID) step { return says(id, wire.Looking, 2, vote(id, 5, 50)) }
	won, lost := []step{backs(1, own), backs(3, own)}, []step{backs(1, better), backs(3, better)}
	for name, c := range map[string]struct {
		steps []step
		want  bool
	}{
		"alone":                                {[]step{gone(1), gone(3), after(time.Hour)}, false},
		"backing a candidate that has gone":    {[]step{backs(1, better), gone(3)}, true},
		"backing one that never speaks":        {append([]step{backs(1, better)}, slices.Repeat([]step{after(time.Hour)}, 4)...), true},
		"having won, with a quorum left":       {append(won[:2:2], gone(1)), false},
		"having won, with no quorum left":      {append(won[:2:2], gone(1), again(3)), true},
		"having lost, to one that leads":       {append(lost[:2:2], says(3, wire.Leading, 1, better)), false},
		"having lost, to one that looks again": {append(lost[:2:2], again(3)), true},
		"with a successor that Apache named":   {[]step{func(r *rig) { r.Appoint(better) }, gone(3)}, false},
	} {
		if got := (setup{}).run(t, c.steps).Stuck(); got != c.want {
			t.Errorf("%s: stuck is %v, want %v", name, got, c.want)
		}
	}
}

func TestAnEnsembleIsNewOnlyIfEveryVoterSaysSo(t *testing.T) {
	for name, c := range map[string]struct {
		steps []step
		want  bool
	}{
		"all are empty":               {[]step{isEmpty(1), isEmpty(3)}, true},
		"one has founded it already":  {[]step{isEmpty(1), backs(3, vote(3, 4, 0))}, true},
		"one has not spoken":          {[]step{isEmpty(1), isEmpty(observer)}, false},
		"one has gone since it spoke": {[]step{isEmpty(1), isEmpty(3), gone(3)}, false},
		"one has a transaction":       {[]step{isEmpty(1), backs(3, vote(3, 1, 1))}, false},
		"one leads, and may have any": {[]step{isEmpty(1), says(3, wire.Leading, 1, vote(3, 0, 0))}, false},
	} {
		if got := (setup{empty: true}).run(t, c.steps).AllEmpty(); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestAMemberAnswersWhoeverIsBehindAndResendsLessAndLessOften(t *testing.T) {
	for name, c := range map[string]struct {
		steps []step
		// want counts what member 1 is told, after the round's first notification.
		want int
	}{
		"a worse vote":      {[]step{backs(1, vote(1, 1, 1))}, 1},
		"an older round":    {[]step{says(1, wire.Looking, 0, own)}, 1},
		"an empty member":   {[]step{isEmpty(1)}, 1},
		"the same vote":     {[]step{backs(1, own)}, 0},
		"a new connection":  {[]step{func(r *rig) { r.Connected(1) }}, 1},
		"a second of quiet": {slices.Repeat([]step{after(100 * time.Millisecond)}, 10), 2},
		"a minute of quiet": {slices.Repeat([]step{after(100 * time.Millisecond)}, 600), 21},
	} {
		if got := len((setup{}).run(t, c.steps).told[1]) - 1; got != c.want {
			t.Errorf("%s: it sent %d notifications, want %d", name, got, c.want)
		}
	}
}
