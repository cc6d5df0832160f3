//go:build compat

package compat

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/zkensemble/zkensemble/test/internal/cluster"
	"github.com/zkensemble/zkensemble/test/internal/zkraw"
)

// In one ensemble, an Apache member and one of ours have the same role, the same tree, and a like client each.
func TestCommandsAnswerLikeApaches(t *testing.T) {
	t.Parallel()
	c := start(t, cluster.Settings{"admin.enableServer": "true"}, apache, ours, ours)
	theirs, mine := c.Members[0], c.Members[1]
	elect(t, c, c.Members[2])

	t.Run("Follower", func(t *testing.T) {
		compareAnswers(t, answers(t, theirs), answers(t, mine))
	})
	t.Run("Hash", func(t *testing.T) { wantSameHash(t, theirs, mine) })
	t.Run("Leader", func(t *testing.T) {
		elect(t, c, theirs)
		want := answers(t, theirs)
		elect(t, c, mine)
		compareAnswers(t, want, answers(t, mine))
		if got := cluster.Fields(word(t, mine, "mntr"), "\t")["zk_synced_followers"]; got != "2" {
			t.Errorf("zk_synced_followers is %q", got)
		}
	})
	t.Run("NoQuorum", func(t *testing.T) {
		c.Members[2].Kill()
		theirs.Kill()
		got := alone(t, mine)
		mine.Kill()
		check(t, theirs.Start())
		if diff := cmp.Diff(alone(t, theirs), got); diff != "" {
			t.Errorf("(-Apache +ours):\n%s", diff)
		}
	})
}

var (
	words    = strings.Fields("conf cons crst dirs dump gtmk isro ruok srst srvr stat wchc wchp wchs")
	commands = strings.Fields(`configuration connections connection_stat_reset dirs dump get_trace_mask hash is_read_only
		last_snapshot leader observers ruok server_stats stats stat_reset voting_view watches watches_by_path watch_summary
		zabstate nonesuch`)
	// monitored are the keys of mntr that dashboards and exporters rely on.
	monitored = strings.Fields(`version server_state peer_state avg_latency max_latency min_latency packets_received
		packets_sent num_alive_connections outstanding_requests znode_count watch_count ephemerals_count global_sessions
		approximate_data_size open_file_descriptor_count max_file_descriptor_count uptime quorum_size
		learners synced_followers synced_observers pending_syncs`)
)

// answers returns the form of each command's answer, while one client has an ephemeral node and a watch on it.
func answers(t *testing.T, m *cluster.Member) map[string][]string {
	s := connect(t, m)
	defer s.end()
	s.ok(zkraw.Create("/watched", nil, zkraw.Ephemeral))
	s.ok(zkraw.Get(zkraw.OpGetData, "/watched", true))

	forms := map[string][]string{}
	for _, w := range words {
		forms[w] = textForm(m, word(t, m, w))
	}
	forms["envi"] = regexp.MustCompile(`(?m)^(Environment:|zookeeper.version=3\.9\.|host.name=|os.name=)`).FindAllString(word(t, m, "envi"), -1)
	mntr := word(t, m, "mntr")
	for line := range strings.Lines(mntr) {
		if key, value, _ := strings.Cut(strings.TrimSpace(line), "\t"); value == "" {
			t.Errorf("%v: mntr has no tab and value in %q", m, line)
		} else if slices.Contains(monitored, strings.TrimPrefix(key, "zk_")) {
			forms["mntr"] = append(forms["mntr"], textForm(m, key+" "+value)...)
		}
	}
	for _, name := range commands {
		forms["/commands/"+name] = commandForm(t, m, name)
	}
	return forms
}

func compareAnswers(t *testing.T, want, got map[string][]string) {
	for name, form := range want {
		missing := slices.DeleteFunc(form, func(line string) bool { return slices.Contains(got[name], line) })
		if len(missing) > 0 {
			t.Errorf("%s lacks %q; it has %q", name, missing, got[name])
		}
	}
}

