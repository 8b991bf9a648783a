// Command man writes a man page for each of bose's commands, from its help.
//
//	man FOLDER VERSION
package main

import (
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
	"github.com/spf13/pflag"

	"github.com/bose-workflow/bose/internal/classic"
	"github.com/bose-workflow/bose/internal/cli"
)

const files = `# FILES
**/etc/bose/db.ini**
: The settings.

**/var/lib/bose**
: The store, unless the settings name another.

**/usr/share/doc/bose**
: The manual. Start with README.md.`

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: man FOLDER VERSION")
	}
	if err := write(os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func write(dir, version string) error {
	root := cli.Commands()
	root.DisableAutoGenTag = true
	escapeHelp(root)
	root.Long = root.Short + ".\n\n" + files
	if err := doc.GenManTree(root, &doc.GenManHeader{Source: "BOSE " + version, Manual: "BOSE"}, dir); err != nil {
		return err
	}
	for _, name := range classic.Names() {
		if err := os.WriteFile(filepath.Join(dir, name.Link+".1"), []byte(".so man1/bose-"+name.Command+".1\n"), 0o644); err != nil {
			return err
		}
	}
	return nil
}

var markup = regexp.MustCompile(`[\\*_<>\[\]]`)

// escapeHelp keeps the help as it is typed, since cobra reads it as Markdown.
func escapeHelp(cmd *cobra.Command) {
	escape := func(text string) string { return markup.ReplaceAllString(text, `\$0`) }
	paragraphs := strings.Split(cmd.Long, "\n\n")
	for i, paragraph := range paragraphs {
		paragraphs[i] = escape(paragraph)
		if strings.Contains(paragraph, "  ") { // a table, or an indented example
			paragraphs[i] = "```\n" + paragraph + "\n```"
		}
	}
	cmd.Long = strings.Join(paragraphs, "\n\n")
	cmd.LocalNonPersistentFlags().VisitAll(func(flag *pflag.Flag) { flag.Usage = escape(flag.Usage) })
	for _, sub := range cmd.Commands() {
		escapeHelp(sub)
	}
}
