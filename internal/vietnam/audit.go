package vietnam

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"steersman/internal/text"
)

var (
	taxCodeForm = text.Pattern(`^\d{10}(-(00[1-9]|0[1-9]\d|[1-9]\d\d))?$`)
	numberForm  = text.Pattern(`^\d{1,64}(\.\d{1,30})?$`)
)

// weigh reads a tax code as a whole: with its check digit, the weighted sum leaves 10 in
// eleven. No digit can mend a sum that leaves 0 without it, and what stands there then is unsettled.
func weigh(code string) (holds, unsettled bool) {
	if !taxCodeForm().MatchString(code) {
		return false, false
	}
	left := 0
	for i, weight := range []int{9, 7, 1, 8, 6, 2, 7, 5, 3, 1} { // the weights, modulo 11
		left = (left + weight*int(code[i]-'0')) % 11
	}
	unsettled = left == 0 && code[9] == '0'
	return left == 10 || unsettled, unsettled
}

func auditTaxCodes(output string, flag Flag) {
	if strings.TrimSpace(output) == "" {
		flag("form", 1, "there are no findings")
	}
	for i, line := range strings.Split(output, "\n") {
		var t taxCode
		if strings.TrimSpace(line) == "" {
			continue
		}
		if err := decode(line, &t); err != nil || t.MST == "" || !t.OK && t.Reason == "" {
			flag("form", i+1, "the line is not {mst, ok, and kind or reason}")
			continue
		}
		holds, unsettled := weigh(t.MST)
		switch kind := map[int]string{10: "entity", 14: "branch"}[len(t.MST)]; {
		case t.OK && !holds:
			flag("check-digit", i+1, "%s is passed, but its shape or check digit is wrong", t.MST)
		case !t.OK && holds:
			flag("wrongly-refused", i+1, "%s is refused, but its shape and check digit hold", t.MST)
		case t.OK && t.Kind != kind:
			flag("kind", i+1, "%s is of the kind %s, not %q", t.MST, kind, t.Kind)
		case unsettled:
			flag("unsettled", i+1, "the formula gives 10 for %s, and sources differ on whether such a code is ever issued", t.MST)
		}
	}
}

// unpack reads fields into found, with nested ones as "38.01.00".
func unpack(s, prefix string, found map[string]string) error {
	for s != "" {
		if len(s) < 4 || !digits(s[:4]) {
			return fmt.Errorf("%.12q does not start with a tag and a length", s)
		}
		tag := prefix + s[:2]
		n, _ := strconv.Atoi(s[2:4])
		if _, twice := found[tag]; twice || n == 0 || len(s) < 4+n {
			return fmt.Errorf("field %s is repeated, or its length is wrong", tag)
		}
		found[tag], s = s[4:4+n], s[4+n:]
		if tag == "38" || tag == "38.01" || tag == "62" {
			if err := unpack(found[tag], tag+".", found); err != nil {
				return err
			}
		}
	}
	return nil
}

// remainder is the CRC by long division: of the message, with its first 16 bits inverted and 16 more added.
func remainder(message string) string {
	n := new(big.Int).SetBytes([]byte(message + "\x00\x00"))
	n.Xor(n, new(big.Int).Lsh(big.NewInt(0xFFFF), uint(8*len(message))))
	for n.BitLen() > 16 {
		n.Xor(n, new(big.Int).Lsh(big.NewInt(0x11021), uint(n.BitLen()-17)))
	}
	return fmt.Sprintf("%04X", n)
}

