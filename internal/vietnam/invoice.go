package vietnam

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/shopspring/decimal"

	"steersman/internal/rubric"
)

type party struct {
	Name    string `json:"name" xml:"Name"`
	MST     figure `json:"mst" xml:"MST"`
	Address string `json:"address" xml:"Address"`
}

type invoiceLine struct {
	Index     int    `json:"-" xml:"index,attr"`
	Name      string `json:"name" xml:"Name"`
	Unit      string `json:"unit" xml:"Unit"`
	Qty       figure `json:"qty" xml:"Qty"`
	UnitPrice figure `json:"unit_price" xml:"UnitPrice"`
	Amount    string `json:"-" xml:"Amount"`
	VatRate   figure `json:"vat_rate" xml:"VatRate"`
	VatAmount string `json:"-" xml:"VatAmount"`
}

// invoice is read as JSON, and written as XML.
type invoice struct {
	XMLName       xml.Name      `json:"-" xml:"Invoice"`
	InvoiceNo     figure        `json:"invoice_no" xml:"Header>InvoiceNo"`
	InvoiceDate   string        `json:"invoice_date" xml:"Header>InvoiceDate"`
	Currency      string        `json:"currency" xml:"Header>Currency"`
	PaymentMethod string        `json:"payment_method" xml:"Header>PaymentMethod"`
	Seller        party         `json:"seller" xml:"Seller"`
	Buyer         party         `json:"buyer" xml:"Buyer"`
	Lines         []invoiceLine `json:"lines" xml:"Lines>Line"`
	TotalAmount   string        `json:"-" xml:"Totals>TotalAmount"`
	TotalVat      string        `json:"-" xml:"Totals>TotalVat"`
	GrandTotal    string        `json:"-" xml:"Totals>GrandTotal"`
}

// exact reads plain digits with at most one point. An exponent could ask for any amount of memory.
func (f figure) exact(name string) (decimal.Decimal, error) {
	whole, fraction, pointed := strings.Cut(string(f), ".")
	if !digits(whole) || pointed && !digits(fraction) || len(f) > 30 {
		return decimal.Zero, fmt.Errorf("%s %.40q is not a number in plain digits, such as 20001 or 1.5", name, f)
	}
	return decimal.NewFromString(string(f))
}

// printable refuses what XML cannot hold, which the encoder would replace in silence.
func printable(texts ...string) error {
	for _, s := range texts {
		if strings.ContainsFunc(s, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' || r == 0xFFFE || r == 0xFFFF }) {
			return fmt.Errorf("%.40q holds a control character", s)
		}
	}
	return nil
}

func (p *party) validate(role string) error {
	code := checkTaxCode(string(p.MST))
	switch {
	case strings.TrimSpace(p.Name) == "":
		return fmt.Errorf("the %s has no name", role)
	case !code.OK && (role == "seller" || code.MST != ""): // a consumer has none
		return fmt.Errorf("the %s's mst %q is wrong: %s", role, code.MST, code.Reason)
	}
	return printable(p.Name, p.Address)
}

// price works the line out. Amount and VAT are each rounded half up to a whole dong.
func (l *invoiceLine) price() (amount, vat decimal.Decimal, err error) {
	qty, qtyErr := l.Qty.exact("qty")
	price, priceErr := l.UnitPrice.exact("unit_price")
	percent, isPercent := strings.CutSuffix(string(l.VatRate), "%")
	rate, rateErr := figure(strings.TrimSpace(percent)).exact("vat_rate")
	if isPercent {
		rate = rate.Shift(-2)
	}
	switch err := cmp.Or(qtyErr, priceErr, rateErr, printable(l.Name, l.Unit)); {
	case err != nil:
		return amount, vat, err
	case strings.TrimSpace(l.Name) == "" || qty.IsZero():
		return amount, vat, errors.New("it needs a name, and a qty above 0")
	case !slices.Contains([]string{"0", "0.05", "0.08", "0.1"}, rate.String()):
		return amount, vat, fmt.Errorf(`vat_rate %s is not 0, 0.05, 0.08 or 0.1, or one of these as "10%%"`, l.VatRate)
	}
	amount = qty.Mul(price).Round(0)
	vat = amount.Mul(rate).Round(0)
	l.Amount, l.VatRate, l.VatAmount = amount.String(), figure(rate.Shift(2).String()+"%"), vat.String()
	return amount, vat, nil
}

func (v *invoice) validate() error {
	v.Currency, v.PaymentMethod = strings.ToUpper(cmp.Or(rubric.Fold(v.Currency), "VND")), strings.ToUpper(cmp.Or(rubric.Fold(v.PaymentMethod), "TM/CK"))
	date, dateErr := rubric.ParseDate(strings.TrimSpace(v.InvoiceDate))
	switch {
	case v.InvoiceNo == "":
		return errors.New("it has no invoice_no")
	case dateErr != nil:
		return fmt.Errorf("invoice_date %q %w", v.InvoiceDate, dateErr)
	case v.Currency != "VND":
		return fmt.Errorf("the currency is %s, and only VND, which is rounded to whole dong, is supported", v.Currency)
	case !slices.Contains([]string{"TM", "CK", "TM/CK"}, v.PaymentMethod):
		return fmt.Errorf("payment_method %q is not TM (cash), CK (transfer) or TM/CK", v.PaymentMethod)
	case len(v.Lines) == 0:
		return errors.New("it has no lines")
	}
	v.InvoiceDate = date.Format(time.DateOnly)
	return cmp.Or(v.Seller.validate("seller"), v.Buyer.validate("buyer"), printable(string(v.InvoiceNo)))
}

func makeInvoice(input string) (string, error) {
	var v invoice
	if err := decode(input, &v); err != nil {
		return "", err
	}
	if err := v.validate(); err != nil {
		return "", err
	}
	var total, totalVat decimal.Decimal
	for i := range v.Lines {
		amount, vat, err := v.Lines[i].price()
		if err != nil {
			return "", fmt.Errorf("item %d of lines: %w", i+1, err)
		}
		v.Lines[i].Index, total, totalVat = i+1, total.Add(amount), totalVat.Add(vat)
	}
	v.TotalAmount, v.TotalVat, v.GrandTotal = total.String(), totalVat.String(), total.Add(totalVat).String()
	out, err := xml.MarshalIndent(v, "", "  ")
	return xml.Header + string(out) + "\n", err
}
