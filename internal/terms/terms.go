// Package terms decides what a process is found by: which tags are allowed, what is kept of
// a start's data, and when two texts count as the same. It keeps passwords out of all three.
package terms

import (
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/secret"
)

const (
	// longestValue is the most characters in a text of a start's data that can be searched for.
	longestValue = 100
	// mostValues is how many values of one start's data can be searched for.
	mostValues = 32
	// keptBytes is how much of a start's data is kept, give or take the names of its members.
	keptBytes = 32 << 10
)

// Fold gives the form in which texts are compared: without letter case, full-width forms, and spaces at the ends.
func Fold(text string) string {
	folded := strings.ToLower(strings.ToUpper(strings.TrimSpace(norm.NFKC.String(strings.ToValidUTF8(text, "\uFFFD")))))
	if len(folded) <= model.MaxIDLength {
		return folded
	}
	return fmt.Sprintf("%.*s", model.MaxIDLength, folded)
}

// CheckTag refuses a tag that cannot be stored, or that seems to hold a password. The value may be empty.
func CheckTag(tag model.Tag) error {
	if err := model.CheckID("tag's name", tag.Name); err != nil {
		return err
	}
	if strings.Contains(tag.Name, "=") {
		return fmt.Errorf("the tag's name %q holds =: leave that out", tag.Name)
	}
	if tag.Value == "" {
		return nil
	}
	if secret.IsPasswordName(tag.Name) || len(tag.Value) < 1000 && secret.Mask(nil).Clip(tag.Value, 4000) != tag.Value {
		return fmt.Errorf("the tag %q looks like a password, and every viewer sees tags: give it another name or value", tag.Name)
	}
	return model.CheckID("value of the tag "+tag.Name, tag.Value)
}

// CheckStartTags is CheckTag for those of a start, each of which needs a value and a name of its own.
func CheckStartTags(tags []model.Tag) error {
	if len(tags) > model.MaxTags {
		return fmt.Errorf("there are %d tags: give at most %d", len(tags), model.MaxTags)
	}
	for i, tag := range tags {
		if err := CheckTag(tag); err != nil {
			return err
		}
		if tag.Value == "" || slices.ContainsFunc(tags[:i], func(earlier model.Tag) bool { return earlier.Name == tag.Name }) {
			return fmt.Errorf("the tag %q is empty, or given twice: give it one value", tag.Name)
		}
	}
	return nil
}

// StartData is what is kept of a start's data until its process is purged.
type StartData struct {
	JSON  string   // with its passwords masked, and large parts left out
	Terms []string // the short texts and numbers at its top, folded, each once
}

// OfStart takes a start's data, which is valid JSON or "".
func OfStart(data string) (kept StartData) {
	data = strings.TrimSpace(data)
	if data == "" {
		return kept
	}
	if len(data) > keptBytes {
		data = shorten(data)
	}
	kept.JSON = secret.Mask(nil).JSON(data)
	if !isContainer(kept.JSON) {
		kept.add(kept.JSON)
		return kept
	}
	for _, value := range members(kept.JSON) {
		if len(kept.Terms) == mostValues {
			break
		}
		kept.add(value)
	}
	return kept
}

func (d *StartData) add(value string) {
	text := value
	switch first := value[0]; {
	case first == '"':
		_ = json.Unmarshal([]byte(value), &text) // the JSON is valid
	case first != '-' && (first < '0' || first > '9'):
		return
	}
	if utf8.RuneCountInString(text) > longestValue || strings.Contains(text, secret.Stars) || strings.HasPrefix(text, leftOut) {
		return
	}
	term := Fold(text)
	if term != "" && !slices.Contains(d.Terms, term) {
		d.Terms = append(d.Terms, term)
	}
}

func isContainer(value string) bool { return value[0] == '{' || value[0] == '[' }

// members visits the values at the top of an object or an array. An object's have their name and a colon beside them.
func members(container string) iter.Seq2[string, string] {
	return func(yield func(label, value string) bool) {
		decoder := json.NewDecoder(strings.NewReader(container))
		_, _ = decoder.Token() // the bracket
		for decoder.More() {
			var label []byte
			if container[0] == '{' {
				name, _ := decoder.Token() // a fault here fails Decode too
				label, _ = json.Marshal(name)
				label = append(label, ':')
			}
			var value json.RawMessage
			if decoder.Decode(&value) != nil || !yield(string(label), string(value)) {
				return
			}
		}
	}
}

// leftOut starts the text that stands for a part which is not kept.
const leftOut = "[left out: "

func standIn(size int) string { return fmt.Sprintf(`"%s%d bytes]"`, leftOut, size) }

// shorten keeps the small members at the top of large data, as far as they fit.
func shorten(data string) string {
	const small = 1 << 10
	if !isContainer(data) {
		return standIn(len(data))
	}
	var kept []string
	size, read := 0, 0
	for label, value := range members(data) {
		whole := len(label) + len(value) + 1
		if len(value) > small {
			value = standIn(len(value))
		}
		size += len(label) + len(value) + 1
		if size > keptBytes {
			kept = append(kept, map[byte]string{'{': `"...":`}[data[0]]+standIn(len(data)-read))
			break
		}
		kept, read = append(kept, label+value), read+whole
	}
	return data[:1] + strings.Join(kept, ",") + data[len(data)-1:]
}
