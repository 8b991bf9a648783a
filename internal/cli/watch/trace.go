package watch

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/processes"
	"github.com/bose-workflow/bose/internal/trace"
)

func traceCommand(a *command.App) *cobra.Command {
	var output string
	var full bool
	format := trace.FormatPNG
	cmd := &cobra.Command{
		Use:   "trace PROCESS_ID",
		Short: "Draw what a process has done so far",
		Long: `Draw what a process has done so far as an activity diagram, and print the picture's
path: log.PROCESS_ID.png in $TMPDIR or /tmp, unless -o names a file.`,
		GroupID: command.GroupWatch,
		Example: `  bose trace odr_1
  bose trace odr_1 --full -o odr_1.svg`,
		PreRunE: func(*cobra.Command, []string) error {
			if output == "" {
				return nil
			}
			format = trace.Format(strings.ToLower(strings.TrimPrefix(filepath.Ext(output), ".")))
			if format != trace.FormatPNG && format != trace.FormatSVG && format != trace.FormatDOT {
				return command.Usagef("cannot tell the format of %q: end the name in .png, .svg or .dot", output)
			}
			return nil
		},
		RunE: a.WithOps(func(ctx context.Context, o *ops.Ops, args []string) error {
			picture, err := new(processes.PictureCache).Picture(ctx, o, args[0], format, full)
			if err != nil {
				return err
			}
			path := cmp.Or(output, filepath.Join(cmp.Or(a.Getenv("TMPDIR"), "/tmp"), pictureName(args[0])))
			if err := replaceFile(a.Path(path), picture.Data); err != nil {
				return fmt.Errorf("cannot write %s: %w: name another file with -o", path, err)
			}
			a.Warn(picture.Warnings...)
			return a.Result(struct {
				ID     string       `json:"id"`
				Path   string       `json:"path"`
				Format trace.Format `json:"format"`
			}{args[0], path, format}, nil, path)
		}),
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "write to `FILE`, which ends in .png, .svg or .dot")
	cmd.Flags().BoolVar(&full, "full", false, "unfold long loops and wide fan-outs")
	return cmd
}

// pictureName gives each id a name of its own that stays inside one folder.
func pictureName(id string) string {
	const longest = 255 - len("log..png") // bytes, on every common file system
	name := strings.NewReplacer("%", "%25", "/", "%2F").Replace(id)
	if len(name) > longest {
		hash := fmt.Sprintf("~%.8x", sha256.Sum256([]byte(id)))
		name = strings.ToValidUTF8(name[:longest-len(hash)], "") + hash
	}
	return "log." + name + ".png"
}

// replaceFile renames a new file into place, so that a link there is replaced and
// not followed, and a reader never sees half a file. Its error names no path.
func replaceFile(path string, data []byte) error {
	file, err := os.OpenFile(filepath.Join(filepath.Dir(path), ".bose-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err == nil {
		defer os.Remove(file.Name())
		_, err = file.Write(data)
		err = cmp.Or(err, file.Close())
		if err == nil {
			err = os.Rename(file.Name(), path)
		}
	}
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	if e, ok := errors.AsType[*os.LinkError](err); ok {
		return e.Err
	}
	return err
}
