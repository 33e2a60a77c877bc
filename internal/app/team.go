package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"steersman/internal/fault"
	"steersman/internal/govern/client"
	"steersman/internal/ledger"
	"steersman/internal/ledger/remote"
	"steersman/internal/progress"
	"steersman/internal/sandbox"
	"steersman/internal/secret"
	"steersman/internal/team"
	"steersman/internal/text"
)

// The operations on a clone's place in a team. None is offered to a confined agent.
var (
	Login             = define("login", Anyone, login)
	Logout            = define("logout", Anyone, logout)
	TeamStatus        = define("team status", Anyone, teamStatus)
	TeamMoveIn        = define("team move-in", Anyone, moveIn)
	TeamMoveOut       = define("team move-out", Human, moveOut)
	TeamAcceptRestore = define("team accept-restore", Human, acceptTeamRestore)
)

// place returns where the caller's store is, and whether a team keeps its ledger.
func (s *Session) place() (_ team.Place, teams bool, _ error) {
	dir, err := s.storeDir()
	return team.Place(dir), err == nil && team.Place(dir).Team() != "", err
}

// loginAt returns the clone's login, if it is to the node at exactly this address. A confined agent has none.
func (s *Session) loginAt(address string) (team.Login, bool) {
	place, teams, _ := s.place() // there may be no repository
	if !teams || s.guest != nil {
		return team.Login{}, false
	}
	login, err := place.Login()
	return login, err == nil && login.URL == address
}

func (s *Session) teamPlace() (team.Place, error) {
	place, teams, err := s.place()
	if err == nil && !teams {
		err = fault.Refuse("this clone is in no team").Next("steer login URL")
	}
	return place, err
}

// teamLedger returns the ledger of the caller's team, or nil if their store is their own.
func (s *Session) teamLedger() (*remote.Ledger, error) {
	for _, c := range s.opened {
		switch l := c.(type) {
		case *remote.Ledger:
			return l, nil
		case ledger.Ledger:
			return nil, nil
		}
	}
	place, teams, err := s.place()
	if !teams {
		return nil, err
	}
	l, err := place.Open(context.Background(), cmp.Or(s.patience, remote.Patience)) // patience bounds it
	if err != nil {
		return nil, err
	}
	if s.opened = append(s.opened, l, purgesAside{place, l}); s.guest == nil && os.Getenv("STEER_ACTOR") == "" {
		s.Actor = l.You.Name // whom the team's grants name
	}
	return l, nil
}

// purgesAside ends a command by carrying the purges that it has made or heard of into the store that was set aside.
type purgesAside struct {
	place team.Place
	team  ledger.Ledger
}

func (p purgesAside) Close() error {
	if err := p.place.PurgeAside(context.Background(), p.team); !errors.Is(err, remote.ErrAway) {
		return err
	}
	return nil // the next command does it
}

// ownRuns is the store of the runs that a team's member governs on their own machine.
type ownRuns struct{ store *ledger.Store }

func (r ownRuns) Close() error { return r.store.Close() }

// runStore returns that store, or nil if the caller is in no team.
func (s *Session) runStore(open func(dir string) (*ledger.Store, error)) (*ledger.Store, error) {
	for _, c := range s.opened {
		if runs, ok := c.(ownRuns); ok {
			return runs.store, nil
		}
	}
	place, teams, _ := s.place() // whoever opens the store reports an error
	if !teams {
		return nil, nil
	}
	store, err := open(place.Runs())
	if errors.Is(err, ledger.ErrNoStore) {
		return nil, nil
	} else if err == nil {
		s.opened = append(s.opened, ownRuns{store})
	}
	return store, err
}

// confirm has the person agree to something that no script may decide.
func (s *Session) confirm(question string) error {
	if s.Person == nil {
		return fault.Wait("only a person at a terminal can answer this: %s", question).Next("run it in your own terminal")
	}
	answer, err := s.Person.Ask(text.Line(question) + " [y/N] ")
	if err == nil && !slices.Contains([]string{"y", "yes"}, strings.ToLower(answer)) {
		err = fault.Refuse("nothing was changed")
	}
	return err
}

// LoginInput names a team's node, and how to be known there.
type LoginInput struct {
	URL       string `json:"url"`
	Token     string `json:"-"` // as it came on standard input
	TokenFile string `json:"token_file"`
	CA        string `json:"ca"`
	SetAside  bool   `json:"set_aside"`
}

func (s *Session) token(in LoginInput) (string, error) {
	token := in.Token
	if in.TokenFile == "" {
		token = cmp.Or(token, os.Getenv("GOVD_TOKEN"))
	}
	switch file := cmp.Or(in.TokenFile, os.Getenv("GOVD_TOKEN_FILE")); {
	case token != "":
	case file != "":
		return client.ReadToken(s.Path(file))
	case s.Person != nil:
		typed, err := s.Person.Secret("Token for " + in.URL + ": ")
		if err != nil {
			return "", err
		}
		token = string(typed)
	}
	token, _ = text.Decode([]byte(token)) // what cannot be decoded is no token
	if token = strings.TrimSpace(token); token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", fault.Input("a login needs a token, on one line").Next("steer login %s --token-file FILE, with what `steer principal add NAME --team member` printed", in.URL)
	}
	return token, nil
}

