package history

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/waits"
)

// A row of bose_log holds entries in this format:
//
//	part  = format entry...
//	format: one byte, 1 or 2
//	entry = kind wait time line subprocess label text count other...
//	kind, wait: one byte each
//	time: a signed varint, in microseconds after the entry before; for the first, after 1970
//	line, count: an unsigned varint
//	subprocess, label, text, other: an unsigned varint, then that many bytes
//
// The text of a wait is what package waits stores: words in format 1, and data in format 2.
// Format 2 leaves two texts empty: the subprocess main, for which it adds ofMain to the kind, and the label of a start, which is the script's name.
const logFormat = 2

const ofMain = 128

// shorten gives what is stored of an entry's kind, subprocess and label.
func shorten(e *model.Entry) (kind byte, subprocess, label string) {
	kind, subprocess, label = byte(e.Kind), e.Subprocess, e.Label
	if subprocess == model.MainSubprocess {
		kind, subprocess = kind|ofMain, ""
	}
	if e.Kind == model.StepStart {
		label = ""
	}
	return kind, subprocess, label
}

// lengthen undoes shorten.
func lengthen(e *model.Entry, script string) {
	if e.Kind&ofMain != 0 {
		e.Kind, e.Subprocess = e.Kind&^ofMain, model.MainSubprocess
	}
	if e.Kind == model.StepStart {
		e.Label = cmp.Or(e.Label, script)
	}
}

// maxPart is the size at which a row is closed. Longer output is cut into several entries.
const maxPart = 256 << 10

// packEntries writes entries as parts of about limit bytes at most.
func packEntries(entries []model.Entry, limit int) (parts [][]byte) {
	var part []byte
	var last int64
	left := len(entries)
	add := func(e *model.Entry, text string) {
		if len(part) > 0 && len(part)+len(text) > limit {
			parts, part = append(parts, part), nil
		}
		if part == nil {
			part, last = append(make([]byte, 0, min(limit, 32+32*left)), logFormat), 0
		}
		at := e.At.UnixMicro()
		kind, subprocess, label := shorten(e)
		part = binary.AppendVarint(append(part, kind, byte(e.Wait)), at-last)
		part = binary.AppendUvarint(part, uint64(max(0, e.Line)))
		part = appendText(appendText(appendText(part, subprocess), label), text)
		part = binary.AppendUvarint(part, uint64(len(e.Others)))
		for _, other := range e.Others {
			part = appendText(part, other)
		}
		last = at
	}
	var waited *model.Entry // the last that had a wait, which later ones may share
	var waitText string
	for i := range entries {
		e := &entries[i]
		text := e.Text
		if e.For != nil {
			if waited == nil || e.For != waited.For || e.Wait != waited.Wait {
				waited, waitText = e, waits.EncodeWait(e.Wait, *e.For)
			}
			text = waitText
		}
		for e.Kind == model.Output && len(text) > limit {
			cut := limit
			for cut > limit-utf8.UTFMax && !utf8.RuneStart(text[cut]) {
				cut--
			}
			add(e, text[:cut])
			text = text[cut:]
		}
		add(e, text)
		left--
	}
	if part != nil {
		parts = append(parts, part)
	}
	return parts
}

func appendText(b []byte, text string) []byte {
	return append(binary.AppendUvarint(b, uint64(len(text))), text...)
}

var errDamagedLog = errors.New("it is damaged")

// unpackEntries appends the entries of one part, from the log of a process of a script.
func unpackEntries(entries []model.Entry, script string, part []byte) ([]model.Entry, error) {
	if len(part) == 0 {
		return entries, errDamagedLog
	}
	if part[0] < 1 || part[0] > logFormat {
		return entries, fmt.Errorf("it has format %d: use a newer bose", part[0])
	}
	r := partReader{rest: part[1:]}
	var at int64
	for len(r.rest) > 0 {
		var e model.Entry
		head := r.take(2)
		if head != nil {
			e.Kind, e.Wait = model.EntryKind(head[0]), model.WaitKind(head[1])
		}
		delta, size := binary.Varint(r.rest)
		r.skip(size)
		at += delta
		e.At, e.Line = time.UnixMicro(at).UTC(), int(r.number())
		e.Subprocess, e.Label, e.Text = r.text(), r.text(), r.text()
		for n := r.number(); n > 0 && !r.damaged; n-- {
			e.Others = append(e.Others, r.text())
		}
		if r.damaged {
			return entries, errDamagedLog
		}
		lengthen(&e, script)
		if e.Kind == model.StepWait {
			e.For, e.Text = new(waits.DecodeWait(e.Wait, e.Text)), ""
		}
		entries = append(entries, e)
	}
	return entries, nil
}

type partReader struct {
	rest    []byte
	damaged bool
}

func (r *partReader) take(n uint64) []byte {
	if n > uint64(len(r.rest)) {
		r.rest, r.damaged = nil, true
		return nil
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

// skip passes a varint, whose size is not positive if it was cut short or too long.
func (r *partReader) skip(size int) {
	if size <= 0 {
		r.rest, r.damaged = nil, true
		return
	}
	r.rest = r.rest[size:]
}

func (r *partReader) number() uint64 {
	n, size := binary.Uvarint(r.rest)
	r.skip(size)
	return n
}

func (r *partReader) text() string { return string(r.take(r.number())) }