// auditTransfer takes what makeTransfer writes, or a bare payload.
func auditTransfer(output string, flag Flag) {
	t, requested := transfer{Payload: strings.TrimSpace(output)}, strings.HasPrefix(strings.TrimSpace(output), "{")
	before, _, _ := strings.Cut(output, "000201")
	line, found := 1+strings.Count(before, "\n"), map[string]string{}
	var err error
	if requested {
		t.Payload = ""
		err = decode(output, &t)
	}
	if n := len(t.Payload); err == nil && (n > 512 || !strings.HasPrefix(t.Payload, "000201") || n < 14 || t.Payload[n-8:n-4] != "6304") {
		err = errors.New("a payload starts with 000201, ends with 6304 and four digits, and has at most 512 characters")
	}
	if err == nil {
		err = unpack(t.Payload, "", found)
	}
	if err != nil {
		flag("fields", line, "%v", err)
		return
	}
	if want := remainder(t.Payload[:len(t.Payload)-4]); !strings.EqualFold(found["63"], want) {
		flag("crc", line, "the CRC is %s, and the payload calls for %s", found["63"], want)
	}
	for _, f := range [][2]string{
		{"01", "1[12]"}, {"38.00", "A000000727"}, {"38.01.00", `\d{6}`}, {"38.01.01", `\d{6,19}`}, {"38.02", "QRIBFTTA"},
		{"53", "704"}, {"54", `([1-9]\d{0,12})?`}, {"58", "VN"}, {"59", "[ -~]{0,25}"}, {"62.08", "[ -~]{0,25}"},
	} {
		if ok, _ := regexp.MatchString("^"+f[1]+"$", found[f[0]]); !ok {
			flag("scheme", line, "field %s is %q, and a transfer to an account has %s", f[0], found[f[0]], f[1])
		}
	}
	if !requested {
		return
	}
	bin, _ := binOf(string(t.Bank))
	if found["38.01.00"] != bin || found["38.01.01"] != string(t.Account) {
		flag("payee", line, "it pays account %s at BIN %s, not %s at %s", found["38.01.01"], found["38.01.00"], t.Account, t.Bank)
	}
	if found["54"] != string(t.Amount) || t.Dynamic != nil && *t.Dynamic != (found["01"] == "12") {
		flag("amount", line, "it asks for %q dong with the method %s, which is not what was requested", found["54"], found["01"])
	}
	for _, text := range [][2]string{{found["59"], t.Recipient}, {found["62.08"], t.Memo}} {
		if len(text[0]) == 25 && len(text[1]) > 25 && strings.HasPrefix(text[1], text[0]) {
			flag("cut", line, "%q is cut to %q", text[1], text[0])
		} else if text[0] != text[1] {
			flag("wording", line, "it says %q, not %q", text[0], text[1])
		}
	}
}

// element is a piece of XML, and its line.
type element struct {
	name, text, index string
	line              int
	children          []*element
}

func readXML(source string) (*element, error) {
	decoder, open := xml.NewDecoder(strings.NewReader(source)), []*element{{line: 1}}
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil } // it is decoded already
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return open[0], nil
		} else if err != nil {
			return nil, err
		}
		switch top := open[len(open)-1]; token := token.(type) {
		case xml.StartElement:
			if len(open) > 100 {
				return nil, errors.New("elements are nested too deeply; the limit is 100 levels")
			}
			e := &element{name: token.Name.Local}
			if i := slices.IndexFunc(token.Attr, func(a xml.Attr) bool { return a.Name.Local == "index" }); i >= 0 {
				e.index = token.Attr[i].Value
			}
			e.line, _ = decoder.InputPos()
			top.children, open = append(top.children, e), append(open, e)
		case xml.EndElement:
			open = open[:len(open)-1]
		case xml.CharData:
			if top.text += strings.TrimSpace(string(token)); len(top.text) > 4096 {
				return nil, fmt.Errorf("%s holds more than 4096 bytes of text", top.name)
			}
		}
	}
}

// invoiceAudit remembers whether the invoice has all its parts.
type invoiceAudit struct {
	flag   Flag
	broken bool
}

func (a *invoiceAudit) one(parent *element, name string) *element {
	found := slices.DeleteFunc(slices.Clone(parent.children), func(e *element) bool { return e.name != name })
	if len(found) == 1 {
		return found[0]
	}
	if parent.name != "missing" {
		a.flag("form", parent.line, "there must be one %s here, not %d", name, len(found))
	}
	a.broken = true
	return &element{name: "missing"}
}

