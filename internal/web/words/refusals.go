package words

import (
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/bose-workflow/bose/internal/lazy"
)

// JapaneseRefusals translates the refusals of the operations, which the commands and the API give in English.
// Each key is the format of one, or its beginning. A translation takes every argument as text, by its position.
var JapaneseRefusals = [][2]string{
	{"there is no process %q", "プロセス %[1]s は存在しません。"},
	{"no script %q is registered", "スクリプト %[1]s は登録されていません。"},
	{"script %q has no version %d", "スクリプト %[1]s にバージョン %[2]s はありません。"},
	{"there is no schedule %.200q", "スケジュール %[1]s は存在しません。"},
	{"process %q has ended (%s)", "プロセス %[1]s はすでに終了しています。"},
	{"process %q has no incident: it is %s", "プロセス %[1]s にインシデントはありません。"},
	{"process %q has no subprocess %q", "プロセス %[1]s にサブプロセス %[2]s はありません。"},
	{"process %q has no live subprocess %.60q", "プロセス %[1]s に実行中のサブプロセス %[2]s はありません。"},
	{"process %q has no variable %.60q", "プロセス %[1]s に変数 %[2]s はありません。"},
	{"process %q has not reached its first wait", "プロセス %[1]s はまだ最初の待機に達していないため、変数がありません。"},
	{"the id %q is in use", "ID %[1]s はすでに使われています。"},
	{"nobody holds the lock %q", "ロック %[1]s は誰も保持していません。"},
	{"the mailbox of %q is full", "%[1]s のメールボックスがいっぱいです。あとでもう一度送ってください。"},
	{"there is no status %.40q", "状態 %[1]s はありません。"},
	{"%.40q is no cursor", "%[1]s はページの位置ではありません。一覧の先頭から開き直してください。"},
	{"%.40q is no group of incidents", "%[1]s はインシデントのグループではありません。"},
	{"%.60q is no tag", "%[1]s はタグではありません。名前=値 の形で書いてください。"},
	{"%.60q is no line", "%[1]s は行ではありません。order.spl:12 の形で書いてください。"},
	{"the period ends before it begins", "期間の終わりが始まりより前になっています。"},
	{"a process that is %s cannot be repaired", "終了したプロセスは修復できません。"},
	{"a viewer may not ", "閲覧者にはこの操作ができません。"},
	{"only an admin may %s", "この操作は管理者だけができます。"},
	{"the code does not compile: %v", "コードをコンパイルできません: %[1]s"},
	{"the %s is empty: give 1 to %d characters", "ID または名前が空です。1〜%[2]s 文字で指定してください。"},
	{"the %s %.20q... has %d characters: give at most %d", "ID または名前が %[3]s 文字あります。%[4]s 文字以内にしてください。"},
	{"the %s %q is not valid UTF-8", "%[2]s は正しい UTF-8 ではありません。"},
	{"the %s %q holds the control character %U", "%[2]s に制御文字が含まれています。"},
	{"the %s has %d bytes, and the limit is %d", "%[2]s バイトあり、上限の %[3]s バイトを超えています。"},
}

var (
	verb   = lazy.Regexp(`%[.\d]*[a-zU]`)
	nearby = lazy.Regexp(`\(did you mean (.+)\?\)$`)
)

// refusalPatterns match the messages that the formats give, with a group for each argument.
var refusalPatterns = sync.OnceValue(func() (patterns []*regexp.Regexp) {
	for _, refusal := range JapaneseRefusals {
		format := refusal[0]
		texts, verbs := verb().Split(format, -1), verb().FindAllString(format, -1)
		source := "(?s)^" + regexp.QuoteMeta(texts[0])
		for i, v := range verbs {
			switch v[len(v)-1] {
			case 'q':
				source += `("(?:[^"\\]|\\.)*")`
			case 'd':
				source += `(\d+)`
			default:
				source += `(.+)`
			}
			source += regexp.QuoteMeta(texts[i+1])
		}
		patterns = append(patterns, regexp.MustCompile(source))
	}
	return patterns
})

// Retell translates the refusal of an operation. One that has no translation keeps its English, after a sentence that says what happened.
func (l *Language) Retell(message string) string {
	if l.Tag != "ja" {
		return message
	}
	for i, pattern := range refusalPatterns() {
		found := pattern.FindStringSubmatch(message)
		if found == nil {
			continue
		}
		told := JapaneseRefusals[i][1]
		for n, argument := range found[1:] {
			told = strings.ReplaceAll(told, fmt.Sprintf("%%[%d]s", n+1), argument)
		}
		if near := nearby().FindStringSubmatch(message); near != nil {
			told += "もしかして: " + strings.ReplaceAll(near[1], `" or "`, `"、"`)
		}
		return told
	}
	return "この操作は受け付けられませんでした。理由（英語）: " + message
}
