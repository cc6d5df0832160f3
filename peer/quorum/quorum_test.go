package quorum_test

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/zkensemble/zkensemble/peer/quorum"
)

// TestMain gives the property tests the same cases in every run. -rapid.seed=0 draws new ones.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

func servers(n int) string {
	var text []byte
	for id := 1; id <= n; id++ {
		text = fmt.Appendf(text, "server.%d=h%d:2888:3888\n", id, id)
	}
	return string(text)
}

func parse(t rapid.TB, text string) *quorum.Config {
	t.Helper()
	c, err := quorum.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func among(ids ...quorum.ServerID) func(quorum.ServerID) bool {
	return func(id quorum.ServerID) bool { return slices.Contains(ids, id) }
}

func TestCanonicalText(t *testing.T) {
	for text, want := range map[string]string{
		"server.1=a:1:2":                           "server.1=a:1:2:participant\nversion=0",
		"server.1 = a:1:2;3\r\nversion=1000000a":   "server.1=a:1:2:participant;0.0.0.0:3\nversion=1000000a",
		"server.1=[::1]:1:2:Participant;[::]:3":    "server.1=[::1]:1:2:participant;[::]:3\nversion=0",
		"server.1=a:1:2:;":                         "server.1=a:1:2:participant\nversion=0",
		"server.10=b:1:2:observer\nserver.9=a:1:2": "server.9=a:1:2:participant\nserver.10=b:1:2:observer\nversion=0",
		servers(2) + "group.1=2:1\nweight.2=3": "server.1=h1:2888:3888:participant\nserver.2=h2:2888:3888:participant\n" +
			"group.1=1:2\nweight.1=1\nweight.2=3\nversion=0",
	} {
		if got := parse(t, text).String(); got != want {
			t.Errorf("%q is written as %q, want %q", text, got, want)
		}
	}
}

func TestBadTextIsRefusedWithItsCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                                      "no server is a participant",
		"server.1=a:1:2:observer":               "no server is a participant",
		"server.1=a:2888":                       "host:quorumPort:electionPort",
		"server.1=fe80::1:2888:3888":            "brackets",
		"server.1=a:1:1":                        "must differ",
		"server.1=a:1:70000":                    `port "70000"`,
		"server.1=a:1:2:voter":                  `role "voter"`,
		"server.1=a:1:2;3;4":                    `port "3;4"`,
		"server.1=${HOST}:1:2":                  "not a host name",
		"server.1=a:1:2|b:1:2":                  "multiAddress",
		"server.one=a:1:2":                      "want server.N",
		"tickTime=2000":                         "want a key",
		servers(1) + "version=xyz":              "hexadecimal",
		servers(2) + "group.1=1":                "server 2 is in no group",
		servers(2) + "weight.1=2":               "server 1 is in no group",
		servers(2) + "group.1=1:2\ngroup.2=2":   "more than once",
		servers(2) + "group.1=1:2:3":            "server 3, which is not a participant",
		servers(1) + "group.1=1\nweight.1=0":    "not a quorum",
		servers(2) + "group.1=1:2\nweight.1=-1": `weight "-1"`,
	} {
		if _, err := quorum.Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want an error with %q", text, err, want)
		}
	}
}

func TestQuorums(t *testing.T) {
	const threeGroups = "group.1=1:2:3\ngroup.2=4:5:6\ngroup.3=7:8:9\n"
	for _, tt := range []struct {
		name, text string
		ids        []quorum.ServerID
		want       bool
	}{
		{"two of three", servers(3), []quorum.ServerID{1, 3}, true},
		{"half is not enough", servers(4), []quorum.ServerID{1, 2}, false},
		{"observers and strangers do not count", servers(3) + "server.4=o:1:2:observer", []quorum.ServerID{1, 4, 5}, false},
		{"four of nine, in two groups", servers(9) + threeGroups, []quorum.ServerID{1, 2, 4, 5}, true},
		{"five of nine, badly spread", servers(9) + threeGroups, []quorum.ServerID{1, 2, 3, 4, 7}, false},
		{"one heavy voter", servers(3) + "group.1=1:2:3\nweight.1=3", []quorum.ServerID{1}, true},
		{"a weightless group is left out", servers(2) + "group.1=1\ngroup.2=2\nweight.2=0", []quorum.ServerID{1}, true},
	} {
		if got := parse(t, tt.text).IsQuorum(among(tt.ids...)); got != tt.want {
			t.Errorf("%s: got %v", tt.name, got)
		}
	}
}

