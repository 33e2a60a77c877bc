package web

import (
	"net/http"
	"slices"

	"steersman/internal/app"
	"steersman/internal/helm"
)

// plotted is a loop with its gap drawn.
type plotted struct {
	*helm.Listed
	Plot  plot
	Child bool
}

// families puts each loop after its parent, and open loops first.
func families(loops []*helm.Listed) (ordered []*helm.Listed) {
	children := map[string][]*helm.Listed{}
	listed := map[string]bool{}
	for _, l := range loops {
		listed[l.ID] = true
	}
	for _, open := range []bool{true, false} {
		for _, l := range loops {
			if parent := l.Parent; l.Loop.Open() == open {
				if !listed[parent] {
					parent = ""
				}
				children[parent] = append(children[parent], l)
			}
		}
	}
	var add func(parent string)
	add = func(parent string) {
		for _, l := range children[parent] {
			ordered = append(ordered, l)
			add(l.ID)
		}
	}
	add("")
	return ordered
}

func (c *Console) loopList(r *http.Request) (view, error) {
	all, err := c.loops.get()
	loops, pages := paged(r, families(all))
	rows := make([]plotted, len(loops))
	for i, l := range loops {
		rows[i] = plotted{l, plotOf(l.Points, nil), l.Parent != ""}
	}
	return view{Name: "loops", Title: "Loops", Section: "Loops", Live: 1, Data: map[string]any{"Loops": rows, "Pager": pages}}, err
}

func (c *Console) loop(r *http.Request) (view, error) {
	out := view{Name: "loop", Title: "Loop " + r.PathValue("id"), Section: "Loops", Live: 1}
	all, err := c.loops.get()
	if err != nil {
		return out, err
	}
	var l *helm.Listed
	var children []plotted
	for _, listed := range all {
		if listed.ID == r.PathValue("id") {
			l = listed
		} else if listed.Parent == r.PathValue("id") {
			children = append(children, plotted{Listed: listed, Plot: plotOf(listed.Points, nil)})
		}
	}
	if l == nil {
		if l, err = call(r.Context(), c, app.WatchLoop, app.ID{ID: r.PathValue("id")}); err != nil {
			return out, err
		}
	}
	newest := slices.Clone(l.Steps)
	slices.Reverse(newest)
	steps, pages := paged(r, newest)
	out.Data = map[string]any{"Loop": l, "Plot": plotOf(l.Points, l.Steps), "Steps": steps, "Pager": pages, "Children": children}
	return out, nil
}
