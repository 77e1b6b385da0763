package config

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"dfsctl/wire"
)

func write(t *testing.T, content string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "node.toml")
	if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

func load(t *testing.T, file string, assignments ...string) *Settings {
	t.Helper()
	settings, err := Load(file, assignments)
	if err != nil {
		t.Fatal(err)
	}
	return settings
}

func assignments(s *Settings) (all []string) {
	for _, key := range s.Keys() {
		all = append(all, key.Assignment())
	}
	return all
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const plain = "block_size = \"64M\"\nnamenodes = [\"a:8020\", \"b:1\"]\nblock_transfer = \"plain\"\ntrash_period = \"48h\"\n"
	utf16 := "\xff\xfe" + strings.Join(strings.Split(plain, ""), "\x00") + "\x00"
	want := assignments(load(t, write(t, plain)))
	for name, content := range map[string]string{
		"BOM":         "\xef\xbb\xbf" + plain,
		"UTF-16":      utf16,
		"CRLF":        strings.ReplaceAll(plain, "\n", "\r\n"),
		"letter case": "Block-Size = '64 mib'\nNAMENODES = ['a', 'b:1']\nblock_transfer = 'Plain'\ntrash_period = '2D'",
		"other types": "# ours\n\n  block_size = 67_108_864 # bytes\nnamenodes = 'a, b:1'\nblock_transfer = ' plain '\ntrash_period = '1d 24h'",
	} {
		if got := assignments(load(t, write(t, content))); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestErrorsNameLineAndCause(t *testing.T) {
	for content, want := range map[string]string{
		"\nreplicaton = 2":                  `:2: unknown setting "replicaton"; did you mean replication?`,
		"zzzzzz = 2":                        `:1: unknown setting "zzzzzz"; ` + "`dfsctl config` lists",
		"\r\n\r\nblock_size = 128M\r\n":     `text needs quotes, as in block_size = "128M"`,
		"#\nblock_size = '1,5G'":            `:2: block_size: "1,5G" is not a size`,
		"\n\nblock_size = '4K'":             `:3: block_size must be from 1MiB`,
		"dead_after = '5s'":                 `:1: dead_after must be at least late_after`,
		"heartbeat = 3":                     `:1: heartbeat: "3" is not a duration`,
		"rack = '/a'\nRACK = '/b'":          `:2: rack is already set at`,
		"rack = '/a'\nrack = '/b'":          `:2: `,
		"\n[datanode]\nrack = '/a'":         `:2: "datanode" is a section`,
		"listen = 'localhost'":              `:1: listen: "localhost" is not an address`,
		"namenodes = ['hdfs://a:8020']":     `is not an address`,
		"volumes = ['/a', '/a/']":           `:1: volumes: "/a" is listed twice`,
		"dir = ['/a', '/b']":                `:1: dir: it takes one value`,
		"dir = '~/data'":                    `only a shell expands`,
		"replication = 2.5":                 `not a whole number`,
		"safemode_threshold = nan":          `:1: safemode_threshold must be from 0 to 1`,
		strings.Repeat("#", maxFileBytes+1): `too large`,
	} {
		file := write(t, content)
		if _, err := Load(file, nil); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), file) {
			t.Errorf("%.40q: got %v, want the file and %q", content, err, want)
		}
	}
}

func TestCommandLineOverridesFile(t *testing.T) {
	file := write(t, "replication = 2\nrack = 'r1'\n")
	s := load(t, file, "replication=1")
	got := []any{s.Policy.Replication, s.Source("replication"), s.Rack, s.Source("rack"), s.Source("heartbeat")}
	if want := []any{1, CommandLine, "/r1", file + ":2", "default"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestFoldersAreRelativeToTheFileBehindALink(t *testing.T) {
	file, err := filepath.EvalSymlinks(write(t, "credentials = 'keys'"))
	link := filepath.Join(t.TempDir(), "config.toml")
	if err != nil || os.Symlink(file, link) != nil {
		t.Fatal("cannot link to", file, err)
	}
	if got, want := load(t, link).Credentials, filepath.Join(filepath.Dir(file), "keys"); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestEncodedFileCanMove(t *testing.T) {
	common := []string{"block_size=3M", "heartbeat=1500ms", "volume_reserve=auto", "namenodes=::1,b", "short_circuit=no", "safemode_threshold=1"}
	content, err := load(t, "", append(common, "volumes=/old/data,/disk2")...).Encode("/old")
	if err != nil {
		t.Fatal(err)
	}
	file := write(t, string(content))
	want := assignments(load(t, "", append(common, "volumes="+filepath.Dir(file)+"/data,/disk2")...))
	if got := assignments(load(t, file)); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestEveryPolicyFieldHasAKey(t *testing.T) {
	for field := range reflect.TypeFor[wire.Policy]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("msgpack"), ",")
		if key, err := Default().Key(name); err != nil || key.Scope == Local {
			t.Errorf("Keys has no policy key for wire.Policy.%s", field.Name)
		}
	}
}

func TestManualListsEveryKey(t *testing.T) {
	manual, err := os.ReadFile("../../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, key := range Default().Keys() {
		row := "| `" + key.Name + "` |"
		if value := key.Value.String(); value != "" {
			row += " `" + value + "` |"
		}
		if !strings.Contains(string(manual), row) {
			t.Errorf("docs/configuration.md has no row that starts with %s", row)
		}
	}
}
