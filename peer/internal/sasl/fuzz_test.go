package sasl_test

import (
	"bytes"
	"testing"

	"github.com/zkensemble/zkensemble/peer/internal/sasl"
)

func FuzzToken(f *testing.F) {
	login := sasl.Login{User: "ann", Password: "secret"}
	challenged := func(nonce string) (*sasl.Server, []byte) {
		server := sasl.NewServer(sasl.Clients, func(user string) (string, bool) { return login.Password, user == login.User }, nonce)
		challenge, _, _ := server.Step(nil)
		return server, challenge
	}
	_, challenge := challenged("earlier")
	response, _, err := login.Respond(sasl.Clients, challenge, "theirs")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(challenge)
	f.Add(response)
	f.Add(sasl.Packet{Token: response}.Append(nil))
	f.Fuzz(func(t *testing.T, token []byte) {
		server, _ := challenged("later")
		if _, user, _ := server.Step(token); user != "" {
			t.Errorf("%q logged in without the password", user)
		}
		if _, confirm, err := login.Respond(sasl.Clients, token, "ours"); err == nil && confirm(token) == nil {
			t.Error("a server was believed without the password")
		}
		p, size, err := sasl.CutPacket(token)
		if err == nil && (size > 2*sasl.MaxToken || size <= len(token) && !bytes.HasSuffix(token[:size], p.Token)) {
			t.Errorf("cut %d bytes as %+v", size, p)
		}
	})
}

func FuzzJAAS(f *testing.F) {
	f.Add("/* users */ Server {\n  org.apache.zookeeper.server.auth.DigestLoginModule required // one\n  user_ann=\"a\\\"b\" username=ann password='c';\n};")
	f.Fuzz(func(_ *testing.T, text string) {
		if jaas, err := sasl.ParseJAAS(text); err == nil {
			_, _ = jaas.Users("Server")
			_, _ = jaas.Login("Server")
		}
	})
}
