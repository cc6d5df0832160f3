package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/zkensemble/zkensemble/cmd/internal/show"
	"github.com/zkensemble/zkensemble/peer/adminapi"
	"github.com/zkensemble/zkensemble/peer/browse"
)

// top is the surveys of all members, put together.
type top struct {
	Subtrees []adminapi.Subtree   `json:"subtrees"`
	Sessions []activity           `json:"sessions"`
	Watched  []adminapi.PathCount `json:"watched"`
	Counters []adminapi.PathCount `json:"counters"`
}

type activity struct {
	Member string `json:"member"`
	adminapi.Activity
}

func (p *plugin) topCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "top [ENSEMBLE] [PATH]", Short: "Show the largest subtrees, the busiest sessions and the most watched paths", Args: cobra.MaximumNArgs(2)}
	q := adminapi.SurveyRequest{Rows: adminapi.MaxSurveyRows} // A path may be near the top only when the members' counts are added up.
	rows := cmd.Flags().Int("rows", 10, "the length of each list")
	cmd.Flags().IntVarP(&q.Depth, "depth", "d", 3, "how far below PATH a subtree may begin")
	cmd.Flags().BoolVar(&q.ByNodes, "by-nodes", false, "rank subtrees by their number of nodes, and not by their size")
	cmd.Flags().DurationVar(&q.Sample, "sample", time.Second, "how long to count requests for; with 0, sessions are ranked by their totals")
	return p.onNode(cmd, func(ctx context.Context, v *visitor, path string) error {
		if q.Path = path; *rows < 1 || *rows > q.Rows || q.Depth < 1 || q.Sample < 0 || q.Sample > adminapi.MaxSurveySample {
			return fmt.Errorf("--rows must be 1 to %d, --depth at least 1, and --sample 0s to %v", q.Rows, adminapi.MaxSurveySample)
		}
		surveys, err := v.surveyAll(ctx, q)
		if err != nil {
			return err
		}
		t := merge(surveys, *rows)
		return result(p, t, func() error { return t.print(p.out) })
	})
}

// surveyAll asks every member, since each knows only its own sessions and watches. The first to be reached walks the tree.
func (v *visitor) surveyAll(ctx context.Context, q adminapi.SurveyRequest) (map[string]adminapi.Survey, error) {
	members, err := v.candidates()
	if err != nil {
		return nil, err
	}
	found, errs := make([]adminapi.Survey, len(members)), make([]error, len(members))
	var walker sync.Once
	var asking sync.WaitGroup
	for i, m := range members {
		asking.Go(func() {
			_, errs[i] = v.visitMember(ctx, m, func(s *browse.Session) (err error) {
				own := q
				own.Depth = 0
				walker.Do(func() { own = q })
				found[i], err = s.Survey(own)
				return err
			})
		})
	}
	asking.Wait()
	if !slices.ContainsFunc(found, func(s adminapi.Survey) bool { return len(s.Subtrees) > 0 }) {
		return nil, cmp.Or(errs...)
	}
	surveys := map[string]adminapi.Survey{}
	for i, m := range members {
		if surveys[m.Name] = found[i]; errs[i] != nil {
			v.say("Warning: the sessions and watches of %s are left out: %v", m.Name, errs[i])
		}
	}
	return surveys, nil
}

func merge(surveys map[string]adminapi.Survey, rows int) (t top) {
	watches := map[string]int64{}
	for member, s := range surveys {
		if len(s.Subtrees) > 0 {
			t.Subtrees, t.Counters = s.Subtrees, s.Counters
		}
		for _, a := range s.Sessions {
			t.Sessions = append(t.Sessions, activity{member, a})
		}
		for _, w := range s.Watched {
			watches[w.Path] += w.Count
		}
	}
	for path, count := range watches {
		t.Watched = append(t.Watched, adminapi.PathCount{Path: path, Count: count})
	}
	slices.SortFunc(t.Sessions, func(a, b activity) int { return a.BusiestFirst(b.Activity) })
	slices.SortFunc(t.Watched, adminapi.PathCount.GreatestFirst)
	return top{first(t.Subtrees, rows), first(t.Sessions, rows), first(t.Watched, rows), first(t.Counters, rows)}
}

func first[T any](list []T, n int) []T { return orEmpty(list[:min(len(list), n)]) }

func (t top) print(out io.Writer) error {
	section := func(headings string, rows [][]any) error {
		if len(rows) == 0 {
			return nil
		}
		fmt.Fprintln(out)
		return show.Table(out, headings, rows)
	}
	counts := func(list []adminapi.PathCount) (rows [][]any) {
		for _, p := range list {
			rows = append(rows, []any{p.Count, p.Path})
		}
		return rows
	}
	var sessions [][]any
	for _, s := range t.Sessions {
		sessions = append(sessions, []any{fmt.Sprintf("%.0f", s.PerSecond), s.Requests, s.Queued, s.Client, s.Member, duration.HumanDuration(time.Since(s.Since)), s.Session})
	}
	return errors.Join(show.Subtrees(out, t.Subtrees), section("REQUESTS/S,TOTAL,QUEUED,CLIENT,MEMBER,CONNECTED,SESSION", sessions),
		section("WATCHES,PATH", counts(t.Watched)), section("SEQUENCE COUNTER,PATH", counts(t.Counters)))
}
