package policy

import (
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"steersman/internal/text"
	"steersman/internal/verdict"
)

// Module says whose verdicts it takes to pass a gate in one part of the repository.
type Module struct {
	Approvers  []string `yaml:"approvers"`  // who counts; with none, every approver
	Signatures int      `yaml:"signatures"` // how many of them must sign; with 0, one
	Paths      []string `yaml:"paths"`      // a change here is the module's, whatever its task says
}

func (p *Policy) checkModules() error {
	keys := p.Keys()
	for _, name := range slices.Sorted(maps.Keys(p.Modules)) {
		m := p.Modules[name]
		for _, approver := range m.Approvers {
			if _, ok := keys[approver]; !ok {
				return fmt.Errorf("modules.%s names %q, who is not an approver", name, approver)
			}
		}
		q := p.quorum(name)
		if people := q.people(slices.Collect(maps.Keys(q.keys))); m.Signatures < 0 || q.Signatures > people {
			return fmt.Errorf("modules.%s asks for %s, and %d can sign for it", name, text.Count(m.Signatures, "signature"), people)
		}
		for _, pattern := range m.Paths {
			_, err := path.Match(pattern, "")
			if err != nil || strings.Contains(pattern, "**") || strings.ContainsAny(pattern, `{\`) || slices.Contains(segments(pattern), "..") || pattern == "" {
				return fmt.Errorf("modules.%s has the path %q: name a file or a folder from the top of the repository, with / between names and * or ? within one", name, pattern)
			}
		}
	}
	return nil
}

func segments(pattern string) []string {
	return slices.DeleteFunc(strings.Split(strings.ToLower(pattern), "/"), func(name string) bool { return name == "" || name == "." })
}

// within reports whether a file is, or lies below, what pattern names. Case
// does not count, since on some disks it does not tell folders apart.
func within(pattern, file string) bool {
	want, have := segments(pattern), segments(file)
	return len(want) <= len(have) && slices.EqualFunc(want, have[:len(want)], func(pattern, name string) bool {
		matches, _ := path.Match(pattern, name) // Parse has checked it
		return matches || pattern == name
	})
}

// Quorum is a module's rule, with the keys that counted when it came into force.
type Quorum struct {
	Name string
	Module
	keys verdict.Approvers
}

func (p *Policy) quorum(name string) Quorum {
	q := Quorum{name, p.Modules[name], p.Keys()}
	if q.Signatures = max(1, q.Signatures); len(q.Approvers) > 0 {
		maps.DeleteFunc(q.keys, func(name string, _ verdict.Keys) bool { return !slices.Contains(q.Approvers, name) })
	}
	return q
}

// people counts approvers by their keys, so that one with two names is one.
func (q Quorum) people(names []string) int {
	keys := map[string]bool{}
	for _, name := range names {
		keys[string(q.keys[name].SSH.Marshal())] = true
	}
	return len(keys)
}

// wanted returns who could add to the verdicts, and how many of them must.
func (q Quorum) wanted(verdicts []verdict.Verdict) (names []string, more int) {
	var signed []string
	for _, v := range verdicts {
		if s, err := v.Verify(q.keys); err == nil {
			signed = append(signed, s.Approver)
		}
	}
	have := q.people(signed)
	for _, name := range slices.Sorted(maps.Keys(q.keys)) {
		if q.people(append(slices.Clip(signed), name)) > have {
			names = append(names, name)
		}
	}
	return names, q.Signatures - have
}

// Quorums are rules that must all be met.
type Quorums []Quorum

// For returns those that bind a task of these modules which changes these files.
func (all Quorums) For(modules, files []string) Quorums {
	return slices.DeleteFunc(slices.Clone(all), func(q Quorum) bool {
		return !slices.ContainsFunc(modules, func(module string) bool { return within(q.Name, module) }) &&
			!slices.ContainsFunc(q.Paths, func(pattern string) bool {
				return slices.ContainsFunc(files, func(file string) bool { return within(pattern, file) })
			})
	})
}

// Lacks says in words whose signatures the verdicts lack, or is "" if they are enough.
func (all Quorums) Lacks(verdicts []verdict.Verdict) string {
	var lacks []string
	for _, q := range all {
		switch names, more := q.wanted(verdicts); {
		case more <= 0:
		case more == len(names):
			lacks = append(lacks, fmt.Sprintf("the module %s needs the signature of %s", q.Name, strings.Join(names, " and ")))
		default:
			lacks = append(lacks, fmt.Sprintf("the module %s needs the signature of %d of %s", q.Name, more, strings.Join(names, ", ")))
		}
	}
	return strings.Join(lacks, "; ")
}

// Wanted returns those of the approvers whose signature would add to the
// verdicts. Where nothing is lacking, that is all of them.
func (all Quorums) Wanted(verdicts []verdict.Verdict, approvers verdict.Approvers) verdict.Approvers {
	wanted, met := verdict.Approvers{}, true
	for _, q := range all {
		names, more := q.wanted(verdicts)
		for _, name := range names {
			if keys, ok := approvers[name]; ok && more > 0 {
				wanted[name] = keys
			}
		}
		met = met && more <= 0
	}
	if met {
		return approvers
	}
	return wanted
}

// regime is the quorums in force at one version.
type regime struct {
	inForce Quorums
	held    Quorums           // those of them that the version's text would change
	signed  []verdict.Verdict // on that text, by this version and those just before it
	before  string            // the last text under which none was held
}

// regime folds a verified chain. A quorum that one approver could sign away
// would be none, so it stands until it is met itself: by versions in a row that
// have the same text. A key that vouches for itself starts afresh.
func (c Chain) regime() (r regime) {
	for i, v := range c {
		if len(r.inForce) == 0 && !strings.Contains(v.Text, "modules") { // most policies are spared the parsing
			continue
		}
		p, err := v.Policy()
		if err != nil {
			continue
		}
		if i == 0 || c[i-1].Text != v.Text {
			r.signed = nil
		}
		if s, _ := v.Verdict.Read(); s.Subject["replaces"] != "" {
			r.inForce = nil
		}
		r.signed, r.held = append(r.signed, v.Verdict), nil
		for _, q := range r.inForce {
			if _, stays := p.Modules[q.Name]; (!stays || !reflect.DeepEqual(q, p.quorum(q.Name))) && (Quorums{q}).Lacks(r.signed) != "" {
				r.held = append(r.held, q)
			}
		}
		if r.inForce = slices.Clone(r.held); len(r.held) == 0 {
			r.before = v.Text
		}
		for _, name := range slices.Sorted(maps.Keys(p.Modules)) {
			if !slices.ContainsFunc(r.held, func(q Quorum) bool { return q.Name == name }) {
				r.inForce = append(r.inForce, p.quorum(name))
			}
		}
	}
	return r
}

// Quorums returns those that bind a verdict which names the policy with this
// digest. One that names a version before index since is held to that version's.
func (c Chain) Quorums(digest string, since int) Quorums {
	if !slices.ContainsFunc(c, func(v *Version) bool { return strings.Contains(v.Text, "modules") }) {
		return nil
	}
	i := since + max(0, slices.IndexFunc(c[since:], func(v *Version) bool { return v.Digest() == digest }))
	for i+1 < len(c) && c[i+1].Text == c[i].Text {
		i++
	}
	return c[:i+1].regime().inForce
}

// Quorums returns those in force.
func (f *InForce) Quorums() Quorums { return f.Chain.regime().inForce }

// Unseconded says whose signatures a signed change of the modules' rules still
// lacks, or is "". Until it has them, the earlier rules stand.
func (f *InForce) Unseconded() string {
	r := f.Chain.regime()
	return r.held.Lacks(r.signed)
}
