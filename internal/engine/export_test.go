package engine

import "strings"

// Signatures gives each of the engine's functions as its errors spell it.
func Signatures() (list []string) {
	for _, f := range functions() {
		name, _, _ := strings.Cut(f.usage, "(")
		list = append(list, flowLibrary().Describe(name).String())
	}
	return list
}
