package perl

import (
	"strings"
	"testing"
)

func TestRunAgreesWithPerl(t *testing.T) {
	for source, want := range map[string]string{
		`$r = 1 + 2 * 3 . "x"`:                                                         "7x",
		`$r = -7 % 3 . 7 % -3 . " " . 7 / 2`:                                           "2-2 3.5",
		`$r = "08" + 010 + "1e3" + "2 days"`:                                           "1018",
		`$r = int(1 / 3 * 3) . int(-2.5) . abs(-4)`:                                    "1-24",
		`$r = ("10" lt "9") . "|" . ("10" < "9") . "|" . (2 <=> 1)`:                    "1||1",
		`$r = "0" || "" || "0.0"`:                                                      "0.0",
		`$r = undef // 0 // 1`:                                                         "0",
		`$r = 0 ? "a" : 1 ? "b" : "c"`:                                                 "b",
		`$r = 1 unless defined $x or not 1`:                                            "1",
		`my $x = 1; if (1) { my $x = $x + 1; $r = $x } $r .= $x`:                       "21",
		`my ($a, undef, @b) = (1, 2, 3, 4); $r = "$a $b[0] $b[-1] $b[$a] " . @b . $#b`: "1 3 4 4 21",
		`my ($a, $b) = (1, 2); ($a, $b) = ($b, $a); $r = "${a}0$b"`:                    "201",
		`$n++; $n += 2; $r = $n-- . $n`:                                                "32",
		`$r = 'a\'$x\n' . "\$\"" # a comment`:                                          `a'$x\n$"`,
		`$r = sprintf("%04d/%-3s/%.1f%%", "07", "a", 1.26)`:                            "0007/a  /1.3%",
		`$r = substr("2027040109", 4, 2) . substr("abc", -1) . length "abc"`:           "04c3",
	} {
		variables, err := Run(source, nil)
		if err != nil {
			t.Errorf("%s: %v", source, err)
		} else if got := variables["r"].String(); got != want {
			t.Errorf("%s: got %q, want %q", source, got, want)
		}
	}
}

func TestRunNamesWhatItRefuses(t *testing.T) {
	for source, want := range map[string]string{
		"$x = 1;\n while (1) {}":      "line 2, column 2: the loop word while is not supported",
		`$x++ for 1..3`:               "the loop word for",
		`if (0) { system("true") }`:   "running a program with system",
		"$x = `true`":                 "backticks",
		`open(F, "file")`:             "using a file with open",
		`$x = <F>`:                    "using a file with <",
		`eval "1"`:                    "the keyword eval",
		`sub f { 1 }`:                 "the keyword sub",
		`use POSIX;`:                  "use POSIX",
		`$x =~ s/a/b/`:                "a regular expression",
		`$x = $ENV{HOME}`:             "the hash %ENV",
		`$x = "@{[ 1 ]}"`:             "an array inside a string",
		`$x = $1`:                     "the special variable",
		`$x = localtime()`:            "the function localtime is not supported",
		`$x = "a" x 3`:                "the operator x",
		`$x = 1 < 2 < 3`:              "a chain of comparisons",
		`$x = 08`:                     "octal",
		`$x = 1 / 0`:                  "division by zero",
		`$x = "abc`:                   "no closing",
		`$x = (1`:                     "the snippet ends",
		`1 = 2`:                       "must be a variable",
		`$x = sprintf("%999999d", 1)`: "width below 100",
		strings.Repeat("(", 1e4):      "nests more than",
		strings.Repeat("{", 1e4):      "nests more than",
		strings.Repeat("1?1:", 1e4):   "nests more than",
		`$x = "ab";` + strings.Repeat(`$x .= $x;`, 60):     "a string is longer",
		`@a = (1);` + strings.Repeat(`@a = (@a, @a);`, 60): "list items and bytes",
	} {
		if _, err := Run(source, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want an error with %q", source, err, want)
		}
	}
}
