package value

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

// randomNumber favours the edges: runs of 0 and 9, halves, powers of two, and
// lengths around 64 bits and around the precision.
func randomNumber(r *rand.Rand) string {
	sign := []string{"", "-"}[r.IntN(2)]
	var digits string
	switch r.IntN(8) {
	case 0:
		digits = new(big.Int).Lsh(big.NewInt(1), uint(r.IntN(70))).String()
	case 1:
		digits = strconv.FormatUint(1<<63-2+r.Uint64N(4), 10)
	default:
		alphabet := []string{"0123456789", "0123456789", "09", "05", "9"}[r.IntN(5)]
		for range 1 + r.IntN([]int{3, 8, 20, 40}[r.IntN(4)]) {
			digits += string(alphabet[r.IntN(len(alphabet))])
		}
	}
	if r.IntN(3) > 0 {
		point := r.IntN(len(digits) + 1)
		digits = digits[:point] + "." + digits[point:]
	}
	if r.IntN(6) == 0 {
		digits += fmt.Sprintf("e%d", r.IntN(101)-50)
	}
	return sign + digits
}

func rational(t *testing.T, text string) *big.Rat {
	t.Helper()
	x, ok := new(big.Rat).SetString(text)
	if !ok {
		t.Fatalf("%q is no number", text)
	}
	return x
}

func tenTo(n int) *big.Rat {
	x, _ := new(big.Rat).SetString(fmt.Sprintf("1e%d", n))
	return x
}

// roundRational rounds to places. grows gets what is kept, and how the rest compares with a half.
func roundRational(x *big.Rat, places int, grows func(kept *big.Int, half int) bool) *big.Rat {
	scaled := new(big.Rat).Mul(x, tenTo(places))
	kept, rest := new(big.Int).QuoRem(scaled.Num(), scaled.Denom(), new(big.Int))
	if rest.Sign() != 0 && grows(kept, rest.Lsh(rest, 1).CmpAbs(scaled.Denom())) {
		kept.Add(kept, big.NewInt(int64(x.Sign())))
	}
	return scaled.Mul(scaled.SetInt(kept), tenTo(-places))
}

func toThePrecision(x *big.Rat) *big.Rat {
	size := new(big.Rat).Abs(x)
	magnitude := len(size.Num().String()) - len(size.Denom().String())
	if size.Cmp(tenTo(magnitude)) >= 0 {
		magnitude++
	}
	return roundRational(x, 34-magnitude, func(kept *big.Int, half int) bool { return half > 0 || half == 0 && kept.Bit(0) == 1 })
}

func ends(x *big.Rat) bool {
	_, exact := x.FloatPrec()
	return exact
}

