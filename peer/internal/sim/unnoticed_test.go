package sim_test

import "testing"

// everywhere has a client on each of three members. A's leads.
const everywhere = three + `
	A connects 3; B connects 1; C connects 2 => A is connected; B is connected; C is connected
	B create /a; C watch /w                  => B hears ok; C hears no node
	wait 10ms
`

func TestClientsOfOtherMembersDoNotNoticeTheLeaderGo(t *testing.T) {
	for fault, limit := range map[string]string{"stop": "30ms", "kill": "30ms", "crash": "1100ms", "pause": "1100ms", "isolate": "1100ms"} {
		stage(t, everywhere+fault+` 3
			B set /a x; B get /a; B create /w; B sync => B hears ok, x, ok, ok within `+limit+`
			wait 3s => C has had 1 event; B was never dropped; C was never dropped`)
	}
}

// 2 hears 1's vote for 3 before it can reach 3. 1 would wait out its timer for 2 to agree.
func TestAMemberThatComesBackDuringAnElectionDoesNotHoldItUp(t *testing.T) {
	stage(t, three+`
		wait 10ms
		kill 1; kill 2; kill 3
		start 1
		wait 10ms
		cut 2-3; cut-votes 1>2; start 2
		wait 10ms
		start 3   => 3 has chosen 3
		mend 1>2
		wait 10ms => nobody leads
		heal      => 3 leads epoch 2 within 100ms`)
}

// Each takes 1's vote from the other with a later round, until they pause for longer than 1 waits.
func TestTwoCandidatesThatCannotReachEachOtherDoNotDuelForEver(t *testing.T) {
	stage(t, three+`
		handoff 2 => 2 leads epoch 2; all serve
		wait 10ms
		cut-votes 3>1; kill 2
		wait 2ms
		cut 2-3; start 2
		wait 10ms
		mend 3>1  => 1 serves within 2s`)
}

func TestAHandOffDropsNobodyAndSavesNoSnapshot(t *testing.T) {
	stage(t, everywhere+`
		A set /a x; B create /w
		wait 1ms
		handoff 1; A set /a y; A get /a => 1 leads epoch 2; A hears ok, ok, y; B hears ok within 30ms
		wait 3s => C has had 1 event; A was never dropped; B was never dropped; C was never dropped
		wait 0s => 1 has saved 1 snapshot; 2 has saved 1 snapshot; 3 has saved 1 snapshot   # From the founding.`)
}

func TestAHeldWriteThatIsInTheNewHistoryIsNotSentAgain(t *testing.T) {
	stage(t, everywhere+`
		before 3 gets ACK kill 3
		B create /w => 2 leads epoch 2; B hears ok; C has had 1 event`)
}

func TestAHeldWriteThatOnlyTheOldLeaderLoggedIsSentAgain(t *testing.T) {
	stage(t, everywhere+`
		cut 3>1 3>2
		A create /b; B create /w => 2 leads epoch 2; B hears ok
		heal                     => 3 synced by TRUNC; A hears ok; A was never dropped`)
}

func TestAMemberThatRejoinsItsLeaderWaitsForWhatItHadForwarded(t *testing.T) {
	stage(t, everywhere+`
		stall 2 3
		before 1 gets PROPOSAL reset 1-3
		B create /b
		wait 200ms  => B waits; 1 is holding
		unstall 2 3 => B hears ok; 3 leads epoch 1; B was never dropped`)
}

func TestAHeldConnectionWhoseClientHasMovedForwardsNothing(t *testing.T) {
	stage(t, everywhere+`
		isolate 1
		B set /a old
		wait 10ms
		reset 3>1     => 1 is holding
		B connects 2  => B is connected
		B set /a new  => B hears ok
		handoff 2     => 2 leads epoch 2   # Only the log now says that B has moved.
		heal          => 1 serves within 1200ms
		wait 100ms    => 2 has /a as new`)
}

func TestAHoldLastsThroughBackToBackElections(t *testing.T) {
	stage(t, five+`
		A connects 1            => A is connected
		A watch /a              => A hears no node
		kill 5; A create /a
		when 4 gets REQUEST kill 4
		                        => 3 leads epoch 3; A hears ok within 100ms
		wait 1s                 => A has had 1 event; A was never dropped`)
}

func TestAHoldLastsThroughALeaderThatFailsBeforeItServes(t *testing.T) {
	for _, packet := range []string{"LEADERINFO", "DIFF", "NEWLEADER"} {
		stage(t, five+`
			A connects 1        => A is connected
			when 1 gets `+packet+` kill 4
			kill 5; A create /a => 4 is down; A hears ok; A was never dropped within 100ms`)
	}
}

func TestAHoldLastsThroughEpochsThatTheMemberMisses(t *testing.T) {
	stage(t, everywhere+`
		isolate 1; reset 3>1 => 1 is holding
		B create /w
		handoff 2            => 2 leads epoch 2; 3 serves
		wait 10ms
		handoff 3            => 3 leads epoch 3
		heal                 => B hears ok; B was never dropped`)
}

