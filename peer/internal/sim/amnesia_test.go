package sim_test

import "testing"

// A member that has lost its disk has forgotten its promises. These stories all take less than a peer timeout.

// rivals has 1, 3 and 4 about to elect 4, while 5 still leads epoch 1 on links that it takes to be alive.
// 2 backs 4 too, but has old word that 1 and 3 follow 5. Such word from 1 is also on its way to 3.
const rivals = five + `
	A connects 5; B connects 4 => A is connected; B is connected
	wait 10ms
	cut-votes 5>1 5>2 5>3 5>4; unlink 2
	wait 5ms
	cut-votes 1>2 3>2 1>3; unlink 3
	wait 5ms
	unlink 1 4
`

// Were 1's promise still to count when 2 adds its own, 4 would enter epoch 2 without /a, and win the next election.
func TestAPromiseDoesNotOutliveTheDiskThatItWasSavedOn(t *testing.T) {
	stage(t, rivals+`
		before 3 gets LEADERINFO unlink 3; cut-votes 3>4
		                          => 1 has promised epoch 2
		wait 5ms
		mend 5>2 5>3              => 2 has chosen 5
		wait 5ms
		mend 1>3                  => 3 has chosen 5; 2 serves; 3 serves
		cut 1-4; wipe 1; mend 5>1 1>2
		start 1                   => 1 serves; 5 leads epoch 1
		cut 2-1 2-5; unlink 2; reset 1>2 5>2
		A create /a               => A hears ok
		mend 3>2                  => 2 has chosen 4; 2 has promised epoch 2 within 50ms
		wait 50ms
		kill 5; heal              => 3 leads epoch 3; 4 has /a`)
}

// 2, 3 and 5 all tell 1 that 5 leads. Were 1 to sync with it, 1, 2 and 5 would go on in epoch 1 without /b.
func TestAnEmptyMemberDoesNotSyncWithADeposedLeader(t *testing.T) {
	stage(t, rivals+`
		B create /b               => 4 leads epoch 2; B hears ok
		mend 5>2                  => 2 serves
		before 5 gets FOLLOWERINFO cut 3>5
		unlink 3; mend 5>3 3>2
		wait 5ms
		mend 1>3                  => 3 has chosen 5
		wait 5ms
		wipe 1; mend 5>1 1>2
		start 1                   => 1 has chosen 5
		A create /a
		wait 100ms                => 5 leads epoch 1; A waits
		heal                      => all serve; A hears ok; 1 has /b`)
}

// 1 finds no transaction anywhere. Were it to help 2 to epoch 1, 3 would come back from epoch 2 and have /a cut off.
func TestAMemberThatFoundsTheEnsembleAgainKeepsItsEpochs(t *testing.T) {
	stage(t, `
		before 2 gets LEADERINFO kill 2
		members 1 2 3            => 3 leads epoch 1; 1 serves; 2 is down
		kill 1; start 1          => 3 leads epoch 2; 1 serves
		wipe 1; kill 3; stall 1; cut 2-3
		start 1 2 3
		wait 100ms
		kill 3; unstall 1        => 2 leads
		A connects 2             => A is connected
		A create /a              => A hears ok
		kill 2; heal; start 3    => 3 serves; 3 has /a`)
}

func TestAnElectionThatNeedsOneFollowerWaitsForNoEcho(t *testing.T) {
	stage(t, three+`
		wait 10ms
		before 1 gets PING cut 1>2
		kill 3 => 2 leads epoch 2 within 20ms`)
}

func TestAnEmptyMemberWaitsForNoEchoOnceItHasPromised(t *testing.T) {
	stage(t, three+`
		before 3 gets ACKEPOCH cut 2>3
		wipe 1; start 1 => 1 serves; 3 leads epoch 1 within 20ms`)
}

func TestALatePromiseStandsInForOneThatIsNeverEchoed(t *testing.T) {
	stage(t, five+`
		wait 10ms
		before 3 gets LEADERINFO stall 3
		before 1 gets PING crash 1
		kill 5
		wait 100ms => nobody leads; 1 is down
		unstall 3  => 4 leads epoch 2 within 40ms`)
}
