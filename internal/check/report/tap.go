package report

import (
	"cmp"
	"fmt"
	"iter"
	"strconv"
	"strings"

	"steersman/internal/evidence"
	"steersman/internal/text"
)

var (
	tapPoint = text.Pattern(`^(not )?ok(?:\s+(\d+))?(?:\s+-)?(?:\s+(.*?))??(?:\s+#\s*((?i:skip|todo))\S*\s*(.*)|\s+# time=\S+)?$`)
	tapPlan  = text.Pattern(`^1\.\.(\d+)\s*(#.*)?$`)
)

// TAP reads the Test Anything Protocol, versions 12 to 14: one stream, or
// several in a row. It is not ok for a stream to differ from its plan.
func TAP(output string) Report {
	var (
		r               Report
		levels          = [][]Result{nil} // by depth, the results that wait for their parent
		planned, points int
		hasPlan         bool
		yaml            string // the indentation of an open block of details
		last            *Result
	)
	for line := range tapLines(output) {
		line = strings.TrimRight(line, " \t\n")
		bare := strings.TrimLeft(line, " ")
		indent := line[:len(line)-len(bare)]
		depth := len(indent) / 4
		point, plan := tapPoint().FindStringSubmatch(bare), tapPlan().FindStringSubmatch(line)
		switch {
		case yaml != "" && line == yaml+"...":
			yaml = ""
		case yaml == "" && bare == "---":
			yaml = indent
		case yaml != "", strings.HasPrefix(bare, "#") && !strings.HasPrefix(bare, "# Subtest"):
			if last != nil && last.Status == Failed && len(last.Output) < 1<<16 {
				last.Output += bare + "\n"
			}
		case strings.HasPrefix(strings.ToLower(bare), "bail out!"):
			r.Cut = "the tests stopped with: " + bare
		case plan != nil:
			n, _ := strconv.Atoi(plan[1]) // too large a number is a plan that cannot be met
			planned, hasPlan = planned+n, true
		case point != nil && len(indent)%4 == 0 && depth < 32:
			for len(levels) < depth+2 {
				levels = append(levels, nil)
			}
			result := tapResult(point)
			for _, child := range levels[depth+1] {
				child.Name, child.Case = result.Name, " > "+child.Name+child.Case
				levels[depth] = append(levels[depth], child)
			}
			levels[depth], levels[depth+1] = append(levels[depth], result), nil
			last = &levels[depth][len(levels[depth])-1]
			if depth == 0 {
				points++
			}
		}
	}
	r.Results = levels[0]
	for i := range r.Results {
		r.Results[i].Output = Gist(r.Results[i].Output)
	}
	switch {
	case r.Cut != "":
	case hasPlan && planned != points:
		r.Cut = fmt.Sprintf("the TAP plan promises %d tests, and %d were reported", planned, points)
	case !hasPlan && points > 0:
		r.Cut = "the TAP stream has no plan (1..N), so it may have been cut short"
	}
	return r
}

// tapLines takes any line end, and a no-break space for a plain one.
func tapLines(output string) iter.Seq[string] {
	return strings.Lines(strings.ReplaceAll(text.WithLF(Plain(output)), "\u00a0", " "))
}

func tapResult(point []string) Result {
	name := strings.NewReplacer(`\#`, "#", `\\`, `\`).Replace(point[3])
	r := Result{Test: evidence.Test{Name: shortened(cmp.Or(name, "test "+point[2]))}, Status: Passed}
	if point[4] != "" {
		r.Status, r.Output = Skipped, point[5]
	} else if point[1] != "" {
		r.Status = Failed
	}
	return r
}

// IsTAP reports whether output holds a TAP plan or version line.
func IsTAP(output string) bool {
	for line := range tapLines(output) {
		if strings.HasPrefix(line, "TAP version ") || strings.HasPrefix(line, "1..") && tapPlan().MatchString(strings.TrimSpace(line)) {
			return true
		}
	}
	return false
}
