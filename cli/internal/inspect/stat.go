package inspect

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/columns"
	"dfsctl/cli/internal/perm"
	"dfsctl/cli/shell"
)

// CutFormat returns the format that stat's arguments start with, or else the default one, and the paths.
func CutFormat(args []string) (format string, paths []string) {
	if len(args) > 1 && strings.Contains(args[0], "%") {
		return args[0], args[1:]
	}
	return "%y", args
}

// Stat prints a line in format for each of paths. It describes a link itself unless told to follow it.
func Stat(j *batch.Job, paths []string, format string, followLinks bool) error {
	j.KeepLinks = !followLinks
	if _, err := formatStatus(format, batch.Item{}); err != nil {
		return shell.Usage(err)
	}
	for found := range j.Each(paths) {
		if j.JSON {
			j.PrintJSON(found.JSON())
			continue
		}
		found.Name, found.Owner, found.Group, found.Shown = j.Text(found.Name), j.Text(found.Owner), j.Text(found.Group), j.Text(found.Shown)
		found.Target = j.Text(found.Target)
		line, _ := formatStatus(format, found)
		j.Printf("%s\n", line)
	}
	return nil
}

func formatStatus(format string, found batch.Item) (string, error) {
	var line strings.Builder
	for {
		plain, rest, more := strings.Cut(format, "%")
		if line.WriteString(plain); !more {
			return line.String(), nil
		}
		verb := rest[:min(1, len(rest))]
		value, known := statusField(verb, found)
		if !known {
			return "", fmt.Errorf("%%%s is not in a format; see `dfsctl stat --help`", verb)
		}
		line.WriteString(value)
		format = rest[1:]
	}
}

func statusField(verb string, found batch.Item) (value string, known bool) {
	kind := "regular file"
	if found.Dir {
		kind = "directory"
	} else if found.IsLink() {
		kind = "symbolic link"
	}
	value, known = map[string]string{
		"n": found.Name, "N": withTarget(found.Shown, found), "l": found.Target, "F": kind, "M": perm.Long(found.FileStatus),
		"b": columns.Number(found.Size), "s": columns.Number(found.Size), "o": columns.Number(found.BlockSize), "r": columns.Number(found.Replication),
		"a": strconv.FormatUint(uint64(found.Mode), 8), "A": perm.Symbolic(found.Mode), "u": found.Owner, "g": found.Group,
		"y": found.ModTime.Std().UTC().Format(time.DateTime), "Y": columns.Number(int64(found.ModTime)),
		"x": found.AccessTime.Std().UTC().Format(time.DateTime), "X": columns.Number(int64(found.AccessTime)),
		"%": "%",
	}[verb]
	return value, known
}
