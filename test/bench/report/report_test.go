package report

import (
	"encoding/xml"
	"slices"
	"strings"
	"testing"
	"time"
)

func line(unit Unit, subject float64, rivals ...float64) Line {
	l := Line{Row: Row{Title: "Reads & <writes>", Unit: unit, Target: 5}, Subject: &Figure{Value: subject}}
	for _, value := range rivals {
		l.Rivals = append(l.Rivals, Figure{Value: value})
	}
	return l
}

func TestTargetsAreJudgedAgainstApacheAtItsBest(t *testing.T) {
	slowTail := line(PerSecond, 900, 100)
	slowTail.Subject.P99, slowTail.Rivals[0].P99 = 2*time.Millisecond, time.Millisecond
	for name, c := range map[string]struct {
		line Line
		want Verdict
	}{
		"five times the faster":      {line(PerSecond, 500, 50, 100), Holds},
		"five times only the slower": {line(PerSecond, 499, 50, 100), Short},
		"a fifth of the shorter":     {line(Seconds, 2, 20, 10), Holds},
		"a fifth of only the larger": {line(Bytes, 3, 10, 20), Short},
		"fast with a worse tail":     {slowTail, WorseTail},
		"no Apache":                  {line(PerSecond, 500), Unknown},
		"nobody dropped":             {line(Mishaps, 0), Holds},
		"fewer dropped than Apache":  {line(Mishaps, 1, 60), Short},
	} {
		if got := c.line.Verdict(); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestARatioIsNeverRoundedUpToItsTarget(t *testing.T) {
	table := Markdown([]Line{line(PerSecond, 224_999, 45_000)})
	if want := "| 45,000/s | 224,999/s | 4.99x | 5x | no |"; !strings.Contains(table, want) {
		t.Errorf("want %q in:\n%s", want, table)
	}
}

func TestTheChartKeepsTitlesAsText(t *testing.T) {
	svg, err := SVG([]Line{line(PerSecond, 50, 100), line(Mishaps, 0, 60)})
	if err != nil {
		t.Fatal(err)
	}
	var chart struct {
		Texts []string `xml:"g>text"`
	}
	if err := xml.Unmarshal([]byte(svg), &chart); err != nil {
		t.Fatal(err)
	}
	if want := []string{"Reads & <writes>", "0.50x"}; !slices.Equal(chart.Texts, want) {
		t.Errorf("the bars say %q, want %q", chart.Texts, want)
	}
}
