package zoocfg_test

import (
	"strings"
	"testing"
)

func TestNoFlippedBitChangesARecordedMembership(t *testing.T) {
	for path, f := range map[string]files{
		"/zoo.cfg.dynamic.5": cfg(ensemble),
		"/data/membership":   cfg(ensemble + "membershipInDataDir=true"),
	} {
		want := f.record(t, three+"version=5").String()
		sound := f[path]
		for bit := range 8 * len(sound) {
			flipped := []byte(sound)
			flipped[bit/8] ^= 1 << (bit % 8)
			f[path] = string(flipped)
			if c, _, err := f.load(); err == nil && c.Members.String() != want || err != nil && !strings.Contains(err.Error(), path) {
				t.Fatalf("%q gave %v, %v", flipped, c.Members, err)
			}
		}
		edited, _, _ := strings.Cut(sound, "#")
		if f[path] = edited + "server.4=d:1:2"; len(f.mustLoad(t).Members.Voters()) != 4 {
			t.Errorf("%s cannot be edited", path)
		}
	}
}

func TestARecordedDynamicFileMayBeSavedAgainAndSaysHowToEditIt(t *testing.T) {
	const path = "/zoo.cfg.dynamic.5"
	f := cfg(ensemble)
	want := f.record(t, three+"version=5").String()
	sound := f[path]
	for _, saved := range []string{
		strings.ReplaceAll(sound, "\n", "\r\n"), "\ufeff" + sound, strings.TrimSpace(sound), strings.ReplaceAll(sound, "\n", " \n\n"),
	} {
		if f[path] = saved; f.mustLoad(t).Members.String() != want {
			t.Errorf("%q means something else", saved)
		}
	}
	for _, edited := range []string{"server.4=d:1:2\n" + sound, sound + "server.4=d:1:2\n"} {
		f[path] = edited
		if _, _, err := f.load(); err == nil || !strings.Contains(err.Error(), `remove the line that starts with "# zkpeer checksum"`) {
			t.Errorf("%q gave %v", edited, err)
		}
	}
}
