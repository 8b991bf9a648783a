package upkeep

import (
	"context"
	"fmt"
	"os"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/transfer"
)

// Copied describes a store that has moved to another database.
type Copied struct {
	From       string           `json:"from"`
	To         string           `json:"to"`
	Tables     []transfer.Table `json:"tables"`
	LeftBehind []string         `json:"left_behind"` // the application's own tables
}

// Copy moves a stopped store, whole, to an empty database.
func Copy(ctx context.Context, from, to *config.Config, progress ops.Progress) (Copied, error) {
	source, err := openSource(ctx, from)
	if err != nil {
		return Copied{}, err
	}
	defer source.Close()
	target, err := store.Create(ctx, to, store.Options{Copying: true})
	if err != nil {
		return Copied{}, err
	}
	defer target.Close()
	result, err := transfer.Move(ctx, source, target, progress.Report)
	return Copied{from.DB.String(), to.DB.String(), result.Tables, append([]string{}, result.LeftBehind...)}, err
}

// CancelCopy lets the source of an unfinished copy be used again.
func CancelCopy(ctx context.Context, from *config.Config) error {
	source, err := openSource(ctx, from)
	if err != nil {
		return err
	}
	defer source.Close()
	return transfer.Cancel(ctx, source)
}

func openSource(ctx context.Context, settings *config.Config) (*store.Store, error) {
	if settings.DB.Driver == config.SQLite { // opening a mistyped path would make an empty store
		if _, err := os.Stat(settings.DB.Path); err != nil {
			return nil, fmt.Errorf("there is no store to copy: %w", err)
		}
	}
	return store.Open(ctx, settings, store.Options{Copying: true})
}
