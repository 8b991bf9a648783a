// Package wire is the byte encoding beneath bytecode and snapshots. It frames
// and checks the bytes, and leaves their meaning to its callers.
//
// A message is a kind byte, a format number, the body, and the CRC-32C of all
// that, little-endian. Numbers are varints. A text is its length doubled, then
// its bytes; or, if it came before, its index among the texts doubled, plus one.
package wire

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"
	"unsafe"
)

func checksum(data []byte) uint32 { return crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)) }

// A Writer builds a message.
type Writer struct {
	data  []byte
	texts map[string]int
	// long finds a long text by its address, which spares hashing it again.
	long map[address]int
	// empty is what stands for the empty text, once that has been written. Most texts are empty.
	empty int
}

const longText = 256

// doubleBelow is the size up to which a message's room doubles. Append adds only a quarter, and so copies it far more often.
const doubleBelow = 4 << 20

type address struct {
	data   *byte
	length int
}

// NewWriter starts a message.
func NewWriter(kind, format byte) Writer {
	return Writer{data: append(make([]byte, 0, 256), kind, format), texts: map[string]int{}}
}

// Restart starts another message, in the memory of the last. What [Writer.Finish] gave is then no longer valid.
func (w *Writer) Restart() {
	w.data, w.long, w.empty = w.data[:2], nil, 0
	clear(w.texts)
}

// NewRecordWriter starts a record: a body with no frame, for a caller who checks the bytes in another way.
func NewRecordWriter() Writer { return Writer{texts: map[string]int{}} }

// TakeRecord gives the record, and starts the next.
func (w *Writer) TakeRecord() []byte {
	record := append([]byte(nil), w.data...)
	w.data, w.long, w.empty = w.data[:0], nil, 0
	if len(w.texts) > 64 { // clearing takes as long as the map was ever large
		w.texts = map[string]int{}
	}
	clear(w.texts)
	return record
}

// Len counts the bytes of the message, were it to end now.
func (w *Writer) Len() int { return len(w.data) + crc32.Size }

// Finish gives the message.
func (w *Writer) Finish() []byte { return Seal(w.data) }

// Seal appends the checksum to the rest of a message.
func Seal(data []byte) []byte {
	return binary.LittleEndian.AppendUint32(data, checksum(data))
}

// Byte writes a byte.
func (w *Writer) Byte(b byte) { w.data = append(w.data, b) }

// Bool writes a flag.
func (w *Writer) Bool(b bool) {
	if b {
		w.Byte(1)
	} else {
		w.Byte(0)
	}
}

// Int writes a signed integer.
func (w *Writer) Int(n int64) { w.data = binary.AppendVarint(w.data, n) }

// Count writes a count or an index.
func (w *Writer) Count(n int) {
	if size := len(w.data); cap(w.data)-size < 64 && size < doubleBelow {
		w.data = slices.Grow(w.data, size)
	}
	w.data = binary.AppendUvarint(w.data, uint64(n))
}

// Text writes a text.
func (w *Writer) Text(s string) {
	if s == "" && w.empty != 0 {
		w.Count(w.empty)
		return
	}
	at := address{unsafe.StringData(s), len(s)}
	index, seen := w.long[at]
	if !seen {
		index, seen = w.texts[s]
	}
	if seen {
		w.Count(2*index + 1)
	} else {
		index = len(w.texts)
		w.texts[s] = index
		w.Count(2 * len(s))
		w.data = append(w.data, s...)
	}
	switch {
	case s == "":
		w.empty = 2*index + 1
	case len(s) < longText:
	case w.long == nil:
		w.long = map[address]int{at: index}
	default:
		w.long[at] = index
	}
}

// WriteList writes a count, and then each item.
func WriteList[T any](w *Writer, items []T, write func(T)) {
	w.Count(len(items))
	for _, item := range items {
		write(item)
	}
}

// A Reader reads a message. Its first error sticks, and from then on it gives
// zero values.
type Reader struct {
	rest  []byte
	texts []string
	err   error
}

// NewReader checks the frame of a message, and starts to read its body. The
// message may have any format from 1 to the given one.
func NewReader(data []byte, kind, format byte) Reader {
	var r Reader
	end := len(data) - crc32.Size
	switch {
	case end < 2 || data[0] != kind:
		r.Fail("it is cut short, or is something else")
	case binary.LittleEndian.Uint32(data[end:]) != checksum(data[:end]):
		r.Fail("its checksum is wrong")
	case data[1] < 1 || data[1] > format:
		r.Fail("it has format %d, and this program reads formats up to %d; run a newer release", data[1], format)
	default:
		r.rest, r.texts = data[2:end], make([]string, 0, min(32, end/16))
	}
	return r
}

// NewRecordReader starts to read what [Writer.TakeRecord] gave.
func NewRecordReader(record []byte) Reader { return Reader{rest: record} }

// Fail stops the reader with an error, unless it has one.
func (r *Reader) Fail(format string, args ...any) {
	if r.err == nil {
		r.err, r.rest = fmt.Errorf(format, args...), nil
	}
}

// Err gives the reader's error.
func (r *Reader) Err() error { return r.err }

// Left counts the bytes that have not been read.
func (r *Reader) Left() int { return len(r.rest) }

// Finish checks that all was read, and gives the reader's error.
func (r *Reader) Finish() error {
	if len(r.rest) > 0 {
		r.Fail("%d bytes are left over", len(r.rest))
	}
	return r.err
}

// Byte reads a byte.
func (r *Reader) Byte() byte {
	if len(r.rest) == 0 {
		r.Fail("it ends too soon")
		return 0
	}
	b := r.rest[0]
	r.rest = r.rest[1:]
	return b
}

// Bool reads a flag.
func (r *Reader) Bool() bool { return r.Below(2) == 1 }

// Int reads a signed integer.
func (r *Reader) Int() int64 {
	n, size := binary.Varint(r.rest)
	if size <= 0 {
		r.Fail("a number is cut short")
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

// Below reads what [Writer.Count] wrote, which must be less than limit.
func (r *Reader) Below(limit int) int {
	n, size := binary.Uvarint(r.rest)
	if size <= 0 || limit <= 0 || n >= uint64(limit) {
		r.Fail("a count or index is out of range")
		return 0
	}
	r.rest = r.rest[size:]
	return int(n)
}

// Count reads how many items follow, each of at least one byte.
func (r *Reader) Count() int { return r.Below(len(r.rest)) }

// Text reads a text.
func (r *Reader) Text() string {
	n := r.Below(2 * max(len(r.rest), len(r.texts)))
	switch {
	case n%2 == 1 && n/2 < len(r.texts):
		return r.texts[n/2]
	case n%2 == 1 || n/2 > len(r.rest):
		r.Fail("a text is out of range")
		return ""
	}
	s := string(r.rest[:n/2])
	r.rest, r.texts = r.rest[n/2:], append(r.texts, s)
	return s
}

// List reads a count, and then that many items.
func List[T any](r *Reader, item func() T) []T {
	items := make([]T, r.Count())
	for i := 0; i < len(items) && r.err == nil; i++ {
		items[i] = item()
	}
	return items
}
