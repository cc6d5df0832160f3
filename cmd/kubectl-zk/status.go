package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
	"github.com/zkensemble/zkensemble/cmd/internal/show"
	"github.com/zkensemble/zkensemble/peer/adminapi"
)

// status is the operator's report, with what moves too fast for it.
type status struct {
	Name string `json:"name"`
	v1alpha1.ZKEnsembleStatus
	Members []memberStatus `json:"members"`
	// Warnings say what could not be found out, or is out of date.
	Warnings []string `json:"warnings,omitempty"`
}

type memberStatus struct {
	v1alpha1.MemberStatus
	// Lag is how many transactions the member has yet to apply. It is nil if that is not known.
	Lag *int64 `json:"lag,omitempty"`
}

func (p *plugin) statusCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "status [ENSEMBLE]", Short: "Show the members, their lag, and what the operator is waiting for", Args: cobra.MaximumNArgs(1)}
	watch := cmd.Flags().BoolP("watch", "w", false, "print it again whenever it changes")
	return p.onEnsemble(cmd, func(ctx context.Context, e *v1alpha1.ZKEnsemble) (err error) {
		members := map[string]adminapi.Client{}
		var shown []byte
		for ticks := time.Tick(time.Second); err == nil; e, err = p.ensemble(ctx, e.Name) {
			var text bytes.Buffer
			if s := p.status(ctx, e, members); p.format.JSON {
				err = show.JSON(&text, s, "  ")
			} else {
				err = s.print(&text)
			}
			if err == nil && ctx.Err() == nil && !bytes.Equal(text.Bytes(), shown) {
				if shown != nil && !p.format.JSON {
					fmt.Fprintf(p.out, "\n%s\n", time.Now().Format(time.TimeOnly))
				}
				shown = text.Bytes()
				_, err = p.out.Write(shown)
			}
			if err != nil || !*watch {
				return err
			}
			select {
			case <-ticks:
			case <-ctx.Done():
				return nil
			}
		}
		return err
	})
}

// status asks the leader first, so that the time taken to ask is never mistaken for lag.
func (p *plugin) status(ctx context.Context, e *v1alpha1.ZKEnsemble, members map[string]adminapi.Client) status {
	reports := make([]adminapi.Status, len(e.Status.Members))
	errs := make([]error, len(reports))
	askAll := func() {
		var asking sync.WaitGroup
		for i, m := range e.Status.Members {
			if _, open := members[m.Name]; !open {
				members[m.Name] = p.admin(ctx, m.Name)
			}
			if member := members[m.Name]; errs[i] == nil && m.Role != v1alpha1.RoleUnknown {
				asking.Go(func() { reports[i], errs[i] = member.Status(ctx) })
			}
		}
		asking.Wait()
	}
	askAll()
	var leader adminapi.Status
	for _, r := range reports {
		if r.Role == adminapi.Leader && r.State == adminapi.Serving && r.Epoch >= leader.Epoch {
			leader = r
		}
	}
	askAll()
	s := status{Name: e.Name, ZKEnsembleStatus: e.Status}
	for i, m := range e.Status.Members {
		s.Members = append(s.Members, memberStatus{m, lag(leader, reports[i])})
	}
	if i := slices.IndexFunc(errs, func(err error) bool { return err != nil }); i >= 0 {
		s.Warnings = append(s.Warnings, fmt.Sprintf("lag is not known: %v", errs[i]))
	}
	if e.Status.ObservedGeneration != e.Generation || leader.Epoch > adminapi.Epoch(e.Status.Epoch) {
		s.Warnings = append(s.Warnings, "the operator's report is out of date; if that lasts, see whether the operator is running")
	}
	return s
}

// lag is nil unless both are of one epoch, since zxids of different ones cannot be subtracted.
func lag(leader, member adminapi.Status) *int64 {
	if leader.Role != adminapi.Leader || member.Role == "" || member.Epoch != leader.Epoch || member.Zxid < 0 {
		return nil
	}
	if member.Zxid.Epoch() < leader.Zxid.Epoch() {
		return new(int64(leader.Zxid.Counter()))
	}
	return new(int64(max(leader.Zxid-member.Zxid, 0)))
}

func (s status) print(out io.Writer) error {
	ready, leader := s.Readiness(), "no leader"
	if s.Leader != "" {
		leader = fmt.Sprintf("%s leads epoch %d", s.Leader, s.Epoch)
	}
	lines := []string{fmt.Sprintf("%s: %s; voters in sync: %d of %d; node failures tolerated: %d", s.Name, leader, s.ReadyReplicas, s.Replicas, s.FailuresTolerated)}
	if ready.Reason != "" {
		lines = append(lines, ready.Reason+": "+ready.Message)
	}
	for _, warning := range slices.Concat(s.Warnings, s.ConfigWarnings) {
		lines = append(lines, "Warning: "+warning)
	}
	for i, line := range lines {
		lines[i] = show.Line(line)
	}
	fmt.Fprintf(out, "%s\n\n", strings.Join(lines, "\n"))
	var rows [][]any
	for _, m := range s.Members {
		lag := ""
		if m.Lag != nil {
			lag = fmt.Sprint(*m.Lag)
		}
		rows = append(rows, []any{m.Name, m.ID, m.Role, m.State, lag, m.Node, m.Zone, m.Message})
	}
	return show.Table(out, "MEMBER,ID,ROLE,STATE,LAG,NODE,ZONE,TROUBLE", rows)
}

func (p *plugin) electionsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "elections [ENSEMBLE]", Short: "List the last elections, with their cause and duration", Args: cobra.MaximumNArgs(1)}
	return p.onEnsemble(cmd, func(_ context.Context, e *v1alpha1.ZKEnsemble) error {
		return result(p, orEmpty(e.Status.Elections), func() error {
			var rows [][]any
			for _, election := range e.Status.Elections {
				rows = append(rows, []any{election.Epoch, election.Time.UTC().Format(time.RFC3339), election.Leader, election.Duration.Duration, election.Cause})
			}
			return show.Table(p.out, "EPOCH,ENDED,LEADER,TOOK,CAUSE", rows)
		})
	})
}

// orEmpty keeps a JSON list from being null.
func orEmpty[T any](list []T) []T { return append([]T{}, list...) }
