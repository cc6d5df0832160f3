package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"path"
	"slices"
	"strings"

	"github.com/zkensemble/zkensemble/test/bench/report"
)

type suite struct {
	name      string
	scenarios []scenario
}

// A scenario is one experiment. It yields a figure for each of its rows.
type scenario struct {
	rows []report.Row
	run  func(context.Context, *rig) ([]report.Figure, error)
	// ownMembers says that it stops members or fills their memory, and so never runs on a user's ensemble.
	ownMembers bool
	// untuned says that it waits on timers that Apache's tuning does not touch, so only the defaults run.
	untuned bool
}

// single is a scenario with one row, on the ensemble that such rows share.
func single(row report.Row, m measurement) scenario {
	return scenario{rows: []report.Row{row}, run: func(ctx context.Context, r *rig) ([]report.Figure, error) {
		return r.onWarm(ctx, usual, m)
	}}
}

func rate(name, title string, target float64) report.Row {
	return report.Row{Name: name, Title: title, Unit: report.PerSecond, Target: target}
}

func delay(name, title string, target float64) report.Row {
	return report.Row{Name: name, Title: title, Unit: report.Seconds, Target: target}
}

func memory(name, title string, target float64) report.Row {
	return report.Row{Name: name, Title: title, Unit: report.Bytes, Target: target}
}

func mishaps(name, title string) report.Row {
	return report.Row{Name: name, Title: title, Unit: report.Mishaps}
}

// choose returns the scenarios whose suite, or any of whose rows, matches one of the patterns.
func choose(suites []suite, patterns string) ([]scenario, error) {
	wanted := splitList(patterns)
	unused := slices.Clone(wanted)
	var chosen []scenario
	for _, suite := range suites {
		for _, s := range suite.scenarios {
			matches := func(pattern string) bool {
				return pattern == suite.name || slices.ContainsFunc(s.rows, func(row report.Row) bool {
					matched, _ := path.Match(pattern, row.Name) // A malformed pattern matches nothing.
					return matched
				})
			}
			if slices.ContainsFunc(wanted, matches) {
				chosen, unused = append(chosen, s), slices.DeleteFunc(unused, matches)
			}
		}
	}
	if len(unused) > 0 {
		return nil, fmt.Errorf("no row or suite is called %q; -list shows them", unused[0])
	}
	return chosen, nil
}

func splitList(list string) []string { return strings.Split(strings.ReplaceAll(list, " ", ""), ",") }

// measureAll runs the scenarios on one server after another. It returns what it has, even with an error.
// Apache may fail with one of its settings, for instance for lack of heap, as long as the other gives a figure.
func measureAll(ctx context.Context, o *options, servers []server, scenarios []scenario) ([]report.Line, error) {
	lines := make([][]report.Line, len(scenarios))
	for i, s := range scenarios {
		for _, row := range s.rows {
			lines[i] = append(lines[i], report.Line{Row: row})
		}
	}
	subjectErrs, rivalErrs := make([]error, len(scenarios)), make([]error, len(scenarios))
	for _, server := range servers {
		r := &rig{options: o, server: server}
		for i, s := range scenarios {
			if ctx.Err() != nil || s.untuned && server.tuned {
				continue
			}
			if err := r.measure(ctx, s, lines[i]); server.rival() {
				rivalErrs[i] = errors.Join(rivalErrs[i], err)
			} else {
				subjectErrs[i] = err
			}
		}
		r.discard()
	}
	for i := range scenarios {
		if lines[i][0].Rival() != nil {
			rivalErrs[i] = nil
		}
	}
	return slices.Concat(lines...), errors.Join(append(slices.Concat(subjectErrs, rivalErrs), ctx.Err())...)
}

// measure runs a scenario and enters its figures in its lines.
func (r *rig) measure(ctx context.Context, s scenario, lines []report.Line) error {
	figures, err := s.run(ctx, r)
	if ctx.Err() != nil {
		return nil // What was cut short is neither a figure nor a failure.
	}
	if err != nil {
		err = fmt.Errorf("%s failed at %s: %w", r.server.name, s.rows[0].Name, err)
		log.Print(err, r.lastWords())
		r.discard()
		return err
	}
	for i, f := range figures {
		f.Server = r.server.name
		log.Printf("%s: %s: %s", f.Server, lines[i].Name, lines[i].Unit.Format(f.Value))
		if r.server.rival() {
			lines[i].Rivals = append(lines[i].Rivals, f)
		} else {
			lines[i].Subject = &f
		}
	}
	return nil
}
