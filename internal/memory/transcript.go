package memory

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/zstd"
)

// transcript says what is wrong with a file of the store, if it is one in which
// CyberOS keeps a session's turns: sessions/DAY/ID.binlog, compressed once it ends.
func (in *inspector) transcript(dir, name string) string {
	plain, packed := strings.CutSuffix(name, ".zst")
	if is, _ := path.Match("sessions/*/*.binlog", plain); !is {
		return ""
	}
	s := in.sessions[strings.TrimSuffix(path.Base(plain), ".binlog")]
	if s == nil {
		return "belongs to a session that has not started"
	} else if s.purged { // the file is now a tombstone
		return ""
	}
	f, err := os.Open(filepath.Join(dir, name))
	if err == nil {
		defer f.Close()
		err = s.checkTurns(f, packed)
	}
	if err != nil {
		return "is not sound: " + err.Error()
	}
	return ""
}

// checkTurns reads frames of a length, a turn's number and its time, all big-endian,
// and then the turn. A last one that is cut short was never finished.
func (s *session) checkTurns(file io.Reader, packed bool) error {
	if packed {
		plain, err := zstd.NewReader(file, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20))
		if err != nil {
			return err
		}
		defer plain.Close()
		file = plain
	}
	turns := bufio.NewReader(file)
	for due := uint64(0); ; due++ {
		var frame struct {
			Length uint32
			Turn   uint64
			Time   int64
		}
		err := binary.Read(turns, binary.BigEndian, &frame)
		if err == nil {
			_, err = turns.Discard(int(frame.Length))
		}
		switch {
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF) && !packed:
			return nil
		case err != nil:
			return err
		case frame.Turn != due:
			return fmt.Errorf("it has turn %d, where %d is due", frame.Turn, due)
		case frame.Time < s.from || frame.Time > s.to:
			return fmt.Errorf("turn %d is dated outside its session", due)
		}
	}
}
