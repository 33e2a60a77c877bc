package web

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"steersman/internal/app"
	"steersman/internal/fault"
	"steersman/internal/ship"
	"steersman/internal/task"
)

const (
	perColumn = 12
	perPage   = 100
)

// taskIndex is the board, indexed so that a page need not pass over every task.
type taskIndex struct {
	Board      *ship.Board // nil on a node that is in no repository
	byID       map[string]*ship.Card
	byStatus   map[task.Status][]*ship.Card
	dependents map[string][]*ship.Card
	modules    []string
	undecided  []string
}

// readStanding reads the inbox as it is now. From the board it takes only which task files to look at.
func (c *Console) readStanding(ctx context.Context) (app.Standing, error) {
	tasks, err := c.tasks.recent()
	if err != nil {
		return app.Standing{}, err
	}
	return call(ctx, c, app.ReadStanding, tasks.undecided)
}

func (c *Console) readTasks(ctx context.Context) (s taskIndex, err error) {
	if s.Board, err = call(ctx, c, app.WatchBoard, app.None{}); err != nil || s.Board == nil {
		return s, err
	}
	s.byID, s.byStatus, s.dependents = make(map[string]*ship.Card, len(s.Board.Tasks)), map[task.Status][]*ship.Card{}, map[string][]*ship.Card{}
	for i := range s.Board.Tasks {
		card := &s.Board.Tasks[i]
		s.byID[card.ID], s.byStatus[card.Status], s.modules = card, append(s.byStatus[card.Status], card), append(s.modules, card.Module)
		for _, id := range card.DependsOn {
			s.dependents[id] = append(s.dependents[id], card)
		}
		if card.NeedsDecision {
			s.undecided = append(s.undecided, card.ID)
		}
	}
	slices.Sort(s.modules)
	s.modules = slices.Compact(s.modules)
	return s, nil
}

// pager is one page of a list.
type pager struct {
	Page, Pages    int
	Previous, Next string // addresses; "" at either end
}

func pagerOf(r *http.Request, pages int) pager {
	query := r.URL.Query()
	page, _ := strconv.Atoi(query.Get("page")) // what is no number is the first
	p := pager{Page: min(max(page, 1), max(pages, 1)), Pages: pages}
	to := func(page int) string { query.Set("page", strconv.Itoa(page)); return "?" + query.Encode() }
	if p.Page > 1 {
		p.Previous = to(p.Page - 1)
	}
	if p.Page < pages {
		p.Next = to(p.Page + 1)
	}
	return p
}

func paged[T any](r *http.Request, all []T) ([]T, pager) {
	p := pagerOf(r, (len(all)+perPage-1)/perPage)
	return all[(p.Page-1)*perPage : min(p.Page*perPage, len(all))], p
}

func (c *Console) inbox(r *http.Request) (view, error) {
	now, err := c.standing.get()
	items, pager := paged(r, now.Inbox)
	return view{Name: "inbox", Title: "Inbox", Section: "Inbox", Live: 1, Data: map[string]any{
		"Items": items, "Count": len(now.Inbox), "Pager": pager, "InFlight": now.InFlight[:min(len(now.InFlight), perPage)],
	}}, err
}

// oldest opens the oldest thing that waits.
func (c *Console) oldest(w http.ResponseWriter, r *http.Request) {
	to := c.root.link() // which says what is wrong, if anything is
	if now, _ := c.standing.get(); len(now.Inbox) > 0 {
		to = c.root.link("review", now.Inbox[0].ID)
	}
	http.Redirect(w, r, to, http.StatusSeeOther)
}

// tile is a task on the board, with the tasks that it depends on.
type tile struct {
	*ship.Card
	Needs []*ship.Card
	Waits bool // for a verdict
}

func (s taskIndex) tile(card *ship.Card, inbox []app.Pending) tile {
	t := tile{Card: card, Waits: slices.ContainsFunc(inbox, func(p app.Pending) bool { return p.ID == card.ID })}
	for _, id := range card.DependsOn {
		if needed := s.byID[id]; needed != nil {
			t.Needs = append(t.Needs, needed)
		} else {
			t.Needs = append(t.Needs, &ship.Card{ID: id, Status: "missing"})
		}
	}
	return t
}

