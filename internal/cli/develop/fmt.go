package develop

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/cli/screen"
	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/ops/scripts"
	"github.com/bose-workflow/bose/lang"
)

func fmtCommand(a *command.App) *cobra.Command {
	var check bool
	var encoding string
	cmd := &cobra.Command{
		Use:   "fmt PATH...",
		Short: "Lay scripts out in one style",
		Long: `Lay scripts out in one style, and list those that changed. Only white space changes.
A folder stands for every *.spl file in and below it.`,
		GroupID: command.GroupRun,
		Example: `  bose fmt order.spl
  bose fmt --check flows`,
		RunE: a.WithSettings(func(_ context.Context, settings *config.Config, paths []string) error {
			files, err := scriptFiles(a, paths)
			if err != nil {
				return err
			}
			changed := []string{}
			var failures []error
			for _, file := range files {
				differs, err := formatFile(scripts.Checker{Settings: settings, Encoding: encoding}, file, a.Path(file), !check)
				failures = append(failures, err)
				if differs {
					changed = append(changed, file)
				}
			}
			if check && len(changed) > 0 {
				failures = append(failures, command.WithHints(errors.New("some files are not formatted"), command.Offer("format them", append([]string{"fmt"}, paths...)...)))
			}
			return errors.Join(append(failures, a.Print(changed, nil, func() {
				for _, file := range changed {
					fmt.Fprintln(a.Stdout, screen.Printable(file))
				}
			}))...)
		}),
	}
	cmd.Flags().BoolVar(&check, "check", false, "change nothing, and fail if a file is not formatted")
	command.EncodingFlag(cmd, &encoding)
	return cmd
}

// scriptFiles gives the paths with the scripts under each folder in its place.
func scriptFiles(a *command.App, paths []string) (files []string, err error) {
	for _, path := range paths {
		if !scripts.IsFolder(a.Path(path)) {
			files = append(files, path)
			continue
		}
		names, err := scripts.FilesUnder(a.Path(path))
		if err != nil {
			return nil, err
		}
		if len(names) == 0 {
			return nil, fmt.Errorf("there is no *.spl file under %s", path)
		}
		for _, name := range names {
			files = append(files, filepath.Join(path, name))
		}
	}
	return files, nil
}

// formatFile reports whether formatting changes the file at path, which messages call name. With write, it saves the change.
func formatFile(checker scripts.Checker, name, path string, write bool) (differs bool, err error) {
	text, err := scripts.ReadSource(checker.Settings, path)
	if err != nil {
		return false, err
	}
	formatted, err := lang.Format(name, text, checker.Options(path))
	if err != nil || bytes.Equal(formatted, text) {
		return false, err
	}
	if !write {
		return true, nil
	}
	// The file is replaced whole, so that a crash leaves no half of it. It keeps its mode, and a link to it stays a link.
	target, err := filepath.EvalSymlinks(path)
	if err == nil {
		err = renameio.WriteFile(target, formatted, 0o644, renameio.WithTempDir(filepath.Dir(target)))
	}
	if err != nil {
		return false, fmt.Errorf("cannot save %s: %w", name, err)
	}
	return true, nil
}
