package store

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"

	"github.com/bose-workflow/bose/internal/model"
)

func packSources(files []model.SourceFile) ([]byte, error) {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	err := errors.Join(json.NewEncoder(zipped).Encode(files), zipped.Close())
	return packed.Bytes(), err
}

// Sources gives the files of one version of a script, the script's own first.
func (s *Store) Sources(ctx context.Context, name string, version int) (files []model.SourceFile, err error) {
	var packed []byte
	err = s.read(ctx, func(q *query) {
		if !q.first("SELECT sources FROM bose_script WHERE script = ? AND version = ?", name, version).scan(&packed) {
			q.fail(refuse(UnknownVersion, name, "script %q has no version %d", name, version))
		}
	})
	if err != nil || len(packed) == 0 {
		return nil, err
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(packed))
	if err == nil {
		err = json.NewDecoder(unzipped).Decode(&files)
	}
	if err != nil {
		return nil, refuse(Invalid, name, "the stored text of version %d of %s is damaged: %v", version, name, err)
	}
	return files, nil
}
