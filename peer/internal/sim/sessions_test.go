package sim_test

import (
	"fmt"
	"strings"
	"testing"
)

// ZOOKEEPER-1675 and 2136.
func TestADeposedLeaderAnswersNoSync(t *testing.T) {
	stage(t, three+`
		A connects 3; B connects 1 => A is connected; B is connected
		B create /a old            => B hears ok
		isolate 3; reset 3>1 3>2   => 2 leads epoch 2
		B set /a new               => B hears ok
		A sync; A get /a
		wait 200ms                 => 3 leads epoch 1; A waits
		heal                       => A hears ok, new; A was never dropped`)
}

func TestAFollowerOfADeposedLeaderAnswersNoSync(t *testing.T) {
	stage(t, five+`
		A connects 4; B connects 1                      => A is connected; B is connected
		B create /a old                                 => B hears ok
		isolate 4 5; reset 5>1 5>2 5>3 4>1 4>2 4>3      => 3 leads epoch 2
		B set /a new                                    => B hears ok
		A sync; A get /a
		wait 200ms                                      => 5 leads epoch 1; A waits
		heal                                            => A hears ok, new`)
}

func TestAReadWaitsForItsOwnSessionsWritesAndNoOthers(t *testing.T) {
	stage(t, three+`
		A connects 1; B connects 1 => A is connected; B is connected
		A create /a old            => A hears ok
		stall 2 3
		A set /a new; A get /a; A set /a newer
		B get /a                   => B hears old within 5ms
		unstall 2 3                => A hears ok, new, ok`)
}

func TestAnAbandonedSessionExpiresOnTimeWhateverTheWallClockDoes(t *testing.T) {
	stage(t, three+`
		A connects 1; B connects 2 => A is connected; B is connected
		A create /ea; B create /eb => A hears ok; B hears ok
		cut A-1; clock 3 1h
		wait 11900ms               => 2 has /ea
		clock 3 -2h                => 2 lacks /ea within 1s
		wait 30s                   => 2 has /eb; B was never dropped`)
}

func TestANewLeaderGivesEverySessionItsFullTimeout(t *testing.T) {
	stage(t, three+`
		A connects 3  => A is connected
		A create /e   => A hears ok
		kill 1 2 3
		wait 1m
		start 1 2 3   => all serve
		wait 11s      => 1 has /e
		              => 1 lacks /e within 2s`)
}

func TestAWrongPasswordLeavesTheSessionsConnectionAlone(t *testing.T) {
	stage(t, three+`
		A connects 1       => A is connected
		B impersonates A 1 => B is refused
		A create /a        => A hears ok; A was never dropped`)
}

func TestARequestIsJudgedByTheACLThatIsPending(t *testing.T) {
	stage(t, three+`
		A connects 1                          => A is connected
		A create /a; A protect /a; A set /a x => A hears ok, ok, no auth`)
}

func TestAPendingCloseEmptiesTheParentsOfItsEphemerals(t *testing.T) {
	stage(t, three+`
		A connects 1; B connects 1 => A is connected; B is connected
		A create /p; A create /p/e => A hears ok, ok
		stall 2 3; A close
		wait 10ms
		B delete /p
		wait 10ms
		unstall 2 3                => A hears ok; B hears ok`)
}

// ZOOKEEPER-4306.
func TestClosingASessionWithManyEphemeralsMakesNoTransactionTooLargeToRead(t *testing.T) {
	var creates strings.Builder
	for i := range 30 {
		fmt.Fprintf(&creates, "A create /e%0100d => A hears ok\n", i)
	}
	stage(t, "with maxBuffer=200\n"+three+`
		A connects 1     => A is connected
		`+creates.String()+`
		A close          => A hears ok
		crash 1; start 1 => 1 serves; 1 lacks `+fmt.Sprintf("/e%0100d", 29))
}

// ZOOKEEPER-2623.
func TestACheckOutsideAMultiNeverReachesTheLog(t *testing.T) {
	stage(t, three+`
		A connects 1 => A is connected
		A check /    => A hears unimplemented; A is dropped`)
}

func TestAWriteOnAConnectionThatItsClientHasLeftIsNotApplied(t *testing.T) {
	stage(t, three+`
		A connects 1    => A is connected
		A create /a     => A hears ok
		cut 1>3
		A set /a old
		wait 10ms
		A connects 2    => A is connected
		A set /a new    => A hears ok
		heal
		wait 100ms      => 3 has /a as new`)
}

// The third connection must not be attached by the second's resume, which comes before the second's own write.
func TestAConnectionIsAttachedOnlyByItsOwnResume(t *testing.T) {
	stage(t, three+`
		A connects 1    => A is connected
		cut 1>3
		A connects 1
		wait 10ms
		lag 3 20ms; mend 1>3; cut 3>1
		wait 10ms
		cut 1>3
		A connects 1
		wait 10ms
		mend 3>1
		wait 200ms      => A is connecting
		heal            => A is connected`)
}
