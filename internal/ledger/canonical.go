package ledger

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// canonicalExtra spells a row's extra exactly as CyberOS would. Its verifier
// parses a row and prints it again before hashing, so any other spelling would
// read as a broken chain there.
func canonicalExtra(extra any) ([]byte, error) {
	plain, err := json.Marshal(extra)
	if err != nil {
		return nil, err
	}
	if len(plain) <= MaxExtra && plain[0] == '{' && plainlyCanonical(plain) {
		return plain, nil
	}
	return respell(plain)
}

func respell(plain []byte) ([]byte, error) {
	if len(plain) > 6*MaxExtra { // json.Marshal spends up to six bytes on one
		return nil, errExtraSize
	}
	decoder := json.NewDecoder(bytes.NewReader(plain))
	decoder.UseNumber()
	var object map[string]any
	if decoder.Decode(&object) != nil {
		return nil, errors.New("it is not a JSON object")
	}
	for key := range object {
		if strings.HasPrefix(key, "_") {
			return nil, fmt.Errorf("key %q is reserved, as it starts with an underscore", key)
		}
	}
	out, err := appendValue(make([]byte, 0, len(plain)), object)
	if len(out) > MaxExtra {
		return nil, errExtraSize
	}
	return out, err
}

// plainlyCanonical reports whether compact, valid JSON is an object that needs no
// respelling: it is ASCII with no escape, its keys ascend, it holds no other
// object, and its numbers are short whole ones.
func plainlyCanonical(plain []byte) bool {
	var key []byte
	for i, digits := 1, 0; i < len(plain); i++ {
		switch c := plain[i]; {
		case c == '"':
			start := i + 1
			for i++; plain[i] != '"'; i++ {
				if plain[i] == '\\' || plain[i] >= utf8.RuneSelf {
					return false
				}
			}
			if i+1 < len(plain) && plain[i+1] == ':' {
				if plain[start] == '_' || bytes.Compare(plain[start:i], key) <= 0 {
					return false
				}
				key = plain[start:i]
			}
		case c >= '0' && c <= '9':
			if digits++; digits > 18 {
				return false
			}
		case c == '{' || c == '-' || c == '.' || digits > 0 && (c == 'e' || c == 'E'):
			return false
		default:
			digits = 0
		}
	}
	return true
}

var errExtraSize = errors.New("it is larger than 1 MiB")

func appendValue(out []byte, value any) (_ []byte, err error) {
	switch v := value.(type) {
	case string:
		return appendString(out, v), nil
	case json.Number:
		return appendNumber(out, string(v))
	case bool:
		return strconv.AppendBool(out, v), nil
	case []any:
		out = append(out, '[')
		for i, item := range v {
			if i > 0 {
				out = append(out, ',')
			}
			if out, err = appendValue(out, item); err != nil {
				return nil, err
			}
		}
		return append(out, ']'), nil
	case map[string]any:
		out = append(out, '{')
		for i, key := range slices.Sorted(maps.Keys(v)) {
			if i > 0 {
				out = append(out, ',')
			}
			if out, err = appendValue(append(appendString(out, key), ':'), v[key]); err != nil {
				return nil, err
			}
		}
		return append(out, '}'), nil
	}
	return append(out, "null"...), nil
}

func appendString(out []byte, s string) []byte {
	const escaped, letters = "\"\\\b\f\n\r\t", `"\bfnrt`
	out = append(out, '"')
	for _, c := range []byte(s) {
		if c >= ' ' && c != '"' && c != '\\' {
			out = append(out, c)
		} else if i := strings.IndexByte(escaped, c); i >= 0 {
			out = append(out, '\\', letters[i])
		} else {
			out = fmt.Appendf(out, `\u%04x`, c)
		}
	}
	return append(out, '"')
}

func appendNumber(out []byte, number string) ([]byte, error) {
	if n, err := strconv.ParseInt(number, 10, 64); err == nil {
		return strconv.AppendInt(out, n, 10), nil
	}
	if n, err := strconv.ParseUint(number, 10, 64); err == nil {
		return strconv.AppendUint(out, n, 10), nil
	}
	f, err := strconv.ParseFloat(number, 64)
	if err != nil {
		return nil, err
	}
	if size := math.Abs(f); size != 0 && (size < 1e-5 || size >= 1e16) {
		digits, exponent, _ := strings.Cut(strconv.FormatFloat(f, 'e', -1, 64), "e")
		power, err := strconv.Atoi(exponent)
		return fmt.Appendf(out, "%se%d", digits, power), err
	}
	out = strconv.AppendFloat(out, f, 'f', -1, 64)
	if f == math.Trunc(f) {
		out = append(out, ".0"...)
	}
	return out, nil
}
