package web

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"steersman/internal/helm"
	"steersman/internal/ship"
)

// The plotting area of a chart, inside a view box of 720 by 220.
const chartLeft, chartWidth, chartTop, chartHeight = 48, 648, 20, 168

type bar struct {
	ship.Tally
	X, Y, Width, Height int
	Middle              int
}

func barsOf(tallies []ship.Tally, most int) []bar {
	const gap = 14
	bars := make([]bar, len(tallies))
	for i, t := range tallies {
		pitch, height := chartWidth/len(tallies), chartHeight*t.Count/most
		x := chartLeft + i*pitch
		bars[i] = bar{t, x + gap/2, chartTop + chartHeight - height, pitch - gap, height, x + pitch/2}
	}
	return bars
}

// plot is a loop's gap over time.
type plot struct {
	Dots     []dot
	Moves    []dot
	Most     float64 // the gap at the top
	From, To time.Time
}

type dot struct {
	X, Y  int
	Tone  string
	Label string
}

// plottedChecks is how many of the newest checks are drawn.
const plottedChecks = 200

// plotOf draws the checks that measured a gap, and the moves between them.
func plotOf(points []helm.Point, steps []helm.Step) (p plot) {
	points = slices.DeleteFunc(slices.Clone(points), func(at helm.Point) bool { return at.Gap == nil })
	if points = points[max(0, len(points)-plottedChecks):]; len(points) == 0 {
		return p
	}
	p.From, p.To = points[0].At, points[len(points)-1].At
	steps = slices.DeleteFunc(slices.Clone(steps), func(s helm.Step) bool { return s.Move == "" || s.At.Before(p.From) })
	if n := len(steps); n > 0 && steps[n-1].At.After(p.To) {
		p.To = steps[n-1].At
	}
	for _, at := range points {
		p.Most = max(p.Most, *at.Gap)
	}
	x := func(at time.Time) int {
		return chartLeft + int(chartWidth*float64(at.Sub(p.From))/float64(max(p.To.Sub(p.From), 1)))
	}
	for _, at := range points {
		y := chartTop + chartHeight - int(chartHeight*max(*at.Gap, 0)/cmp.Or(p.Most, 1))
		p.Dots = append(p.Dots, dot{x(at.At), y, tone(at.Result), fmt.Sprintf("%s, gap %g", at.Result, *at.Gap)})
	}
	for i, s := range steps { // labels take turns in height, so that neighbours can be read
		p.Moves = append(p.Moves, dot{X: x(s.At), Y: chartTop - 6 + i%2*14, Label: string(s.Move)})
	}
	return p
}

// Span is the time that it covers.
func (p plot) Span() time.Duration { return p.To.Sub(p.From) }
