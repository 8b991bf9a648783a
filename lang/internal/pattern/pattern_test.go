package pattern

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"
)

// matches lists every match as <whole|group|group>, with "-" for an unset group.
func matches(ctx context.Context, source, flags, subject string) (string, error) {
	p, err := Compile(source, ParseFlags(flags))
	if err != nil {
		return "", err
	}
	var b strings.Builder
	err = p.Each(ctx, subject, func(spans []int) bool {
		var groups []string
		for i := 0; i < len(spans); i += 2 {
			if spans[i] < 0 {
				groups = append(groups, "-")
			} else {
				groups = append(groups, subject[spans[i]:spans[i+1]])
			}
		}
		fmt.Fprintf(&b, "<%s>", strings.Join(groups, "|"))
		return true
	})
	return b.String(), err
}

var matchTests = []struct{ source, flags, subject, want string }{
	// Groups are numbered from the left, named or not.
	{`(?P<a>x)(y)(?<b>z)(?'c'w)`, "", "xyzw", "<xyzw|x|y|z|w>"},
	{`(?P<a>.)(.)\2\1`, "", "abba abab", "<abba|a|b>"},
	{`(?<q>['"]).*?(?P=q)`, "", `"a'b" 'c'`, `<"a'b"|"><'c'|'>`},
	{`(?<q>.)\k<q>\k{q}\k'q'\g{q}\g1\g{-1}`, "", "aaaaaaa", "<aaaaaaa|a>"},
	{`(a)\g{1}0`, "", "aa0", "<aa0|a>"},
	{`(a)|(b)`, "", "ab", "<a|a|-><b|-|b>"},
	{`(?:(a)|b)+`, "", "ab", "<ab|a>"},
	{`(<)?x(?(1)>|;)`, "", "<x> x; x>", "<<x>|<><x;|->"},
	{`(?<o><)?x(?(<o>)>)`, "", "<x> x", "<<x>|<><x|->"},
	{`(?(?=a)(ab)|(c))(d)`, "", "abd cd", "<abd|ab|-|d><cd|-|c|d>"},

	// Anchors.
	{`a$`, "", "a\na\n", "<a>"},
	{`a\z`, "", "a\n", ""},
	{`^a`, "", "a\na", "<a>"},
	{`^.*$`, "m", "a\n\nb\n", "<a><><b>"},
	{`^`, "m", "", "<>"},
	{`\Ga`, "", "aaba", "<a><a>"},
	{`\bid\b`, "", "注文id番 idle", "<id>"},
	{`\Bd`, "", "id éd", "<d>"},

	// Classes.
	{`\d+`, "", "12３４", "<12>"},
	{`\w+`, "", "a_1é語", "<a_1>"},
	{`\s+`, "", " \t\v\u3000\u00a0", "< \t\v>"},
	{`\h+`, "", "\n \t\u3000\n", "< \t\u3000>"},
	{`\v+`, "", " \n\v\r ", "<\n\v\r>"},
	{`[\H]+`, "", "a b", "<a><b>"},
	{`\W`, "i", "sk-SK", "<->"},
	{`[^\W\d]+`, "i", "ask1Me", "<ask><Me>"},
	{`[[:alpha:][:digit:]]+`, "", "a1é-", "<a1>"},
	{`[[:^alpha:]]+`, "i", "ks12", "<12>"},
	{`[[:punct:]]+`, "", "a$+`~。", "<$+`~>"},
	{`[[:upper:]]+`, "i", "aB", "<aB>"},
	{`[[:^ascii:]]+`, "i", "ask語", "<語>"},
	{`[]a]+`, "", "]a", "<]a>"},
	{`[^]a]+`, "", "]ab", "<b>"},
	{`[a-c-[b]]`, "", "b] -]", "<b]><-]>"},
	{`[\w-.]+`, "", "a-b.c,", "<a-b.c>"},
	{`[a-]+`, "", "a-b", "<a->"},
	{`[\b]`, "", "b\b", "<\b>"},
	{`[ぁ-ん]+`, "", "あア", "<あ>"},
	{`\p{Katakana}+\p{^L}\PL`, "", "あアイ12", "<アイ12>"},
	{`\p{L&}+`, "", "aB語", "<aB>"},

	// Characters.
	{`\x41\x{3042}\101\12\cA\e\0`, "", "AあA\n\x01\x1b\x00", "<AあA\n\x01\x1b\x00>"},
	{`\_\<\語\/`, "", "_<語/", "<_<語/>"},
	{`\Qa.b\E+`, "", "a.bb axb", "<a.bb>"},
	{`a{x}b{`, "", "a{x}b{", "<a{x}b{>"},
	{`\R`, "", "\r\n\n", "<\r\n><\n>"},
	{`.`, "", "日\n😀", "<日><😀>"},
	{`.\N`, "s", "\na", "<\na>"},

	// Flags.
	{`é`, "i", "É", "<É>"},
	{"a b # c\n [ ]\\ d+ ?", "x", "ab  dd", "<ab  d>"},
	{`(a(?i)b|c)d`, "", "aBd Cd CD", "<aBd|aB><Cd|C>"},
	{`(?-i:a)b`, "i", "AB aB", "<aB>"},
	{`(?s:.).`, "", "\n\na", "<\na>"},
	{`a(?#note)+`, "", "aa", "<aa>"},

	// Repeats and assertions.
	{`a++a`, "", "aaa", ""},
	{`(?>a|ab)c`, "", "abc ac", "<ac>"},
	{`a{2,3}?`, "", "aaaaa", "<aa><aa>"},
	{`(?<=(語))x(?=(é))`, "", "語xé語xé", "<x|語|é><x|語|é>"},

	// Empty matches.
	{``, "", "a語", "<><><>"},
	{`a*`, "", "baac", "<><aa><><>"},
	{`|a`, "", "aa", "<><a><><a><>"},
	{`\w??`, "", "a", "<><a><>"},
}