var variable = []struct {
	pattern *regexp.Regexp
	form    string
}{
	{regexp.MustCompile(`3\.9\.\d+-\S+, built on \d{4}-\d\d-\d\d \d\d:\d\d \w+`), "VERSION"},
	{regexp.MustCompile(`(?m)^\d+ expire at .*\n`), ""}, // How sessions fall into buckets is a matter of timing.
	{regexp.MustCompile(`lop=\w+`), "lop=OP"},
	{regexp.MustCompile(`0x[0-9a-f]+`), "HEX"},
	{regexp.MustCompile(`-?\d+\.\d+\b`), "F"},
	{regexp.MustCompile(`-?\d+`), "N"},
}

// textForm returns the lines of an answer, with placeholders for what differs from member to member.
func textForm(m *cluster.Member, text string) []string {
	text = strings.NewReplacer(m.Dir, "DIR", cluster.Loopback, "IP").Replace(text)
	for _, v := range variable {
		text = v.pattern.ReplaceAllString(text, v.form)
	}
	return slices.Collect(strings.Lines(text))
}

// wantSameHash stops the ensemble at a zxid whose digest Apache notes, where its last entry must be our only one.
func wantSameHash(t *testing.T, theirs, mine *cluster.Member) {
	churn(t, mine, 1, 100)
	s := connect(t, mine)
	defer s.end()
	for zxid := int64(1); zxid%128 != 0; {
		zxid = s.ok(zkraw.Create("/hashed-", []byte("é"), zkraw.Sequential)).Zxid
	}
	got := word(t, mine, "hash")
	eventually(t, func() error {
		if want := word(t, theirs, "hash"); strings.Count(got, "\n") != 1 || !strings.HasSuffix("\n"+want, "\n"+got) {
			return fmt.Errorf("hash says %q, and on Apache %q", got, want)
		}
		return nil
	})
	var want, have struct{ Digests []map[string]json.Number }
	runCommand(t, theirs, "hash", &want)
	runCommand(t, mine, "hash", &have)
	if diff := cmp.Diff(want.Digests[len(want.Digests)-1:], have.Digests); diff != "" {
		t.Errorf("/commands/hash (-Apache +ours):\n%s", diff)
	}
}

// runCommand decodes the answer to an AdminServer command, and returns its HTTP status.
func runCommand(t *testing.T, m *cluster.Member, name string, answer any) string {
	t.Helper()
	response, err := http.Get(m.AdminURL() + "/commands/" + name)
	check(t, err)
	defer response.Body.Close()
	check(t, json.NewDecoder(response.Body).Decode(answer))
	return response.Status
}

// commandForm returns the HTTP status of a command, and each key at the top of its answer with the value's type.
func commandForm(t *testing.T, m *cluster.Member, name string) []string {
	var answer map[string]any
	form := []string{runCommand(t, m, name, &answer)}
	for key, value := range answer {
		form = append(form, fmt.Sprintf("%s %T", key, value))
	}
	slices.Sort(form)
	return form
}

// alone returns the answers of a member that has no quorum.
func alone(t *testing.T, m *cluster.Member) map[string]string {
	eventually(t, func() error {
		if reply, _ := m.Word("srvr"); !strings.Contains(reply, "not currently serving") {
			return fmt.Errorf("%v says %q", m, reply)
		}
		response, err := http.Get(m.AdminURL() + "/commands/ruok") // Apache opens this port last.
		if err != nil {
			return err
		}
		return response.Body.Close()
	})
	replies := map[string]string{"/commands/ruok": fmt.Sprint(commandForm(t, m, "ruok"))}
	for _, w := range append([]string{"mntr"}, words...) {
		replies[w] = word(t, m, w)
	}
	return replies
}

func TestOnlySrvrIsAllowedByDefault(t *testing.T) {
	t.Parallel()
	m := start(t, cluster.Settings{"4lw.commands.whitelist": ""}, ours).Members[0]
	wantText(t, word(t, m, "srvr\n"), "Mode: standalone\n")
	wantText(t, launch(t, exec.Command("/usr/share/zookeeper/bin/zkServer.sh", "status", m.ConfigFile())).succeed(t), "Mode: standalone\n")
	if got, want := word(t, m, "ruok\n"), "ruok is not executed because it is not in the whitelist.\n"; got != want {
		t.Errorf("got %q", got)
	}
}
