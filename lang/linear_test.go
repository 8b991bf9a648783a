package lang

import (
	"fmt"
	"testing"
)

// BenchmarkLinear gives the time of one round in a short loop and in a long one.
// Work that is linear takes about as long in both.
func BenchmarkLinear(b *testing.B) {
	for _, loop := range []struct{ name, before, round string }{
		{"append", ``, `x ~= "item";`},
		{"append_member", ``, `x.text ~= "item";`},
		{"push", ``, `push x, i;`},
		{"push_then_shift", `for (var i = 0; i < n; i++) push x, i;`, `shift x;`},
		{"queue", `for (var i = 0; i < n; i++) push x, i;`, `push x, shift x;`},
		{"unshift", ``, `unshift x, i;`},
		{"set_then_delete", `for (var i = 0; i < n; i++) x["k$i"] = i;`, `delete x["k$i"];`},
		{"substr", `while (lengthof x < n) x ~= "語";`, `substr(x, i, 1);`},
	} {
		for _, n := range []int{100_000, 1_000_000} {
			b.Run(fmt.Sprint(loop.name, "/", n), func(b *testing.B) {
				program := compileTest(b, fmt.Sprintf(`function run(n) { var x; %s for (var i = 0; i < n; i++) %s } run(%d);`, loop.before, loop.round, n))
				for b.Loop() {
					if err := program.Run(b.Context(), Config{}); err != nil {
						b.Fatal(err)
					}
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/round")
			})
		}
	}
}
