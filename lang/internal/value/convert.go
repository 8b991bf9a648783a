package value

import (
	"math"
	"strconv"
	"unsafe"
)

// Text converts v to text. Undef, functions and plain containers give "".
func (v Value) Text() string {
	switch v.Kind() {
	case KindText:
		if u := v.UnreadText(); u != nil {
			return u.start(u.Length)
		}
		return v.rawText()
	case KindInt, KindBool:
		return strconv.FormatInt(v.RawInt(), 10)
	case KindDecimal:
		return v.decimalText()
	case KindFloat:
		return formatFloat(math.Float64frombits(v.bits))
	case KindTable:
		return v.Table().text()
	case KindNative:
		return v.Native().Text()
	}
	return ""
}

// String is [Value.Text], for fmt.
func (v Value) String() string { return v.Text() }

// rawText is the text in a value of KindText that is no [UnreadText], or in a long decimal.
func (v Value) rawText() string {
	data := (*byte)(v.ptr)
	if Kind(v.bits>>kindShift) == kindBuffer {
		data = unsafe.SliceData((*buffer)(v.ptr).bytes)
	}
	return unsafe.String(data, v.bits&lengthMask)
}

func formatFloat(f float64) string {
	switch {
	case math.IsNaN(f):
		return "nan"
	case math.IsInf(f, 1):
		return "inf"
	case math.IsInf(f, -1):
		return "-inf"
	}
	return strconv.FormatFloat(f, 'g', floatDigits, 64)
}

// Truth is false for undef, "", zero, text that is wholly a zero and an empty
// container, and true for all else.
func (v Value) Truth() bool {
	switch v.Kind() {
	case KindInt, KindBool:
		return v.bits != 0
	case KindFloat:
		return math.Float64frombits(v.bits) != 0
	case KindText, KindDecimal:
		if v.isNumeric() {
			return v.bits != 0
		}
		text := v.Text()
		number, whole := scanNumber(text)
		return text != "" && (!whole || !number.isZero())
	case KindTable:
		t := v.Table()
		return t.Len() > 0 || t.Has(Object) || t.Scalar().Truth()
	case KindNative:
		condition, ok := v.Native().(Condition)
		return !ok || condition.Truth()
	case KindFunc:
		return true
	}
	return false
}

// A buffer backs texts that are prefixes of its bytes. Only the longest of
// them may append to it, so none of them ever changes. It never grows past its
// capacity, or a short prefix could keep far more alive than it counts for.
type buffer struct{ bytes []byte }

// shortText is the length below which copying is cheaper than a buffer.
const shortText = 128

// Append gives v's text followed by tail, and the bytes that it allocated.
// Appending again and again to the result takes linear time.
func Append(v Value, tail string) (joined Value, allocated int) {
	head := v.Text()
	length := len(head) + len(tail)
	if length < shortText {
		return Text(head + tail), length
	}
	var b *buffer
	if Kind(v.bits>>kindShift) == kindBuffer && !v.isNumeric() && len((*buffer)(v.ptr).bytes) == len(head) {
		b = (*buffer)(v.ptr)
		if length > cap(b.bytes) {
			allocated = length + length/2
			b = &buffer{append(make([]byte, 0, allocated), head...)}
		}
	} else {
		allocated = length
		b = &buffer{append(make([]byte, 0, allocated), head...)}
	}
	b.bytes = append(b.bytes, tail...)
	return Value{ptr: unsafe.Pointer(b), bits: uint64(kindBuffer)<<kindShift | uint64(length)}, allocated
}

// Storage identifies the memory behind a text or a long decimal and gives its size, so that
// texts which share memory can be counted once.
func (v Value) Storage() (id *byte, size int) {
	if u := v.UnreadText(); u != nil {
		return unsafe.StringData(u.text), len(u.text)
	}
	if Kind(v.bits>>kindShift) == kindBuffer {
		bytes := (*buffer)(v.ptr).bytes
		return unsafe.SliceData(bytes), cap(bytes)
	}
	return (*byte)(v.ptr), int(v.bits & lengthMask)
}
