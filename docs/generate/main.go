// Generate writes the parts of the manual that come from the commands themselves. Run it in the module's root:
//
//	go run ./docs/generate          writes docs/reference/commands.md
//	go run ./docs/generate DIR      writes man pages into DIR/man, and shell completions into DIR/completions
//
// It is a program of its own so that dfsctl does not link a Markdown converter.
package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"dfsctl/cli"
	"dfsctl/cli/shell"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "generate:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	switch len(args) {
	case 0:
		return os.WriteFile("docs/reference/commands.md", reference(commands()), 0o644)
	case 1:
		return errors.Join(writeManPages(commands(), filepath.Join(args[0], "man")), writeCompletions(filepath.Join(args[0], "completions")))
	}
	return errors.New("usage: go run ./docs/generate [DIR]")
}

// commands returns every command with its flags, to be described and not run.
func commands() *cobra.Command {
	env := shell.New(shell.Process{Stdout: io.Discard, Stderr: io.Discard})
	root := cli.Root(env)
	env.AddGlobalFlags(root.PersistentFlags())
	return root
}
