package spelling

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"sync"
)

// A phrase is a Japanese form, with what gives the English for its groups.
type phrase struct {
	pattern *regexp.Regexp
	english func(m []string) string
}

var (
	// yearBefore gives the year before the first of each era.
	yearBefore = map[string]int{"令和": 2018, "平成": 1988, "昭和": 1925}

	// JapaneseWords gives the English for a word for a day or a time.
	JapaneseWords = map[string]string{
		"今日": "today", "本日": "today", "明日": "tomorrow", "昨日": "yesterday", "正午": "noon",
		"月": "mon", "火": "tue", "水": "wed", "木": "thu", "金": "fri", "土": "sat", "日": "sun",
	}
	japaneseUnits = map[string]string{
		"年": "years", "か月": "months", "ヶ月": "months", "カ月": "months", "週間": "weeks",
		"営業日": "business days", "日": "days", "時間": "hours", "分": "minutes", "秒": "seconds",
	}
)

var japanesePhrases = sync.OnceValue(func() []phrase {
	const count = `(\d+)(年|[かヶカ]月|週間|営業日|日|時間|分|秒)`
	counts := regexp.MustCompile(count)
	return []phrase{
		{regexp.MustCompile(`(令和|平成|昭和) ?(\d{1,2}|元)年`), func(m []string) string {
			return fmt.Sprint(yearBefore[m[1]]+Atoi(strings.Replace(m[2], "元", "1", 1)), "年")
		}},
		{regexp.MustCompile(`(?:(\d+)年 ?)?(\d+)月 ?(\d+)日の?`), func(m []string) string {
			if m[1] == "" {
				return m[2] + "/" + m[3] + " "
			}
			return m[1] + "-" + m[2] + "-" + m[3] + " "
		}},
		{regexp.MustCompile(`^((?:` + count + `)+)(後|前)の?`), func(m []string) string {
			sign := map[string]string{"後": "+", "前": "-"}[m[4]]
			return sign + replaceGroups(counts, m[1], func(c []string) string { return c[1] + " " + japaneseUnits[c[2]] + " " })
		}},
		{regexp.MustCompile(`(午前|午後)? ?(\d+)(?:時(?:(半)|(\d+)分(?:(\d+)秒)?)?)`), func(m []string) string {
			minute := cmp.Or(strings.Replace(m[3], "半", "30", 1), m[4])
			return fmt.Sprintf(" %s:%02s:%02s ", japaneseHour(m[1], m[2]), minute, m[5])
		}},
		{regexp.MustCompile(`(午前|午後) ?(\d+):`), func(m []string) string { return " " + japaneseHour(m[1], m[2]) + ":" }},
		{Patterns().JapaneseWeekday, func(m []string) string { return " " + JapaneseWords[m[1]+m[2]] + " " }},
		{regexp.MustCompile(`(今日|本日|明日|昨日|正午)の?`), func(m []string) string { return " " + JapaneseWords[m[1]] + " " }},
	}
})

// fromJapanese rewrites the dates, times of day and amounts in text as English ones.
func fromJapanese(text string) string {
	for _, p := range japanesePhrases() {
		text = replaceGroups(p.pattern, text, p.english)
	}
	return text
}

// japaneseHour gives the hour on a 24-hour clock. People disagree about 午前12時
// and 午後12時, so those stay as they are, and cannot be read.
func japaneseHour(half, hour string) string {
	switch n := Atoi(hour); {
	case half == "" || half == "午前" && n < 12 || half == "午後" && n > 12:
		return hour
	case half == "午後" && n < 12:
		return fmt.Sprint(n + 12)
	}
	return half + hour
}

func replaceGroups(pattern *regexp.Regexp, text string, replace func(m []string) string) string {
	return pattern.ReplaceAllStringFunc(text, func(match string) string { return replace(pattern.FindStringSubmatch(match)) })
}
