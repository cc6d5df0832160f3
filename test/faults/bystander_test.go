//go:build faults

package faults

import (
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/procfs"

	"github.com/zkensemble/zkensemble/test/internal/cluster"
	"github.com/zkensemble/zkensemble/test/internal/zkraw"
)

// forbidHarm fails the test if there is an election, or if a quiet client of any member, with the shortest timeout
// that there is, loses its connection or its session.
func (e *ensemble) forbidHarm() (leader *cluster.Member) {
	leader = e.forbidElections()
	var bystanders sync.WaitGroup
	for _, m := range e.Members {
		conn, err := zkraw.Dial(m.Addr(), zkraw.Session{Timeout: shortestSession})
		must(e.t, err)
		bystanders.Go(func() {
			defer conn.Close()
			var longest time.Duration
			for ; e.t.Context().Err() == nil; time.Sleep(100 * time.Millisecond) {
				asked := time.Now()
				if _, err := conn.Do(ping); err != nil {
					e.t.Errorf("the bystander on %v: %v", m, err)
					return
				}
				longest = max(longest, time.Since(asked))
			}
			if reply, err := conn.Do(zkraw.Create("/bystander", nil, zkraw.EphemeralSequential)); err != nil || reply.Err != zkraw.OK {
				e.t.Errorf("the bystander on %v cannot write: code %d, %v", m, reply.Err, err)
			}
			if longest > shortestSession*2/3 {
				e.t.Errorf("a real client would have given up on %v", m)
			}
			e.t.Logf("the bystander on %v waited at most %v for a ping", m, longest.Round(time.Millisecond))
		})
	}
	e.t.Cleanup(bystanders.Wait)
	return leader
}

// peakMemory returns the most that any member has had resident so far, in MiB.
func (e *ensemble) peakMemory() (peak int) {
	for _, m := range e.Members {
		process, err := procfs.NewProc(m.PID())
		must(e.t, err)
		status, err := process.NewStatus()
		must(e.t, err)
		peak = max(peak, int(status.VmHWM>>20))
	}
	return peak
}

func (e *ensemble) wantPeakMemoryBelow(mebibytes int) {
	e.t.Helper()
	if peak := e.peakMemory(); peak > mebibytes {
		e.t.Errorf("a member grew to %d MiB, which is more than %d", peak, mebibytes)
	} else {
		e.t.Logf("the largest member grew to %d MiB", peak)
	}
}

func (e *ensemble) awaitMetric(m *cluster.Member, name string, atMost int) {
	e.t.Helper()
	eventually(e.t, fmt.Sprintf("%s is at most %d on %v", name, atMost, m), func() bool {
		reply, _ := m.Word("mntr") // A member that is busy is asked again.
		got, err := strconv.Atoi(cluster.Fields(reply, "\t")[name])
		return err == nil && got <= atMost
	})
}
