package secret

import (
	"encoding/json"
	"slices"
	"strings"
)

// JSON masks m's values in valid JSON, and puts [Stars] in place of its passwords: each value under a password's
// name, that text wherever else it stands, and whatever looks like a password in a text. It changes nothing else.
func (m Mask) JSON(text string) string {
	found := slices.Clone(m)
	masked := maskJSON(text, m, &found)
	if len(found) == len(m) {
		return masked
	}
	return maskJSON(text, found, new(Mask))
}

// maskJSON applies known, and adds to found the texts that it meets under passwords' names.
func maskJSON(rest string, known Mask, found *Mask) string {
	var out strings.Builder
	for {
		before, literal, after := cutString(rest)
		out.WriteString(before)
		if literal == "" {
			return out.String()
		}
		rest = after
		value, isName := strings.CutPrefix(strings.TrimLeft(after, " \t\r\n"), ":")
		switch {
		case !isName:
			out.WriteString(known.maskLiteral(literal))
		case IsPasswordName(unquote(literal)):
			var hidden json.RawMessage
			decoder := json.NewDecoder(strings.NewReader(value))
			_ = decoder.Decode(&hidden) // the JSON is valid
			found.AddGuess(unquote(string(hidden)))
			out.WriteString(literal + `:"` + Stars + `"`)
			rest = value[decoder.InputOffset():]
		default:
			out.WriteString(literal)
		}
	}
}

// cutString cuts JSON around its first string, which keeps its quotes.
func cutString(text string) (before, literal, after string) {
	start := strings.IndexByte(text, '"')
	for i := start + 1; start >= 0 && i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return text[:start], text[start : i+1], text[i+1:]
		}
	}
	return text, "", ""
}

// unquote gives the text of a JSON string, and "" for any other value.
func unquote(literal string) (text string) {
	_ = json.Unmarshal([]byte(literal), &text)
	return text
}

func (m Mask) maskLiteral(literal string) string {
	if len(m) == 0 && !strings.ContainsAny(literal, `:= \`) { // every password in a text follows one of these
		return literal
	}
	text := unquote(literal)
	masked := m.Clip(text, 4*len(text)+100)
	if masked == text {
		return literal
	}
	quoted, _ := json.Marshal(masked) // any text can be written
	return string(quoted)
}
