package sasl

import (
	"fmt"
	"maps"
	"strings"
	"testing"
)

func TestTheExampleInTheRFC(t *testing.T) {
	imap := Service{"imap", "elwood.innosoft.com"}
	server := NewServer(imap, func(user string) (string, bool) { return "secret", user == "chris" }, "OA6MG9tEQGm2hh")
	challenge, _, _ := server.Step(nil)
	response, confirm, err := Login{"chris", "secret"}.Respond(imap, challenge, "OA6MHXh6VqTrRk")
	if err != nil || !strings.Contains(string(response), "response=d388dad90d4bbd760a152321f2143af7") {
		t.Fatalf("got %s, %v", response, err)
	}
	last, user, err := server.Step(response)
	if string(last) != "rspauth=ea40f60335c427b5527b84dbabcdfffd" || user != "chris" || err != nil || confirm(last) != nil {
		t.Errorf("got %s, %q, %v", last, user, err)
	}
	if confirm([]byte("rspauth=0")) == nil || confirm(nil) == nil {
		t.Error("the client trusts a server that does not know the password")
	}
	if _, user, err := server.Step(response); user != "" || err == nil {
		t.Error("a response was good twice")
	}
}

func TestLogins(t *testing.T) {
	users := map[string]string{"ann": "secret", `o"neil,\`: "pässword", "李": "密码", "blank": ""}
	ann := Login{"ann", "secret"}
	for name, c := range map[string]struct {
		login    Login
		old, new string
		refusal  string
	}{
		"quotes and Latin-1": {login: Login{`o"neil,\`, "pässword"}},
		"beyond Latin-1":     {login: Login{"李", "密码"}},
		"blanks":             {login: ann, old: ",nc=", new: " ,, NC = "},
		"a wrong password":   {login: Login{"ann", "hunter2"}, refusal: `wrong password for "ann"`},
		"an unknown user":    {login: Login{"hunter2", ""}, refusal: "unknown"},
		"no password":        {login: Login{"blank", ""}, refusal: "unknown"},
		"another challenge":  {login: ann, old: `nonce="one"`, new: `nonce="old"`, refusal: "challenge"},
		"another service":    {login: ann, old: "zookeeper/", new: "zookeeper-quorum/", refusal: "not for zookeeper/"},
		"acting as another":  {login: ann, old: "qop=", new: `authzid="super",qop=`, refusal: "act as another"},
		"encryption":         {login: ann, old: "qop=auth", new: "qop=auth-conf", refusal: "use TLS"},
		"two names":          {login: ann, old: "qop=", new: `username="super",qop=`, refusal: "repeats"},
		"an open quote":      {login: ann, old: "qop=", new: `qop="`, refusal: "not DIGEST-MD5"},
		"a long token":       {login: Login{strings.Repeat("a", MaxToken), "x"}, refusal: "longer than"},
	} {
		server := NewServer(Clients, func(user string) (string, bool) { password, known := users[user]; return password, known }, "one")
		challenge, _, _ := server.Step(nil)
		response, _, _ := c.login.Respond(Clients, challenge, "two")
		_, user, err := server.Step([]byte(strings.Replace(string(response), c.old, c.new, 1)))
		if c.refusal == "" && (err != nil || user != c.login.User) ||
			c.refusal != "" && (user != "" || !strings.Contains(fmt.Sprint(err), c.refusal) || strings.Contains(err.Error(), "hunter2")) {
			t.Errorf("%s: got %q, %v", name, user, err)
		}
	}
}

func TestAPacketIsCutOnlyOnceItIsWhole(t *testing.T) {
	whole := Packet{Success, []byte("token")}.Append(nil)
	for n := range whole {
		if _, size, err := CutPacket(whole[:n]); err != nil || size <= n {
			t.Errorf("%d bytes gave size %d, %v", n, size, err)
		}
	}
	if p, size, err := CutPacket(append(whole, 0)); p.Status != Success || string(p.Token) != "token" || size != len(whole) || err != nil {
		t.Errorf("got %+v, %d, %v", p, size, err)
	}
	if _, _, err := CutPacket(Packet{Token: make([]byte, MaxToken+1)}.Append(nil)[:16]); err == nil {
		t.Error("a long token is waited for")
	}
}

func TestJAASAsPeopleWriteIt(t *testing.T) {
	jaas, err := ParseJAAS(`// Clients.
		Server { org.apache.zookeeper.server.auth.DigestLoginModule REQUIRED /* one
		   "more" */ user_ann = "a;b//c\"\\\t\101" user_bob-2=plain "user_c@d"='e'; };
		Client{com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true;};
		QuorumLearner {org.apache.kafka.common.security.plain.PlainLoginModule required username="me" password="mine";};
		Expanding {x.DigestLoginModule required user_ann="${secret}";};`)
	users, usersErr := jaas.Users("Server")
	login, loginErr := jaas.Login("QuorumLearner")
	if !maps.Equal(users, map[string]string{"ann": "a;b//c\"\\\tA", "bob-2": "plain", "c@d": "e"}) || login != (Login{"me", "mine"}) {
		t.Errorf("got %q and %q; %v, %v, %v", users, login, err, usersErr, loginErr)
	}
	for section, want := range map[string]string{"Client": "Krb5LoginModule", "Expanding": "Java property", "Other": "no section", "Server": "needs a username"} {
		if _, err := jaas.Login(section); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v", section, err)
		}
	}
}

func TestJAASErrorsGiveALineAndNoText(t *testing.T) {
	for text, want := range map[string]string{
		"S {\nM required\nuser_a=\"hunter2\"\n};": `line 4: want an option or ";"`,
		"S {\nM required user_a=\"hunter2;\n};":   "line 2: want a value in double quotes",
		"S { M required user_a=x hunter2; };":     `line 1: want "="`,
		"S { M user_a=hunter2; };":                `line 1: want a flag, such as "required"`,
		"S { M required; }":                       `line 1: want ";"`,
		"S { M required;":                         "line 1: want a login module's class",
		"S {};\nS {};":                            "line 2: want a section that has not come before",
	} {
		if _, err := ParseJAAS(text); fmt.Sprint(err) != want {
			t.Errorf("%q: got %v", text, err)
		}
	}
}
