//go:build compat

package compat

import (
	"io"
	"os/exec"
	"strings"
	"testing"

	"github.com/zkensemble/zkensemble/test/internal/cluster"
)

// Each client writes without a pause and checks every version and watch event. It answers a line on its input
// with "steady" after fifty more writes, and prints any change of connection state.
func TestClientsOfAFollowerDoNotNoticeAnElection(t *testing.T) {
	onlyOurs(t)
	t.Parallel()
	c := startOurs(t, nil)
	for _, tt := range []struct {
		signal string
		send   func(*cluster.Member) error
	}{
		{"SIGTERM", (*cluster.Member).Stop},
		{"SIGKILL", func(m *cluster.Member) error { m.Kill(); return nil }},
		{"SIGSTOP", (*cluster.Member).Pause},
	} {
		leader := c.Leader(t)
		t.Run(tt.signal, func(t *testing.T) {
			var clients []*steadyClient
			for _, m := range c.Others(leader) { // One of them is the next leader.
				clients = append(clients,
					launchSteady(t, java(t, "java", "testdata/Steady.java", m.Addr())),
					launchSteady(t, python("testdata/steady.py", m.Addr())))
			}
			for _, client := range clients {
				client.awaitWrites(t)
			}
			check(t, tt.send(leader))
			c.Leader(t)
			for _, client := range clients {
				client.awaitWrites(t)
				if out := client.output(); strings.Count(out, "state ") != 1 {
					t.Errorf("a client noticed:\n%s", out)
				}
			}
		})
		leader.Kill()
		check(t, leader.Start())
	}
}

type steadyClient struct {
	*program
	input io.Writer
	asked int
}

func launchSteady(t *testing.T, cmd *exec.Cmd) *steadyClient {
	t.Helper()
	input, err := cmd.StdinPipe()
	check(t, err)
	return &steadyClient{program: launch(t, cmd), input: input}
}

func (c *steadyClient) awaitWrites(t *testing.T) {
	t.Helper()
	_, _ = io.WriteString(c.input, "\n") // If it has died, await shows why.
	c.asked++
	c.await(t, "steady\n", c.asked)
}
