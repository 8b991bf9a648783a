package model

// A SourceFile is one of the files from which a script was compiled.
type SourceFile struct {
	Name string `json:"name"`
	Text string `json:"text"`
}
