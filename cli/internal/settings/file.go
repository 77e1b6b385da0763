package settings

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// FileVariable is the environment variable that names a file of settings.
	FileVariable = "DFSCTL_CONFIG"
	// SystemFile holds the settings of users who have none of their own.
	SystemFile   = "/etc/dfsctl/config.toml"
	maxFileBytes = 1 << 20
)

// UserFile is where a user's own settings are, or "" for a user without a home.
func UserFile(getenv func(string) string) string {
	return userPath(getenv, "XDG_CONFIG_HOME", ".config", "config.toml")
}

// LocalClusterDir is where a user's local cluster is by default, or "" for a user without a home.
func LocalClusterDir(getenv func(string) string) string {
	return userPath(getenv, "XDG_STATE_HOME", ".local/state", "local")
}

func userPath(getenv func(string) string, variable, belowHome, name string) string {
	if base := getenv(variable); filepath.IsAbs(base) {
		return filepath.Join(base, "dfsctl", name)
	}
	if home := getenv("HOME"); home != "" {
		return filepath.Join(home, belowHome, "dfsctl", name)
	}
	return ""
}

// Find returns the file to read when none is named: DFSCTL_CONFIG, the user's, the system's, or "".
func Find(getenv func(string) string) string {
	if file := getenv(FileVariable); file != "" {
		return file
	}
	return DefaultFile(getenv)
}

// DefaultFile returns the user's file if there is one, else the system's if there is one, else "".
func DefaultFile(getenv func(string) string) string {
	for _, file := range []string{UserFile(getenv), SystemFile} {
		// A broken link counts, so that another cluster cannot take the place of the one meant.
		if _, err := os.Lstat(file); err == nil {
			return file
		}
	}
	return ""
}

// ReadText returns a small text file as UTF-8 with Unix line ends, whatever marks and line ends it was saved with.
func ReadText(file string) ([]byte, error) {
	f, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	content, err := io.ReadAll(io.LimitReader(transform.NewReader(f, unicode.BOMOverride(transform.Nop)), maxFileBytes+1))
	if len(content) > maxFileBytes {
		return nil, fmt.Errorf("%s is too large to be a file of settings", file)
	}
	return []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(content))), err
}

func (s *Settings) read(file string) error {
	content, err := ReadText(file)
	if err != nil {
		return fmt.Errorf("reading settings: %w", err)
	}
	var values map[string]any
	if err := toml.Unmarshal(content, &values); err != nil {
		return syntaxError(file, content, err)
	}
	// Folders are relative to the file itself, also when it is reached through a link.
	base := filepath.Dir(file)
	if _, err := os.Readlink(file); err == nil {
		if target, err := filepath.EvalSymlinks(file); err == nil {
			base = filepath.Dir(target)
		}
	}
	s.File = file

	// The decoder has the values; only the parser knows their lines.
	var parser unstable.Parser
	for parser.Reset(content); parser.NextExpression(); {
		parts := parser.Expression().Key()
		parts.Next()
		name := string(parts.Node().Data)
		source := fmt.Sprintf("%s:%d", file, parser.Shape(parts.Node().Raw).Start.Line)
		if name == "dfs" || name == "fs" {
			return fmt.Errorf("%s: settings do not have Hadoop's names; `dfsctl config` lists them", source)
		}
		if err := s.setFromFile(name, values[name], base, source); err != nil {
			return fmt.Errorf("%s: %w", source, err)
		}
	}
	return parser.Error()
}

func (s *Settings) setFromFile(name string, decoded any, base, source string) error {
	items, isList := decoded.([]any)
	if !isList {
		items = []any{decoded}
	}
	_, isText := decoded.(string)
	value := typed{isList: isList}
	for _, item := range items {
		switch item.(type) {
		case map[string]any, []any:
			return fmt.Errorf("%q is a section, and settings have none; write each as KEY = VALUE", name)
		}
		value.items = append(value.items, fmt.Sprint(item))
	}
	switch key, err := s.Key(name); {
	case err != nil:
	case s.IsSet(key.Name):
		return fmt.Errorf("%s is already set at %s", key.Name, s.Source(key.Name))
	case key.Name == "umask" && !isText: // the digits of a number are no longer known
		return errors.New(`write umask in quotes, as in umask = "027"`)
	}
	return s.set(name, value, base, source)
}

// Encode returns a file, to be kept in dir, that holds every key that is set. Paths inside dir
// are relative, so that dir can be moved or copied.
func (s *Settings) Encode(dir string) ([]byte, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	relative := func(path string) string {
		if inside, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(inside) {
			return inside
		}
		return path
	}
	moved := *s
	moved.Credentials, moved.Dir, moved.PIDFile, moved.Volumes = relative(s.Credentials), relative(s.Dir), relative(s.PIDFile), nil
	for _, volume := range s.Volumes {
		moved.Volumes = append(moved.Volumes, relative(volume))
	}

	var file bytes.Buffer
	encoder := toml.NewEncoder(&file)
	for _, key := range moved.Keys() {
		if !s.IsSet(key.Name) {
			continue
		}
		if value := key.Value.String(); !utf8.ValidString(value) { // the encoder would write other bytes
			return nil, fmt.Errorf("%s: %q is not UTF-8, so a file of settings cannot hold it", key.Name, value)
		}
		if err := encoder.Encode(map[string]any{key.Name: key.Value.Data()}); err != nil {
			return nil, err
		}
	}
	return file.Bytes(), nil
}