func TestDecimalsAgreeWithMathBig(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		textA, textB := randomNumber(r), randomNumber(r)
		a, _ := ParseNumber(textA)
		b, _ := ParseNumber(textB)
		x, y := rational(t, textA), rational(t, textB)
		expect := func(what string, got Value, want *big.Rat) {
			t.Helper()
			if got.Kind() == KindFloat || !json.Valid([]byte(got.Text())) || rational(t, got.Text()).Cmp(want) != 0 || got.Truth() != (want.Sign() != 0) {
				t.Fatalf("%s %s %s gives %s, want %s", textA, what, textB, got, want.FloatString(120))
			}
		}
		compute := func(sign string, operation func(a, b Value) (Value, error), exact *big.Rat) {
			t.Helper()
			got, err := operation(a, b)
			if err != nil {
				t.Fatalf("%s %s %s: %v", textA, sign, textB, err)
			}
			if ends(exact) {
				expect(sign, got, toThePrecision(exact))
			} else if want, _ := exact.Float64(); got.Kind() != KindFloat || got.Float() != want {
				t.Fatalf("%s %s %s gives %s, want the float %v", textA, sign, textB, got, want)
			}
		}

		expect("read", a, x)
		expect("negated", Negate(a), new(big.Rat).Neg(x))
		if want, _ := x.Float64(); a.Float() != want {
			t.Fatalf("%s as a float is %v", textA, a.Float())
		}
		whole := new(big.Int).Quo(x.Num(), x.Denom())
		if n, fits := a.CheckedInt(); fits != whole.IsInt64() || fits && n != whole.Int64() {
			t.Fatalf("%s as an integer is %d, %v", textA, n, fits)
		}
		if order, _ := Compare(a, b); order != x.Cmp(y) {
			t.Fatalf("%s compares with %s as %d", textA, textB, order)
		}
		compute("+", Add, new(big.Rat).Add(x, y))
		compute("-", Subtract, new(big.Rat).Sub(x, y))
		compute("*", Multiply, new(big.Rat).Mul(x, y))
		if y.Sign() != 0 {
			quotient := new(big.Rat).Quo(x, y)
			compute("/", Divide, quotient)
			times := new(big.Rat).SetInt(new(big.Int).Quo(quotient.Num(), quotient.Denom()))
			compute("%", Remainder, times.Sub(x, times.Mul(times, y)))
		}
		cube, _ := Power(a, 3)
		expect("cubed", cube, toThePrecision(new(big.Rat).Mul(x, new(big.Rat).Mul(x, x))))

		places := r.IntN(30) - 8
		for mode, grows := range map[Rounding]func(*big.Int, int) bool{
			HalfAway:   func(_ *big.Int, half int) bool { return half >= 0 },
			Floor:      func(*big.Int, int) bool { return x.Sign() < 0 },
			Ceiling:    func(*big.Int, int) bool { return x.Sign() > 0 },
			TowardZero: func(*big.Int, int) bool { return false },
		} {
			expect(fmt.Sprintf("rounded in way %d to %d places", mode, places), Round(a, places, mode), roundRational(x, places, grows))
		}
	}
}

func TestAShortLiteralPrintsAsItsFloat(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(3, 4))
	for range 5000 {
		text := fmt.Sprintf("%d.%de%d", 1+r.IntN(9), r.Int64N(powersOfTen[r.IntN(15)]), r.IntN(60)-30)
		number, _ := ParseNumber(text)
		if want := Float(number.Float()).Text(); number.Text() != want {
			t.Fatalf("%s prints as %s, want %s", text, number, want)
		}
	}
}

func TestAmountsNeedNoAllocation(t *testing.T) {
	var total Value
	allocations := testing.AllocsPerRun(10, func() {
		price, _ := ParseNumber("1299.95")
		rate, _ := ParseNumber("0.0825")
		tax, _ := Multiply(price, rate)
		total, _ = Add(price, Round(tax, 2, HalfAway))
		total, _ = Subtract(total, Int(7))
		total, _ = Divide(total, Int(8))
		total, _ = Remainder(total, Int(100))
		if order, _ := Compare(total, price); order >= 0 {
			total = Undef
		}
	})
	if allocations != 0 || total.Text() != "75.025" {
		t.Errorf("%v allocations, and the total is %s", allocations, total)
	}
}

func TestAVeryLongNumberIsKeptButNotComputedWith(t *testing.T) {
	t.Parallel()
	for _, text := range []string{strings.Repeat("7", 1<<20), "1e+999999", "1e-999999"} {
		number, _ := ParseNumber(text)
		if order, _ := Compare(number, Int(0)); number.Text() != text || order != 1 {
			t.Errorf("%.20s reads as %.20s", text, number)
		}
		if _, err := Add(number, Int(1)); err == nil {
			t.Errorf("%.20s was computed with", text)
		}
	}
}

func FuzzParseNumber(f *testing.F) {
	for _, seed := range []string{"1.50", " -.5e-7x", "9223372036854775808", "1e99999999999999999999", "0.00", "+1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		number, whole := ParseNumber(text)
		if again, ok := ParseDecimal(number.Text()); !ok || again.Text() != number.Text() {
			t.Fatalf("%q prints as %q, which does not read back", text, number)
		}
		if want, err := strconv.ParseFloat(text, 64); whole && err == nil && !math.IsInf(want, 0) && number.Float() != want {
			t.Fatalf("%q reads as %v", text, number.Float())
		}
		if _, ok := ParseDecimal(text); ok && !json.Valid([]byte(text)) {
			t.Fatalf("%q is no JSON", text)
		}
	})
}
