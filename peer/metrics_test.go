package peer_test

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/zkensemble/zkensemble/peer/peertest"
)

func scrape(t *testing.T, m *peertest.Member) map[string]float64 {
	resp, err := http.Get(m.Admin().URL + "/metrics")
	must(t, err)
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	must(t, err)
	values := map[string]float64{}
	for line := range strings.Lines(string(text)) {
		if name, value, _ := strings.Cut(strings.TrimSpace(line), " "); name != "#" {
			values[name], _ = strconv.ParseFloat(value, 64)
		}
	}
	return values
}

func TestMetricsCountWhatHappened(t *testing.T) {
	e := peertest.Start(t, 3)
	leader := e.Leader()
	c := connect(t, leader.Addr())
	before := scrape(t, leader)
	for i := range 5 {
		c.create(t, fmt.Sprint("/", i), 0)
	}
	after := scrape(t, leader)
	for name, want := range map[string]float64{
		"znode_count": 5, "updatelatency_count": 5, "zkpeer_epoch_transactions_total": 5, "election_time_count": 0,
		`zkpeer_request_duration_seconds_bucket{kind="write",le="65.536"}`: 5, `zkpeer_request_duration_seconds_count{kind="sync"}`: 0,
	} {
		if got, has := after[name]; !has || got-before[name] != want {
			t.Errorf("%s went from %v to %v, want %v more", name, before[name], got, want)
		}
	}
	for _, name := range []string{"zkpeer_leader", "synced_followers", "fsynctime_sum", "zkpeer_election_duration_seconds_count", `zkpeer_volume_free_bytes{volume="data"}`} {
		if after[name] <= 0 {
			t.Errorf("%s is %v", name, after[name])
		}
	}
	if follower := scrape(t, e.Followers()[0]); follower["zkpeer_leader"] != 0 || follower["zkpeer_serving"] != 1 {
		t.Errorf("a follower shows %v", follower)
	}
}
