package guard

import (
	"slices"
	"strings"
)

// orAPerk ends the route of a refusal for which a project may have a perk of its own.
const orAPerk = "; if `steer catalog` lists a perk for it, `steer run` puts that before them"

// dropData refuses SQL that throws a table or more away, and names the perk that does it once a human has signed.
func (s *shell) dropData(program string, args []string) {
	perk := ""
	switch {
	case program == "psql":
		perk = "pg_ops migrate MIGRATION=FILE PGHOST=… PGDATABASE=… PGUSER=… --approve migrate"
	case program == "sqlite3" && !slices.ContainsFunc(args, func(arg string) bool { return arg == ":memory:" || s.scratch(s.path(arg)) }):
		perk = "sqlite exec DB_FILE=… SQL_FILE=FILE --approve exec"
	default:
		return
	}
	for _, arg := range append(slices.Clip(args), s.stdin) {
		for statement := range strings.SplitSeq(strings.TrimPrefix(arg, "--command="), ";") {
			words := strings.Fields(strings.ToUpper(statement))
			if len(words) > 1 && (words[0] == "TRUNCATE" || words[0] == "DROP" && slices.Contains([]string{"TABLE", "SCHEMA", "DATABASE"}, words[1])) {
				s.refuse("put the SQL in a file, and claim the perk: `steer run "+perk+"`", "`%s` with %s destroys data", program, words[0])
			}
		}
	}
}
