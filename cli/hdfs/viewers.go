package hdfs

import (
	"bufio"
	"cmp"
	"encoding/xml"
	"fmt"
	"html"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"dfsctl/cli/internal/metadata"
	"dfsctl/cli/internal/perm"
	"dfsctl/cli/internal/transfer"
	"dfsctl/cli/shell"
	"dfsctl/node/checkpoint"
	"dfsctl/node/namespace"
	"dfsctl/tui/text"
	"dfsctl/wire/pattern"
)

var oiv = &tool{name: "oiv", short: "List an image of dfsctl's, spelled as in HDFS", only: &verb{
	synopsis: "-p Delimited -i IMAGE [-o FILE] [-delimiter TEXT] [-t DIR]", run: viewImage,
}}

var oev = &tool{name: "oev", short: "List a segment of dfsctl's edits, spelled as in HDFS", only: &verb{
	synopsis: "-i EDITS -o FILE [-p xml|stats]", run: viewEdits,
	refused: reasons{
		"-r": "all that can be read is always listed; use -o -", "--recover": "all that can be read is always listed; use -o -",
		"-f": "edits are never rewritten", "--fix-txids": "edits are never rewritten",
	},
}}

// view runs a viewer into what -o names. A file is replaced only by a whole listing, and never if it is the input.
func (c *call) view(viewer func(out io.Writer) error) error {
	name := c.value("-o")
	if !c.has("-o") || name == transfer.Stdio || name == "/dev/stdout" {
		return viewer(c.Stdout)
	}
	if old, err := os.Stat(name); err == nil {
		if input, err := os.Stat(c.value("-i")); err == nil && os.SameFile(input, old) || !old.Mode().IsRegular() {
			return shell.Usagef("`%s': the output must be - or a regular file other than the input", name)
		}
	}
	file, err := os.CreateTemp(filepath.Dir(name), ".listing-")
	if err != nil {
		c.Report(name, err)
		return nil
	}
	defer os.Remove(file.Name())
	defer file.Close()
	out := bufio.NewWriter(file) // it keeps its first error for Flush
	if err := viewer(out); err != nil {
		return err
	}
	if err = cmp.Or(out.Flush(), file.Sync()); err == nil {
		err = os.Rename(file.Name(), name)
	}
	c.Report(name, err)
	return nil
}

func viewImage(c *call) error {
	if processor := c.value("-p"); !strings.EqualFold(processor, "Delimited") {
		return unsupported("-p "+processor, "use -p Delimited, or `dfsctl meta image --json`")
	}
	delimiter := cmp.Or(c.value("-delimiter"), "\t")
	return c.view(func(out io.Writer) error {
		row := func(cells ...string) {
			for i, cell := range cells {
				if cells[i] = c.Text(cell); strings.Contains(cell, delimiter) || strings.ContainsAny(cell, "\"\r\n") {
					cells[i] = `"` + strings.ReplaceAll(cells[i], `"`, `""`) + `"`
				}
			}
			fmt.Fprintln(out, strings.Join(cells, delimiter))
		}
		image, err := metadata.ReadImage(c.value("-i"))
		if err != nil {
			return err
		}
		row(strings.Fields("Path Replication ModificationTime AccessTime PreferredBlockSize BlocksCount FileSize NSQUOTA DSQUOTA Permission UserName GroupName")...)
		for entry := range image.Walk() {
			if row(delimitedCells(entry)...); c.Ctx.Err() != nil {
				break
			}
		}
		return c.Ctx.Err()
	})
}

func delimitedCells(entry namespace.Walked) []string {
	s, kind, noQuota := entry.Status, "-", int64(0)
	if s.Dir {
		kind, noQuota = "d", -1
	}
	return []string{
		entry.Path, fmt.Sprint(s.Replication), shell.Minute(s.ModTime), shell.Minute(s.AccessTime),
		fmt.Sprint(s.BlockSize), fmt.Sprint(len(entry.Blocks)), fmt.Sprint(s.Size),
		fmt.Sprint(cmp.Or(entry.Quota.Names, noQuota)), fmt.Sprint(cmp.Or(entry.Quota.Space, noQuota)),
		kind + perm.Symbolic(s.Mode), s.Owner, s.Group,
	}
}

func viewEdits(c *call) error {
	switch processor := c.value("-p"); strings.ToLower(processor) {
	case "", "xml":
		return c.view(func(out io.Writer) error {
			fmt.Fprint(out, xml.Header+"<EDITS>\n")
			err := metadata.ReadEdits(c.Ctx, c.value("-i"), func(edit checkpoint.Edit) { writeRecord(out, edit) })
			if err == nil { // a part must not parse as the whole
				fmt.Fprint(out, "</EDITS>\n")
			}
			return err
		})
	case "stats":
		return c.view(func(out io.Writer) error {
			counts := map[string]int{}
			err := metadata.ReadEdits(c.Ctx, c.value("-i"), func(edit checkpoint.Edit) { counts[opcode(edit)]++ })
			for _, name := range slices.Sorted(maps.Keys(counts)) {
				fmt.Fprintf(out, "    %-30s: %d\n", name, counts[name])
			}
			return err
		})
	default:
		return unsupported("-p "+processor, "use xml or stats")
	}
}

var notInName = pattern.Lazy(`\W`)

// elementName makes a name that needs no escaping.
func elementName(word string) string { return strings.ToUpper(notInName().ReplaceAllString(word, "_")) }

func opcode(edit checkpoint.Edit) string { return "OP_" + elementName(edit.Name) }

func writeRecord(out io.Writer, edit checkpoint.Edit) {
	const indent = "      "
	fmt.Fprintf(out, "  <RECORD>\n    <OPCODE>%s</OPCODE>\n    <DATA>\n", opcode(edit))
	writeElement(out, indent, "TXID", edit.TxID)
	if edit.Time != 0 {
		writeElement(out, indent, "TIME", shell.Timestamp(edit.Time))
	}
	if edit.User != "" {
		writeElement(out, indent, "USER", edit.User)
	}
	writeFields(out, indent, edit.Request)
	fmt.Fprint(out, "    </DATA>\n  </RECORD>\n")
}

func writeFields(out io.Writer, indent string, fields map[string]any) {
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if value := fields[key]; value != nil && value != "" {
			writeElement(out, indent, elementName(key), value)
		}
	}
}

func writeElement(out io.Writer, indent, name string, value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			writeElement(out, indent, name, item)
		}
	case map[string]any:
		fmt.Fprintf(out, "%s<%s>\n", indent, name)
		writeFields(out, indent+"  ", value)
		fmt.Fprintf(out, "%s</%s>\n", indent, name)
	default:
		fmt.Fprintf(out, "%s<%s>%s</%[2]s>\n", indent, name, html.EscapeString(text.Escape(fmt.Sprint(value))))
	}
}
