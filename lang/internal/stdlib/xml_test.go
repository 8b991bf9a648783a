package stdlib

import (
	"testing"

	"github.com/bose-workflow/bose/lang/internal/value"
)

func TestXMLThatFormat1StoredUndecodedIsRestored(t *testing.T) {
	for stored, want := range map[string]string{
		"<?xml version='1.0' encoding='Shift_JIS'?><a>\x95\x5c</a>":         "表",
		"<?xml version='1.0' encoding='Shift_JIS'?><a>表</a>":                "表",
		"<?xml version='1.0' encoding='EUC-JP'?><a>\xc9\xbd\xff</a>":        "表\ufffd",
		"<?xml version='1.0' encoding='ISO-2022-JP'?><a>\x1b$BI=\x1b(B</a>": "表",
	} {
		restored, err := restoreXMLDocument(nil, []value.Value{value.Text(stored)})
		if err != nil {
			t.Fatalf("%q: %v", stored, err)
		}
		if got := restored.(*xmlDocument).tree.Nodes[0].Text(); got != want {
			t.Errorf("%q: got %q, want %q", stored, got, want)
		}
	}
}
