package value

import (
	"math"
	"strconv"
	"strings"
	"unsafe"
)

// Text converts v to text. Undef, functions and plain containers give "".
func (v Value) Text() string {
	switch v.Kind() {
	case KindText:
		return v.rawText()
	case KindInt, KindBool:
		return strconv.FormatInt(v.RawInt(), 10)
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

// rawText is the text in a value of KindText.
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
	return strconv.FormatFloat(f, 'g', 15, 64)
}

// Number converts v to a value of KindInt or KindFloat. Text counts as the
// number that it starts with, or 0.
func (v Value) Number() Value {
	switch v.Kind() {
	case KindInt, KindFloat:
		return v
	case KindBool:
		return Int(v.RawInt())
	case KindText, KindNative:
		number, _ := ParseNumber(v.Text())
		return number
	case KindTable:
		return v.Scalar().Number()
	}
	return Int(0)
}

// Float converts v to a float.
func (v Value) Float() float64 {
	if v = v.Number(); v.IsInt() {
		return float64(v.RawInt())
	}
	return math.Float64frombits(v.bits)
}

// Int converts v to an integer, dropping any fraction. A number out of range
// gives the nearest integer; [Value.CheckedInt] tells when that happens.
func (v Value) Int() int64 {
	n, _ := v.CheckedInt()
	return n
}

// CheckedInt is [Value.Int], and reports whether the number fits in 64 bits.
func (v Value) CheckedInt() (n int64, fits bool) {
	if v = v.Number(); v.IsInt() {
		return v.RawInt(), true
	}
	switch f := math.Float64frombits(v.bits); {
	case math.IsNaN(f):
		return 0, false
	case f >= 1<<63:
		return math.MaxInt64, false
	case f < -(1 << 63):
		return math.MinInt64, false
	default:
		return int64(f), true
	}
}

// Truth is false for undef, "", zero, text that is wholly a zero and an empty
// container, and true for all else.
func (v Value) Truth() bool {
	switch v.Kind() {
	case KindInt, KindBool:
		return v.bits != 0
	case KindFloat:
		return math.Float64frombits(v.bits) != 0
	case KindText:
		text := v.rawText()
		number, whole := ParseNumber(text)
		return text != "" && (!whole || number.Truth())
	case KindTable:
		t := v.Table()
		return t.Len() > 0 || t.Has(Object) || t.Scalar().Truth()
	case KindFunc, KindNative:
		return true
	}
	return false
}

const blanks = " \t\r\n\f\v"

// ParseNumber gives the decimal number that text starts with, or 0, and
// reports whether the text is wholly that number, blanks around it aside.
// Digits that do not fit an integer give a float.
func ParseNumber(text string) (number Value, whole bool) {
	text = strings.TrimLeft(text, blanks)
	start := skipSign(text, 0)
	integerEnd := skipDigits(text, start)
	end, digits := integerEnd, integerEnd-start
	if end < len(text) && text[end] == '.' {
		end = skipDigits(text, end+1)
		digits += end - integerEnd - 1
	}
	if digits == 0 {
		return Int(0), false
	}
	if end < len(text) && (text[end] == 'e' || text[end] == 'E') {
		exponent := skipSign(text, end+1)
		if after := skipDigits(text, exponent); after > exponent {
			end = after
		}
	}
	whole = strings.TrimLeft(text[end:], blanks) == ""
	if end == integerEnd {
		if n, err := strconv.ParseInt(text[:end], 10, 64); err == nil {
			return Int(n), whole
		}
	}
	f, _ := strconv.ParseFloat(text[:end], 64) // out of range gives an infinity, as in C
	return Float(f), whole
}

func skipSign(text string, i int) int {
	if i < len(text) && (text[i] == '-' || text[i] == '+') {
		return i + 1
	}
	return i
}

func skipDigits(text string, i int) int {
	for i < len(text) && '0' <= text[i] && text[i] <= '9' {
		i++
	}
	return i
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

// Storage identifies the memory behind a text and gives its size, so that
// texts which share memory can be counted once.
func (v Value) Storage() (id *byte, size int) {
	if Kind(v.bits>>kindShift) == kindBuffer {
		bytes := (*buffer)(v.ptr).bytes
		return unsafe.SliceData(bytes), cap(bytes)
	}
	return (*byte)(v.ptr), int(v.bits & lengthMask)
}