func login(ctx context.Context, s *Session, in LoginInput) (out team.Joined, err error) {
	repo, err := s.home()
	if err != nil {
		return out, err
	}
	place, _, err := s.place()
	if err != nil {
		return out, err
	}
	node, err := client.Dial(in.URL, "", "") // before anyone is asked for a token
	if err != nil {
		return out, err
	}
	j := team.Joining{Login: team.Login{URL: node.URL}, Root: repo.Root, SetAside: in.SetAside, Confirm: s.confirm}
	if j.Token, err = s.token(in); err != nil {
		return out, err
	}
	if in.CA != "" {
		pem, err := os.ReadFile(s.Path(in.CA))
		if j.CA = string(pem); err != nil {
			return out, fault.Input("--ca: %w", err)
		}
	} else if before, err := place.Login(); err == nil && before.URL == j.URL {
		j.CA = before.CA
	}
	if out, err = place.Join(ctx, j); err != nil {
		return out, err
	}
	_ = sandbox.Register(repo.Root, string(place)) // who cannot write steer's folder could not have logged in
	if file := s.optionalPath(in.TokenFile); sandbox.CoversPath([]string{repo.Root}, file) {
		fmt.Fprintf(s.Remarks, "delete %s now: in the checkout, agents can read it and git can commit it\n", file)
	}
	p, err := s.project(ctx)
	if err != nil {
		return out, err
	}
	return out, p.Offer(ctx)
}

// LogoutInput says whether the clone also stops being the team's.
type LogoutInput struct {
	Leave bool `json:"leave"`
}

// LoggedOut says which team a clone has logged out of.
type LoggedOut struct {
	URL  string `json:"url"`
	Left bool   `json:"left"`
}

func logout(_ context.Context, s *Session, in LogoutInput) (LoggedOut, error) {
	place, err := s.teamPlace()
	out := LoggedOut{place.Team(), in.Leave}
	switch {
	case err != nil:
		return out, err
	case !in.Leave:
		return out, place.Logout()
	}
	if err := s.confirm("This clone goes back to the store that it had before, and the team will not see what it does. Leave " + out.URL + "?"); err != nil {
		return out, err
	}
	return out, place.Leave()
}

// Membership is a clone's standing in its team.
type Membership struct {
	URL string `json:"url"`
	remote.Identity
	Checkpoint remote.Checkpoint `json:"checkpoint"` // the node has just proved it
}

func teamStatus(_ context.Context, s *Session, _ None) (Membership, error) {
	if _, err := s.teamPlace(); err != nil {
		return Membership{}, err
	}
	l, err := s.teamLedger()
	if err != nil {
		return Membership{}, err
	}
	return Membership{l.URL, l.You, l.Seen()}, nil
}

// teamHealth is storeHealth for a ledger that a team keeps.
func (s *Session) teamHealth(ctx context.Context, place team.Place) (h Health) {
	h.Store = place.Team()
	l, err := s.teamLedger()
	var report ledger.Report
	if err == nil {
		report, err = l.Verify(ctx)
	}
	switch {
	case err != nil:
		h.Findings = []Diagnosis{{"team", DiagnosisDamaged, err.Error(), fault.HintOf(err)}}
	case report.Err() != nil:
		h.Findings = []Diagnosis{{"team", DiagnosisDamaged, report.Err().Error(), "tell the node's operator"}}
	default:
		said := fmt.Sprintf("%s at %s, under the root %s, which continues all that this machine has seen", text.Count(int(report.Size), "row"), l.URL, report.Root)
		h.Findings = []Diagnosis{{Name: "team", Status: DiagnosisOK, Message: said}}
	}
	return h
}

// MoveInInput names the store that a team starts from, and a node's folder if it has no database.
type MoveInInput struct {
	From string `json:"from"` // the caller's own if empty
	To   string `json:"to"`
}

func moveIn(ctx context.Context, s *Session, in MoveInInput) (head ledger.Head, err error) {
	ctx, s.Store = progress.To(ctx, s.Remarks), cmp.Or(in.From, s.Store)
	d := s.database()
	if in.To == "" && d == nil {
		return head, fault.Input("name where the store goes").Next("--database URL --tenant NAME, or --to DIR for a node on files")
	}
	from, err := s.store(ledger.Open)
	if err == nil {
		err = team.Movable(ctx, from)
	}
	if err != nil {
		return head, err
	}
	var to ledger.Mirror
	if in.To == "" {
		to, err = d.ledger(ctx, true)
	} else if to, err = ledger.Create(s.Path(in.To)); err == nil {
		defer func() { err = errors.Join(err, to.Close()) }()
	}
	if err != nil {
		return head, err
	}
	if head, err = team.MoveIn(ctx, to, from); fault.KindOf(err) == fault.Refused {
		err = fault.Refuse("%w", err).Next("move in before the first `steer principal add`; a team that has begun takes memories with `steer memory import`")
	}
	return head, err
}

func moveOut(ctx context.Context, s *Session, _ None) (ledger.Head, error) {
	place, err := s.teamPlace()
	if err == nil {
		err = s.confirm("This clone takes a copy of the team's ledger and goes on alone. Leave " + place.Team() + "?")
	}
	if err != nil {
		return ledger.Head{}, err
	}
	return place.MoveOut(progress.To(ctx, s.Remarks))
}

func acceptTeamRestore(ctx context.Context, s *Session, in RestoreInput) (ledger.Row, error) {
	place, err := s.teamPlace()
	if err != nil {
		return ledger.Row{}, err
	}
	return place.AcceptRestore(ctx, secret.Redact(cmp.Or(in.Reason, "restored from a backup")), func(had, has remote.Checkpoint) error {
		s.Person.Show(fmt.Sprintf("This machine saw %d rows, under the root %s.\nThe node now has %d, under %s, and they do not start with those.\n", had.Size, had.Root, has.Size, has.Root))
		return s.confirm("Has the node's operator told you why, and do you go on with its history?")
	})
}
