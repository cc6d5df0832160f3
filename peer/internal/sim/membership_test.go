package sim_test

import "testing"

func TestOneVoterGrowsToThreeAndThenLeaves(t *testing.T) {
	stage(t, reconfigurable+`
		members 1      => 1 leads
		A connects 1   => A is connected
		A create /a    => A hears ok
		start 2 3      => 2 serves; 3 serves
		reconfig 1 2 3 => the voters are 1 2 3; all serve
		reconfig 2 3   => the voters are 2 3; all serve
		kill 1
		A connects 2   => A is connected
		A set /a x     => A hears ok`)
}

func TestAReconfigCommitsOnlyWithAQuorumOfBothMemberships(t *testing.T) {
	for _, stalled := range []string{"1 2", "4 5"} {
		stage(t, reconfigurable+three+`
			start 4 5      => 4 serves; 5 serves
			stall `+stalled+`
			reconfig 3 4 5
			wait 500ms     => the voters are 1 2 3
			unstall 1 4    => the voters are 3 4 5`)
	}
}

// 3 commits the change and goes on with 4. The old majority, 1 and 2, has it only in its logs.
func TestMembersThatHaveLoggedAReconfigCannotElectWithoutTheNewMembers(t *testing.T) {
	stage(t, reconfigurable+three+`
		start 4 5          => 4 serves; 5 serves
		wait 10ms
		when 3 gets ACK cut 3>1 3>2
		reconfig 3 4 5     => the voters are 3 4 5
		isolate 1 2; crash 1; start 1
		A connects 3       => A is connected
		wait 5s            => 1 is reconfiguring; 2 is reconfiguring; 3 leads epoch 1`)
}

func TestAMemberWithAReconfigThatNeverCommittedRejoins(t *testing.T) {
	stage(t, reconfigurable+three+`
		isolate 3; reconfig 2 3 => 3 is reconfiguring; 2 leads epoch 2
		crash 3; heal; start 3  => 3 serves; 3 synced by TRUNC; the voters are 1 2 3`)
}

// The new membership needs 4, which as an observer is told only what has committed.
func TestAnObserverThatAPendingReconfigPromotesHelpsToElect(t *testing.T) {
	stage(t, reconfigurable+`
		members 1 2 3 4:observer  => 3 leads epoch 1; all serve
		stall 1; reconfig 1 2 3 4 => 2 is reconfiguring
		wipe 1; unstall 1         => the voters are 1 2 3 4; 4 serves`)
}

// 3 restarts with more of a log than it would leave unapplied, and sends 4 a snapshot before it is established.
func TestAPendingReconfigIsNeverHiddenInASnapshot(t *testing.T) {
	stage(t, tinyWindow+reconfigurable+three+`
		A connects 3               => A is connected
		start 4                    => 4 serves
		kill 4
		A create /x; A create /y   => A hears ok, ok
		isolate 3
		reconfig 1 2 3 4
		wait 1ms
		A create /a; A create /b
		wait 10ms
		kill 1 2 3; heal
		before 1 gets NEWLEADER stall 1
		start 1 2 3
		wait 50ms                  => nobody leads
		before 3 gets ACK kill 3
		start 4                    => 4 synced by SNAP; 3 is down
		wait 20ms                  => 4 is reconfiguring`)
}

// 1 decides in the first election, and reaches the leader only once a reconfig is under way.
func TestAMemberSavesAMembershipBeforeItLogsAChangeToIt(t *testing.T) {
	stage(t, reconfigurable+`
		before 1 gets LEADERINFO cut 1>3
		members 1 2 3 => 3 leads epoch 1; 2 serves
		reconfig 2 3  => the voters are 2 3
		before 1 gets UPTODATE crash 1
		heal          => 1 is down
		isolate 1; start 1`)
}

// 3 needs a snapshot that holds all of its log that may be committed, and only it knows that the reconfig is.
func TestALeaderLearnsFromAFollowerThatItsPendingReconfigIsCommitted(t *testing.T) {
	stage(t, tinyWindow+reconfigurable+three+`
		A connects 3   => A is connected
		wait 10ms
		when 3 gets ACK cut 3>1 3>2
		reconfig 1 2 3
		wait 20ms
		A create /lost; A create /too
		wait 10ms
		before 2 gets ACK kill 2
		crash 3; heal  => 2 is down
		before 1 gets NEWLEADER stall 1
		start 2
		wait 100ms     => nobody leads; 2 is reconfiguring
		start 3        => 3 synced by SNAP; 3 serves; 3 lacks /lost`)
}
