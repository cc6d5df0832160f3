// Package sim_test shows that the simulation can find faults, by planting them.
package sim_test

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const source = "../../peer/internal"

var (
	catch = flag.Bool("catch", false, "build and run the simulation with each patch")
	seeds = flag.String("seeds", "2000", "how many random runs may look for each patch")

	failedScenario = regexp.MustCompile(`(?ms)^--- FAIL: (\w+).*?_test\.go:\d+: broken at \S+ ([^:]+):`)
	failedSeed     = regexp.MustCompile(`(seed \d+): broken at \S+ ([^:]+):`)
)

// patch breaks one rule, by replacing text that occurs once in a file. It has no context for a nearby edit to upset.
type patch struct{ name, file, old, new string }

func (p patch) apply(t *testing.T) (path, patched string) {
	t.Helper()
	path, err := filepath.Abs(filepath.Join(source, p.file))
	check(t, err)
	text, err := os.ReadFile(path)
	check(t, err)
	if n := strings.Count(string(text), p.old); n != 1 {
		t.Fatalf("%s has %q %d times; make the patch break the same rule in the code as it now is", p.file, p.old, n)
	}
	return path, strings.Replace(string(text), p.old, p.new, 1)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestEveryPatchStillApplies(t *testing.T) {
	for _, p := range patches {
		t.Run(p.name, func(t *testing.T) { p.apply(t) })
	}
}

// build compiles the simulation's tests with the patch laid over the source, which it does not touch.
func (p patch) build(t *testing.T) (binary string) {
	t.Helper()
	path, patched := p.apply(t)
	dir := t.TempDir()
	binary, replacement, overlay := filepath.Join(dir, "sim.test"), filepath.Join(dir, "patched.go"), filepath.Join(dir, "overlay.json")
	mapping, err := json.Marshal(map[string]map[string]string{"Replace": {path: replacement}})
	check(t, cmp.Or(err, os.WriteFile(replacement, []byte(patched), 0o600), os.WriteFile(overlay, mapping, 0o600)))
	compile := exec.CommandContext(t.Context(), "go", "test", "-c", "-vet=off", "-ldflags=-s", "-overlay", overlay, "-o", binary, source+"/sim")
	if out, err := compile.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return binary
}

// firstCatch runs some of the simulation's tests, and says which first saw which promise broken, if any did.
func firstCatch(t *testing.T, failure *regexp.Regexp, binary string, args ...string) string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), binary, append(args, "-test.timeout=10m")...).CombinedOutput()
	if match := failure.FindSubmatch(out); match != nil {
		return fmt.Sprintf("%s (%s)", match[1], match[2])
	}
	if err != nil {
		t.Errorf("the simulation failed, and not for a broken promise: %v\n%s", err, out)
	}
	return ""
}

func TestTheSimulationCatchesEveryPatch(t *testing.T) {
	if !*catch {
		t.Skip("it compiles the server once for each patch: run make sim-patches")
	}
	for _, p := range patches {
		t.Run(p.name, func(t *testing.T) {
			binary := p.build(t)
			scenario := firstCatch(t, failedScenario, binary, "-test.skip=Seed|TestAScriptFails", "-test.failfast")
			seed := firstCatch(t, failedSeed, binary, "-test.run=^TestSeeds$", "-seeds="+*seeds, "-failures=1", "-reach=false")
			t.Logf("caught by %s and %s", cmp.Or(scenario, "no scenario"), cmp.Or(seed, "no seed"))
			if scenario == "" && seed == "" {
				t.Error("the patch went unnoticed")
			}
		})
	}
}
