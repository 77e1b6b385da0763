package main

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// reference returns the page that describes every command.
func reference(root *cobra.Command) []byte {
	var page bytes.Buffer
	page.WriteString("<!-- Written by `go run ./docs/generate`. Change the commands' help, not this page. -->\n\n# Commands\n\n")
	page.WriteString("`dfsctl COMMAND --help` and `man dfsctl-COMMAND` say the same. [scripting.md](scripting.md) has the exit codes.\n\n")
	page.WriteString("| Group | Commands |\n|---|---|\n")
	for _, group := range root.Groups() {
		var links []string
		for _, cmd := range inGroup(root, group) {
			links = append(links, fmt.Sprintf("[%s](#%s)", cmd.Name(), strings.ToLower(pageName(cmd))))
		}
		fmt.Fprintf(&page, "| %s | %s |\n", strings.TrimSuffix(group.Title, ":"), strings.Join(links, ", "))
	}
	page.WriteString("\nEvery command takes these flags.\n")
	writeFlags(&page, root.PersistentFlags())
	for _, group := range root.Groups() {
		fmt.Fprintf(&page, "\n## %s\n", strings.TrimSuffix(group.Title, ":"))
		for _, top := range inGroup(root, group) {
			for _, cmd := range family(top) {
				writeCommand(&page, cmd)
			}
		}
	}
	return page.Bytes()
}

// children leaves out the commands that are hidden.
func children(cmd *cobra.Command) []*cobra.Command {
	return slices.DeleteFunc(slices.Clone(cmd.Commands()), func(child *cobra.Command) bool { return !child.IsAvailableCommand() })
}

func inGroup(root *cobra.Command, group *cobra.Group) []*cobra.Command {
	return slices.DeleteFunc(children(root), func(cmd *cobra.Command) bool { return cmd.GroupID != group.ID })
}

// family lists cmd, and all below it.
func family(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, child := range children(cmd) {
		all = append(all, family(child)...)
	}
	return all
}

// pageName is the name of a command's man page, and of its anchor.
func pageName(cmd *cobra.Command) string { return strings.ReplaceAll(cmd.CommandPath(), " ", "-") }

func writeCommand(page *bytes.Buffer, cmd *cobra.Command) {
	fmt.Fprintf(page, "\n### %s\n\n```\n%s\n```\n\n%s", cmd.CommandPath(), usage(cmd), description(cmd))
	writeFlags(page, cmd.NonInheritedFlags())
	if cmd.Example != "" {
		page.WriteString("\n" + markdown(cmd.Example))
	}
}

func writeFlags(page *bytes.Buffer, flags *pflag.FlagSet) {
	if !flags.HasAvailableFlags() {
		return
	}
	page.WriteString("\n| Flag | Does |\n|---|---|\n")
	cell := strings.NewReplacer("|", `\|`).Replace
	describeFlags(flags, func(spelling, meaning string) { fmt.Fprintf(page, "| `%s` | %s |\n", cell(spelling), cell(meaning)) })
}

// describeFlags gives each flag as it is typed, and its meaning as one line of Markdown.
func describeFlags(flags *pflag.FlagSet, each func(spelling, meaning string)) {
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden {
			return
		}
		value, meaning := pflag.UnquoteUsage(flag)
		spelling := "--" + flag.Name
		if flag.Shorthand != "" {
			spelling = "-" + flag.Shorthand + ", " + spelling
		}
		if flag.NoOptDefVal == "" {
			spelling += " " + value
		}
		if !slices.Contains([]string{"", "0", "0s", "false", "[]"}, flag.DefValue) {
			meaning += " (default " + flag.DefValue + ")"
		}
		each(spelling, escape(strings.ReplaceAll(meaning, "\n", " ")))
	})
}

func usage(cmd *cobra.Command) string {
	if !cmd.Runnable() {
		return cmd.CommandPath() + " COMMAND"
	}
	return strings.TrimSuffix(cmd.UseLine(), " [flags]")
}

func description(cmd *cobra.Command) string {
	text := markdown(cmp.Or(cmd.Long, cmd.Short+"."))
	if len(cmd.Aliases) > 0 {
		text += "\nAlso spelled `" + strings.Join(cmd.Aliases, "`, `") + "`.\n"
	}
	return text
}

// markdown converts help, in which indented lines are to be shown as they are.
func markdown(help string) string {
	var out strings.Builder
	verbatim := false
	for line := range strings.Lines(strings.TrimRight(help, "\n") + "\n") {
		switch indented := strings.HasPrefix(line, "  "); {
		case indented && !verbatim:
			if out.Len() > 0 && !strings.HasSuffix(out.String(), "\n\n") {
				out.WriteString("\n")
			}
			out.WriteString("```\n")
			verbatim = true
		case !indented && verbatim:
			out.WriteString("```\n")
			verbatim = false
		}
		if verbatim {
			out.WriteString(line[len("  "):])
		} else {
			out.WriteString(escape(line))
		}
	}
	if verbatim {
		out.WriteString("```\n")
	}
	return out.String()
}

var markup = strings.NewReplacer(`\`, `\\`, "*", `\*`, "<", `\<`, "[", `\[`)

// escape keeps text from being taken for markup, except between backquotes.
func escape(text string) string {
	parts := strings.Split(text, "`")
	for i := 0; i < len(parts); i += 2 {
		parts[i] = markup.Replace(parts[i])
	}
	return strings.Join(parts, "`")
}
