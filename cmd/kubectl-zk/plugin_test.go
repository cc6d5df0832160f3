package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/zkensemble/zkensemble/peer/adminapi"
	"github.com/zkensemble/zkensemble/peer/browse"
)

// test/e2e runs every command against a cluster.

func TestAReportHidesWhatMayBeSecret(t *testing.T) {
	var object map[string]any
	if err := yaml.Unmarshal([]byte(`
metadata:
  annotations: {kubectl.kubernetes.io/last-applied-configuration: hush, zkensemble.io/restart: keep1}
  managedFields: [hush]
spec:
  config: {maxClientCnxns: "5001", snapCount: 5002, DigestAuthenticationProvider.superDigest: "super:hush", ssl.keystore.pasword: hush}
  chroots: [{path: /keep2, acl: [{scheme: digest, id: "alice:hush"}, {scheme: sasl, id: keep3}]}]
  service: {annotations: {token: hush}}
  podTemplate:
    spec:
      tolerations: [{key: dedicated, value: keep4}]
      volumes: [{name: v, csi: {volumeAttributes: {key: hush}}}]
      containers:
      - {name: zkpeer, args: [keep5], env: [{name: GOMEMLIMIT, value: keep6}, {name: GOOGLE_KEY, value: hush}]}
      - {name: sidecar, args: [hush], command: [hush], readinessProbe: {httpGet: {httpHeaders: [{name: a, value: hush}]}}}
status:
  containerStatuses: [{lastState: {terminated: {exitCode: 1, message: hush}}}, {state: {waiting: {message: "Exec lifecycle hook ([hush]) failed"}}}]
  conditions: [{message: "keep7 is failing (sidecar exited with status 1: hush)"}]
events:
- {involvedObject: {fieldPath: "spec.containers{sidecar}"}, message: "Liveness probe failed: hush"}
- {involvedObject: {fieldPath: "spec.containers{zkpeer}"}, message: keep10}`), &object); err != nil {
		t.Fatal(err)
	}
	scrub(object)
	text := fmt.Sprint(object) +
		string(scrubMemberLog([]byte(`msg=big path="/hush \" hush" bytes=keep8`+"\n"+`msg=big path=/hush`+"\n"+`{"path":"/hush","n":1}`))) +
		string(scrubMemberLog([]byte("level=INFO msg=Audit znode=/hush\n"+`{"msg":"Audit","znode":"/hush"}`+"\nmsg=keep11 session=0xhush\n"))) +
		string(linesAbout([]byte(`{"namespace":"a","name":"b","msg":"keep9"}`+"\n"+`{"namespace":"c","name":"b","msg":"hush"}`+"\nhush\n"), "a", "b"))
	if strings.Contains(text, "hush") || strings.Count(text, "keep") != 11 || !strings.Contains(text, "5001") || !strings.Contains(text, "5002") {
		t.Error(text)
	}
}

func TestLag(t *testing.T) {
	at := func(role adminapi.Role, epoch adminapi.Epoch, zxid adminapi.Zxid) adminapi.Status {
		return adminapi.Status{Role: role, Epoch: epoch, Zxid: zxid}
	}
	leader := at(adminapi.Leader, 2, 0x200000009)
	for name, c := range map[string]struct {
		leader, member adminapi.Status
		want           *int64
	}{
		"behind":               {leader, at(adminapi.Follower, 2, 0x200000005), new(int64(4))},
		"asked later":          {leader, at(adminapi.Follower, 2, 0x20000000f), new(int64(0))},
		"none of this epoch's": {leader, at(adminapi.Follower, 2, 0x100000077), new(int64(9))},
		"of an older epoch":    {leader, at(adminapi.Looking, 1, 0x100000001), nil},
		"silent":               {leader, adminapi.Status{}, nil},
		"no leader":            {adminapi.Status{}, at(adminapi.Looking, 0, 0), nil},
	} {
		if diff := cmp.Diff(c.want, lag(c.leader, c.member)); diff != "" {
			t.Error(name, diff)
		}
	}
}

func TestTopAddsUpTheMembersWatches(t *testing.T) {
	got := merge(map[string]adminapi.Survey{
		"a": {Watched: []adminapi.PathCount{{Path: "/x", Count: 3}, {Path: "/y", Count: 2}}, Sessions: []adminapi.Activity{{Requests: 99}}},
		"b": {Watched: []adminapi.PathCount{{Path: "/y", Count: 2}}, Sessions: []adminapi.Activity{{PerSecond: 1}}},
	}, 1)
	if len(got.Watched) != 1 || got.Watched[0] != (adminapi.PathCount{Path: "/y", Count: 4}) || got.Sessions[0].Member != "b" {
		t.Errorf("%+v", got)
	}
}

func TestDrawTree(t *testing.T) {
	var out strings.Builder
	drawTree(&out, browse.Entry{Name: "/", Children: []browse.Entry{
		{Name: "a", Children: []browse.Entry{{Name: "b\u202e", Unreadable: true}}}, {Name: "c", Children: []browse.Entry{{Name: "d"}}},
	}}, "", "")
	if want := "/\n├── a\n│   └── b\\u202e (unreadable)\n└── c\n    └── d\n"; out.String() != want {
		t.Errorf("got\n%s", &out)
	}
}

func TestAnEnsembleAndAPathAreToldApart(t *testing.T) {
	for args, want := range map[string]string{"": "[] / <nil>", "orders": "[orders] / <nil>", "/a/": "[] /a <nil>", "orders /a": "[orders] /a <nil>"} {
		if name, path, err := splitArgs(strings.Fields(args), false); fmt.Sprint(name, " ", path, " ", err) != want {
			t.Errorf("%q gave %v, %v, %v", args, name, path, err)
		}
	}
	for _, args := range []string{"orders", "orders a", "/a//b", "a/b"} {
		if _, _, err := splitArgs(strings.Fields(args), true); err == nil {
			t.Errorf("%q passed for a path", args)
		}
	}
}
