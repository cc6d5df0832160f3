package sim_test

import "testing"

// Multis, sequential nodes and persistent watches, which locks, queues and caches are made of.

// The moments at which the leader can go: with the write unknown to the others, and in their logs.
var leaderGoes = []string{"before 3 gets REQUEST kill 3", "before 3 gets ACK kill 3"}

func TestAMultiTakesEffectWhollyAndOnceAcrossAnElection(t *testing.T) {
	for _, moment := range leaderGoes {
		stage(t, everywhere+`
			C subscribe / and below                     => C hears ok
			`+moment+`
			B multi create /w, set /w x, delete /a      => 2 leads epoch 2; B hears ok
			wait 100ms                                  => 1 has /w as x; 1 lacks /a; C has had 3 events; B was never dropped`)
	}
}

func TestAMultiThatFailsLeavesNoTraceForTheWritesBehindIt(t *testing.T) {
	for _, moment := range append([]string{""}, leaderGoes...) {
		stage(t, everywhere+moment+`
			B multi create /w, create /a, delete /a; B set /w x; B set /a y => B hears node exists, no node, ok
			wait 100ms => 2 lacks /w; 2 has /a as y; C has had 0 events`)
	}
}

func TestSequenceNumbersHaveNoGapOrRepeatAcrossAnElection(t *testing.T) {
	stage(t, everywhere+`
		cut 3>1 3>2
		A create /a/n- A; B create /a/n- B; B create /a/n- B => 2 leads epoch 2; B hears ok, ok
		heal                                                 => 3 synced by TRUNC; A hears ok
		wait 100ms => 3 has /a/n-0000000001 as B; 3 has /a/n-0000000002 as A; 3 lacks /a/n-0000000003`)
}

func TestAPersistentWatchHearsAllThatItsMemberMissedWhileHolding(t *testing.T) {
	stage(t, everywhere+`
		C subscribe /a and below; C subscribe /a         => C hears ok, ok
		isolate 2; reset 3>2                             => 2 is holding
		B create /a/b; B set /a x                        => B hears ok, ok
		handoff 1                                        => 1 leads epoch 2
		B set /a/b y; B delete /a/b                      => B hears ok, ok
		heal; C sync                                     => C hears ok
		wait 0s                                          => C has had 6 events; C was never dropped`)
}

func TestAPersistentWatchMovesWithItsClient(t *testing.T) {
	stage(t, everywhere+`
		C subscribe /a and below => C hears ok
		kill 2; B create /a/away => B hears ok
		C connects 1             => C is connected
		C ping                   => C hears ok
		B create /a/back         => B hears ok; C has had 1 event`)
}
