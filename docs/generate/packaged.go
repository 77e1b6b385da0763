package main

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/cpuguy83/go-md2man/v2/md2man"
	"github.com/spf13/cobra"

	"dfsctl/cli"
	"dfsctl/cli/shell"
)

func writeManPages(root *cobra.Command, dir string) error {
	for _, cmd := range family(root) {
		var packed bytes.Buffer
		packer := gzip.NewWriter(&packed)
		_, err := packer.Write(md2man.Render(manPage(cmd)))
		if err := cmp.Or(err, packer.Close()); err != nil {
			return err
		}
		if err := write(dir, pageName(cmd)+".1.gz", packed.Bytes()); err != nil {
			return err
		}
	}
	return nil
}

// manPage returns Markdown. Cobra's own pages show a flag's default where its argument belongs, as in --set=[].
func manPage(cmd *cobra.Command) []byte {
	var page bytes.Buffer
	fmt.Fprintf(&page, "%% %q \"1\" \"\" \"dfsctl\" \"dfsctl manual\"\n", strings.ToUpper(pageName(cmd)))
	fmt.Fprintf(&page, "# NAME\n%s - %s\n\n", pageName(cmd), escape(cmd.Short))
	fmt.Fprintf(&page, "# SYNOPSIS\n**%s**\n\n# DESCRIPTION\n%s\n", escape(usage(cmd)), description(cmd))
	define := func(term, meaning string) { fmt.Fprintf(&page, "**%s**\n: %s\n\n", escape(term), meaning) }
	if cmd.HasAvailableSubCommands() {
		page.WriteString("# COMMANDS\n")
		for _, child := range children(cmd) {
			define(pageName(child)+"(1)", escape(child.Short))
		}
	}
	if flags := cmd.NonInheritedFlags(); flags.HasAvailableFlags() {
		page.WriteString("# OPTIONS\n")
		describeFlags(flags, define)
	}
	if flags := cmd.InheritedFlags(); flags.HasAvailableFlags() {
		page.WriteString("# COMMON OPTIONS\n")
		describeFlags(flags, define)
	}
	if cmd.Example != "" {
		fmt.Fprintf(&page, "# EXAMPLES\n%s\n", markdown(cmd.Example))
	}
	page.WriteString("# SEE ALSO\n")
	if cmd.HasParent() {
		fmt.Fprintf(&page, "**%s**(1).\n", pageName(cmd.Parent()))
	}
	page.WriteString("The manual is in /usr/share/doc/dfsctl.\n")
	return page.Bytes()
}

func writeCompletions(dir string) error {
	for _, name := range []string{"bash", "zsh", "fish"} {
		var script bytes.Buffer
		if code := cli.Main([]string{"completion", name}, shell.Process{Stdout: &script, Stderr: os.Stderr, LookupEnv: os.LookupEnv}); code != 0 {
			return fmt.Errorf("`dfsctl completion %s` exited with %d", name, code)
		}
		if err := write(dir, "dfsctl."+name, script.Bytes()); err != nil {
			return err
		}
	}
	return nil
}

func write(dir, name string, content []byte) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, name), content, 0o644)
}
