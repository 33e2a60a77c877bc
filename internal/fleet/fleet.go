package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"steersman/internal/chip"
	"steersman/internal/govern"
)

const (
	pollTime = 2 * time.Second // for a peer to answer
	pollSize = 4 << 20
	freshFor = time.Second // how long its answer stands
)

// Health is the reply of a node's GET /health.
type Health struct {
	Status    string      `json:"status"`
	Service   string      `json:"service"`
	Mode      string      `json:"mode"`
	Host      string      `json:"host"`
	Port      int         `json:"port"`
	Registry  string      `json:"registry"`
	ChipSHA   string      `json:"chip_sha"`
	Chip      any         `json:"chip"`
	ExecMode  govern.Mode `json:"exec_mode"`
	Attached  bool        `json:"exod_attached"` // a step was seen to be possible
	ExodKeyID string      `json:"exod_keyid"`
	Runs      int64       `json:"runs"` // allowed since it started
	Name      string      `json:"node_id"`
	FleetTier Tier        `json:"fleet_tier"`
	Instance  string      `json:"instance"` // lets a node find itself on a shared roster
}

// Member is a node as it was last seen.
type Member struct {
	Name       string      `json:"node_id"`
	URL        string      `json:"url"`
	Role       string      `json:"role"`
	Arch       string      `json:"arch"`
	ChipSHA    *string     `json:"chip_sha"`
	ChipSource *string     `json:"chip_source"`
	Skills     []string    `json:"skills"` // only the verified ones
	Tier       string      `json:"tier"`
	FleetTier  Tier        `json:"fleet_tier"`
	ExecMode   govern.Mode `json:"exec_mode"`
	Attached   bool        `json:"exod_attached"`
	Healthy    bool        `json:"healthy"`
	LastSeen   *string     `json:"last_seen"`

	instance string
}

func member(p Peer) Member {
	return Member{Name: p.Name, URL: p.URL, Role: p.Role, Arch: p.Arch, Tier: p.Tier, FleetTier: p.FleetTier, Skills: []string{}}
}

// see fills in what a node says of itself. The roster's word on its tier comes first.
func (m *Member) see(h Health, c chip.Catalog) {
	m.ChipSHA, m.ChipSource, m.ExecMode, m.Attached, m.instance = &h.ChipSHA, &h.Registry, h.ExecMode, h.Attached, h.Instance
	m.FleetTier, m.LastSeen = cmp.Or(m.FleetTier, h.FleetTier), new(time.Now().UTC().Format(time.RFC3339))
	m.Healthy = h.Status == "ok" && (h.Attached || h.ExecMode != govern.Delegated)
	for _, s := range c.Skills {
		if s.Verified {
			m.Skills = append(m.Skills, s.Skill)
		}
	}
}

// Fleet is one node's view of the others. It is safe for concurrent use.
type Fleet struct {
	Node   *govern.Node
	Self   Peer
	Health func(context.Context) Health // nil where no server runs
	Roster string                       // a file of more peers, or ""
	HTTP   *http.Client
	Dir    string // private; holds the children's chips and stores

	life     context.Context // of the server; children end with it
	children sync.WaitGroup
	tending  sync.Mutex

	mu      sync.Mutex
	seen    map[Peer]sighting
	running map[string]func() // how to stop each child, by the run that deployed it
}

// sighting is one look at a peer, which callers that come together share.
type sighting struct {
	at     time.Time
	member func() Member
}

// Peers returns the roster: the ledger's, and then the file's as it now stands.
func (f *Fleet) Peers(ctx context.Context) (peers []Peer, err error) {
	entries, _, err := recorded(ctx, f.Node.Ledger)
	for _, e := range entries {
		peers = append(peers, e.Peer)
	}
	if err != nil || f.Roster == "" {
		return peers, err
	}
	listed, err := readRoster(f.Roster)
	for _, p := range listed {
		if !slices.ContainsFunc(peers, func(other Peer) bool { return other.URL == p.URL }) {
			peers = append(peers, p)
		}
	}
	return peers, err
}

// look starts a poll of each peer that has no fresh one, and returns how to wait for each.
func (f *Fleet) look(peers []Peer) (members []func() Member) {
	f.mu.Lock()
	defer f.mu.Unlock()
	seen := map[Peer]sighting{}
	for _, p := range peers {
		s := f.seen[p]
		if time.Since(s.at) > freshFor {
			before := s.member
			s = sighting{time.Now(), sync.OnceValue(func() Member {
				m := f.poll(p)
				if m.LastSeen == nil && before != nil {
					m.LastSeen, m.FleetTier = before().LastSeen, before().FleetTier
				}
				return m
			})}
			go s.member()
		}
		seen[p], members = s, append(members, s.member)
	}
	f.seen = seen
	return members
}

func (f *Fleet) poll(p Peer) Member {
	ctx, cancel := context.WithTimeout(context.Background(), pollTime)
	defer cancel()
	var h Health
	var c chip.Catalog
	m := member(p)
	if f.get(ctx, p.URL+"/health", &h) == nil && f.get(ctx, p.URL+"/catalog", &c) == nil {
		m.see(h, c)
	}
	return m
}

func (f *Fleet) get(ctx context.Context, url string, into any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	reply, err := f.HTTP.Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return errors.New(reply.Status)
	}
	return json.NewDecoder(io.LimitReader(reply.Body, pollSize)).Decode(into)
}

// Query asks for nodes that can run a skill.
type Query struct {
	Skill     string `json:"skill"` // an id, or a bare name in any namespace
	Tier      string `json:"tier"`  // at least this trusted
	FleetTier Tier   `json:"fleet_tier"`
	All       bool   `json:"all"` // not just the first
}

func (q Query) matches(m Member) bool {
	trusted := !slices.Contains([]string{"core", "verified"}, q.Tier) || chip.TierWithin(m.Tier, q.Tier)
	return m.Healthy && trusted && (q.FleetTier.Rank() == 0 || q.FleetTier.Rank() == m.FleetTier.Rank()) &&
		slices.ContainsFunc(m.Skills, func(s string) bool { return s == q.Skill || chip.Name(s) == q.Skill })
}

// Nodes returns this node and then its peers, dead ones too.
func (f *Fleet) Nodes(ctx context.Context) ([]Member, error) {
	return f.each(ctx, true, func(Member) bool { return true })
}

// Find returns the healthy nodes that match, in the roster's order.
func (f *Fleet) Find(ctx context.Context, q Query) ([]Member, error) {
	return f.each(ctx, q.All, q.matches)
}

func (f *Fleet) each(ctx context.Context, all bool, wanted func(Member) bool) ([]Member, error) {
	found, self := []Member{}, member(f.Self)
	if f.Health != nil {
		if self.see(f.Health(ctx), f.Node.Chip.Catalog()); wanted(self) {
			if found = append(found, self); !all {
				return found, nil
			}
		}
	}
	peers, err := f.Peers(ctx)
	if err != nil {
		return nil, err
	}
	for _, wait := range f.look(peers) {
		if m := wait(); m.URL != self.URL && (m.instance == "" || m.instance != self.instance) && wanted(m) {
			if found = append(found, m); !all {
				break
			}
		}
	}
	return found, nil
}
