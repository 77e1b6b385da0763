package deploy

import (
	"bytes"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"

	"dfsctl/cli/internal/settings"
	"dfsctl/cli/shell"
	"dfsctl/wire"
)

// initialize runs `dfsctl init c ARGS` in the current folder, with hosts as its hosts file unless that is empty.
func initialize(t *testing.T, hosts string, args ...string) (output string, code shell.ExitCode) {
	t.Helper()
	if hosts != "" {
		if err := os.WriteFile("hosts.txt", []byte(hosts), 0o600); err != nil {
			t.Fatal(err)
		}
		args = append(args, "--hosts", "hosts.txt")
	}
	var both bytes.Buffer
	env := shell.New(shell.Process{Stdout: &both, Stderr: &both})
	root := &cobra.Command{Use: "dfsctl"}
	root.AddCommand(Command(env))
	code = env.Execute(t.Context(), root, append([]string{"init", "c"}, args...))
	return both.String(), code
}

func mustInitialize(t *testing.T, hosts string, args ...string) string {
	t.Helper()
	output, code := initialize(t, hosts, args...)
	if code != shell.ExitOK {
		t.Fatalf("exit %d: %s", code, output)
	}
	return output
}

// written returns the content of each file in the cluster's folder whose name ends in suffix.
func written(t *testing.T, suffix string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := filepath.WalkDir("c", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !strings.HasSuffix(path, suffix) {
			return err
		}
		content, err := os.ReadFile(path)
		files[path] = string(content)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

// expectSettings checks keys of a file. "KEY unset" is for one that the file must not have.
func expectSettings(t *testing.T, file string, want ...string) {
	t.Helper()
	conf, err := settings.Load(filepath.Join("c", file), nil)
	if err != nil {
		t.Fatal(err)
	}
	var have []string
	for _, key := range conf.Keys() {
		if conf.IsSet(key.Name) {
			have = append(have, key.Assignment())
		} else {
			have = append(have, key.Name+" unset")
		}
	}
	for _, assignment := range want {
		if !slices.Contains(have, assignment) {
			t.Errorf("%s lacks %s; it has %q", file, assignment, have)
		}
	}
}

func TestEachNodeGetsItsAddressesAndStorage(t *testing.T) {
	t.Chdir(t.TempDir())
	mustInitialize(t, `
a.example.com     namenode,datanode,gateway  rack=r1 volumes=/d1,/d2 dir=/meta
2001:db8::2       namenode
[2001:db8::2]:99  datanode
10.0.0.3          journalnode listen=0.0.0.0:7000
10.0.0.3          datanode name="dn1" volume_reserve=2 GiB volume_capacity='1.5 t'
`, "--set", "cluster=prod", "--set", "replication=2", "--set", "volume_reserve=1G")

	const nameNodes = "namenodes=a.example.com:8020,[2001:db8::2]:8020"
	expectSettings(t, "admin/client.toml", "cluster=prod", nameNodes, "replication unset")
	expectSettings(t, "hosts/a.example.com/namenode/node.toml", "name=nn1", "listen=:8020", "advertise=a.example.com:8020",
		"dir=/meta", "replication=2", "rack unset", "volumes unset")
	expectSettings(t, "hosts/a.example.com/datanode/node.toml", "name=dn2", nameNodes, "rack=/r1", "volumes=/d1,/d2", "volume_reserve=1GiB", "dir unset")
	expectSettings(t, "hosts/2001:db8::2/namenode/node.toml", "name=nn2", "listen=[2001:db8::2]:8020", "dir=/var/lib/dfsctl/namenode", "replication unset")
	expectSettings(t, "hosts/2001:db8::2/datanode/node.toml", "name=dn3", "advertise=[2001:db8::2]:99")
	expectSettings(t, "hosts/10.0.0.3/journalnode/node.toml", "name=jn1", "listen=0.0.0.0:7000", "advertise=10.0.0.3:7000")
	expectSettings(t, "hosts/10.0.0.3/datanode/node.toml", "name=dn1", "volume_reserve=2GiB", "volume_capacity=1536GiB")

	gateway, err := wire.LoadCredentials("c/hosts/a.example.com/gateway")
	if err != nil || gateway.Identity.Name != "gw1" || !slices.Contains(gateway.Identity.Hosts, "a.example.com") {
		t.Errorf("the gateway's certificate does not name its host: %+v, %v", gateway, err)
	}
}

func TestHostsAsPeopleSaveThemGiveOneResult(t *testing.T) {
	const plain = "a namenode,datanode\n2001:db8::2 datanode\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	t.Chdir(t.TempDir())
	mustInitialize(t, "", "--namenode", "a", "--datanode", "a, 2001:db8::2")
	want := written(t, ".toml")
	for _, hosts := range []string{
		plain,
		utf16,
		"\ufeffa namenode,datanode\r\n2001:db8::2 datanode",
		"a namenode\ra datanode\r2001:db8::2 datanode\r",
		"# all\n\n  A.\tNameNode , DataNode  # rack=/no\n[2001:DB8:0::2]:9866\u00a0datanode \n",
		"a namenode datanode\n[2001:db8::2] datanode volumes = /var/lib/dfsctl/datanode/\n",
	} {
		t.Chdir(t.TempDir())
		mustInitialize(t, hosts)
		if got := written(t, ".toml"); !maps.Equal(got, want) {
			t.Errorf("%q gave\n%v\nand flags gave\n%v", hosts, got, want)
		}
	}
}

func TestMistakeIsNamedAndNothingIsWritten(t *testing.T) {
	t.Chdir(t.TempDir())
	for line, cause := range map[string]string{
		"b":                                "has no role",
		"b datnode":                        `"datnode" is not KEY=VALUE, or a role`,
		"b datanode rak=/r":                "did you mean rack",
		"b datanode volumes=disk":          "must start with /",
		"b datanode volumes=/d,../../d":    "must start with /",
		"b namenode volumes=/d":            "no role on this line uses volumes",
		"b datanode replication=2":         "give it with --set",
		"b datanode credentials=/x":        "init chooses credentials",
		"b datanode name=admin":            "is taken",
		"b datanode,gateway name=x":        "is taken",
		"b datanode name=.x":               "is not a name",
		"b:99 namenode,datanode":           "has the address b:99 too",
		"b datanode,gateway http=:1":       "has http=:1 too",
		"b namenode,journalnode dir=/m":    "overlaps",
		"a datanode volumes=/var/lib":      "overlaps",
		"A namenode":                       "is a namenode already, by hosts.txt:1",
		"b namenode fence_command='a b'":   "cannot hold spaces",
		"b:0 datanode":                     "port",
		"../b datanode":                    "not a host's name",
		"10.0.0.256 datanode":              "not a host's name",
		"0.0.0.0 datanode":                 "cannot connect to",
		"fe80::1%eth0 datanode":            "cannot connect to",
		"localhost datanode":               "loopback",
		"b datanode advertise=0.0.0.0:1":   "cannot connect to",
		"b datanode volume_reserve=1 fish": "is not KEY=VALUE",
	} {
		output, code := initialize(t, "a namenode\r\n"+line)
		if code != shell.ExitUsage || !strings.Contains(output, "hosts.txt:2: ") || !strings.Contains(output, cause) || exists("c") {
			t.Fatalf("%q: exit %d, wrote %v, and said %q; want its line, and %q", line, code, exists("c"), output, cause)
		}
	}
	for _, args := range [][]string{
		{},
		{"--datanode", "a"},
		{"--namenode", ""},
		{"--hosts", "missing"},
		{"--namenode", "a", "--set", "late_after=1ms"},
	} {
		if output, code := initialize(t, "", args...); code != shell.ExitUsage || exists("c") {
			t.Fatalf("%q: exit %d, wrote %v, and said %q", args, code, exists("c"), output)
		}
	}
}

func TestHostsAreAddedAndNothingIsOverwritten(t *testing.T) {
	t.Chdir(t.TempDir())
	mustInitialize(t, "a namenode,datanode\nb datanode\n", "--set", "cluster=prod")
	if err := os.RemoveAll("c/hosts/b"); err != nil {
		t.Fatal(err)
	}
	before := written(t, "")
	output := mustInitialize(t, "d datanode\ne namenode\na namenode,datanode rack=/moved\n", "--set", "cluster=prod", "--set", "replication=2")
	after := written(t, "")
	for file, content := range before {
		if after[file] != content {
			t.Errorf("%s was changed", file)
		}
	}
	expectSettings(t, "hosts/d/datanode/node.toml", "name=dn3", "cluster=prod", "namenodes=a:8020,e:8020")
	expectSettings(t, "hosts/e/namenode/node.toml", "name=nn2", "replication unset")
	for _, want := range []string{"dn1 keeps rack=/default-rack", "dfsctl config set replication=2", "dfsctl ha add nn2"} {
		if !strings.Contains(output, want) {
			t.Errorf("it did not say %q:\n%s", want, output)
		}
	}
	if strings.Contains(output, "format") {
		t.Errorf("it advised a second format:\n%s", output)
	}

	listing := mustInitialize(t, "", "--json")
	if strings.Count(listing, `"new":false`) != 4 || !maps.Equal(after, written(t, "")) {
		t.Errorf("without hosts, it must list four nodes and change nothing:\n%s", listing)
	}
}

func TestFolderThatDoesNotFitIsLeftAlone(t *testing.T) {
	for _, c := range []struct{ remove, cluster, cause string }{
		{"c/ca", "prod", "put its ca folder back"},
		{"c/ca/ca-key.pem", "prod", "holds no authority"},
		{"c/hosts/a/namenode/node.toml", "prod", "cut short"},
		{"nothing", "test", "is not called test"},
	} {
		t.Chdir(t.TempDir())
		mustInitialize(t, "a namenode", "--set", "cluster=prod")
		if err := os.RemoveAll(c.remove); err != nil {
			t.Fatal(err)
		}
		before := written(t, "")
		output, code := initialize(t, "b namenode", "--set", "cluster="+c.cluster)
		if code != shell.ExitUsage || !strings.Contains(output, c.cause) || !maps.Equal(before, written(t, "")) {
			t.Errorf("without %s: exit %d, and it said %q", c.remove, code, output)
		}
	}
}

func TestHadoopPutsAGatewayBesideEachDataNode(t *testing.T) {
	t.Chdir(t.TempDir())
	mustInitialize(t, "a.example.com:9000 namenode\na.example.com datanode\nb.example.com datanode,gateway hdfs_listen=off\nc.example.com journalnode")
	output := mustInitialize(t, "", "--hadoop", "--datanode", "d.example.com")
	if !strings.Contains(output, "nn1 has the port of gw2's hdfs://127.0.0.1:9000") || strings.Count(output, " gateway ") != 3 {
		t.Errorf("got:\n%s", output)
	}
	expectSettings(t, "hosts/b.example.com/gateway/node.toml", "name=gw1", "hdfs_listen=off")
	expectSettings(t, "hosts/b.example.com/datanode/node.toml", "hdfs_listen unset")
	expectSettings(t, "hosts/d.example.com/gateway/node.toml", "name=gw3", "hdfs_listen unset")
}
