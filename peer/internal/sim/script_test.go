package sim_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/zkensemble/zkensemble/peer/internal/sim"
)

// The package's documentation lists the commands, and facts.go what a script can expect.
const (
	three = "members 1 2 3 => 3 leads epoch 1; all serve\n"
	five  = "members 1 2 3 4 5 => 5 leads epoch 1; all serve\n"
	// tinyWindow leaves a member hardly any transactions in memory, to send as a DIFF or to cut off after a restart.
	tinyWindow     = "with window=100\n"
	reconfigurable = "with reconfigurable\n"
)

func stage(t *testing.T, script string) {
	t.Helper()
	stageWithSeed(t, script, 0)
}

func stageWithSeed(t *testing.T, script string, seed uint64) {
	t.Helper()
	err := sim.Script(script, seed, nil)
	if err != nil || *traced {
		var trace strings.Builder
		_ = sim.Script(script, seed, &trace)
		t.Log("\n" + trace.String())
	}
	if err != nil {
		t.Fatal(err)
	}
}

// stageAtEveryStep stages a script for each N up to more changes than any synchronisation makes to the file system.
func stageAtEveryStep(t *testing.T, script string) {
	t.Helper()
	const steps, crashesOfEach = 40, 2
	for i := range uint64(steps * crashesOfEach) {
		stageWithSeed(t, strings.ReplaceAll(script, " N\n", fmt.Sprintln("", 1+i%steps)), i)
	}
}

func TestAScriptFailsOnWhatIsNotTrue(t *testing.T) {
	for _, line := range []string{
		"wait 1s => 2 leads", "kill 3 => 2 leads epoch 2 within 1ms", "=> 1 has /a", "=> pigs fly", "explode 1", "A create /a",
		"A connects 1 => A is connected\nA delete /a => A hears ok",
	} {
		if err := sim.Script(three+line, 0, nil); err == nil || !strings.Contains(err.Error(), "the script") {
			t.Errorf("%q gave %v", line, err)
		}
	}
}
