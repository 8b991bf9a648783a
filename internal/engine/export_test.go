package engine

// Signatures gives each of the engine's functions as its errors spell it.
func Signatures() (list []string) {
	for _, f := range functions() {
		list = append(list, f.signature)
	}
	return list
}