// A subject or a pattern may hold bytes that are not UTF-8.
var byteTests = []struct{ source, flags, subject, want string }{
	{`.`, "", "\xff語\xe8\xaa\x00", "<\xff><語><\xe8><\xaa><\x00>"},
	{`(?<=(.))b`, "", "語\xe8b\xffb", "<b|\xe8><b|\xff>"},
	{`\xff`, "", "\xfe\xff\ufffd", "<\xff>"},
	{"\xfe", "", "\xfe\xff\ufffd", "<\xfe>"},
}

func TestMatches(t *testing.T) {
	for _, test := range append(byteTests, matchTests...) {
		got, err := matches(t.Context(), test.source, test.flags, test.subject)
		if err != nil || got != test.want {
			t.Errorf("%q =~ /%s/%s: got %q, %v; want %q", test.subject, test.source, test.flags, got, err, test.want)
		}
	}
}

var errorTests = []struct{ source, want string }{
	{`(a`, `bad pattern /(a/: a "(" is never closed`},
	{`a)`, `closes nothing`},
	{`[a`, `"[" is never closed`},
	{`[a-`, `"[" is never closed`},
	{`*a`, `follows nothing`},
	{`a**`, `follows nothing`},
	{`a{3,2}`, `wrong order`},
	{`a{99999999999999999999}`, `over the limit of 65535`},
	{`[z-a]`, `runs backwards`},
	{`[[:nope:]]`, `no class [:nope:]`},
	{`[:alpha:]`, `as in [[:alpha:]]`},
	{`a\`, `ends in a backslash`},
	{`\y`, `\y is unknown`},
	{`\u3042`, `\x{3042}`},
	{`\x{110000}`, `no character has the code`},
	{`(a)\2`, `group 2, which does not exist`},
	{`\k<n>`, `group n, which does not exist`},
	{`(?<n>a)(?<n>b)`, `two groups are called "n"`},
	{`(a(?R))`, `recursive patterns are not supported`},
	{`a\Kb`, `\K is not supported`},
	{`(*FAIL)`, `verbs`},
	{`(?|a)`, `"(?|" begins no kind of group`},
	{`\p{Nope}`, `Nope`},
	{strings.Repeat("(", 251) + strings.Repeat(")", 251), `nested more than 250 deep`},
	{strings.Repeat("a", maxSource+1), `aaa.../: it has 65537 bytes`},
}

func TestBadPatternsNameTheirFault(t *testing.T) {
	for _, test := range errorTests {
		if _, err := Compile(test.source, 0); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v, want %q", show(test.source), err, test.want)
		}
	}
}

func TestNames(t *testing.T) {
	p, err := Compile(`(?P<a>x)(y)(?:(?<b>z))`, 0)
	if err != nil {
		t.Fatal(err)
	}
	if got := strings.Join(p.Names(), ","); got != ",a,,b" {
		t.Errorf("got %q", got)
	}
}

const endless = `^(a+)+\1b$`

var endlessSubject = strings.Repeat("a", 60) + "cb"

func TestRunawayPatternsFail(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("ab", 1<<20)
	for _, test := range []struct{ source, subject, want string }{
		{endless, endlessSubject, "backtracks too much"},
		{`^(?:(a)|(b))*$`, long, "needs too much memory"},
		{`^(?:(?=(.)*).)*$`, long[:50000], "backtracks too much"},
	} {
		_, err := matches(t.Context(), test.source, "", test.subject)
		if err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("/%s/: got %v, want %q", test.source, err, test.want)
		}
	}
}

func TestContextInterrupts(t *testing.T) {
	stop := errors.New("time is up")
	t.Run("deadline", func(t *testing.T) {
		ctx, cancel := context.WithTimeoutCause(t.Context(), 10*time.Millisecond, stop)
		defer cancel()
		if _, err := matches(ctx, endless, "", endlessSubject); !errors.Is(err, stop) {
			t.Errorf("got %v", err)
		}
	})
	t.Run("cancel", func(t *testing.T) {
		ctx, cancel := context.WithCancelCause(t.Context())
		defer time.AfterFunc(10*time.Millisecond, func() { cancel(stop) }).Stop()
		if _, err := matches(ctx, endless, "", endlessSubject); !errors.Is(err, stop) {
			t.Errorf("got %v", err)
		}
	})
	t.Run("between matches", func(t *testing.T) {
		ctx, cancel := context.WithCancelCause(t.Context())
		p, _ := Compile("a", 0)
		seen := 0
		err := p.Each(ctx, "aaa", func([]int) bool { seen++; cancel(stop); return true })
		if !errors.Is(err, stop) || seen != 1 {
			t.Errorf("got %v after %d matches", err, seen)
		}
	})
}

func TestCacheIsSharedAndBounded(t *testing.T) {
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			for i := range 1500 {
				want := fmt.Sprint("n", i)
				if got, err := matches(t.Context(), want+`\b`, "", want); err != nil || got != "<"+want+">" {
					t.Errorf("got %q, %v for %s", got, err, want)
				}
			}
		})
	}
	wg.Wait()
	if n := len(compiled.entries); n > cacheBudget/entryCost {
		t.Errorf("the cache holds %d patterns", n)
	}
	first, _ := Compile("same", 0)
	if again, _ := Compile("same", 0); again != first {
		t.Error("a pattern was compiled twice")
	}
	if other, _ := Compile("same", IgnoreCase); other == first {
		t.Error("the cache ignores flags")
	}
}

func FuzzPattern(f *testing.F) {
	for _, test := range append(byteTests, matchTests...) {
		f.Add(test.source, uint8(ParseFlags(test.flags)), test.subject)
	}
	for _, test := range errorTests[:len(errorTests)-2] {
		f.Add(test.source, uint8(0), "a")
	}
	f.Fuzz(func(t *testing.T, source string, flags uint8, subject string) {
		p, err := compile(source, Flags(flags))
		if err != nil {
			return
		}
		if got := len(p.plain.GetGroupNumbers()); got != len(p.names) {
			t.Fatalf("regexp2 counts %d groups, the translator %d", got, len(p.names))
		}
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		end, count := 0, 0
		err = p.Each(ctx, subject, func(spans []int) bool {
			for i := 0; i < len(spans); i += 2 {
				if spans[i] > spans[i+1] || spans[i+1] > len(subject) {
					t.Fatalf("bad spans %v", spans)
				}
			}
			if count++; spans[0] < end || count > 2*len(subject)+1 {
				t.Fatalf("match %d at %v does not move on from %d", count, spans, end)
			}
			end = spans[1]
			return true
		})
		if err != nil && ctx.Err() == nil && !strings.Contains(err.Error(), "too much") {
			t.Fatal(err)
		}
	})
}

// The time for each byte should be the same at both sizes.
func BenchmarkEach(b *testing.B) {
	for _, source := range []string{`(\w+)=(.)`, `\d*`, `(?m)^\w+`} {
		for _, lines := range []int{10_000, 100_000} {
			b.Run(fmt.Sprintf("%s/%d", source, lines), func(b *testing.B) {
				p, _ := Compile(source, 0)
				subject := strings.Repeat("key=語\n", lines)
				b.SetBytes(int64(len(subject)))
				for b.Loop() {
					if err := p.Each(b.Context(), subject, func([]int) bool { return true }); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
