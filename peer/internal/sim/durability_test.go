package sim_test

import "testing"

// ZOOKEEPER-n is the ticket of a fault that Apache has had, and that the scenario would show here.

func TestAnAcknowledgedWriteOutlivesItsLeader(t *testing.T) {
	stage(t, three+`
		A connects 3  => A is connected
		isolate 2
		A create /a   => A hears ok
		crash 3; heal => 1 leads epoch 2; 2 has /a   # 2 has the higher ID, and the shorter history`)
}

func TestAWriteWaitsUntilAQuorumHasSyncedIt(t *testing.T) {
	for _, stalled := range []string{"1 2", "2 3"} {
		stage(t, three+`
			A connects 3 => A is connected
			stall `+stalled+`
			A create /a
			wait 500ms   => A waits
			unstall 2    => A hears ok within 30ms`)
	}
}

func TestAPromiseIsSavedBeforeItIsMade(t *testing.T) {
	stage(t, three+`
		before 1 gets LEADERINFO stall 1
		kill 3
		wait 500ms => nobody leads
		unstall 1  => 2 leads epoch 2`)
}

// 1 comes back having saved its promise. Without a new epoch, 4 would wait out initLimit for one that counts.
func TestARepeatedPromiseCountsForNothingAndCostsNoTimeout(t *testing.T) {
	stage(t, five+`
		before 3 gets LEADERINFO stall 3
		when 1 gets LEADERINFO cut 1>4
		kill 5
		wait 50ms                        => nobody leads
		kill 1; reset 1>4; heal; start 1 => 4 leads epoch 3 within 300ms`)
}

// ZOOKEEPER-3911 and 4646.
func TestANewLeaderServesOnlyOnceAQuorumHasSyncedItsHistory(t *testing.T) {
	stage(t, three+`
		A connects 3       => A is connected
		isolate 3
		A create /a
		wait 10ms
		kill 1 2; heal     => nobody leads
		before 2 gets DIFF stall 2
		start 2
		wait 500ms         => nobody leads; A waits
		unstall 2          => A hears ok
		crash 2 3
		start 1 2          => 2 leads; 1 has /a`)
}

// ZOOKEEPER-4643 and 4785: had 1 saved the new epoch without /a, it would win the last election and have /a cut off.
func TestAFollowerThatCrashesAtAnyStepOfADiffCannotWinWithoutIt(t *testing.T) {
	stageAtEveryStep(t, three+`
		A connects 3        => A is connected
		kill 1
		A create /a         => A hears ok
		kill 2              => nobody leads
		before 1 gets LEADERINFO power-fails 1 N
		start 1
		wait 100ms
		crash 1 3; defuse 1
		start 1 2           => 1 has /a; 2 has /a`)
}

// ZOOKEEPER-3642 and 5094.
func TestASnapshotFromTheLeaderIsInstalledWhollyOrNotAtAll(t *testing.T) {
	stageAtEveryStep(t, tinyWindow+three+`
		A connects 3                          => A is connected
		kill 1
		A create /a; A create /b; A create /c => A hears ok, ok, ok
		before 1 gets SNAP power-fails 1 N
		start 1                               => 1 synced by SNAP
		wait 100ms
		crash 1 3; defuse 1
		start 1                               => 1 serves; 1 has /a; 1 has /c`)
}

// ZOOKEEPER-3642 and 5094.
func TestATruncationTakesEffectWhollyOrNotAtAll(t *testing.T) {
	stageAtEveryStep(t, three+`
		A connects 3; B connects 1 => A is connected; B is connected
		isolate 3
		A create /lost
		wait 10ms
		crash 3; heal              => 2 leads epoch 2
		B create /kept             => B hears ok
		before 3 gets TRUNC power-fails 3 N
		start 3                    => 3 synced by TRUNC
		wait 100ms
		crash 2 3; defuse 3
		start 3                    => 3 serves; 3 has /kept; 3 lacks /lost`)
}

