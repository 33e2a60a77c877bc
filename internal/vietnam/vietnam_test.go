package vietnam

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func made(t *testing.T, program, input string) string {
	t.Helper()
	out, err := Program(program).Make(input)
	if err != nil {
		t.Fatalf("%s: %v", input, err)
	}
	return out
}

func flagged(program, output string) (rules string) {
	Program(program).Audit(output, func(rule string, _ int, _ string, _ ...any) { rules += rule + " " })
	return strings.TrimSpace(rules)
}

func invoiceOf(lines string) string {
	return `{"invoice_no": 1, "invoice_date": "2027-01-04", "seller": {"name": "A & B <Co>", "mst": "0100109106"},
		"buyer": {"name": "Công ty C", "mst": "0300588569-001"}, "lines": [` + lines + `]}`
}

// The vectors are CyberOS's.
func TestVectors(t *testing.T) {
	for _, c := range [][]string{
		{"mst", "0100109106 0300588569\n 0101248141-002", `106","ok":true,"kind":"entity"`, `569","ok":true`, `002","ok":true,"kind":"branch"`},
		{"mst", "0312345678", `"ok":false`, "call for 3"},
		{"mst", "100109106,0100109106-000;0100109106001\n01001 09106", "leading 0", "from 001", "hyphen before", `"01001 09106","ok":false`},
		{"vietqr", `{"bank": "VCB", "account": "0011223344"}`, `"00020101021138540010A00000072701240006970436011000112233440208QRIBFTTA53037045802VN6304D591"`},
		{"vietqr", `{"bank": "tcb", "account": 19001234567890, "amount": 125000, "memo": "Tra tien sach"}`,
			`"00020101021238580010A000000727012800069704070114190012345678900208QRIBFTTA530370454061250005802VN62170813Tra tien sach6304966A"`},
		{"vietqr", `{"bank": "MB", "account": "555666777", "recipient": "TRAN THI MAI"}`,
			`"00020101021138530010A0000007270123000697042201095556667770208QRIBFTTA53037045802VN5912TRAN THI MAI6304B798"`},
		{"vat-invoice", invoiceOf(`{"name": "a", "qty": 3, "unit_price": 33335, "vat_rate": 0.1}, {"name": "b", "qty": 1.5, "unit_price": 20001, "vat_rate": "8%"}`),
			">100005<", ">10001<", ">30002<", ">2400<", ">130007<", ">12401<", ">142408<", "A &amp; B &lt;Co&gt;"},
		{"vat-invoice", invoiceOf(`{"name": "a", "qty": 80, "unit_price": 500000, "vat_rate": 0.10}, {"name": "b", "qty": 1, "unit_price": 50000000, "vat_rate": 0.1}`),
			">90000000<", ">9000000<", ">99000000<"},
		// In floating point, this product is just under a half.
		{"vat-invoice", invoiceOf(`{"name": "a", "qty": 1.005, "unit_price": 100, "vat_rate": 0}`), "<Amount>101<"},
	} {
		out := made(t, c[0], c[1])
		for _, want := range c[2:] {
			if !strings.Contains(out, want) {
				t.Errorf("%s lacks %s", out, want)
			}
		}
		if rules := flagged(c[0], out); rules != "" {
			t.Errorf("%s breaks %s", out, rules)
		}
	}
}

func TestBadInputIsRefusedWithItsCause(t *testing.T) {
	for _, c := range [][3]string{
		{"mst", " \n", "no tax code"},
		{"vietqr", `{"bank": "36", "account": "0011223344"}`, "VCB, BIDV"},
		{"vietqr", `{"bank": "VCB", "account": "12345"}`, "6 to 19"},
		{"vietqr", `{"bank": "VCB", "account": "123456", "amount": "125.000"}`, "ambiguous"},
		{"vietqr", `{"bank": "VCB", "account": "123456", "amount": 12.5}`, "whole number"},
		{"vietqr", `{"bank": "VCB", "account": "123456", "memo": "Trả tiền"}`, "diacritics"},
		{"vietqr", `{"bank": "VCB", "account": "123456", "sum": 5}`, `"sum"`},
		{"vat-invoice", strings.Replace(invoiceOf(`{}`), "2027-01-04", "04/01/2027", 1), "ambiguous"},
		{"vat-invoice", invoiceOf(``), "no lines"},
		{"vat-invoice", invoiceOf(`{"name": "a", "qty": 1e999999999, "unit_price": 1, "vat_rate": 0}`), "plain digits"},
		{"vat-invoice", invoiceOf(`{"name": "a", "qty": 1, "unit_price": 1, "vat_rate": 10}`), "vat_rate 10"},
		{"vat-invoice", invoiceOf(`{"name": "a", "qty": 1, "unit_price": 1}`), "vat_rate"},
		{"vat-invoice", strings.Replace(invoiceOf(`{}`), "9106", "9107", 1), "call for 6"},
	} {
		if _, err := Program(c[0]).Make(c[1]); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s: got %v, want %q", c[1], err, c[2])
		}
	}
}

func TestMakersAndAuditorsAgree(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		codes := ""
		for last, stem := 0, r.IntN(1e9); last < 10; last++ {
			codes += fmt.Sprintf("%09d%d\n", stem, last)
		}
		out := made(t, "mst", codes)
		if rules := flagged("mst", out); strings.Count(out, "true") != 1 || rules != "" && rules != "unsettled" {
			t.Fatalf("%s breaks %s", out, rules)
		}
		out = made(t, "vat-invoice", invoiceOf(fmt.Sprintf(`{"name": "a", "qty": %d.%02d, "unit_price": %d, "vat_rate": "%d%%"}`,
			1+r.IntN(99), r.IntN(100), r.Int64N(1e12), []int{0, 5, 8, 10}[r.IntN(4)])))
		if rules := flagged("vat-invoice", out); rules != "" {
			t.Fatalf("%s breaks %s", out, rules)
		}
	}
}

func TestAnyChangedCharacterOfAPayloadIsCaught(t *testing.T) {
	const payload = "00020101021238580010A000000727012800069704070114190012345678900208QRIBFTTA530370454061250005802VN62170813Tra tien sach6304966A"
	if rules := flagged("vietqr", payload+"\n"); rules != "" {
		t.Fatal(rules)
	}
	for i := range payload {
		if changed := payload[:i] + string(payload[i]^1) + payload[i+1:]; flagged("vietqr", changed) == "" || flagged("vietqr", payload[:i]) == "" {
			t.Errorf("%s passes, or its start does", changed)
		}
	}
}
