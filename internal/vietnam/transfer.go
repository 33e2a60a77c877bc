package vietnam

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"steersman/internal/text"
)

// banks gives each bank's code and the last two digits of its BIN, which starts 9704.
const banks = "VCB 36 BIDV 18 CTG 15 AGRIBANK 05 TCB 07 MB 22 ACB 16 STB 03 VPB 32 HDB 37 " +
	"TPB 23 SCB 29 OCB 48 SHB 43 MSB 26 EIB 31 LPB 49 SEAB 40 VIB 41 NAB 28"

// binOf takes a bank's code, or a BIN itself.
func binOf(bank string) (string, bool) {
	table := strings.Fields(banks)
	if i := slices.Index(table, strings.ToUpper(strings.TrimSpace(bank))); i >= 0 && i%2 == 0 {
		return "9704" + table[i+1], true
	}
	return bank, len(bank) == 6 && digits(bank)
}

// transfer is a request for money, and then its payload too.
type transfer struct {
	Bank      figure `json:"bank"`
	Account   figure `json:"account"`
	Amount    figure `json:"amount,omitempty"`
	Recipient string `json:"recipient,omitempty"`
	Memo      string `json:"memo,omitempty"`
	Dynamic   *bool  `json:"dynamic,omitempty"` // for one payment only; by default, if there is an amount
	Payload   string `json:"payload,omitempty"`
}

const longestText = 25

func (t transfer) validate() error {
	if _, known := binOf(string(t.Bank)); !known {
		return fmt.Errorf("the bank %q is neither a 6-digit BIN nor one of %s", t.Bank, strings.Join(slices.DeleteFunc(strings.Fields(banks), digits), ", "))
	}
	if n := len(t.Account); !digits(string(t.Account)) || n < 6 || n > 19 {
		return fmt.Errorf("the account %q is not 6 to 19 digits", t.Account)
	}
	if t.Amount != "" && (!digits(string(t.Amount)) || t.Amount[0] == '0' || len(t.Amount) > 13) {
		return fmt.Errorf("the amount %s is not a whole number of dong above 0, in at most 13 plain digits", t.Amount)
	}
	if strings.ContainsFunc(t.Recipient+t.Memo, func(r rune) bool { return r < ' ' || r > '~' }) {
		return errors.New("the recipient and memo must be plain ASCII: write them without diacritics, as in TRAN THI MAI")
	}
	return nil
}

// field writes a tag, a length and a value, or nothing if there is no value.
func field(tag, value string) string {
	if value == "" {
		return ""
	}
	return fmt.Sprintf("%s%02d%s", tag, len(value), value)
}

func makeTransfer(input string) (string, error) {
	var t transfer
	if err := decode(input, &t); err != nil {
		return "", err
	}
	if err := t.validate(); err != nil {
		return "", err
	}
	if t.Dynamic == nil {
		t.Dynamic = new(t.Amount != "")
	}
	bin, _ := binOf(string(t.Bank))
	cut := func(s string) string { return s[:min(len(s), longestText)] }
	t.Payload = field("00", "01") + field("01", map[bool]string{false: "11", true: "12"}[*t.Dynamic]) +
		field("38", field("00", "A000000727")+field("01", field("00", bin)+field("01", string(t.Account)))+field("02", "QRIBFTTA")) +
		field("53", "704") + field("54", string(t.Amount)) + field("58", "VN") + field("59", cut(t.Recipient)) +
		field("62", field("08", cut(t.Memo))) + "6304"
	t.Payload += fmt.Sprintf("%04X", crc16(t.Payload))
	return text.JSON(t, "  "), nil
}

// crc16 is CRC-16/CCITT-FALSE.
func crc16(s string) uint16 {
	crc := uint16(0xFFFF)
	for _, b := range []byte(s) {
		crc ^= uint16(b) << 8
		for range 8 {
			crc = crc<<1 ^ 0x1021*(crc>>15)
		}
	}
	return crc
}
