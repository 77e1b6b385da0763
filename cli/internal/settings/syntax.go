package settings

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
)

// syntaxError names the line that is not TOML and, where it can tell, what its writer should change.
func syntaxError(file string, content []byte, err error) error {
	cause := strings.TrimPrefix(err.Error(), "toml: ")
	decodeError, ok := errors.AsType[*toml.DecodeError](err)
	if !ok {
		return fmt.Errorf("%s: %s", file, cause)
	}
	row, column := decodeError.Position()
	if lines := strings.Split(string(content), "\n"); row <= len(lines) && !strings.Contains(cause, "already") {
		line := lines[row-1]
		if advice := advise(line, line[min(max(column-1, 0), len(line)):]); advice != "" {
			cause = advice
		}
	}
	return fmt.Errorf("%s:%d: %s", file, row, cause)
}

// advise explains a line whose parsing stopped at rest, or returns "".
func advise(line, rest string) string {
	stop, _ := utf8.DecodeRuneInString(rest)
	setting, _, _ := strings.Cut(line, "#")
	name, value, assigned := strings.Cut(setting, "=")
	name, value = strings.TrimSpace(name), strings.TrimSpace(value)
	switch lower := strings.ToLower(value); {
	case !utf8.ValidString(line) || strings.ContainsRune(line, 0):
		return "this is not UTF-8 text; save the file as UTF-8"
	case strings.ContainsRune("“”„‘’", stop):
		return fmt.Sprintf("%c is a curly quote; use straight ones", stop)
	case strings.ContainsRune("\u00a0\u200b\u202f\u3000\ufeff", stop):
		return fmt.Sprintf("there is an invisible character (%U), as copying from a web page leaves; type the line again", stop)
	case strings.HasPrefix(name, "<"):
		return "this is XML, and dfsctl does not read Hadoop's files; write each setting as KEY = VALUE"
	case strings.HasPrefix(name, ";"), strings.HasPrefix(name, "//"):
		return "a comment starts with #"
	case !assigned && strings.Contains(name, ": "):
		return "write each setting as KEY = VALUE, with = in place of the colon"
	case !assigned, strings.ContainsAny(value, `"'[`):
		return ""
	case value == "":
		return name + " has no value; give it one, or remove the line"
	case lower == "true", lower == "false":
		return fmt.Sprintf("%s must be in lower case, as in %s = %s", value, name, lower)
	}
	return fmt.Sprintf("text needs quotes, as in %s = %q", name, value)
}