func (a *invoiceAudit) number(parent *element, name, unit string) (*big.Rat, int) {
	e, n := a.one(parent, name), new(big.Rat)
	if text, ok := strings.CutSuffix(e.text, unit); ok && numberForm().MatchString(text) {
		n.SetString(text)
	} else if e.name == name {
		a.flag("form", e.line, "%s %.40q is not a number in plain digits%s", name, e.text, unit)
		a.broken = true
	}
	return n, e.line
}

// holds reads a figure, which must be the given one rounded half up.
func (a *invoiceAudit) holds(rule string, parent *element, name string, exact *big.Rat) *big.Rat {
	stated, line := a.number(parent, name, "")
	half := new(big.Rat).Add(exact, big.NewRat(1, 2))
	if want := new(big.Int).Div(half.Num(), half.Denom()); !a.broken && stated.Cmp(new(big.Rat).SetInt(want)) != 0 {
		a.flag(rule, line, "%s is %s, and should be %s", name, a.one(parent, name).text, want)
	}
	return stated
}

func (a *invoiceAudit) heading(root *element) {
	header := a.one(root, "Header")
	for _, name := range []string{"InvoiceNo", "InvoiceDate", "Currency", "PaymentMethod"} {
		e := a.one(header, name)
		_, err := time.Parse(time.DateOnly, e.text)
		if e.name == name && (e.text == "" || name == "InvoiceDate" && err != nil || name == "Currency" && e.text != "VND") {
			a.flag("form", e.line, "%s cannot be %q", name, e.text)
		}
	}
	for _, role := range []string{"Seller", "Buyer"} {
		party := a.one(root, role)
		if name := a.one(party, "Name"); name.name == "Name" && name.text == "" {
			a.flag("form", name.line, "the %s has no name", role)
		}
		code := a.one(party, "MST")
		if holds, _ := weigh(code.text); code.name != "MST" || holds {
			continue
		}
		if role == "Buyer" && code.text == "" {
			a.flag("consumer", code.line, "the buyer has no tax code")
		} else {
			a.flag("tax-code", code.line, "the %s's MST %q has the wrong shape or check digit", role, code.text)
		}
	}
}

func auditInvoice(output string, flag Flag) {
	top, err := readXML(output)
	if err != nil {
		flag("form", 1, "%v", err)
		return
	}
	a := &invoiceAudit{flag: flag}
	root := a.one(top, "Invoice")
	a.heading(root)
	lines, net, tax := a.one(root, "Lines"), new(big.Rat), new(big.Rat)
	if lines.name == "Lines" && len(lines.children) == 0 {
		flag("form", lines.line, "there is no Line")
	}
	for i, l := range lines.children {
		if l.name != "Line" || l.index != strconv.Itoa(i+1) || a.one(l, "Name").text == "" {
			flag("form", l.line, "this should be Line %d, with a Name", i+1)
		}
		qty, _ := a.number(l, "Qty", "")
		price, _ := a.number(l, "UnitPrice", "")
		rate, line := a.number(l, "VatRate", "%")
		if !slices.Contains([]string{"0", "5", "8", "10"}, rate.RatString()) {
			flag("rate", line, "%s%% is no VAT rate", rate.FloatString(1))
		}
		amount := a.holds("amount", l, "Amount", qty.Mul(qty, price))
		net.Add(net, amount)
		tax.Add(tax, a.holds("vat", l, "VatAmount", rate.Mul(rate.Quo(rate, big.NewRat(100, 1)), amount)))
	}
	totals := a.one(root, "Totals")
	a.holds("totals", totals, "TotalAmount", net)
	a.holds("totals", totals, "TotalVat", tax)
	a.holds("totals", totals, "GrandTotal", net.Add(net, tax))
}
