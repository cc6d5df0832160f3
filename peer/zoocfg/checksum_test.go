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
