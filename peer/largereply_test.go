package peer_test

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/go-logr/logr/funcr"

	"github.com/zkensemble/zkensemble/peer"
	"github.com/zkensemble/zkensemble/peer/peertest"
)

// A client that finds a reply too large drops its connection and asks again, for ever, and says little about why.
func TestAReplyThatClientsMayRefuseIsLoggedOnce(t *testing.T) {
	var mu sync.Mutex
	var log strings.Builder
	addr := peertest.Start(t, 1, func(cfg *peer.Config) {
		cfg.MaxBuffer = 2000
		cfg.Log = funcr.New(func(_, line string) {
			mu.Lock()
			defer mu.Unlock()
			fmt.Fprintln(&log, line)
		}, funcr.Options{})
	}).Addrs()[0]
	owner := connect(t, addr)
	owner.create(t, "/crowded", 0)
	for i := range 30 {
		owner.create(t, fmt.Sprintf("/crowded/%096d", i), 0)
	}

	for range 20 {
		c := connect(t, addr)
		names, _, err := c.Children("/crowded")
		if err != nil || len(names) != 30 {
			t.Fatalf("got %d children, %v", len(names), err)
		}
		c.Close()
	}

	mu.Lock()
	defer mu.Unlock()
	report := regexp.MustCompile(`larger than jute.maxbuffer.*"path"="/crowded" "bytes"=3092 "client"="127.0.0.1" "session"="0x`)
	if found := report.FindAllString(log.String(), -1); len(found) != 1 {
		t.Errorf("%d reports in:\n%s", len(found), &log)
	}
}
