//go:build faults

package faults

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/zkensemble/zkensemble/peer/adminapi"
	"github.com/zkensemble/zkensemble/test/internal/cluster"
	"github.com/zkensemble/zkensemble/test/internal/zkraw"
)

// newest returns the match with the highest hexadecimal suffix.
func newest(t *testing.T, dir, pattern string) string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(dir, pattern))
	if err != nil || len(paths) == 0 {
		t.Fatalf("%s has no %s: %v", dir, pattern, err)
	}
	return slices.MaxFunc(paths, func(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) })
}

func edit(t *testing.T, path string, change func([]byte)) {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	change(content)
	must(t, os.WriteFile(path, content, 0o600))
}

func flipBit(t *testing.T, path string, offset int) {
	edit(t, path, func(content []byte) { content[offset] ^= 2 })
}

// A harm is done to a stopped member's files. It returns the name that a complaint must mention.
type harm func(t *testing.T, m *cluster.Member) (name string)

// flipAfter changes one bit of the byte that follows some text. A digit stays a digit, or nearly, so most files still parse.
func flipAfter(pattern, text string) harm {
	return func(t *testing.T, m *cluster.Member) string {
		path := newest(t, m.Dir, pattern)
		edit(t, path, func(content []byte) {
			at := bytes.Index(content, []byte(text))
			if at < 0 {
				t.Fatalf("%s lacks %q", path, text)
			}
			content[at+len(text)] ^= 2
		})
		return filepath.Base(path)
	}
}

func remove(pattern, name string) harm {
	return func(t *testing.T, m *cluster.Member) string {
		must(t, os.RemoveAll(newest(t, m.Dir, pattern)))
		return name
	}
}

func wipeDataDir(t *testing.T, m *cluster.Member) string {
	must(t, os.RemoveAll(m.DataDir()), os.Mkdir(m.DataDir(), 0o700))
	must(t, os.WriteFile(filepath.Join(m.DataDir(), "myid"), fmt.Appendln(nil, m.Server.ID), 0o600))
	return "no snapshot"
}

// A verdict is what a member makes of its damaged files.
type verdict int

const (
	mended verdict = iota
	// lost means that the member refuses to start, or with repairDamagedFiles starts empty.
	lost
	// refused means that it refuses either way, since it cannot tell whose files these are, or whom to sync from.
	refused
)

var damages = map[string]struct {
	harm     harm
	verdict  verdict
	settings cluster.Settings
}{
	"the last record":       {harm: flipAfter("datalog/version-2/log.*", "the last"), verdict: mended},
	"an earlier record":     {harm: flipAfter("datalog/version-2/log.*", "the first"), verdict: lost},
	"a log's header":        {harm: flipAfter("datalog/version-2/log.*", "ZK"), verdict: lost},
	"the newest snapshot":   {harm: flipAfter("data/version-2/snapshot.*", "/node"), verdict: mended},
	"acceptedEpoch":         {harm: flipAfter("data/version-2/acceptedEpoch", ""), verdict: lost},
	"currentEpoch":          {harm: flipAfter("data/version-2/currentEpoch", ""), verdict: lost},
	"the floor":             {harm: flipAfter("data/version-2/zkpeer.floor", ""), verdict: lost},
	"the identity":          {harm: flipAfter("data/zkpeer.identity", "member="), verdict: refused},
	"myid":                  {harm: flipAfter("data/myid", ""), verdict: refused},
	"the dynamic file":      {harm: flipAfter("zoo.cfg.dynamic.*", "\nserver.2=127.0.0."), verdict: refused},
	"the stored membership": {flipAfter("data/membership", "version="), refused, cluster.Settings{"membershipInDataDir": "true"}},
	"no last log":           {harm: remove("datalog/version-2/log.*", "a log is missing"), verdict: lost},
	"no dataLogDir":         {harm: remove("datalog", "a log is missing"), verdict: lost},
	"no dataDir":            {harm: wipeDataDir, verdict: lost},
}

// The damaged member and one that lags are a quorum, and only the damaged one has the last writes.
// So if it voted with less than its whole history, they would be gone.
func TestADamagedMemberNeverVotesWithLessThanItAcknowledged(t *testing.T) {
	for name, damage := range damages {
		t.Run(name, func(t *testing.T) {
			settings := cluster.Settings{"reconfigEnabled": "true"}
			maps.Copy(settings, damage.settings)
			e := start(t, 3, cluster.Options{SeparateLogDir: true, Settings: settings})
			victim, laggard, sound := e.Members[0], e.Members[1], e.Members[2]
			e.dial(victim).ok(create("/node"))
			e.converge()
			e.snapshot(victim)
			must(t, laggard.Stop())
			e.leaderOf(e.Others(laggard))
			writer := e.dial(victim)
			writer.ok(set("/node", []byte("the first write")))
			writer.ok(set("/node", []byte("the last write")))
			sound.Kill()
			victim.Kill()

			culprit := damage.harm(t, victim)
			must(t, victim.Start(), laggard.Start())
			if damage.verdict == mended {
				e.leaderOf(e.Others(sound))
				wantWords(t, victim.Log(), "Repaired", culprit)
			} else {
				e.awaitExit(victim, culprit)
				e.tryRepair(victim, laggard, damage.verdict, culprit)
				must(t, sound.Start())
				e.awaitState(laggard, adminapi.Serving)
			}
			if got := e.dial(laggard).latest("/node"); string(got.Data) != "the last write" || got.Stat.Version != 2 {
				t.Errorf("the node holds %q at version %d", got.Data, got.Stat.Version)
			}
			if damage.verdict == lost {
				e.converge()
			}
		})
	}
}

