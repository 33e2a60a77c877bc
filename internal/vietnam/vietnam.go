// Package vietnam checks tax codes, and makes VietQR payloads and VAT invoices.
//
// Each maker has an auditor that reads its output back. The auditors, in audit.go,
// share no arithmetic with the makers, so that one mistake cannot be made twice.
package vietnam

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
)

// Flag raises one rule of the skill's rubric.
type Flag func(rule string, line int, format string, args ...any)

// Pair is a maker and its auditor.
type Pair struct {
	Make  func(input string) (string, error)
	Audit func(output string, flag Flag)
}

// Program returns the pair of that name, or nil.
func Program(name string) *Pair {
	switch name {
	case "mst":
		return &Pair{checkTaxCodes, auditTaxCodes}
	case "vietqr":
		return &Pair{makeTransfer, auditTransfer}
	case "vat-invoice":
		return &Pair{makeInvoice, auditInvoice}
	}
	return nil
}

// figure is a JSON number or string, digit for digit.
type figure string

func (f *figure) UnmarshalJSON(data []byte) error {
	if data[0] != '"' && string(data) != "null" {
		*f = figure(data)
		return nil
	}
	var s string
	err := json.Unmarshal(data, &s)
	// In Vietnam a point stands between thousands.
	if whole, rest, ok := strings.Cut(s, "."); ok && len(rest) == 3 && digits(rest) && whole != "0" {
		return fmt.Errorf("%q is ambiguous: write %s%s, or leave out the quotes if the point is a decimal one", s, whole, rest)
	}
	*f = figure(strings.TrimSpace(s))
	return err
}

func digits(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

// decode reads one JSON object, and refuses keys that it does not know.
func decode(source string, into any) error {
	decoder := json.NewDecoder(strings.NewReader(source))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return fmt.Errorf("it is not the JSON object that this skill takes: %w", err)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return errors.New("something follows the JSON object")
	}
	return nil
}
