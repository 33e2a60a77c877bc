package warden

import (
	"bufio"
	"encoding/binary"
	"io"
	"slices"
)

// wire writes or reads a message. Both ends are the same binary, and one list
// of fields serves both ways. JSON would spoil paths and variables that are not
// UTF-8, and gob takes a tenth of a whole run to learn the types.
type wire struct {
	out []byte
	in  *bufio.Reader // nil when writing
	err error
}

type message interface{ fields(*wire) }

func send(to io.Writer, m message) error {
	var w wire
	m.fields(&w)
	_, err := to.Write(w.out)
	return err
}

func receive(from *bufio.Reader, m message) error {
	w := wire{in: from}
	m.fields(&w)
	return w.err
}

func (p *Plan) fields(w *wire) {
	list(w, &p.Args, text)
	list(w, &p.Env, text)
	list(w, (*[]Rule)(&p.View), func(w *wire, r *Rule) {
		text(w, &r.Path)
		text(w, &r.Source)
		number(w, &r.Access)
		number(w, &r.Kind)
	})
	list(w, &p.Links, func(w *wire, l *Link) {
		text(w, &l.Name)
		text(w, &l.Target)
	})
	list(w, &p.Ports, number)
	text(w, &p.Dir)
	text(w, &p.Home)
	text(w, &p.Temp)
	number(w, &p.Memory)
	number(w, &p.Processes)
	flag(w, &p.Terminal)
	flag(w, &p.Nesting)
}

func (r *Report) fields(w *wire) {
	number(w, &r.Exit)
	list(w, &r.Gaps, text)
	list(w, &r.Refused, text)
	text(w, &r.Failure)
	for _, f := range []*bool{&r.OverMemory, &r.OverProcesses, &r.Unsupported, &r.ProgramIsMissing} {
		flag(w, f)
	}
}

func number[N ~int | ~int64](w *wire, n *N) {
	if w.in == nil {
		w.out = binary.AppendVarint(w.out, int64(*n))
	} else if w.err == nil {
		var read int64
		read, w.err = binary.ReadVarint(w.in)
		*n = N(read)
	}
}

func flag(w *wire, f *bool) {
	n := 0
	if *f {
		n = 1
	}
	number(w, &n)
	*f = n == 1
}

func text(w *wire, s *string) {
	size := len(*s)
	if number(w, &size); w.in == nil {
		w.out = append(w.out, *s...)
	} else if w.err == nil {
		buf := make([]byte, size)
		_, w.err = io.ReadFull(w.in, buf)
		*s = string(buf)
	}
}

func list[T any](w *wire, items *[]T, each func(*wire, *T)) {
	size := len(*items)
	number(w, &size)
	*items = slices.Grow(*items, size-len(*items))[:size]
	for i := range *items {
		each(w, &(*items)[i])
	}
}
