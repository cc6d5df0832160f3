//go:build compat

package compat

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"text/template"
	"time"

	"github.com/zkensemble/zkensemble/test/internal/cluster"
)

// ClickHouse drops a repeated insert by a hash that it keeps in ZooKeeper, so each is tried until it is acknowledged.
func TestClickHouseReplicatesThroughALeadersDeath(t *testing.T) {
	t.Parallel()
	c := startOurs(t, nil)
	replicas := []clickHouse{startClickHouse(t, c), startClickHouse(t, c)}
	for i, replica := range replicas {
		check(t, replica.want(fmt.Sprintf("CREATE TABLE t (n UInt32) ENGINE = ReplicatedMergeTree('/tables/t', 'r%d') ORDER BY n", i), ""))
	}

	const rows = 40
	for n := range rows {
		if n == rows/2 {
			// Not during an insert: ClickHouse would count the rows of one whose fate it does not know for five minutes.
			c.Leader(t).Kill()
		}
		eventually(t, func() error { return replicas[n%2].want(fmt.Sprintf("INSERT INTO t VALUES (%d)", n), "") })
	}
	check(t, replicas[1].want("INSERT INTO t VALUES (0)", ""))
	for _, replica := range replicas {
		eventually(t, func() error { return replica.want("SELECT count(), uniqExact(n) FROM t", fmt.Sprint(rows, "\t", rows)) })
	}
	eventually(t, func() error { // While another merge is under way, OPTIMIZE does nothing and reports success.
		return errors.Join(replicas[0].want("OPTIMIZE TABLE t FINAL", ""), replicas[1].want("SELECT count() FROM system.parts WHERE active", "1"))
	})
}

// clickHouse is a server's URL.
type clickHouse string

func startClickHouse(t *testing.T, c *cluster.Cluster) clickHouse {
	t.Helper()
	ports, err := cluster.ReservePorts()
	check(t, err)
	t.Cleanup(func() { ports.Close() })
	dir, httpPort := t.TempDir(), ports.Next()
	config, err := os.Create(filepath.Join(dir, "config.xml"))
	check(t, err)
	defer config.Close()
	check(t, template.Must(template.ParseFiles("testdata/clickhouse.xml")).Execute(config, struct {
		Dir                        string
		HTTPPort, TCPPort, Peering int
		Members                    []*cluster.Member
	}{dir, httpPort, ports.Next(), ports.Next(), c.Members}))

	cmd := exec.Command(filepath.Join(installed, "clickhouse/usr/sbin/clickhouse-server"), "--config-file", config.Name())
	cmd.Dir = dir
	launch(t, cmd).await(t, "Ready for connections", 1)
	return clickHouse(fmt.Sprint("http://", cluster.Loopback, ":", httpPort))
}

func (ch clickHouse) want(query, want string) error {
	client := http.Client{Timeout: 30 * time.Second}
	response, err := client.Post(string(ch), "text/plain", strings.NewReader(query))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if got := strings.TrimSpace(string(body)); err == nil && got != want {
		return fmt.Errorf("%s: got %q, want %q", query, got, want)
	}
	return err
}
