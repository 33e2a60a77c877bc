// Package secret is steer's one scanner for credentials in text. It knows the
// shapes that issuers give their keys, and what an assigned password looks
// like. It cannot recognise a secret that has neither.
package secret

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"

	"steersman/internal/text"
)

// Finding is one secret. It says where the secret is, and does not hold it.
type Finding struct {
	Rule       string `json:"rule"`
	Line       int    `json:"line"`
	Start, End int    `json:"-"` // in bytes
}

// Allow, on a line, says that what looks like a secret there is none.
const Allow = "steer:allow-secret"

type rule struct {
	name    string
	hints   []string              // in lower case; a line with none is not matched
	pattern func() *regexp.Regexp // its first group is the secret
	likely  func(string) bool
}

var rules = sync.OnceValue(func() []rule {
	r := func(name, hints, pattern string, likely func(string) bool) rule {
		return rule{name, strings.Fields(hints), text.Pattern(pattern), likely}
	}
	const words = "password passwd secret token api_key apikey api-key access_key private_key"
	return []rule{
		r("private-key", "-----begin", `(-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----)`, func(string) bool { return true }),
		r("aws-access-key", "akia asia", `\b((?:AKIA|ASIA)[A-Z0-9]{16})\b`, varied),
		r("github-token", "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", `\b(gh[pousr]_[A-Za-z0-9]{36,}|github_pat_\w{40,})`, varied),
		r("gitlab-token", "glpat-", `\b(glpat-[\w-]{20,})`, varied),
		r("slack-token", "xox", `\b(xox[abeprs]-[A-Za-z0-9-]{20,})`, varied),
		r("slack-webhook", "hooks.slack.com", `hooks\.slack\.com/services/(T\w+/B\w+/\w{20,})`, varied),
		r("stripe-key", "k_live_", `\b([sr]k_live_[A-Za-z0-9]{20,})`, varied),
		r("google-api-key", "aiza", `\b(AIza[\w-]{35})`, varied),
		r("model-api-key", "sk-", `\b(sk-(?:(?:ant|proj|svcacct)-[\w-]{32,}|[A-Za-z0-9]{40,}))`, varied),
		r("package-token", "npm_ pypi- hf_", `\b(npm_[A-Za-z0-9]{36}|pypi-AgE[\w-]{50,}|hf_[A-Za-z]{34})\b`, varied),
		r("age-key", "age-secret-key-1", `(AGE-SECRET-KEY-1[A-Z0-9]{58})`, varied),
		r("jwt", ".eyj", `\b(eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{16,})`, varied),
		r("url-password", "://", `\w://[^\s/:@"']*:([^\s/@"']{6,})@\w`, chosen),
		r("authorization", "bearer basic", `(?i)authorization["']?\s*[:=,]\s*["']?(?:bearer|basic) ([\w.~+/=-]{16,})`, random),
		r("assigned-secret", words, `(?i)(?:`+strings.ReplaceAll(words, " ", "|")+`)(?:_key)?["']?\s*(?::=|=>|[:=])\s*["']([^\s"']{8,})["']`, random),
		r("assigned-secret", words, `(?i)^[\s-]*(?:export )?[\w.-]*(?:`+strings.ReplaceAll(words, " ", "|")+`)(?:_key)?(?:=|: | = )([\w+/=!@#%^&*~-]{8,})\s*$`, random),
	}
})

// varied tells a key from the filler in a manual.
func varied(s string) bool {
	lower := strings.ToLower(s)
	return !strings.Contains(lower, "example") && !strings.Contains(lower, "xxxxx") && entropy(s) >= 2.5
}

