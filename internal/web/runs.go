package web

import (
	"net/http"
	"slices"
	"strconv"

	"steersman/internal/app"
	"steersman/internal/chip"
)

func (c *Console) runList(r *http.Request) (view, error) {
	out := view{Name: "runs", Title: "Runs", Section: "Runs", Live: 1}
	page, _ := strconv.Atoi(r.URL.Query().Get("page")) // what is no number is the first
	now, err := call(r.Context(), c, app.WatchRuns, page)
	if err != nil {
		return out, err
	}
	pages := pagerOf(r, now.Page["pages"])
	// A decision on the monitor's list has no events, so its steps come from the newest runs.
	steps, waiting := map[string]any{}, map[string]bool{}
	for _, run := range now.Runs {
		steps[run.Run] = run.Steps
	}
	for _, w := range now.Waiting {
		waiting[w.Run] = true
	}
	out.Data = map[string]any{"Now": now, "Steps": steps, "Waiting": waiting, "Pager": pages, "Errors": now.Errors[:min(len(now.Errors), perColumn)]}
	return out, nil
}

func (c *Console) run(r *http.Request) (view, error) {
	run, err := call(r.Context(), c, app.WatchRun, app.ID{ID: r.PathValue("id")})
	now, _ := c.standing.get() // the inbox says what is wrong with it
	waits := slices.ContainsFunc(now.Inbox, func(p app.Pending) bool { return p.ID == r.PathValue("id") })
	return view{Name: "run", Title: "Run " + r.PathValue("id"), Section: "Runs", Live: 1, Data: map[string]any{"Run": run, "Waits": waits}}, err
}

func (c *Console) catalog(r *http.Request) (view, error) {
	skills, err := call(r.Context(), c, app.WatchChip, app.ChipInput{})
	return view{Name: "catalog", Title: "Catalog", Section: "Catalog", Data: skills}, err
}

func (c *Console) namedSkill(r *http.Request) (*chip.Skill, error) {
	skills, err := call(r.Context(), c, app.WatchChip, app.ChipInput{Skill: r.PathValue("skill")})
	if err != nil {
		return nil, err
	}
	return skills[0], nil
}

func (c *Console) skill(r *http.Request) (view, error) {
	skill, err := c.namedSkill(r)
	return view{Name: "skill", Title: r.PathValue("skill"), Section: "Catalog", Data: skill}, err
}

func (c *Console) blueprint(w http.ResponseWriter, r *http.Request) {
	skill, err := c.namedSkill(r)
	if err != nil {
		plain(w, "", err)
		return
	}
	w.Header().Set("Content-Type", "image/svg+xml")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; sandbox")
	_, _ = w.Write(skill.Blueprint.SVG()) // the browser has gone
}

func (c *Console) credits(r *http.Request) (view, error) {
	all, err := call(r.Context(), c, app.WatchCredits, app.None{})
	accounts, pages := paged(r, all)
	return view{Name: "credits", Title: "Credits", Section: "Credits", Live: 2, Data: map[string]any{"Accounts": accounts, "Pager": pages}}, err
}

func (c *Console) fleet(r *http.Request) (view, error) {
	nodes, err := call(r.Context(), c, app.WatchFleet, app.None{})
	healthy := 0
	for _, n := range nodes {
		if n.Healthy {
			healthy++
		}
	}
	return view{Name: "fleet", Title: "Fleet", Section: "Fleet", Live: 5, Data: map[string]any{"Nodes": nodes, "Healthy": healthy}}, err
}