// ZOOKEEPER-3642.
func TestALinkThatEndsInASnapshotLeavesMemoryAndDiskAlike(t *testing.T) {
	stage(t, tinyWindow+three+`
		A connects 3                          => A is connected
		kill 1
		A create /a; A create /b; A create /c => A hears ok, ok, ok
		when 1 gets SNAP reset 1-3
		start 1                               => 1 serves
		A create /d                           => A hears ok
		crash 1; start 1                      => 1 serves; 1 has /a; 1 has /d`)
}

// ZOOKEEPER-4394.
func TestAFollowerThatJoinsKeepsTheProposalsThatAreOutstanding(t *testing.T) {
	stage(t, three+`
		A connects 3 => A is connected
		kill 1; stall 2
		A create /a
		wait 10ms    => A waits
		start 1      => A hears ok; 1 has /a; 3 leads epoch 1 within 50ms`)
}

// ZOOKEEPER-4685.
func TestAProposalIsAcknowledgedOnlyAfterTheNewLeaderIs(t *testing.T) {
	stage(t, three+`
		A connects 3 => A is connected
		kill 1
		A create /a  => A hears ok
		before 1 gets DIFF stall 1 2
		start 1      => 1 synced by DIFF
		A create /b
		wait 100ms   => A waits
		unstall 1    => A hears ok; 1 has /b within 30ms`)
}

// ZOOKEEPER-3023.
func TestAFollowerAppliesItsDiffBeforeItServes(t *testing.T) {
	stage(t, three+`
		A connects 3 => A is connected
		kill 1
		A create /a  => A hears ok
		start 1      => 1 serves
		wait 0s      => 1 has /a`)
}

// ZOOKEEPER-4712 and 4541.
func TestAMemberVotesOnlyOnceItsLogIsOnDisk(t *testing.T) {
	stage(t, three+`
		A connects 3 => A is connected
		stall 2
		A create /a  => A hears ok
		kill 3
		wait 2s      => nobody leads
		unstall 2    => 2 leads epoch 2; 2 has /a`)
}

// ZOOKEEPER-2845.
func TestWhatIsLoggedButNotAppliedAtAnElectionReachesTheTree(t *testing.T) {
	stage(t, three+`
		A connects 3 => A is connected
		before 3 gets ACK kill 3
		A create /a  => 3 is down
		wait 0s      => 1 lacks /a; 2 lacks /a
		             => 2 leads epoch 2; 2 has /a; 1 has /a`)
}

// ZOOKEEPER-4882.
func TestAFailedWriteOrSyncEndsTheMemberAndLeavesNoHole(t *testing.T) {
	for _, writeOrSync := range []string{"1", "2"} {
		stage(t, three+`
			A connects 3 => A is connected; all serve
			wait 10ms
			write-fails 1 `+writeOrSync+`
			A create /a  => A hears ok; 1 is down
			A create /b  => A hears ok
			start 1      => 1 serves
			crash 1 3
			start 1      => 1 serves; 1 has /a; 1 has /b`)
	}
}

// ZOOKEEPER-2355.
func TestADiffThatIsCutShortDoesNotLeaveAnEphemeralBehind(t *testing.T) {
	stage(t, three+`
		A connects 3 => A is connected
		A create /e  => A hears ok; 1 has /e
		isolate 1
		wait 2s
		A close      => A hears ok
		when 1 gets DIFF reset 1-3
		heal         => 1 serves; 1 lacks /e`)
}

// ZOOKEEPER-3104.
func TestWritesThatCommitWhileASnapshotTravelsAreAppliedOnce(t *testing.T) {
	stage(t, tinyWindow+three+`
		A connects 3          => A is connected
		wipe 1; lag 1 50ms
		A create /a x         => A hears ok
		when 3 gets ACKEPOCH A set /a y; A set /a z
		start 1               => A hears ok, ok; 1 serves; 1 synced by SNAP
		crash 1; start 1      => 1 serves; 1 has /a as z`)
}

// ZOOKEEPER-1549 and 4837.
func TestASnapshotHoldsNothingThatIsNotCommitted(t *testing.T) {
	stage(t, three+`
		A connects 3      => A is connected
		isolate 3
		A create /lost
		wait 10ms
		snapshot 3        => 3 has saved 2 snapshots
		crash 3; heal     => 2 leads epoch 2
		start 3           => 3 serves; 3 synced by TRUNC; 3 lacks /lost`)
}