// chosen tells a password from a stand-in for one.
func chosen(s string) bool {
	lower := strings.ToLower(s)
	return varied(s) && !strings.ContainsAny(s, `{}<>()[]\`) && !strings.ContainsAny(s[:1], "$%") &&
		!slices.ContainsFunc([]string{"password", "secret", "changeme", "your", "redacted", "placeholder", "dummy"},
			func(word string) bool { return strings.Contains(lower, word) })
}

// random tells one from a name, a path or an address too.
func random(s string) bool {
	return chosen(s) && strings.ContainsAny(s, "0123456789") && strings.ToLower(s) != strings.ToUpper(s) &&
		entropy(s) >= 2.75 && !strings.Contains(s, "://") && !strings.ContainsAny(s[:1], "/.~")
}

// entropy is in bits for each byte.
func entropy(s string) (bits float64) {
	var counts [256]float64
	for i := range len(s) {
		counts[s[i]]++
	}
	for _, n := range counts {
		if share := n / float64(len(s)); n > 0 {
			bits -= share * math.Log2(share)
		}
	}
	return bits
}

// Scan returns the secrets in text, in order. Its time is linear in the text.
func Scan(text string) []Finding {
	// Not strings.ToLower, which can change the length.
	folded := []byte(text)
	var has pairs
	var before byte
	for i, c := range folded {
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		has[before%64] |= 1 << (c % 64)
		folded[i], before = c, c
	}
	lower := string(folded)
	var found []Finding
	for _, r := range rules() {
		for _, line := range linesWith(lower, &has, r.hints) {
			if !strings.Contains(text[line[0]:line[1]], Allow) {
				found = r.match(found, text, line[0], line[1])
			}
		}
	}
	slices.SortStableFunc(found, func(a, b Finding) int { return cmp.Compare(a.Start, b.Start) })
	kept, line, counted, covered := found[:0], 1, 0, 0
	for _, f := range found {
		if f.Start >= covered {
			line += strings.Count(text[counted:f.Start], "\n")
			f.Line, counted, covered = line, f.Start, f.End
			kept = append(kept, f)
		}
	}
	return kept
}

// pairs holds, roughly, which bytes follow which in a text. That rules out most
// hints with no search.
type pairs [64]uint64

func (p *pairs) allow(hint string) bool {
	for i := 1; i < len(hint); i++ {
		if p[hint[i-1]%64]&(1<<(hint[i]%64)) == 0 {
			return false
		}
	}
	return true
}

// linesWith returns where each line that holds a hint starts and ends.
func linesWith(text string, has *pairs, hints []string) (lines [][2]int) {
	for _, hint := range hints {
		for end := 0; has.allow(hint); {
			at := strings.Index(text[end:], hint)
			if at < 0 {
				break
			}
			line, _, _ := strings.Cut(text[end+at:], "\n")
			start := strings.LastIndexByte(text[:end+at], '\n') + 1
			end += at + len(line)
			lines = append(lines, [2]int{start, end})
		}
	}
	slices.SortFunc(lines, func(a, b [2]int) int { return cmp.Compare(a[0], b[0]) })
	return slices.Compact(lines)
}

func (r rule) match(found []Finding, text string, start, end int) []Finding {
	for _, at := range r.pattern().FindAllStringSubmatchIndex(text[start:end], -1) {
		f := Finding{Rule: r.name, Start: start + at[2], End: start + at[3]}
		if r.name == "private-key" {
			// The secret is the body. A heading alone is only talk of a key.
			body, _, _ := strings.Cut(text[f.End:min(len(text), f.End+16<<10)], "-----")
			if !keyBody().MatchString(body) {
				continue
			}
			f.End += len(body)
		}
		if r.likely(text[f.Start:f.End]) {
			found = append(found, f)
		}
	}
	return found
}

var keyBody = text.Pattern(`^(?s:.{0,200})[A-Za-z0-9+/]{40}`)

// Redact returns text with the name of its rule in place of each secret.
func Redact(text string) string {
	var out strings.Builder
	done := 0
	for _, f := range Scan(text) {
		out.WriteString(text[done:f.Start] + "[redacted " + f.Rule + "]")
		done = f.End
	}
	return out.String() + text[done:]
}
