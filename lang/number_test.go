package lang

import (
	"strings"
	"testing"
)

func TestNoNumberIsGuessed(t *testing.T) {
	t.Parallel()
	strict := []string{
		"x + 1", "1 - x", "x * 2", "2 / x", "x % 2", "x ** 2", "-x", "+x", "x++", "x += 1", "x < 1", "1 >= x",
		"floor(x)", "ceil(x)", "round(x)", "round(1, x)", "abs(x)", "sqrt(x)", "pow(2, x)", "min(1, x)", "max([x])",
		"rand(x)", "srand(x)", "bits_and(1, x)", "bits_not(x)", "bits_shl(1, x)", "chr(x)",
		`substr("abc", x)`, `substr("abc", 0, x)`, `index("abc", "b", x)`, `fmt("%d", x)`, `fmt("%.2f", x)`, `fmt("%*d", x, 1)`,
		"array_sort_by_values([1, 2], function(a, b) { return x; })",
	}
	marked := []string{"x #+ 1", "x .* 2", "#(x)", ".(x)", "x #< 1", "x .> 1", `x ~< "2027"`}
	run := func(x, use string) error {
		return compileTest(t, "var x = "+x+", y = "+use+";").Run(t.Context(), Config{})
	}
	for x, want := range map[string]string{`"1,299"`: "to_number", `json_parse("null")`: "null", `[5000]`: "container"} {
		for _, use := range strict {
			if err := run(x, use); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s with x = %s: got %v, want an error with %q", use, x, err, want)
			}
		}
		for _, use := range marked {
			if err := run(x, use); (err != nil) != (want == "null") {
				t.Errorf("%s with x = %s: got %v", use, x, err)
			}
		}
	}
}

func TestAHostMakesAndTellsDecimalsAndNull(t *testing.T) {
	t.Parallel()
	price, err := Decimal("19.90")
	if err != nil || !price.IsDecimal() || price.Kind() != KindFloat || price.Float() != 19.9 || Float(19.9).IsDecimal() {
		t.Errorf("got %s, %v", price.Text(), err)
	}
	if _, err := Decimal("19,90"); err == nil {
		t.Error("19,90 is a decimal")
	}
	list, err := List(price, Null()).Copy()
	if text, _ := list.JSON(0); err != nil || text != "[19.90,null]" || !list.Get("1").IsNull() || list.Get("2").IsNull() {
		t.Errorf("got %s, %v", text, err)
	}
	if number, err := Text(" 0.5 ").Number(); err != nil || !number.IsDecimal() {
		t.Errorf("got %s, %v", number.Text(), err)
	}
	if _, err := Text("5kg").Number(); err == nil {
		t.Error("5kg is a number")
	}
}
