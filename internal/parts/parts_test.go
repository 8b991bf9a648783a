package parts

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// A shelf is the stored parts of one process. It counts what is read and written.
type shelf struct {
	parts         map[int64][]byte
	mark          []byte
	read, written int
}

func (s *shelf) source(numbers []int64) (map[int64][]byte, error) {
	s.read += len(numbers)
	return s.parts, nil
}

func (s *shelf) commit(saved Saved) {
	if s.parts == nil {
		s.parts = map[int64][]byte{}
	}
	s.mark, s.written = saved.Mark, s.written+len(saved.Written)
	maps.Copy(s.parts, saved.Written)
	maps.DeleteFunc(s.parts, func(_ int64, part []byte) bool { return part == nil })
}

func (s *shelf) open(t testing.TB) (*Tree, string) {
	t.Helper()
	tree, top, err := Open(s.mark, nil, s.source)
	if err != nil {
		t.Fatal(err)
	}
	return tree, string(top)
}

func filled(records int) *shelf {
	tree, s := New(), &shelf{}
	for i := range records {
		tree.Put("k"+Number(int64(i)), fmt.Appendf(nil, "record %d", i))
	}
	s.commit(tree.Save([]byte("top")))
	return s
}

func TestATreeIsAnOrderedMapThroughAnySaves(t *testing.T) {
	for seed := range uint64(12) {
		random, want, s := rand.New(rand.NewPCG(seed, 0)), map[string]string{}, filled(0)
		keys, padding := 50<<(seed%8), strings.Repeat("-", int(seed%3)*300)
		someKey := func() string { return fmt.Sprint("abc"[random.IntN(3):][:1], random.IntN(keys), padding) }
		for turn := range 40 {
			tree, _ := s.open(t)
			var saved Saved
			for range 1 + random.IntN(2) { // a turn may save on the way
				removals := []int{1, 1, 5, 10}[turn/10]
				for range random.IntN(1 << random.IntN(10)) {
					key := someKey()
					if random.IntN(10) < removals {
						tree.Delete(key)
						delete(want, key)
					} else {
						want[key] = fmt.Sprint(turn, strings.Repeat("x", random.IntN(1<<random.IntN(14))))
						tree.Put(key, []byte(want[key]))
					}
					if key := someKey(); string(tree.Get(key)) != want[key] {
						t.Fatalf("seed %d, turn %d: %q gives the wrong record", seed, turn, key)
					}
				}
				var got []string
				for key := range tree.Under("b") {
					got = append(got, key)
				}
				if !slices.Equal(got, slices.DeleteFunc(slices.Sorted(maps.Keys(want)), func(key string) bool { return key[0] != 'b' })) {
					t.Fatalf("seed %d, turn %d: the keys are wrong", seed, turn)
				}
				saved = tree.Save([]byte("top"))
			}
			if turn%7 == 0 { // as after a failure, a save that was not committed
				tree.Put("b", bytes.Repeat([]byte("lost"), 1000))
				tree.Save(nil)
			}
			s.commit(saved)
			size := 0
			for _, part := range s.parts {
				size += len(part)
			}
			if size != saved.Size {
				t.Fatalf("seed %d, turn %d: %d bytes are stored, and %d counted", seed, turn, size, saved.Size)
			}
		}
		tree, top, err := Open(Bundle(s.parts), nil, nil)
		if err != nil || string(top) != "top" {
			t.Fatal(top, err)
		}
		got := map[string]string{}
		for key, record := range tree.Under("") {
			got[key] = string(record)
		}
		if !maps.Equal(got, want) {
			t.Errorf("seed %d: the bundle has other records", seed)
		}
	}
}

func TestOneChangeTakesAFewPartsAndAWalkFewReads(t *testing.T) {
	s := filled(100_000)
	s.written = 0
	tree, _ := s.open(t)
	key := "k" + Number(54_321)
	tree.Put(key, bytes.Repeat(tree.Get(key), 1000))
	s.commit(tree.Save(nil))
	if s.read > 4 || s.written > 7 {
		t.Errorf("of %d parts, %d were read and %d written", len(s.parts), s.read, s.written)
	}
	questions := 0
	tree, _, _ = Open(s.mark, nil, func([]int64) (map[int64][]byte, error) { questions++; return s.parts, nil })
	for range tree.Under("k") {
	}
	if questions > len(s.parts)/10 {
		t.Errorf("a walk over %d parts asked %d times", len(s.parts), questions)
	}
}

func readAll(snapshot []byte, source Source) (err error) {
	defer Catch(&err)
	tree, _, err := Open(snapshot, nil, source)
	if err != nil {
		return err
	}
	for key := range tree.Under("") {
		tree.Get(key)
		tree.Put(key, bytes.Repeat([]byte("x"), 100))
	}
	tree.Save(nil)
	return nil
}

func TestAPartThatIsLostDamagedOrStaleIsNoticed(t *testing.T) {
	s := filled(2000)
	old := maps.Clone(s.parts)
	tree, _ := s.open(t)
	for key := range tree.Under("k") {
		tree.Put(key, []byte("the next turn's"))
	}
	s.commit(tree.Save(nil))
	for number, part := range maps.Clone(s.parts) {
		flipped := slices.Clone(part)
		flipped[len(part)/2] ^= 1
		for how, wrong := range map[string][]byte{"lost": nil, "damaged": flipped, "stale": old[number]} {
			s.parts[number] = wrong
			if err := readAll(s.mark, s.source); err == nil || !strings.Contains(err.Error(), "the snapshot is damaged") {
				t.Errorf("part %d is %s, and the error is %v", number, how, err)
			}
		}
		s.parts[number] = part
	}
	if err := readAll(s.mark, s.source); err != nil {
		t.Error(err)
	}
}

func TestNumbersSortAsTheirKeysDo(t *testing.T) {
	previous := ""
	for _, n := range []int64{0, 1, 255, 256, 65535, 65536, 1 << 40, 1<<63 - 1} {
		key := Number(n)
		if key <= previous || ParseNumber(key) != n {
			t.Errorf("%d gives %q", n, key)
		}
		previous = key
	}
}

// FuzzOpen gives the checksums their right values, so that damage gets past them.
func FuzzOpen(f *testing.F) {
	small := filled(20).parts[headPart]
	f.Add(small[:len(small)-crc32.Size], filled(210).parts[1], Bundle(filled(20).parts))
	f.Fuzz(func(_ *testing.T, head, leaf, bundle []byte) {
		_ = readAll(append([]byte{bundleKind}, bundle[min(1, len(bundle)):]...), nil)
		sealed := binary.LittleEndian.AppendUint32(slices.Clone(head), checksum(head))
		_ = readAll(Bundle(map[int64][]byte{headPart: sealed, 1: leaf}), nil)

		tree := New()
		above := appendEntries([]byte{1}, []entry{{"k", linkTo(1, leaf).format()}})
		for _, root := range []link{linkTo(1, leaf), linkTo(2, above)} {
			tree.root, tree.last = root, 2
			_ = readAll(Bundle(map[int64][]byte{headPart: tree.formatHead(nil, nil), 1: leaf, 2: above}), nil)
		}
	})
}
