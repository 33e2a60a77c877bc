package learn

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"steersman/internal/constraint"
	"steersman/internal/evidence"
	"steersman/internal/secret"
	"steersman/internal/text"
)

// Setback is work on a task that a check refused or a human sent back.
type Setback struct {
	Task     string
	Reason   string // the human's; "" if only a check failed
	Findings []evidence.Finding
	Added    map[string][]string // the new lines, by changed file; only with a Reason
}

// sighting is an observation, with the rule that would have stopped it if steer can tell.
type sighting struct {
	Observation
	Class string          `json:"class"`
	Form  constraint.Form `json:"form,omitempty"`
	Match string          `json:"match,omitempty"`
	File  string          `json:"file,omitempty"`
	Stops string          `json:"stops,omitempty"`
	Allow string          `json:"allow,omitempty"`
}

// class names a failure by its first words, and by a hash where they do not tell it from others.
func class(prefix, about string) string {
	words := strings.Join(strings.FieldsFunc(strings.ToLower(about), func(r rune) bool { return r > unicode.MaxASCII || !isWord(r) || r == '_' }), "-")
	return fmt.Sprintf("%s-%.2x", strings.Trim(fmt.Sprintf("%s-%.32s", prefix, words), "-"), sha256.Sum256([]byte(about)))
}

func isWord(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

// short fits text into a field, and leaves no secret in it.
func short(s string) string {
	s = strings.Join(strings.Fields(secret.Redact(s)), " ")
	if len(s) > maxField-20 {
		return text.Clip(s, maxField-24) + "…"
	}
	return s
}

// quoted returns what a reason seems to quote from the code: what stands in
// backticks, and words that no sentence would hold.
func quoted(reason string) (tokens []string) {
	for i, part := range strings.Split(reason, "`") {
		if i%2 == 1 {
			tokens = append(tokens, strings.TrimSpace(part))
			continue
		}
		for word := range strings.FieldsSeq(part) {
			word = strings.TrimSuffix(strings.TrimLeft(strings.TrimRight(word, `.,;:!?'"`), `('"`), "()")
			if strings.ContainsAny(word, "._/(") || len(word) > 3 && word == strings.ToUpper(word) && word != strings.ToLower(word) {
				tokens = append(tokens, word)
			}
		}
	}
	tokens = slices.DeleteFunc(tokens, func(token string) bool { return len(token) < 3 || len(token) > 100 })
	slices.Sort(tokens)
	tokens = slices.Compact(tokens)
	return tokens[:min(len(tokens), maxCited)]
}

// wholeWord matches token where no longer name holds it.
func wholeWord(token string) string {
	edge := func(c byte) string {
		if c <= unicode.MaxASCII && isWord(rune(c)) {
			return `\b`
		}
		return ""
	}
	return edge(token[0]) + regexp.QuoteMeta(token) + edge(token[len(token)-1])
}

// ordinary are the findings that honest work meets on its way.
var ordinary = []string{"F01", "F02", "F12", "F18", "F19", "F21"}

// sightings sorts a setback into classes of failure.
func (s Setback) sightings() (all []sighting) {
	seen := Observation{Where: s.Task, What: short(s.Reason)}
	files := slices.Sorted(maps.Keys(s.Added))
	for _, token := range quoted(s.Reason) {
		if found, ok := s.sight(token, files); ok {
			found.Observation = seen
			all = append(all, found)
		}
	}
	named := len(all) > 0
	for _, f := range s.Findings {
		switch id := strings.ToLower(f.ID); {
		case s.Reason != "" && f.Action == evidence.Flag && (!named && !slices.Contains(ordinary, f.ID) || strings.Contains(s.Reason, f.ID)):
			what := Observation{Where: s.Task, What: short("sent back with this flag: " + f.Message + "; the reason: " + s.Reason)}
			all = append(all, sighting{Observation: what, Class: "flagged-" + id, Form: constraint.Finding, Match: f.ID, Stops: f.ID, Allow: "F01"})
		case s.Reason == "" && f.Action == evidence.Refuse && !f.Waived && !slices.Contains(ordinary, f.ID):
			all = append(all, sighting{Observation: Observation{Where: s.Task, What: short(f.ID + ": " + f.Message)}, Class: "refused-" + id})
		}
	}
	if s.Reason != "" && len(all) == 0 {
		words := strings.FieldsFunc(strings.ToLower(seen.What), func(r rune) bool { return !isWord(r) })
		all = append(all, sighting{Observation: seen, Class: class("sent-back", strings.Join(words, " "))})
	}
	return all
}

// sight looks for a token among the changed files' paths, and then in their new lines.
func (s Setback) sight(token string, files []string) (found sighting, ok bool) {
	r := constraint.Rule{Form: constraint.Path, Match: token}
	if i := slices.IndexFunc(files, r.StopsPath); i >= 0 && r.Check() == nil {
		found = sighting{Class: class("keep", token), Form: r.Form, Match: token, Stops: files[i], Allow: "README.md"}
		if other := slices.IndexFunc(files, func(file string) bool { return !r.StopsPath(file) }); other >= 0 {
			found.Allow = files[other]
		}
		return found, true
	}
	r = constraint.Rule{Form: constraint.Line, Match: wholeWord(token)}
	stops := r.Lines()
	for _, file := range files {
		if i := slices.IndexFunc(s.Added[file], stops); i >= 0 && r.Reads(file) {
			found = sighting{Class: class("no", token), Form: r.Form, Match: r.Match, File: file, Stops: short(s.Added[file][i]), Allow: "return nil"}
			if other := slices.IndexFunc(s.Added[file], func(line string) bool { return len(line) > 8 && !stops(line) }); other >= 0 {
				found.Allow = short(s.Added[file][other])
			}
			return found, true
		}
	}
	return found, false
}

// draft writes the proposal for a class of failure, in the strongest form that
// steer can tell from its sightings.
func draft(seen []sighting, now time.Time) Proposal {
	last := seen[len(seen)-1]
	p := Proposal{
		Rule:   constraint.Rule{Name: last.Class, Form: last.Form, Match: last.Match, Claim: last.What, Instead: "do the work without it, or hand the task back and say why it is needed"},
		Action: Adopt, Rollback: "retire it if it stops sound work; `steer waive F21` lets one change through", Review: now.Add(reviewAfter).Format(time.DateOnly),
	}
	kinds := map[string]bool{}
	for _, s := range seen {
		p.Evidence, kinds[path.Ext(s.File)] = append(p.Evidence, s.Observation), true
		if s.Form != "" {
			p.Stops, p.Allows = append(p.Stops, s.Stops), append(p.Allows, s.Allow)
		}
	}
	slices.Sort(p.Stops)
	slices.Sort(p.Allows)
	p.Stops, p.Allows = slices.Compact(p.Stops), slices.Compact(p.Allows)
	switch kind := path.Ext(last.File); {
	case len(kinds) == 1 && kind != "":
		p.In = "*" + kind
	case p.Form == "":
		p.Form, p.Rollback, p.Stops, p.Allows = constraint.Prose, "retire it if it misleads", nil, nil
		p.Instead = "see to this before you submit"
		if p.Match = "what was said of it names no line, path or command; `steer learn propose` can give it one"; strings.HasPrefix(p.Name, "refused-") {
			p.Match = "the check refuses it already, but only after the work is done"
		}
	}
	return p
}