type column struct {
	Status task.Status
	Count  int
	Tiles  []tile
	All    string // the address of the whole column, if this is not it
}

func (c *Console) board(r *http.Request) (view, error) {
	out := view{Name: "board", Title: "Board", Section: "Board", Live: 1}
	now, err := c.tasks.get()
	if err != nil {
		return out, err
	}
	standing, err := c.standing.get()
	if err != nil {
		return out, err
	}
	if now.Board == nil {
		return out, fault.Input("this node runs in no repository, so it has no tasks").Next("run `steer serve` or `steer ui` in one")
	}
	query := r.URL.Query()
	words, module, only := strings.Fields(strings.ToLower(query.Get("q"))), query.Get("module"), task.Status(query.Get("status"))
	hidden := func(card *ship.Card) bool {
		return module != "" && card.Module != module || slices.ContainsFunc(words, func(word string) bool {
			return !strings.Contains(strings.ToLower(card.Title), word) && !strings.Contains(strings.ToLower(card.ID), word)
		})
	}
	var columns []column
	var pages pager
	for _, status := range task.Statuses {
		cards := now.byStatus[status]
		if len(words) > 0 || module != "" {
			cards = slices.DeleteFunc(slices.Clone(cards), hidden)
		}
		col := column{Status: status, Count: len(cards)}
		switch {
		case len(cards) == 0 || only != "" && only != status:
			continue
		case only != "":
			cards, pages = paged(r, cards)
		case len(cards) > perColumn:
			cards, col.All = cards[:perColumn], "?"+url.Values{"status": {string(status)}, "q": {query.Get("q")}, "module": {module}}.Encode()
		}
		for _, card := range cards {
			col.Tiles = append(col.Tiles, now.tile(card, standing.Inbox))
		}
		columns = append(columns, col)
	}
	problems := slices.Concat(standing.Problems, now.Board.Problems)
	out.Data = map[string]any{
		"Columns": columns, "Pager": pages, "Total": len(now.Board.Tasks), "Problems": problems[:min(len(problems), perColumn)],
		"Modules": now.modules, "Query": query.Get("q"), "Module": module, "Only": only,
	}
	return out, nil
}

func (c *Console) task(r *http.Request) (view, error) {
	out := view{Name: "task", Section: "Board", Live: 2}
	details, err := call(r.Context(), c, app.TaskShow, app.ID{ID: r.PathValue("id")})
	if err != nil {
		return out, err
	}
	now, err := c.tasks.get()
	dependents := now.dependents[details.ID]
	slices.Reverse(details.History)
	out.Title, out.Data = details.ID+": "+details.Title, map[string]any{
		"Task": details, "Needs": now.tile(&details.Card, nil).Needs, "Dependents": dependents[:min(len(dependents), perPage)],
		"Checked": slices.ContainsFunc(details.History, ship.Event.IsCheck),
	}
	return out, err
}

func (c *Console) figurePage(*http.Request) (view, error) {
	out := view{Name: "figures", Title: "Figures", Section: "Figures", Live: 5}
	f, err := c.figures.get()
	if err != nil {
		return out, err
	}
	most := func(tallies []ship.Tally) (n int) {
		for _, t := range tallies {
			n = max(n, t.Count)
		}
		return max(n, 1)
	}
	out.Data = map[string]any{"Figures": f, "Weeks": barsOf(f.Weeks, most(f.Weeks)), "MostBacks": most(f.RouteBacks), "MostFindings": most(f.Findings)}
	return out, nil
}

func (c *Console) approvers(r *http.Request) (view, error) {
	list, err := call(r.Context(), c, app.ApproverList, app.None{})
	return view{Name: "approvers", Title: "Approvers", Section: "Approvers", Live: 2, Data: map[string]any{
		"Approvers": list.Approvers, "Repository": c.window.Name,
	}}, err
}
