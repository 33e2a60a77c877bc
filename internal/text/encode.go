package text

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io"
	"strings"
)

// SHA256 returns the hash of data in lower-case hex.
func SHA256[T string | []byte](data T) string {
	sum := sha256.Sum256([]byte(data))
	var digits [2 * sha256.Size]byte
	return string(hex.AppendEncode(digits[:0], sum[:]))
}

// Digest returns the SHA256 of a value's JSON. It panics on what JSON cannot hold.
func Digest(v any) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return SHA256(data)
}

// WriteJSON writes v and a line end, and leaves <, > and & as they are. With no
// indent, that is one line.
func WriteJSON(w io.Writer, v any, indent string) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	return encoder.Encode(v)
}

// JSON returns what WriteJSON writes. It panics on what JSON cannot hold.
func JSON(v any, indent string) string {
	var b strings.Builder
	if err := WriteJSON(&b, v, indent); err != nil {
		panic(err)
	}
	return b.String()
}
