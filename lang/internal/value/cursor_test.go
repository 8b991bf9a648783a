package value

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// One cursor serves a text that grows in place, and its earlier states, in any order.
func TestCursorAgreesWithCountingAfresh(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"a", "é", "語", "😀", "\xe8", "\xaa", "\x9e", "\xf0\x9f", strings.Repeat("日本", 30)})
	rapid.Check(t, func(t *rapid.T) {
		var c Cursor
		texts := []Value{Text(strings.Repeat("x", worthACursor))}
		for range 40 {
			grown, _ := Append(texts[len(texts)-1], pieces.Draw(t, "piece"))
			texts = append(texts, grown)
			text := texts[max(0, len(texts)-rapid.IntRange(1, 3).Draw(t, "age"))].Text()
			var offsets []int
			for i := range text {
				offsets = append(offsets, i)
			}
			if got := c.Length(text); got != len(offsets) {
				t.Fatalf("%q has %d characters, want %d", text, got, len(offsets))
			}
			for range 2 {
				position, want := max(0, len(offsets)-rapid.IntRange(-2, 300).Draw(t, "back")), len(text)
				if position < len(offsets) {
					want = offsets[position]
				}
				if got := c.Offset(text, int64(position)); got != want {
					t.Fatalf("character %d of %q is at %d, want %d", position, text, got, want)
				}
			}
		}
	})
}
