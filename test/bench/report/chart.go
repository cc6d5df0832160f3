package report

import (
	_ "embed"
	"fmt"
	"html/template"
	"math"
	"strings"
)

//go:embed chart.svg.tmpl
var chartSource string

var chartTemplate = template.Must(template.New("chart").Parse(chartSource))

// The plot's place, in pixels.
const (
	plotLeft, plotWidth = 440, 400
	plotTop, rowHeight  = 70, 24
)

type chart struct {
	Top, Bottom, Height int
	Ticks               []tick
	Bars                []bar
}

type tick struct {
	X     int
	Label string
}

type bar struct {
	Title, Label         string
	Y, X, Width, TargetX int
	Holds                bool
}

// SVG is a chart of each ratio and its target. The scale is logarithmic, and bars start from Apache's 1x.
func SVG(lines []Line) (string, error) {
	low, high := 0.0, 1.0 // As powers of two.
	for _, l := range lines {
		if ratio, ok := l.Ratio(); ok {
			low, high = min(low, math.Floor(math.Log2(ratio))), max(high, math.Ceil(math.Log2(max(ratio, l.Target))))
		}
	}
	x := func(ratio float64) int { return plotLeft + int(plotWidth*(math.Log2(ratio)-low)/(high-low)) }

	c := chart{Top: plotTop, Bottom: plotTop}
	for power := low; power <= high; power++ {
		c.Ticks = append(c.Ticks, tick{x(math.Exp2(power)), fmt.Sprintf("%.4gx", math.Exp2(power))})
	}
	for _, l := range lines {
		if ratio, ok := l.Ratio(); ok {
			from, to := x(min(ratio, 1)), x(max(ratio, 1))
			c.Bars = append(c.Bars, bar{l.Title, times(ratio), c.Bottom, from, to - from, x(l.Target), l.Verdict() == Holds})
			c.Bottom += rowHeight
		}
	}
	c.Height = c.Bottom + 2*rowHeight
	var svg strings.Builder
	err := chartTemplate.Execute(&svg, c)
	return svg.String(), err
}