func TestAHandOffWhoseSuccessorDiesEndsInAnOrdinaryElection(t *testing.T) {
	for _, moment := range []string{"before 1 gets PROPOSAL", "before 3 gets ACK"} {
		stage(t, everywhere+moment+` crash 1
			handoff 1    => 1 is down
			A create /b  => 3 leads epoch 2; A hears ok within 1500ms
			start 1      => all serve; 1 has /b; A was never dropped; C was never dropped`)
	}
}

// The successor holds the hand-off's transaction, whose zxid the old leader must therefore never give to a write.
func TestAnAbandonedHandOffNeverUsesItsZxidAgain(t *testing.T) {
	stage(t, everywhere+`
		when 1 gets PROPOSAL isolate 1
		handoff 1
		wait 10ms
		A create /b => 3 leads epoch 2; A hears ok
		heal        => all serve; 1 synced by TRUNC; 1 has /b`)
}

func TestAFollowerThatFlapsCausesNoElection(t *testing.T) {
	const flap = `
		isolate 1
		wait 1500ms
		heal        => all serve
		reset 1-3 1-2
		wait 3ms
		kill 1; start 1
		A set /a x  => A hears ok within 10ms
	`
	stage(t, everywhere+flap+flap+flap+"wait 5s => 3 leads epoch 1; A was never dropped; C was never dropped")
}

func TestAFollowerThatIsCutOffOneWayCausesNoElection(t *testing.T) {
	for _, ways := range []string{"1>2 1>3", "2>1 3>1", "1>3", "3>1", "1-3"} {
		stage(t, everywhere+"cut "+ways+`
			wait 20s   => 3 leads epoch 1
			A set /a x => A hears ok within 10ms
			heal       => all serve; 3 leads epoch 1; A was never dropped; C was never dropped`)
	}
}

func TestALeaderThatIsCutOffOneWayIsReplaced(t *testing.T) {
	for _, ways := range []string{"3>1 3>2", "1>3 2>3"} {
		stage(t, everywhere+"cut "+ways+`
			B ping => 2 leads epoch 2; 1 serves; B was never dropped within 1400ms`)
	}
}

func TestAMemberWithNoQuorumStopsAnsweringPingsAndThenLetsItsClientsGo(t *testing.T) {
	for client, member := range map[string]string{"A": "3", "B": "1"} {
		stage(t, everywhere+"isolate "+member+`
			wait 1100ms
			`+client+` ping
			wait 1800ms => `+client+` waits
			wait 300ms  => `+client+` is dropped`)
	}
}

func TestAFollowerOfALeaderWithNoQuorumStopsAnsweringPings(t *testing.T) {
	stage(t, five+`
		A connects 1 => A is connected
		isolate 1 5
		wait 1100ms
		A ping
		wait 1s      => A waits`)
}

func TestASnapshotEndsTheHold(t *testing.T) {
	stage(t, tinyWindow+everywhere+`
		isolate 2; reset 3>2                => 2 is holding
		B create /w; B set /a x; B set /a y => B hears ok, ok, ok
		heal                                => 2 synced by SNAP; 2 serves; C is dropped within 1200ms
		C connects 2                        => C is connected; C has had 1 event`)
}

func TestAnApacheLeaderEndsTheHold(t *testing.T) {
	stage(t, everywhere+`
		pose 2; handoff 2 => 2 leads epoch 2; B is dropped within 50ms
		B connects 1      => B is connected
		kill 2            => B is dropped within 5ms`)
}

func TestAnApacheLeaderThatTheMemberMissedEndsTheHold(t *testing.T) {
	stage(t, everywhere+`
		isolate 1; reset 3>1 => 1 is holding
		pose 2; handoff 2    => 2 leads epoch 2; 3 serves
		wait 10ms
		handoff 3            => 3 leads epoch 3
		heal                 => 1 serves; B is dropped within 1s`)
}

func TestALeaderWhoseDiskStallsStepsAsideOnlyIfTheOthersAreAhead(t *testing.T) {
	stage(t, everywhere+`
		stall 3; B set /a x => B hears ok; 2 leads epoch 2; B was never dropped within 3500ms`)
	stage(t, `
		members 1    => 1 leads epoch 1
		A connects 1 => A is connected
		stall 1; A create /a
		wait 5s      => 1 leads epoch 1
		unstall 1    => A hears ok`)
}

// 1 and 2 decide without 3, which comes back with a longer history before they have finished.
func TestAWinnerResignsOnMeetingAVoterThatIsAheadOfIt(t *testing.T) {
	stage(t, everywhere+`
		isolate 3; A create /b
		wait 10ms
		before 1 gets DIFF stall 1
		crash 3; heal => 2 is holding; 1 synced by DIFF
		start 3       => 2 leads epoch 3; 3 serves   # Epoch 2 was given up.`)
}
