package spellings

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// exchange is a line and what came of it. In a transcript, the line follows "$ ". Then each line of
// its stdout follows "|", each of its stderr follows "!", and "failed" stands for any exit code but 0.
type exchange struct{ line, outcome string }

func (e exchange) String() string { return "$ " + e.line + "\n" + e.outcome }

// contentOf returns the lines of a file that are neither blank nor comments.
func contentOf(t *testing.T, file string) (lines []string) {
	content, err := os.ReadFile(file)
	must(t, err)
	for line := range strings.SplitSeq(string(content), "\n") {
		if line != "" && line[0] != '#' {
			lines = append(lines, line)
		}
	}
	return lines
}

func readTranscript(t *testing.T, file string) (transcript []exchange) {
	for _, text := range contentOf(t, file) {
		if line, ok := strings.CutPrefix(text, "$ "); ok {
			transcript = append(transcript, exchange{line: line})
		} else {
			transcript[len(transcript)-1].outcome += text + "\n"
		}
	}
	return transcript
}

func writeTranscript(t *testing.T, file string, transcript []exchange) {
	text := []byte("# What HDFS printed. `test/acceptance/hdfs --record` writes this file.\n")
	for _, e := range transcript {
		text = fmt.Appendf(text, "\n%s", e)
	}
	must(t, os.WriteFile(file, text, 0o644))
}

// system is a file system that the lines can be run on.
type system struct {
	program string // what hdfs and hadoop are links to
	url     string
	// admin and ann are the variables that make a command that user's.
	admin, ann string
}

func (s system) run(t *testing.T, lines []string) (transcript []exchange) {
	bin, work := t.TempDir(), t.TempDir()
	must(t, os.Symlink(s.program, filepath.Join(bin, "hdfs")))
	must(t, os.Symlink(s.program, filepath.Join(bin, "hadoop")))
	env := append(os.Environ(), "PATH="+bin+":"+os.Getenv("PATH"), "URL="+s.url, "TZ=UTC", "LC_ALL=C", "ANN="+s.ann, s.admin)
	general := strings.NewReplacer(s.url, "$URL", work, "$PWD")
	for _, line := range lines {
		var stdout, stderr bytes.Buffer
		cmd := exec.CommandContext(t.Context(), "bash", "-o", "pipefail", "-c", `ann() { env "$ANN" "$@"; }; `+line)
		cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = work, env, &stdout, &stderr
		err := cmd.Run()
		outcome := general.Replace(marked("|", stdout.String()) + marked("!", stderr.String()))
		if _, failed := errors.AsType[*exec.ExitError](err); failed {
			outcome += "failed\n"
		} else {
			must(t, err)
		}
		transcript = append(transcript, exchange{line, outcome})
	}
	return transcript
}

func marked(mark, output string) string {
	var text strings.Builder
	for line := range strings.Lines(output) {
		text.WriteString(mark + line)
		if !strings.HasSuffix(line, "\n") {
			text.WriteString("(no newline)\n")
		}
	}
	return text.String()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
