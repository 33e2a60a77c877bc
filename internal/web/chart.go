package web

import "steersman/internal/ship"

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
