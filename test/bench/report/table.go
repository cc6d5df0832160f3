package report

import (
	"fmt"
	"math"
	"strings"
	"text/tabwriter"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

var english = message.NewPrinter(language.English)

// Count writes n with commas between its thousands.
func Count(n int) string { return english.Sprintf("%d", n) }

// number writes at least three significant digits.
func number(v float64) string {
	switch {
	case v >= 100:
		return Count(int(math.Round(v)))
	case v >= 10:
		return fmt.Sprintf("%.1f", v)
	}
	return fmt.Sprintf("%.2f", v)
}

// Format writes a value in this unit.
func (u Unit) Format(v float64) string {
	switch {
	case u == PerSecond:
		return number(v) + "/s"
	case u == Mishaps:
		return Count(int(v))
	case v == 0:
		return ""
	case u == Bytes:
		return number(v/(1<<20)) + " MiB"
	case v >= 1:
		return number(v) + " s"
	case v >= 1e-3:
		return number(v*1e3) + " ms"
	}
	return number(v*1e6) + " µs"
}

func duration(d time.Duration) string { return Seconds.Format(d.Seconds()) }

// times rounds down, so that a ratio just short of its target does not seem to reach it.
func times(ratio float64) string { return fmt.Sprintf("%.2fx", math.Floor(ratio*100)/100) }

// judgement returns the cells for ratio, target and verdict.
func (l Line) judgement() []string {
	cells := []string{"", fmt.Sprintf("%gx", l.Target), string(l.Verdict())}
	if ratio, ok := l.Ratio(); ok {
		cells[0] = times(ratio)
	}
	if l.Unit == Mishaps {
		cells[1] = "none"
	}
	return cells
}

// Text is a table for a terminal, with every server's figures.
func Text(lines []Line) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ROW\tSERVER\tRESULT\tP50\tP99\tCPU/OP\tCLIENT CPU/OP\tRESIDENT\tRATIO\tTARGET\tHOLDS")
	for _, l := range lines {
		add := func(f Figure, judgement []string) {
			cells := []string{
				l.Name, f.Server, l.Unit.Format(f.Value), duration(f.P50), duration(f.P99),
				duration(f.ServerCPU), duration(f.ClientCPU), Bytes.Format(float64(f.Resident)),
			}
			fmt.Fprintln(table, strings.Join(append(cells, judgement...), "\t"))
		}
		for _, f := range l.Rivals {
			add(f, make([]string, 3))
		}
		if l.Subject != nil {
			add(*l.Subject, l.judgement())
		}
	}
	_ = table.Flush() // A strings.Builder takes everything.
	return text.String()
}

// Markdown is a table of the subject beside Apache at its best.
func Markdown(lines []Line) string {
	var text strings.Builder
	add := func(cells ...string) { fmt.Fprintf(&text, "| %s |\n", strings.Join(cells, " | ")) }
	add("Workload", "Apache at its best", "zkpeer", "Ratio", "Target", "Holds", "p99: Apache, zkpeer", "CPU per operation: Apache, zkpeer")
	add("---", "--:", "--:", "--:", "--:", "---", "--:", "--:")
	for _, l := range lines {
		var values [2]string
		var tails, costs []string
		for i, f := range []*Figure{l.Rival(), l.Subject} {
			if f == nil {
				values[i] = "not measured"
				continue
			}
			values[i] = l.Unit.Format(f.Value)
			if f.P99 > 0 {
				tails = append(tails, duration(f.P99))
			}
			if f.ServerCPU > 0 {
				costs = append(costs, duration(f.ServerCPU))
			}
		}
		j := l.judgement()
		add(l.Title, values[0], values[1], j[0], j[1], j[2], strings.Join(tails, ", "), strings.Join(costs, ", "))
	}
	return text.String()
}