func TestAnyTwoQuorumsMeet(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(1, 7).Draw(t, "voters")
		text, groups := servers(n), map[int][]string{}
		for id := 1; id <= n; id++ {
			g := rapid.IntRange(1, 3).Draw(t, "group")
			groups[g] = append(groups[g], fmt.Sprint(id))
			text += fmt.Sprintf("group.%d=%s\n", g, strings.Join(groups[g], ":"))
			if id > 1 {
				text += fmt.Sprintf("weight.%d=%d\n", id, rapid.IntRange(0, 4).Draw(t, "weight"))
			}
		}
		c := parse(t, text)
		for set := range 1 << n {
			in := func(id quorum.ServerID) bool { return set>>(id-1)&1 == 1 }
			if c.IsQuorum(in) && c.IsQuorum(func(id quorum.ServerID) bool { return !in(id) }) {
				t.Fatalf("%b and its complement are both quorums of\n%s", set, c)
			}
		}
	})
}

func TestCountingDoesNotAllocate(t *testing.T) {
	c, acked := parse(t, servers(5)), quorum.ServerID(3)
	if n := testing.AllocsPerRun(10, func() { c.IsQuorum(func(id quorum.ServerID) bool { return id <= acked }) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestOnlyVotersWithWeightCanLead(t *testing.T) {
	c := parse(t, servers(2)+"server.3=o:1:2:observer\ngroup.1=1:2\nweight.2=0")
	for id, want := range map[quorum.ServerID]bool{1: true, 2: false, 3: false, 4: false} {
		if c.CanLead(id) != want {
			t.Errorf("CanLead(%d) = %v", id, !want)
		}
	}
}

func TestStandaloneIsItsOwnQuorum(t *testing.T) {
	c := quorum.Standalone(7)
	if !c.IsQuorum(among(7)) || c.IsQuorum(among()) || !c.CanLead(7) || c.String() != "" {
		t.Errorf("got %#v", c)
	}
}

func TestSameMembersIgnoresVersionAndSpelling(t *testing.T) {
	c := parse(t, "server.1=[::1]:1:2\nserver.2=Host:1:2")
	if !c.SameMembers(parse(t, "server.2=host:1:2\nserver.1=[0:0:0:0:0:0:0:1]:1:2:participant\nversion=5")) {
		t.Error("another spelling is taken for another membership")
	}
	if c.SameMembers(parse(t, "server.1=[::1]:1:2\nserver.2=Host:1:2:observer")) {
		t.Error("a change of role goes unseen")
	}
}

func TestChange(t *testing.T) {
	c := parse(t, servers(2)+"version=5")
	for _, tt := range []struct{ joining, leaving, whole, want, refusal string }{
		{joining: "server.3=c:1:2;3, 4=d:1:2:observer;3", want: servers(2) + "server.3=c:1:2;3\nserver.4=d:1:2:observer;3"},
		{leaving: "2, 9", want: servers(1)},
		{joining: "server.2=h2:2888:3888:observer;3", want: servers(1) + "server.2=h2:2888:3888:observer;3"},
		{joining: "server.3=h2:2888:3888;3", leaving: "2", want: servers(1) + "server.3=h2:2888:3888;3"},
		{whole: "server.7=a:1:2,server.8=b:1:2,version=9", leaving: "7", want: "server.7=a:1:2\nserver.8=b:1:2"},
		{joining: "server.3=c:1:2", refusal: "client port"},
		{joining: "server.3=H2:1:2888;3", refusal: "already uses h2:2888"},
		{leaving: "1,2", refusal: "no server is a participant"},
		{leaving: "server.1", refusal: "not a whole number"},
	} {
		got, err := c.Change(tt.joining, tt.leaving, tt.whole)
		switch {
		case tt.refusal != "":
			if err == nil || !strings.Contains(err.Error(), tt.refusal) {
				t.Errorf("%+v: got %v", tt, err)
			}
		case err != nil || got.String() != parse(t, tt.want).WithVersion(5).String():
			t.Errorf("%+v: got %v, %v", tt, got, err)
		}
	}
	if _, err := parse(t, servers(2)+"group.1=1:2").Change("", "2", ""); err == nil {
		t.Error("a membership with groups was changed incrementally")
	}
}

// Apache's election thread dies on text that it cannot parse, so what we accept must come out clean.
func FuzzParse(f *testing.F) {
	f.Add(servers(3) + "version=100000000")
	f.Add("server.1=[fe80::1%eth0]:1:2:participant;[::]:3\nserver.2=b:1:2:observer;3")
	f.Add(servers(3) + "group.1=1:2\ngroup.2=3\nweight.3=0")
	f.Fuzz(func(t *testing.T, text string) {
		c, err := quorum.Parse(text)
		if err != nil {
			return
		}
		if again := parse(t, c.String()); again.String() != c.String() || !again.SameMembers(c) {
			t.Errorf("%q is read back as %q", c, again)
		}
	})
}
