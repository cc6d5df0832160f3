//go:build e2e

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"
)

// load is a set of sessions that write through the Service, which they resolved once, and hold ephemeral nodes.
type load struct {
	cmd          *exec.Cmd
	ask          io.WriteCloser
	answers      *json.Decoder
	acknowledged int
}

func startLoad(s site) *load { return startLoadOn(s, "orders") }

func startLoadOn(s site, service string) *load {
	l := &load{cmd: s.probeCommand("load", service), acknowledged: -1}
	l.cmd.Stderr = os.Stderr
	var askErr error
	l.ask, askErr = l.cmd.StdinPipe()
	answers, answersErr := l.cmd.StdoutPipe()
	if err := errors.Join(askErr, answersErr, l.cmd.Start()); err != nil {
		s.Fatal(err)
	}
	s.Cleanup(func() { l.ask.Close() })
	l.answers = json.NewDecoder(answers)
	l.check(s)
	return l
}

// check fails unless the clients have gone on writing and have lost nothing.
func (l *load) check(s site) {
	s.Helper()
	var report struct {
		Acknowledged, Lost, Expired, EphemeralsLost int
		LongestPause                                time.Duration
	}
	fmt.Fprintln(l.ask)
	if err := l.answers.Decode(&report); err != nil {
		s.Fatal("the clients have stopped:", err)
	}
	s.Logf("clients: %+v", report)
	if report.Lost+report.Expired+report.EphemeralsLost > 0 || report.Acknowledged <= l.acknowledged {
		s.Fatal("the clients have lost something, or have not written")
	}
	l.acknowledged = report.Acknowledged
}

// hold stops the writing until the next check. The sessions go on.
func (l *load) hold(s site) {
	s.Helper()
	fmt.Fprintln(l.ask, "hold")
	s.must(l.answers.Decode(&struct{}{}))
}

func (l *load) finish(s site) {
	s.Helper()
	l.check(s)
	if err := errors.Join(l.ask.Close(), l.cmd.Wait()); err != nil {
		s.Fatal(err)
	}
	s.expectEqualDigests()
}
