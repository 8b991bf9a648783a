package history

import (
	"bytes"
	"encoding/hex"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/bose-workflow/bose/internal/model"
)

var storedEntries = []model.Entry{
	{At: time.Date(2027, 4, 1, 9, 0, 0, 1000, time.UTC), Kind: model.StepWait, Wait: model.WaitTimer, Subprocess: "main", Label: "納期", Line: 300,
		For: &model.Wait{Kind: model.WaitTimer}},
	{At: time.Date(2027, 4, 1, 8, 0, 0, 0, time.UTC), Kind: model.StepJoin, Others: []string{"a", ""}},
}

// These are storedEntries in each format, which every later release must read. In format 1 the wait is the word "until".
const (
	storedPart1 = "011a028290e5b19bc4b506ac02046d61696e06e7b48de69c9f05756e74696c00190081909de91a0000000002016100"
	storedPart2 = "029a028290e5b19bc4b506ac020006e7b48de69c9f027b7d00190081909de91a0000000002016100"
)

func TestAStoredLogStillReads(t *testing.T) {
	equal(t, "the bytes", hex.EncodeToString(packEntries(storedEntries, maxPart)[0]), storedPart2)
	for stored, wait := range map[string]model.Wait{storedPart1: {Subject: "until"}, storedPart2: *storedEntries[0].For} {
		part, _ := hex.DecodeString(stored)
		entries, err := unpackEntries(nil, "order.spl", part)
		if err != nil {
			t.Fatal(err)
		}
		equal(t, "the wait", *entries[0].For, wait)
		entries[0].For = storedEntries[0].For
		equal(t, "the entries", entries, storedEntries)
	}
}

func TestAStartGetsItsLabelFromItsScript(t *testing.T) {
	start := []model.Entry{{At: storedEntries[1].At, Kind: model.StepStart, Subprocess: "main", Label: "order.spl"}}
	part := packEntries(start, maxPart)[0]
	equal(t, "the name is stored", bytes.Contains(part, []byte("order.spl")), false)
	entries, err := unpackEntries(nil, "order.spl", part)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "the entries", entries, start)
}

func FuzzUnpackEntries(f *testing.F) {
	f.Add(packEntries(storedEntries, maxPart)[0])
	f.Add([]byte{logFormat, 1, 0, 0, 0, 0, 0, 0, 0xff, 0xff, 0xff, 0xff, 0x7f})
	f.Fuzz(func(t *testing.T, part []byte) {
		entries, err := unpackEntries(nil, "order.spl", part)
		if err != nil || len(entries) == 0 {
			return
		}
		again, err := unpackEntries(nil, "order.spl", packEntries(entries, 1<<30)[0])
		if err != nil || len(again) != len(entries) {
			t.Fatalf("%d entries came back as %d: %v", len(entries), len(again), err)
		}
	})
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}
