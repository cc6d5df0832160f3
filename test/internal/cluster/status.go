package cluster

import (
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"time"
)

// Mode is a serving member's role, as srvr prints it.
type Mode string

// The modes.
const (
	Leader     Mode = "leader"
	Follower   Mode = "follower"
	Observer   Mode = "observer"
	Standalone Mode = "standalone"
	ReadOnly   Mode = "read-only"
)

// Status is the essence of a srvr reply.
type Status struct {
	Mode  Mode
	Zxid  int64
	Nodes int
}

const wordTimeout = 5 * time.Second

// Word sends a four-letter word and returns the reply.
func (m *Member) Word(word string) (string, error) {
	conn, err := net.DialTimeout("tcp", m.Addr(), wordTimeout)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	if err := conn.SetDeadline(time.Now().Add(wordTimeout)); err != nil {
		return "", err
	}
	if _, err := io.WriteString(conn, word); err != nil {
		return "", err
	}
	reply, err := io.ReadAll(conn)
	return string(reply), err
}

// Status asks srvr. It is an error if the member is not serving.
func (m *Member) Status() (Status, error) {
	reply, err := m.Word("srvr")
	if err != nil {
		return Status{}, err
	}
	fields := Fields(reply, ": ")
	zxid, zxidErr := strconv.ParseUint(fields["Zxid"], 0, 64)
	nodes, nodesErr := strconv.Atoi(fields["Node count"])
	if zxidErr != nil || nodesErr != nil {
		return Status{}, fmt.Errorf("srvr says %q", reply)
	}
	return Status{Mode: Mode(fields["Mode"]), Zxid: int64(zxid), Nodes: nodes}, nil
}

// Fields splits each line of a reply at the first separator: ": " for srvr, a tab for mntr, "=" for conf and envi.
func Fields(reply, separator string) map[string]string {
	fields := map[string]string{}
	for line := range strings.Lines(reply) {
		if key, value, ok := strings.Cut(line, separator); ok {
			fields[key] = strings.TrimSpace(value)
		}
	}
	return fields
}
