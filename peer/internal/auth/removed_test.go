package auth

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/go-logr/logr"

	"github.com/zkensemble/zkensemble/peer/zoocfg"
)

func TestNoUserCountsAsRemovedWhileTheFilesAreInDoubt(t *testing.T) {
	cfg := zoocfg.Default()
	cfg.SASL.UsersDir = t.TempDir()
	must(t, os.Symlink("..data/ann", filepath.Join(cfg.SASL.UsersDir, "ann"))) // As in a Secret's volume, but leading nowhere.
	clients := sure(newClients(&cfg, logr.Discard()))
	if removed := clients.Removed(); removed("ann") || !removed("bob") {
		t.Errorf("ann is removed: %t, and bob: %t", removed("ann"), removed("bob"))
	}
	must(t, os.RemoveAll(cfg.SASL.UsersDir))
	if clients.Removed()("ann") {
		t.Error("a directory that cannot be listed removed its users")
	}
}
