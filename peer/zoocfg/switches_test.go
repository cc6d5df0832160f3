package zoocfg_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/zkensemble/zkensemble/peer/zoocfg"
)

func TestTheSASLSwitchesAreRead(t *testing.T) {
	c := files{"/zoo.cfg": ensemble + "zookeeper.allowSaslFailedClients=true\nzookeeper.letAnySaslUserDoX=all\n"}.mustLoad(t)
	if !c.SASL.AllowFailed || c.SASL.AnyUser != "all" {
		t.Errorf("got %+v", c.SASL)
	}
}

func TestEmulating353EndsServerIDsAt127(t *testing.T) {
	text := ensemble + "server.127=d:1:2\nserver.128=e:1:2\nextendedTypesEnabled=true\nemulate353TTLNodes=true\n"
	c, _, err := zoocfg.Load("/zoo.cfg", files{"/zoo.cfg": text}.read)
	if err != nil {
		t.Fatal(err)
	}
	if _, _, err := c.ForMember(127); err != nil {
		t.Error(err)
	}
	if _, _, err := c.ForMember(128); !strings.Contains(fmt.Sprint(err), "with emulate353TTLNodes it can be 127 at most") {
		t.Errorf("got %v", err)
	}
}
