package secret

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"html"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

const (
	// shortestMasked is the length below which a value would be found in ordinary words.
	shortestMasked = 6
	// shortestQuoted is how much of a value tells that a text quotes a part of it.
	shortestQuoted = 16
)

// A Mask puts placeholders in place of the values of secrets. The zero Mask
// changes nothing. It can travel as JSON.
type Mask []Form

// A Form is one way in which a secret's value may be written.
type Form struct {
	Name string
	Text []byte
}

// placeholder gives what is shown in place of the form.
func (f Form) placeholder() string {
	if f.Name == "" {
		return Stars
	}
	return Placeholder(f.Name)
}

// add takes in a value, and the forms that programs and services commonly echo it in.
func (m *Mask) add(name, value string) {
	if len(value) < shortestMasked {
		return
	}
	goJSON, _ := json.Marshal(value) // any string can be written
	goQuoted := strconv.Quote(value)
	forms := []string{
		value, strings.Join(strings.Fields(value), " "), hex.EncodeToString([]byte(value)),
		URL.inner(value), url.QueryEscape(value), url.PathEscape(value),
		JSON.inner(value), strings.ReplaceAll(JSON.inner(value), "/", `\/`), string(goJSON[1 : len(goJSON)-1]), goQuoted[1 : len(goQuoted)-1],
		Shell.inner(value), SQL.inner(value), XML.inner(value), html.EscapeString(value), passwordIn(value),
	}
	for _, alphabet := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		forms = append(forms, alphabet.EncodeToString([]byte(value)))
		// Inside longer text, a value's whole groups of three bytes may start at any of three places.
		for skip := range 3 {
			if whole := (len(value) - skip) / 3 * 3; whole >= 6 {
				forms = append(forms, alphabet.EncodeToString([]byte(value[skip:skip+whole])))
			}
		}
	}
	for _, form := range forms {
		m.addForm(name, form)
	}
	// What is secret in a URL with no password, such as a webhook's, is its path or its query.
	u, err := url.Parse(value)
	if err != nil || u.Host == "" || u.User != nil {
		return
	}
	for _, part := range []string{strings.TrimPrefix(u.EscapedPath(), "/"), u.RawQuery} {
		if len(part) >= shortestQuoted {
			m.addForm(name, part)
			m.addForm(name, strings.ReplaceAll(part, "/", `\/`))
		}
	}
}

func (m *Mask) addForm(name, form string) {
	if len(form) >= shortestMasked {
		m.addOnce(Form{name, []byte(form)})
	}
}

func (m *Mask) addOnce(form Form) {
	if !slices.ContainsFunc(*m, func(f Form) bool { return bytes.Equal(f.Text, form.Text) }) {
		*m = append(*m, form)
	}
}

// Text masks each whole value in text.
func (m Mask) Text(text string) string {
	var found Mask
	for _, form := range m {
		if strings.Contains(text, string(form.Text)) {
			found = append(found, form)
		}
	}
	if len(found) == 0 {
		return text
	}
	// Of two forms that start at one place, the replacer takes the first.
	slices.SortStableFunc(found, func(a, b Form) int { return cmp.Compare(len(b.Text), len(a.Text)) })
	var pairs []string
	for _, form := range found {
		pairs = append(pairs, string(form.Text), form.placeholder())
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// Bytes is [Mask.Text] for bytes.
func (m Mask) Bytes(output []byte) []byte {
	if len(m) == 0 || len(output) == 0 {
		return output
	}
	return []byte(m.Text(string(output)))
}

// Piece is [Mask.Bytes] for an output that may have been clipped, so that a cut
// may have gone through a value at either end.
func (m Mask) Piece(output []byte, clipped bool) []byte {
	output = m.Bytes(output)
	if !clipped {
		return output
	}
	var head, tail Form // the longest pieces at the two ends
	for _, form := range m {
		for n := min(len(form.Text), len(output)); n >= shortestMasked; n-- {
			if n > len(head.Text) && bytes.HasSuffix(form.Text, output[:n]) {
				head = Form{form.Name, output[:n]}
			}
			if n > len(tail.Text) && bytes.HasSuffix(output, form.Text[:n]) {
				tail = Form{form.Name, form.Text[:n]}
			}
		}
	}
	if head.Text != nil {
		output = append([]byte(head.placeholder()), output[len(head.Text):]...)
	}
	if rest, cut := bytes.CutSuffix(output, tail.Text); cut && tail.Text != nil {
		output = slices.Concat(rest, []byte(tail.placeholder()))
	}
	return output
}

// Message is [Mask.Text] for an error's message, which may quote only the start of a value.
func (m Mask) Message(text string) string {
	text = m.Text(text)
	for _, form := range m {
		if len(form.Text) <= shortestQuoted {
			continue
		}
		pieces := strings.Split(text, string(form.Text[:shortestQuoted]))
		for i := 1; i < len(pieces); i++ {
			pieces[i] = withoutStart(pieces[i], form.Text[shortestQuoted:])
		}
		text = strings.Join(pieces, form.placeholder())
	}
	return text
}

// withoutStart drops as much of text as agrees with start.
func withoutStart(text string, start []byte) string {
	n := 0
	for n < len(text) && n < len(start) && text[n] == start[n] {
		n++
	}
	return text[n:]
}

// Error gives err, wrapped if its message needs masking.
func (m Mask) Error(err error) error {
	if err == nil || len(m) == 0 {
		return err
	}
	message := m.Message(err.Error())
	if message == err.Error() {
		return err
	}
	return maskedError{err, message}
}

type maskedError struct {
	cause   error
	message string
}

func (e maskedError) Error() string { return e.message }
func (e maskedError) Unwrap() error { return e.cause }
