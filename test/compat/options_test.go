//go:build compat

package compat

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/zkensemble/zkensemble/test/internal/cluster"
	"github.com/zkensemble/zkensemble/test/internal/zkraw"
)

// onBoth does the same to a standalone server of each kind, and compares what it saw.
func onBoth(t *testing.T, settings cluster.Settings, observe func(*cluster.Member) []string) {
	t.Helper()
	var seen [][]string
	for _, kind := range []cluster.Kind{apache, ours} {
		c := cluster.StartT(t, cluster.Options{Kinds: []cluster.Kind{kind}, Settings: usual(settings), Env: []string{"ZK_LOG_LEVEL=info"}})
		seen = append(seen, observe(c.Members[0]))
	}
	if diff := cmp.Diff(seen[0], seen[1]); diff != "" || len(seen[0]) == 0 {
		t.Errorf("%d lines (-Apache +ours):\n%s", len(seen[0]), diff)
	}
}

func TestTheAuditLogHasApachesEntries(t *testing.T) {
	t.Parallel()
	onBoth(t, cluster.Settings{"audit.enable": "true"}, func(m *cluster.Member) (entries []string) {
		s := connect(t, m)
		s.ok(zkraw.Auth("digest", credential(0)))
		for mode, op := range []zkraw.Op{
			zkraw.OpCreate, zkraw.OpCreate2, zkraw.OpCreate, zkraw.OpCreate2, zkraw.OpCreateContainer, zkraw.OpCreateTTL, zkraw.OpCreateTTL,
		} {
			s.ok(zkraw.CreateWith(op, "/"+string(rune('a'+mode)), nil, zkraw.Open, zkraw.Mode(mode), time.Hour))
		}
		for _, req := range []zkraw.Request{
			create("/a"), zkraw.SetData("/a", nil, 0), zkraw.SetData("/a", nil, 0), zkraw.Get(zkraw.OpGetData, "/a", false),
			zkraw.Multi(zkraw.OpMulti, create("/a/b"), zkraw.PathInt(zkraw.OpCheck, "/a", 1), zkraw.SetData("/a", nil, 1), zkraw.Delete("/a/b", 0)),
			zkraw.Multi(zkraw.OpMulti, create("/a/b"), zkraw.Delete("/none", 0)),
			zkraw.SetACL("/a", []zkraw.ACL{{Perms: zkraw.Read | zkraw.CreateChild, Scheme: "world", ID: "anyone"}}, 0),
			zkraw.SetACL("/a", zkraw.Open, 1), zkraw.Delete("/b", 0), zkraw.Delete("/b", 0), zkraw.Reconfig("", "1", "", -1),
		} {
			s.do(req) // Not pipelined, since a pending setACL governs the next request only here.
		}
		s.end()
		for _, line := range regexp.MustCompile(`session=0x.*operation=.*`).FindAllString(m.Log(), -1) {
			fields := strings.Fields(line)[1:]
			if strings.Contains(line, "ephemeralZNodeDeletion") { // Apache names the account that it runs under.
				fields = slices.DeleteFunc(fields, func(f string) bool { return strings.HasPrefix(f, "user=") })
			} else { // And its users come in the order of a hash.
				users := strings.Split(strings.TrimPrefix(fields[0], "user="), ",")
				fields[0] = strings.Join(slices.Sorted(slices.Values(users)), ",")
			}
			entries = append(entries, strings.Join(fields, " "))
		}
		return entries
	})
}

func TestLoginSettingsMeanWhatTheyDoToApache(t *testing.T) {
	t.Parallel()
	for name, settings := range map[string]cluster.Settings{
		"SHA3-256": {"DigestAuthenticationProvider.digestAlg": "SHA3-256", "ensembleAuthName": "orders, billing", "reconfigEnabled": "true"},
		"NoDigest": {"DigestAuthenticationProvider.enabled": "false"},
	} {
		t.Run(name, func(t *testing.T) {
			settings["authProvider.1"] = "org.apache.zookeeper.server.auth.EnsembleAuthenticationProvider"
			onBoth(t, settings, func(m *cluster.Member) (answers []string) {
				under := func(path, scheme, id string) zkraw.Request {
					return zkraw.CreateWith(zkraw.OpCreate, path, nil, []zkraw.ACL{{Perms: zkraw.All, Scheme: scheme, ID: id}}, zkraw.Persistent, 0)
				}
				for _, requests := range [][]zkraw.Request{
					{zkraw.Auth("digest", credential(0)), under("/mine", "auth", ""), zkraw.Path(zkraw.OpGetACL, "/mine")},
					{under("/theirs", "digest", "ann:hash"), under("/none", "ensemble", "orders"), zkraw.Reconfig("", "1", "", -1)},
					{zkraw.Auth("ensemble", "billing"), zkraw.Auth("ensemble", ""), {Op: zkraw.OpWhoAmI}},
					{zkraw.Auth("ensemble", "another"), create("/stray")},
				} {
					s := connect(t, m)
					for _, req := range requests {
						reply, err := s.Do(req)
						if hungUp(err) {
							answers = append(answers, "hung up")
							break
						}
						check(t, err)
						reply.Zxid, reply.Stat = 0, nil
						answers = append(answers, fmt.Sprintf("%+v", reply))
					}
				}
				return answers
			})
		})
	}
}
