package logging

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestTheLevelFollowsItsFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := Options{Level: "info", Format: "json", LevelFile: filepath.Join(t.TempDir(), "level")}
		var out strings.Builder
		log, err := o.New(t.Context(), &out)
		if err != nil || log.V(1).Enabled() || out.Len() > 0 {
			t.Fatalf("with no file: %v, %q", err, &out)
		}
		for _, step := range []struct {
			content   string
			verbosity int
		}{{"debug", 1}, {"\ufeffTRACE\r\n", 2}, {"loud", 2}, {"", 0}} {
			if err := os.WriteFile(o.LevelFile, []byte(step.content), 0o600); err != nil {
				t.Fatal(err)
			}
			time.Sleep(3 * rereadEvery)
			synctest.Wait()
			if !log.V(step.verbosity).Enabled() || log.V(step.verbosity+1).Enabled() {
				t.Errorf("%q did not give verbosity %d", step.content, step.verbosity)
			}
		}
		if lines := strings.Split(strings.TrimSpace(out.String()), "\n"); len(lines) != 4 || !strings.Contains(lines[2], "loud") {
			t.Errorf("want a line for each change, got\n%s", &out)
		}
	})
}

func TestABadFlagIsNamed(t *testing.T) {
	for want, o := range map[string]Options{"--log-level": {Level: "loud", Format: "text"}, "--log-format": {Level: "info", Format: "xml"}} {
		if _, err := o.New(t.Context(), t.Output()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v", o, err)
		}
	}
}

func TestLevelsAreSpeltAsTheFlagSpellsThem(t *testing.T) {
	var out strings.Builder
	log, err := (&Options{Level: "trace", Format: "text"}).New(t.Context(), &out)
	if err != nil {
		t.Fatal(err)
	}
	for v, want := range []string{"level=INFO ", "level=DEBUG ", "level=TRACE "} {
		out.Reset()
		if log.V(v).Info("hello"); !strings.Contains(out.String(), want) {
			t.Errorf("want %s in %s", want, &out)
		}
	}
}