// ZOOKEEPER-1549.
func TestAMemberThatHasAppliedWhatNeverCommittedSavesNoneOfItAndGetsASnapshot(t *testing.T) {
	stage(t, tinyWindow+three+`
		A connects 3        => A is connected
		isolate 3
		A create /lost; A create /too
		wait 10ms
		crash 3; start 3; snapshot 3
		wait 2s             => 3 has /lost; 3 has saved 1 snapshot; 2 leads epoch 2
		heal                => 3 serves; 3 synced by SNAP; 3 lacks /lost`)
}

// ZOOKEEPER-4925 and 2418.
func TestALeaderSendsNoDiffAcrossAHoleInItsLog(t *testing.T) {
	stage(t, five+`
		A connects 5    => A is connected
		kill 1
		A create /a     => A hears ok
		wipe 2; start 2 => 2 serves; 2 synced by SNAP
		wait 10ms
		handoff 2       => 2 leads epoch 2
		start 1         => 1 serves; 1 synced by SNAP; 1 has /a`)
}

// ZOOKEEPER-3144 and 3145.
func TestASessionThatClosesWhileASnapshotIsSavedStaysClosed(t *testing.T) {
	stage(t, `
		members 1           => 1 leads
		A connects 1        => A is connected
		A create /e         => A hears ok
		snapshot 1; A close => A hears ok; 1 has saved 2 snapshots
		crash 1; start 1    => 1 serves; 1 lacks /e`)
}

// ZOOKEEPER-261.
func TestAWipedMemberCannotHelpALaggingOneToWin(t *testing.T) {
	stage(t, three+`
		A connects 3   => A is connected
		kill 1
		A create /a    => A hears ok
		wipe 2; kill 3
		start 1 2
		wait 10s       => nobody leads; 2 is empty
		start 3        => all serve; 1 has /a; 2 has /a`)
}

func TestAWipedMemberStaysEmptyUntilItsFirstSyncIsComplete(t *testing.T) {
	stageAtEveryStep(t, three+`
		A connects 3       => A is connected
		stall 1
		A create /a        => A hears ok
		wipe 2
		before 2 gets SNAP power-fails 2 N
		start 2            => 2 synced by SNAP
		wait 100ms
		crash 1 2 3; defuse 2; unstall 1
		start 1 2
		wait 1s
		start 3            => all serve; 1 has /a`)
}

func TestANewEnsembleFormsOnlyOnceEveryVoterHasBeenHeard(t *testing.T) {
	stage(t, `
		members 1 2 3
		kill 3
		wait 10s => nobody leads; 1 is empty; 2 is empty
		start 3  => all serve`)
}

// ZOOKEEPER-2325, and Protocol-Aware Recovery (Alagappan et al., FAST 2018).
func TestAMemberWithDamagedFilesDoesNotVoteAndIsRepairedByTheOthers(t *testing.T) {
	for _, harm := range []string{"lose 1 snapshot.", "damage 1 snapshot.", "lose 1 log.", "damage 1 log."} {
		stage(t, three+`
			A connects 3            => A is connected
			A create /a             => A hears ok; 1 has /a
			kill 1; `+harm+`
			start 1                 => 1 refuses to start
			set-aside 1; start 1    => 1 serves; 1 synced by SNAP; 1 has /a`)
	}
}

// ZOOKEEPER-1277.
func TestTheEpochChangesBeforeItsCounterRunsOut(t *testing.T) {
	stage(t, "with epochLength=6\n"+three+`
		A connects 1                                       => A is connected
		A create /a; A create /b; A create /c; A create /d => A hears ok, ok, ok, ok
		A create /f                                        => A hears ok; 3 leads epoch 2; A was never dropped`)
}

// 2 accepts two epochs that nobody else hears of. It could never follow a leader of an earlier one.
func TestAMemberThatHasPromisedALaterEpochGetsAnElection(t *testing.T) {
	stage(t, three+`
		stall 1; kill 3
		wait 50ms
		crash 1; reset 1>2; start 1
		wait 1500ms                     => nobody leads
		crash 1 2; unstall 1; start 1 3 => 3 leads epoch 2
		start 2                         => 3 leads epoch 4; all serve`)
}
