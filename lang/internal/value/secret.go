package value

import "github.com/bose-workflow/bose/internal/secret"

// SecretType is the type name of a text that holds secrets.
const SecretType = "secret"

// A secretText is a text that refers to secrets. It never changes. Its Text
// shows only their names, so code that has not asked for the values cannot
// leak them.
type secretText struct {
	template Value // a text, so that appending to it takes linear time
}

func (s *secretText) TypeName() string       { return SecretType }
func (s *secretText) Text() string           { return secret.Template(s.template.rawText()).String() }
func (s *secretText) Save() ([]Value, error) { return []Value{s.template}, nil }
func (s *secretText) Size() (int, Native)    { return len(s.template.rawText()), nil }

// Secret makes the value that a template stands for.
func Secret(t secret.Template) Value { return NewNative(&secretText{Text(string(t))}) }

// IsSecret reports whether v is a text that refers to secrets.
func (v Value) IsSecret() bool { return v.bits == uint64(KindNative)<<kindShift && v.secret() != nil }

func (v Value) secret() *secretText {
	s, _ := v.Native().(*secretText)
	return s
}

// Template gives v's text with the references that it holds, if any.
func (v Value) Template() secret.Template {
	if v.IsSecret() {
		return secret.Template(v.secret().template.rawText())
	}
	return secret.Literal(v.Text())
}

// JoinSecret is [Append] for a result that refers to secrets.
func JoinSecret(head Value, tail secret.Template) (joined Value, allocated int) {
	start := Text(string(head.Template()))
	if head.IsSecret() {
		start = head.secret().template
	}
	template, allocated := Append(start, string(tail))
	return NewNative(&secretText{template}), allocated + EntrySize
}

// Reveal gives ordinary text for a text that refers to secrets, and any other value as it is.
func (v Value) Reveal(r *secret.Reader) (Value, error) {
	if !v.IsSecret() {
		return v, nil
	}
	text, err := r.Read(v.Template())
	return Text(text), err
}
