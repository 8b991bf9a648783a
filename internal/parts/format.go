package parts

import (
	"crypto/sha256"
	"encoding/binary"
	"hash/crc32"
	"maps"
	"math"
	"math/bits"
	"slices"
)

// Numbers are unsigned varints, and a key, a record or a part has its length before it.
//
//	mark     'P', and the first 16 bytes of the head's SHA-256
//	head     format last bytes firstSize wear, the root's link, the caller's record, entries, and the CRC-32C of all that
//	node     level, entries
//	entries  count, each: key record
//	link     the number of a part, and its CRC-32C
//	bundle   'B', count, each: number part
//
// A snapshot in one piece starts with neither letter.
const (
	markKind   = 'P'
	bundleKind = 'B'
	format     = 1
	headPart   = 0
	// maxLevel is more than a tree of any size needs.
	maxLevel = 40
)

// IsMark says whether a process's row holds a mark in place of its snapshot.
func IsMark(snapshot []byte) bool { return len(snapshot) > 0 && snapshot[0] == markKind }

// IsBundle says whether a snapshot came from [Bundle].
func IsBundle(snapshot []byte) bool { return len(snapshot) > 0 && snapshot[0] == bundleKind }

// Bundle makes a snapshot that needs no store of all the parts of a process.
func Bundle(all map[int64][]byte) []byte {
	size := 0
	for _, part := range all {
		size += len(part) + 8
	}
	data := appendNumber(append(make([]byte, 0, size+8), bundleKind), len(all))
	for _, number := range slices.Sorted(maps.Keys(all)) {
		data = appendBytes(appendNumber(data, number), all[number])
	}
	return data
}

func parseBundle(data []byte) map[int64][]byte {
	r, all := reader{data: data, at: 1}, map[int64][]byte{}
	for range r.count() {
		number := r.number()
		all[int64(number)] = r.bytes()
	}
	r.end()
	return all
}

// Number writes n, which is not negative, for use in a key. Such keys sort as their numbers do, and none starts with another.
func Number(n int64) string {
	var data [9]byte
	binary.BigEndian.PutUint64(data[1:], uint64(n))
	length := (bits.Len64(uint64(n)) + 7) / 8
	data[8-length] = byte(length)
	return string(data[8-length:])
}

// ParseNumber reads what [Number] wrote.
func ParseNumber(text string) (n int64) {
	if text == "" || int(text[0]) != len(text)-1 {
		Damaged("a number is cut short")
	}
	for _, b := range []byte(text[1:]) {
		n = n<<8 | int64(b)
	}
	return n
}

func checksum(data []byte) uint32 { return crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)) }

func markOf(head []byte) []byte {
	sum := sha256.Sum256(head)
	return append([]byte{markKind}, sum[:16]...)
}

// A link names a part as it was written.
type link struct {
	number int64
	sum    uint32
}

func linkTo(number int64, part []byte) link { return link{number, checksum(part)} }

func (l link) format() []byte {
	return binary.LittleEndian.AppendUint32(appendNumber(nil, l.number), l.sum)
}

func parseLink(record []byte) link {
	r := reader{data: record}
	number := r.number()
	if len(record)-r.at != crc32.Size {
		Damaged("a link to a part is cut short")
	}
	return link{int64(number), binary.LittleEndian.Uint32(record[r.at:])}
}

// check gives part if it is the one that l names.
func (l link) check(part []byte) []byte {
	switch {
	case part == nil:
		Damaged("part %d is missing", l.number)
	case linkTo(l.number, part) != l:
		Damaged("part %d is not the one that was saved", l.number)
	}
	return part
}

func parseNode(part []byte) *node {
	r := reader{data: part}
	n := &node{level: r.number(), entries: r.entries(), size: len(part)}
	r.end()
	if n.level > maxLevel || len(n.entries) == 0 {
		Damaged("a part is empty, or lies too deep")
	}
	return n
}

func (t *Tree) formatHead(top []byte, changes []entry) []byte {
	data := appendNumber([]byte{format}, t.last)
	for _, n := range []int{t.bytes, t.firstSize, t.wear} {
		data = appendNumber(data, n)
	}
	data = appendEntries(appendBytes(appendBytes(data, t.root.format()), top), changes)
	return binary.LittleEndian.AppendUint32(data, checksum(data))
}

func (t *Tree) parseHead(head []byte) (top []byte) {
	end := len(head) - crc32.Size
	if end < 1 || binary.LittleEndian.Uint32(head[end:]) != checksum(head[:end]) {
		Damaged("the checksum of its first part is wrong")
	}
	r := reader{data: head[:end]}
	if found := r.number(); found != format {
		Damaged("its parts have format %d, and this program reads format %d; run a newer release", found, format)
	}
	t.counts = counts{int64(r.number()), r.number(), r.number(), r.number()}
	t.root, top = parseLink(r.bytes()), r.bytes()
	for _, e := range r.entries() {
		t.changes[e.key], t.sorted = e.record, append(t.sorted, e.key)
	}
	r.end()
	return top
}

func appendNumber[N int | int64](data []byte, n N) []byte {
	return binary.AppendUvarint(data, uint64(n))
}

func appendBytes[B string | []byte](data []byte, more B) []byte {
	return append(appendNumber(data, len(more)), more...)
}

func appendEntries(data []byte, entries []entry) []byte {
	data = appendNumber(data, len(entries))
	for _, e := range entries {
		data = appendBytes(appendBytes(data, e.key), e.record)
	}
	return data
}

// A reader panics with a [Fault] at anything that it cannot read.
type reader struct {
	data []byte
	at   int
}

func (r *reader) number() int {
	n, size := binary.Uvarint(r.data[r.at:])
	if size <= 0 || n > math.MaxInt>>8 {
		Damaged("a number is out of range")
	}
	r.at += size
	return int(n)
}

// count reads how many items follow, each of at least one byte.
func (r *reader) count() int {
	n := r.number()
	if n > len(r.data)-r.at {
		Damaged("a part is cut short")
	}
	return n
}

// bytes gives nil for none.
func (r *reader) bytes() []byte {
	n := r.count()
	if n == 0 {
		return nil
	}
	r.at += n
	return r.data[r.at-n : r.at : r.at]
}

func (r *reader) entries() []entry {
	// The keys share one copy of the part.
	entries, text, previous := make([]entry, r.count()), string(r.data), ""
	for i := range entries {
		length := len(r.bytes())
		key := text[r.at-length : r.at]
		if key <= previous {
			Damaged("the keys of a part are out of order")
		}
		entries[i], previous = entry{key, r.bytes()}, key
	}
	return entries
}

func (r *reader) end() {
	if r.at != len(r.data) {
		Damaged("a part has bytes left over")
	}
}