func (e *ensemble) snapshot(m *cluster.Member) {
	e.t.Helper()
	response, err := http.Get(m.AdminURL() + "/commands/snapshot?streaming=false")
	must(e.t, err)
	if response.Body.Close(); response.StatusCode != http.StatusOK {
		e.t.Fatalf("asking for a snapshot: %s", response.Status)
	}
}

// tryRepair starts a damaged member with repairDamagedFiles, beside one that lags.
func (e *ensemble) tryRepair(victim, laggard *cluster.Member, want verdict, culprit string) {
	e.t.Helper()
	config, err := os.ReadFile(victim.ConfigFile())
	must(e.t, err, os.WriteFile(victim.ConfigFile(), append(config, "repairDamagedFiles=true\n"...), 0o600), victim.Start())
	if want == refused {
		e.awaitExit(victim, culprit)
		return
	}
	eventually(e.t, "the two have met", func() bool {
		status := e.status(victim)
		return status.State != "" && status.State != adminapi.Loading && !slices.Contains(status.WaitingFor, laggard.Server.ID)
	})
	time.Sleep(300 * time.Millisecond) // Longer than an election waits for a better vote.
	if v, l := e.status(victim).State, e.status(laggard).State; v != adminapi.Empty || l != adminapi.Electing {
		e.t.Errorf("the damaged member is %s, and the one that lags %s", v, l)
	}
	wantWords(e.t, victim.Log(), culprit, "zkpeer.damaged-1")
}

func TestASecondProcessCannotOpenADirectoryInUse(t *testing.T) {
	owner := start(t, 1, cluster.Options{SeparateLogDir: true})
	m := owner.Members[0]
	c := owner.dial(m)
	c.ok(create("/node"))
	for _, dirs := range []cluster.Settings{
		{"dataDir": m.DataDir(), "dataLogDir": m.DataLogDir()}, {"dataDir": m.DataDir()}, {"dataLogDir": m.DataLogDir()},
	} {
		dirs["repairDamagedFiles"] = "true"
		second := &ensemble{Cluster: cluster.NewT(t, cluster.Options{Dir: t.TempDir(), Kinds: cluster.Of(1, cluster.ZKPeer), Settings: dirs}), t: t}
		must(t, second.Start())
		second.awaitExit(second.Members[0], m.Dir, "in use by another process")
	}
	c.ok(set("/node", []byte("after")))
	m.Kill()
	owner.restore()
	if got := owner.dial(m).latest("/node"); string(got.Data) != "after" {
		t.Errorf("the node holds %q", got.Data)
	}
}

// smallDisk returns the path of a file system of the given size, which lives in a mount namespace of its own.
func smallDisk(t *testing.T, size int) string {
	t.Helper()
	dir := t.TempDir()
	var complaint bytes.Buffer
	holder := exec.Command("unshare", "--map-root-user", "--mount",
		"sh", "-ec", `mount -t tmpfs -o size=$1 small "$0"; mkdir "$0/data"; exec sleep infinity`, dir, strconv.Itoa(size))
	holder.Stderr = &complaint
	process, err := cluster.StartProcess(holder)
	must(t, err)
	t.Cleanup(process.Kill)
	data := fmt.Sprintf("/proc/%d/root%s/data", holder.Process.Pid, dir)
	eventually(t, "the small disk is mounted", func() bool {
		if process.Exited() {
			t.Skipf("a disk to fill needs unprivileged user namespaces: %s", strings.TrimSpace(complaint.String()))
		}
		_, err := os.Stat(data)
		return err == nil
	})
	return data
}

func TestAFullDiskLosesNothing(t *testing.T) {
	for _, voters := range []int{1, 3} {
		for filler, snapCount := range map[string]string{"log": "100000", "snapshots": "10"} {
			t.Run(fmt.Sprint(voters, " filled by ", filler), func(t *testing.T) {
				e := start(t, voters, cluster.Options{Settings: cluster.Settings{"snapCount": snapCount}})
				victim, disk := e.Members[0], smallDisk(t, 16<<20)
				ballast := filepath.Join(disk, "ballast")
				must(t, victim.Stop(), os.CopyFS(disk, os.DirFS(victim.DataDir())), os.WriteFile(ballast, make([]byte, 12<<20), 0o600))
				must(t, os.RemoveAll(victim.DataDir()), os.Symlink(disk, victim.DataDir()))
				e.restore()
				if voters > 1 {
					must(t, e.Members[1].Stop()) // Every write now rests on the small disk.
					e.leaderOf(e.Others(e.Members[1]))
				}

				writer, data, acknowledged := e.dial(victim), bytes.Repeat([]byte("x"), 30_000), int32(0)
				for writer.ok(create("/full")); ; acknowledged++ {
					if reply, err := writer.Do(zkraw.Create("/full/", data, zkraw.Sequential)); err != nil || reply.Err != zkraw.OK {
						break
					}
				}
				e.awaitExit(victim, "no space left on device", victim.DataDir())

				if voters > 1 {
					e.Members[2].Kill()
					must(t, e.Members[1].Start())
				}
				must(t, os.Remove(ballast), victim.Start())
				e.awaitState(victim, adminapi.Serving)
				reader := e.dial(victim)
				if kept := reader.latest("/full").Stat.NumChildren; acknowledged == 0 || kept < acknowledged || kept > acknowledged+1 {
					t.Errorf("%d writes were acknowledged, and %d kept", acknowledged, kept)
				}
				reader.ok(set("/full", data))
				e.restore()
				e.converge()
			})
		}
	}
}
