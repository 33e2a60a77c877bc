package ledger

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"testing"

	"golang.org/x/mod/sumdb/tlog"
)

// The figures are those that CyberOS 1.14.0 gave for this row.
func TestFrameMatchesCyberOS(t *testing.T) {
	d := Draft{Row: Row{Actor: "an", Op: "put", Path: "meta/a.md", Extra: []byte(`{"kind":"fact"}`)}}
	f, _ := d.frame(&tip{}, 1, nil)
	got := fmt.Sprintf("%x %x %x", f.raw[:frameHeader], f.chain, f.leaf[:])
	want := "000000fd" + "dc8dcdb4" + "0000000000000001" + "0000000000000001" +
		" 761f1d58993e4b4e4b5843202e5efb943ee644351ee1fc4d1cc90c897fcb22f4" +
		" e4cc2178b35e16652ed579aa8680b912b2909c26ef33e119830f33bc0beeba15"
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	binary.BigEndian.PutUint32(f.raw[4:], crc32.ChecksumIEEE(f.payload()))
	if err := f.check(new([]byte)); err != nil {
		t.Errorf("a CyberOS without its CRC library writes IEEE sums, and this one gave: %v", err)
	}
}

func TestCanonicalExtra(t *testing.T) {
	for in, want := range map[string]string{
		`null`: `{}`,
		`{"é":1, "z":{"b":[],"a":null}, "Z":true}`:                      `{"Z":true,"z":{"a":null,"b":[]},"é":1}`,
		`{"s":"\"\\\b\f\n\r\t\u0001\/<>&\u007f\u2028"}`:                 `{"s":"\"\\\b\f\n\r\t\u0001/<>&` + "\x7f\u2028" + `"}`,
		`{"n":[1.0,1E0,0.00001,0.0000001,1e16,1e15,-2.50,-0]}`:          `{"n":[1.0,1.0,0.00001,1e-7,1e16,1000000000000000.0,-2.5,0]}`,
		`{"n":[1798905058162015181,18446744073709551615,1.5e300,0.00]}`: `{"n":[1798905058162015181,18446744073709551615,1.5e300,0.0]}`,
	} {
		if got, err := canonicalExtra(json.RawMessage(in)); string(got) != want {
			t.Errorf("%s:\n got %s, %v\nwant %s", in, got, err, want)
		}
	}
}

// The hand-written reader must agree with encoding/json on all that we can write.
func FuzzRowRoundTrip(f *testing.F) {
	f.Add(`a","chain":"\`, `,"path":"x`, `{"op":"put","path":"y","x":{"prev_chain":"z","ts_ns":1}}`)
	f.Fuzz(func(t *testing.T, actor, op, extra string) {
		d, err := NewDraft(Entry{Actor: actor, Op: op, Path: "a", Extra: json.RawMessage(extra)})
		if err != nil {
			return
		}
		frame, _ := d.frame(&tip{}, -5, []byte("an earlier frame"))
		check(frame.check(new([]byte)))
		decoded := Row{Seq: 1}
		check(json.Unmarshal(frame.payload(), &decoded))
		if row := frame.row(); fmt.Sprint(row) != fmt.Sprint(decoded) || row.Actor != actor || !bytes.Equal(row.Extra, d.Extra) {
			t.Errorf("read %v, and encoding/json read %v", row, decoded)
		}
	})
}

func FuzzParsersRefuseGarbage(f *testing.F) {
	f.Add([]byte(`{"actor":"","chain":"","content_sha256":"","extra":,"op":","path":","prev_chain":"","ts_ns":}`))
	f.Add(formatPeaks(1<<63, make([]tlog.Hash, 1))[1:])
	f.Add([]byte((&checkpoint{}).text()))
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = parsePeaks(data) // has no checksum, so it may pass; it must not panic
		if _, err := parseCheckpoint(data); err == nil || new(frame).parse(data, new([]byte)) == nil {
			t.Error("garbage passed")
		}
	})
}
