package secret

import "fmt"

// A Reader reads the secrets of one operation, such as one try of a request,
// and learns what to mask in its outcome.
type Reader struct {
	Source
	// Limit is the most bytes in a text.
	Limit int
	// Mask holds all that has been read.
	Mask Mask

	// values makes all uses of a secret agree, even while it is being rotated.
	values map[string]string
}

// A group is the text so far of a whole template, or of an encoding in it.
type group struct {
	encoding Encoding
	text     []byte
	// forms gives, for each text that stands for a secret in here, the secret's name.
	forms map[string]string
}

// Read gives the text of a template, with the values that its secrets have now.
func (r *Reader) Read(t Template) (string, error) {
	open := []*group{{forms: map[string]string{}}}
	for kind, text := range t.tokens() {
		var err error
		top := open[len(open)-1]
		switch kind {
		case plain:
			top.text = append(top.text, text...)
		case name:
			err = r.addValue(top, text)
		case opening:
			open = append(open, &group{encoding: Encoding(text), forms: map[string]string{}})
		case closing:
			open = open[:len(open)-1]
			err = r.addEncoded(open[len(open)-1], top)
		case damage:
			err = errDamaged
		}
		if err == nil && len(open[len(open)-1].text) > r.Limit {
			err = fmt.Errorf("with its secrets, a text passes the limit of %d bytes for one string", r.Limit)
		}
		if err != nil {
			return "", err
		}
	}
	return string(open[0].text), nil
}

func (r *Reader) addValue(to *group, name string) (err error) {
	value, known := r.values[name]
	if !known {
		value, err = r.value(name)
		if err != nil {
			return err
		}
		if r.values == nil {
			r.values = map[string]string{}
		}
		r.values[name] = value
		r.Mask.add(name, value)
	}
	to.text, to.forms[value] = append(to.text, value...), name
	return nil
}

func (r *Reader) addEncoded(to, from *group) error {
	encoded, err := from.encoding.Apply(string(from.text))
	if err != nil {
		return fmt.Errorf("a text that holds a secret cannot be encoded as %s: %w", from.encoding, err)
	}
	to.text = append(to.text, encoded...)
	for form, name := range from.forms {
		if from.encoding.mixes() { // so the whole stands for the value
			form = encoded
		} else {
			form = from.encoding.inner(form)
		}
		to.forms[form] = name
		r.Mask.addForm(name, form)
	}
	return nil
}
