package chip

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Plan is what a claim is blessed to run. It holds no value, and is the same
// for every run of a perk.
type Plan struct {
	Skill       string            `json:"skill"`
	Perk        string            `json:"perk"`
	Sequence    []string          `json:"sequence"`
	Wrapper     string            `json:"wrapper"`
	Snippets    map[string]string `json:"snippet_shas"`
	SkillSHA    string            `json:"skill_sha"`
	Credentials []string          `json:"credential_ids"`
}

// SHA is the plan_sha, which leaves the credentials out.
func (p Plan) SHA() string {
	return Digest(map[string]any{
		"skill": p.Skill, "perk": p.Perk, "sequence": p.Sequence, "wrapper": p.Wrapper, "snippet_shas": p.Snippets, "skill_sha": p.SkillSHA,
	})
}

// Quote makes s one word of a shell script, whatever it holds.
func Quote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }

// expand replaces each ${KEY} in a contract's path, and passes the rest through plain.
func expand(path string, value, plain func(string) string) string {
	var out strings.Builder
	for path != "" {
		before, rest, opened := strings.Cut(path, "${")
		key, after, closed := strings.Cut(rest, "}")
		if !opened || !closed || !ValidKey(key) {
			return out.String() + plain(path)
		}
		if before != "" {
			out.WriteString(plain(before))
		}
		out.WriteString(value(key))
		path = after
	}
	return out.String()
}

// Expand fills in the ${KEY}s of a path that values has.
func Expand(path string, values map[string]string) string {
	return expand(path, func(key string) string { return cmp.Or(values[key], "${"+key+"}") }, func(s string) string { return s })
}

const wrapperBody = `: "${SNIP:?must name the folder of the scripts}" "${RECORD_STORE:?must name a folder for the outputs}"
[ -d "$RECORD_STORE" ] || mkdir -p -- "$RECORD_STORE" || exit

step() {
  printf '[step %d] %s\n' "$1" "${steer_tools[$1 - 1]}"
  bash "$SNIP/${steer_tools[$1 - 1]}.sh" || exit
  if [ "$1" = "${#steer_tools[@]}" ] && [ -n "$steer_output" ] && [ ! -e "$steer_output" ]; then
    printf 'the perk did not write %s\n' "$steer_output" >&2
    exit 3
  fi
}

steer_known=
for ((steer_n = 1; steer_n <= ${#steer_tools[@]}; steer_n++)); do
  case "$# ${1-} ${2-}" in
    "1 --list ") printf '%d\t%s\n' "$steer_n" "${steer_tools[steer_n - 1]}" ;;
    "1 --all " | "2 --step $steer_n") step "$steer_n" ;;
    *) continue ;;
  esac
  steer_known=1
done
[ -n "$steer_known" ] || { echo "usage: run.sh --step N | --all | --list" >&2; exit 2; }
`

// wrapper returns the text of run.sh.
func wrapper(tools []string, output string) string {
	var quoted []string
	for _, tool := range tools {
		quoted = append(quoted, Quote(tool))
	}
	output = expand(output, func(key string) string { return `"${` + key + `-}"` }, Quote)
	return fmt.Sprintf("#!/usr/bin/env bash\nsteer_tools=(%s)\nsteer_output=%s\n%s", strings.Join(quoted, " "), output, wrapperBody)
}

// Workspace is where one run's files lie.
type Workspace struct {
	Script string // run.sh
	Snip   string // the perk's scripts
	Record string // its outputs
}

// In returns the usual workspace below dir.
func In(dir string) Workspace {
	return Workspace{filepath.Join(dir, "run.sh"), filepath.Join(dir, "snip"), filepath.Join(dir, "rec")}
}

// Stage writes the bytes that the plan's hashes were taken from. Snip must be new.
func (p *Perk) Stage(w Workspace) error {
	if err := os.MkdirAll(w.Record, 0o700); err != nil {
		return err
	}
	if err := p.src.Write(w.Snip); err != nil {
		return err
	}
	return os.WriteFile(w.Script, []byte(p.Plan.Wrapper), 0o700)
}
