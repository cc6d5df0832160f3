// Package report compares the benchmark's figures, and presents them as text, Markdown and SVG.
package report

import "time"

// Unit says what a figure's value is, and so which way is better.
type Unit int

// The units.
const (
	PerSecond Unit = iota // More is better.
	Seconds
	Bytes
	Mishaps // There must be none.
)

// A Row is one thing that is measured.
type Row struct {
	Name, Title string
	Unit        Unit
	// Target is how many times better than Apache zkpeer must be.
	Target float64
}

// A Figure is one server's result in one row. Fields that were not measured are zero.
type Figure struct {
	Server               string
	Value                float64
	P50, P99             time.Duration
	ServerCPU, ClientCPU time.Duration // For each operation. ServerCPU is that of all members.
	Resident             int           // Bytes, of the largest member.
}

// A Line is a row and its figures.
type Line struct {
	Row
	Subject *Figure  // zkpeer's, or that of the user's own ensemble.
	Rivals  []Figure // Apache's, with each of its settings.
}

// advantage is how many times better a is than b.
func (u Unit) advantage(a, b float64) float64 {
	if u == PerSecond {
		return a / b
	}
	return b / a
}

// Rival returns Apache's best figure, or nil.
func (l Line) Rival() *Figure {
	var best *Figure
	for i, f := range l.Rivals {
		if best == nil || l.Unit.advantage(f.Value, best.Value) > 1 {
			best = &l.Rivals[i]
		}
	}
	return best
}

// Ratio returns how many times better than Apache's best the subject is, if that can be said.
func (l Line) Ratio() (ratio float64, ok bool) {
	rival := l.Rival()
	if l.Subject == nil || rival == nil || l.Unit == Mishaps || l.Subject.Value == 0 || rival.Value == 0 {
		return 0, false
	}
	return l.Unit.advantage(l.Subject.Value, rival.Value), true
}

// Verdict says whether a row's target holds.
type Verdict string

// The verdicts.
const (
	Unknown   Verdict = ""
	Holds     Verdict = "yes"
	Short     Verdict = "no"
	WorseTail Verdict = "no: p99"
)

// Verdict judges the line. Besides reaching its ratio, the subject's p99 must be no worse than Apache's.
func (l Line) Verdict() Verdict {
	ratio, comparable := l.Ratio()
	switch {
	case l.Unit == Mishaps && l.Subject != nil:
		if l.Subject.Value > 0 {
			return Short
		}
	case !comparable:
		return Unknown
	case ratio < l.Target:
		return Short
	case l.Subject.P99 > l.Rival().P99:
		return WorseTail
	}
	return Holds
}
