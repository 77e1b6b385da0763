package settings

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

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
	const plain = "# Zürich\nblock_size = \"128m\"\nnamenodes = [\"a:8020\", \"[::1]:1\"]\nblock_transfer = \"plain\"\ntrash_period = \"48h\"\ndir = \"/données\"\n"
	crlf := strings.ReplaceAll(plain, "\n", "\r\n")
	utf16 := func(order unicode.Endianness) string {
		encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(crlf)
		if err != nil {
			t.Fatal(err)
		}
		return encoded
	}
	want := assignments(load(t, "", "block_size=134217728", "namenodes=a:8020,[::1]:1", "block_transfer=plain", "trash_period=48h", "dir=/données"))
	for name, content := range map[string]string{
		"plain":          plain,
		"BOM":            "\xef\xbb\xbf" + plain,
		"UTF-16":         utf16(unicode.LittleEndian),
		"UTF-16 BE":      utf16(unicode.BigEndian),
		"CRLF":           crlf,
		"CR":             strings.ReplaceAll(plain, "\n", "\r"),
		"no last LF":     strings.TrimSpace(plain),
		"spaces":         strings.NewReplacer("\n", " \t\n\n\t", " = ", "\t=   ").Replace(plain),
		"comments":       strings.ReplaceAll(plain, "\n", " # note = 'x'\n"),
		"spaced unit":    strings.Replace(plain, "128m", "128 MiB", 1),
		"no-break space": strings.Replace(plain, "128m", "128\u00a0MB", 1),
		"letter case":    "Block-Size = '128 mib'\nNAMENODES = ['A', '[0:0::1]:1']\nblock_transfer = 'Plain'\ntrash_period = '2D'\nDir = '/données/'",
		"other types":    "block_size = 134_217_728\nnamenodes = 'a, [::1]:1'\nblock_transfer = ' plain '\ntrash_period = '1d 24h'\ndir = '/données'",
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
		"#\r#\rblock_size = 128 MiB # big":  `:3: text needs quotes, as in block_size = "128 MiB"`,
		"profiling = True":                  `:1: True must be in lower case`,
		"\nrack =\n":                        `:2: rack has no value`,
		"rack = “/a”":                       `:1: “ is a curly quote`,
		"rack =\u00a0'/a'":                  `:1: there is an invisible character (U+00A0)`,
		"#\n\ufeffrack = '/a'":              `:2: there is an invisible character (U+FEFF)`,
		"#\n# Z\xfcrich":                    `:2: this is not UTF-8`,
		"r\x00a\x00c\x00k\x00":              `:1: this is not UTF-8`,
		"rack: /a":                          `:1: write each setting as KEY = VALUE`,
		"; ours":                            `:1: a comment starts with #`,
		"<?xml version='1.0'?>":             `:1: this is XML`,
		"dfs.replication = 2":               `:1: settings do not have Hadoop's names`,
		"volumes = 'file:///disk1'":         `:1: volumes: "file:///disk1" has a storage type or a scheme`,
		"volumes = '/a,[SSD]/b'":            `:1: volumes: "[SSD]/b" has a storage type`,
		"dir = '${HOME}/data'":              `:1: dir: "${HOME}/data" starts with $`,
		"namenodes = 'a;b'":                 `:1: namenodes: "a;b:8020" is not an address`,
		"namenodes = ['a', 'A:8020']":       `:1: namenodes: "a:8020" is listed twice`,
		"listen = '::1:8020'":               `:1: listen: "::1:8020" is not an address`,
		"log_level = 'loud'":                `:1: log_level: "loud" is not one of`,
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
