// Package spellings runs one list of HDFS's command lines on dfsctl, and compares what comes of each
// with what came of it on a real HDFS: by default as recorded, and from test/acceptance/hdfs live.
package spellings

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"dfsctl/cli"
	"dfsctl/cli/shell"
)

var (
	realHDFS = flag.String("hdfs", "", "run the lines with this `PROGRAM` too, and ignore the record")
	realURL  = flag.String("hdfs-url", "", "the `URL` of the empty HDFS that -hdfs reaches")
	record   = flag.Bool("record", false, "keep what -hdfs prints in "+recordFile)
)

const recordFile = "hdfs.txt"

// TestMain makes the test's binary stand in for the program, which saves building it.
func TestMain(m *testing.M) {
	if os.Getenv(asProgram) == "" {
		os.Setenv(asProgram, "yes")
		os.Exit(m.Run())
	}
	if slices.Contains(os.Args, "/frozen") { // this line is refused only when its wait for the end of safe mode is over
		os.Args = append(os.Args, "--timeout=3s")
	}
	os.Exit(cli.Main(os.Args[1:], shell.Process{
		Program: filepath.Base(os.Args[0]), Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, LookupEnv: os.LookupEnv,
	}))
}

const asProgram = "DFSCTL_TEST_AS_PROGRAM"

func TestLinesDoAsOnHDFS(t *testing.T) {
	lines := contentOf(t, "lines.txt")
	theirs := onHDFS(t, lines)
	if !slices.EqualFunc(theirs, lines, func(e exchange, line string) bool { return e.line == line }) {
		t.Fatal("the lines have changed; run `test/acceptance/hdfs --record`")
	}
	listed := readTranscript(t, "differences.txt")
	same := 0
	for i, ours := range startCluster(t).run(t, lines) {
		got, want := mask(ours.outcome), mask(theirs[i].outcome)
		switch {
		case len(listed) > 0 && listed[0].line == ours.line:
			if got == want {
				t.Errorf("%sThis no longer differs; take it off the list.", ours)
			} else if want = mask(listed[0].outcome); got != want {
				t.Errorf("%sThe listed difference is:\n%s", ours, listed[0].outcome)
			}
			listed = listed[1:]
		case got != want:
			t.Errorf("%sOn HDFS:\n%s", ours, theirs[i].outcome)
		case strings.Contains(ours.line, "hdfs ") || strings.Contains(ours.line, "hadoop "):
			same++
		}
	}
	if len(listed) > 0 {
		t.Errorf("the difference in %q is out of order, or is about no line", listed[0].line)
	}
	t.Logf("%d lines did the same, and %d differ as listed", same, len(readTranscript(t, "differences.txt")))
}

func onHDFS(t *testing.T, lines []string) []exchange {
	if *realHDFS == "" {
		return readTranscript(t, recordFile)
	}
	transcript := system{*realHDFS, *realURL, "HADOOP_USER_NAME=admin", "HADOOP_USER_NAME=ann"}.run(t, lines)
	if *record {
		writeTranscript(t, recordFile, transcript)
	}
	return transcript
}

// startCluster starts what test/peers/hdfs does: a NameNode, and three DataNodes in one rack.
func startCluster(t *testing.T) system {
	program, err := os.Executable()
	must(t, err)
	dir, ann := filepath.Join(t.TempDir(), "cluster"), filepath.Join(t.TempDir(), "ann")
	dfsctl := func(args ...string) {
		cmd := exec.Command(program, args...)
		cmd.Stderr = os.Stderr
		must(t, cmd.Run())
	}
	t.Cleanup(func() { dfsctl("local", "stop", "--dir", dir, "--quiet") })
	dfsctl("local", "start", "--dir", dir, "--racks", "1", "--timeout", "1m", "--quiet")
	dfsctl("cert", "issue", "user", "ann", "--ca", filepath.Join(dir, "ca"), "--out", ann)
	config := filepath.Join(dir, "client.toml")
	settings, err := os.ReadFile(config)
	must(t, err)
	must(t, os.WriteFile(config, fmt.Appendf(settings, "exclude_file = %q\n", os.DevNull), 0o600))
	return system{program, "hdfs://local", "DFSCTL_CONFIG=" + config, "DFSCTL_CONFIG=" + filepath.Join(ann, "client.toml")}
}

// masks hide what no two runs share, even of HDFS: the clock, IDs, addresses, names and the disk's figures.
var masks = []struct {
	pattern     *regexp.Regexp
	replacement string
}{
	{regexp.MustCompile(`\d{4}-\d\d-\d\d \d\d:\d\d `), "TIME "},
	{regexp.MustCompile(`(Last contact: )\w{3} \w{3} \d\d \d\d:\d\d:\d\d UTC \d{4}`), "${1}TIME"},
	{regexp.MustCompile(`(txid |Xceivers: )\d+`), "${1}N"},
	{regexp.MustCompile(`blk_\d+_\d+`), "BLOCK"},
	{regexp.MustCompile(`BP-[\d.-]+:`), "POOL:"},
	{regexp.MustCompile(`127\.0\.0\.1:\d+ \([\w.]+\)`), "ADDRESS (NAME)"},
	{regexp.MustCompile(`Rack: /(default-rack|rack1)\n`), "Rack: RACK\n"},
	{regexp.MustCompile(`((?:Capacity|Used|Remaining): )\d+ \(\d+(\.\d\d)? [KMGT]?B\)`), "${1}BYTES"},
	{regexp.MustCompile(`((?:Used|Remaining)%: )\d+\.\d\d%`), "${1}SHARE"},
}

func mask(outcome string) string {
	for _, m := range masks {
		outcome = m.pattern.ReplaceAllString(outcome, m.replacement)
	}
	return outcome
}
