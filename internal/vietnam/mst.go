package vietnam

import (
	"errors"
	"fmt"
	"strings"

	"steersman/internal/text"
)

// taxCode is the finding on one mã số thuế.
type taxCode struct {
	MST    string `json:"mst"`
	OK     bool   `json:"ok"`
	Kind   string `json:"kind,omitempty"`
	Reason string `json:"reason,omitempty"`
}

func checkTaxCode(code string) taxCode {
	t := taxCode{MST: strings.TrimSpace(code)}
	entity, branch, hasBranch := strings.Cut(t.MST, "-")
	switch plain := digits(t.MST); {
	case plain && len(t.MST) == 9:
		t.Reason = "it has 9 digits; a spreadsheet may have dropped a leading 0"
	case plain && len(t.MST) == 12:
		t.Reason = "it has 12 digits, like a personal identification number, which has no check digit"
	case plain && len(t.MST) == 13:
		t.Reason = "a branch's code has a hyphen before its last 3 digits"
	case len(entity) != 10 || !digits(entity) || hasBranch && (len(branch) != 3 || !digits(branch)):
		t.Reason = "it is not 10 digits, or 10 digits, a hyphen and 3 more"
	case branch == "000":
		t.Reason = "branches are numbered from 001"
	case entity[9] != checkDigit(entity):
		t.Reason = fmt.Sprintf("its tenth digit is %c, and the first nine call for %c", entity[9], checkDigit(entity))
	case hasBranch:
		t.OK, t.Kind = true, "branch"
	default:
		t.OK, t.Kind = true, "entity"
	}
	return t
}

func checkDigit(code string) byte {
	sum := 0
	for i, weight := range []int{31, 29, 23, 19, 17, 13, 7, 5, 3} {
		sum += weight * int(code[i]-'0')
	}
	return '0' + byte((10-sum%11)%10)
}

// checkTaxCodes answers each code with a line of JSON.
func checkTaxCodes(input string) (string, error) {
	var b strings.Builder
	for entry := range strings.FieldsFuncSeq(input, func(r rune) bool { return r == '\n' || r == ',' || r == ';' }) {
		codes := strings.Fields(entry)
		if len(codes) > 1 && len(codes[0]) < 10 || len(codes) > 1 && len(codes[1]) < 9 {
			codes = []string{entry} // one code that was typed with spaces, or a heading
		}
		for _, code := range codes {
			b.WriteString(text.JSON(checkTaxCode(code), ""))
		}
	}
	if b.Len() == 0 {
		return "", errors.New("it holds no tax code")
	}
	return b.String(), nil
}
