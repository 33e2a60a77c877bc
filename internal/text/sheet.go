package text

import (
	"fmt"
	"strings"
)

// Sheet collects a report, line by line.
type Sheet struct{ strings.Builder }

// Line writes one line, escaped. A value that holds a line break cannot start another.
func (s *Sheet) Line(format string, args ...any) {
	s.WriteString(Line(fmt.Sprintf(format, args...)) + "\n")
}
