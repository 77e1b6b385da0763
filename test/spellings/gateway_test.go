package spellings

import (
	"flag"
	"slices"
	"strings"
	"testing"
)

var overGateway = flag.Bool("gateway", false, "-hdfs runs Hadoop's shell against dfsctl's hdfs://, as test/acceptance/hadoop has it")

// TestHadoopsShell runs every line, and compares those of Hadoop's shell with the record. The others are dfsctl's own.
func TestHadoopsShell(t *testing.T) {
	if !*overGateway {
		t.Skip("it needs Java; run test/acceptance/hadoop")
	}
	theirs, listed := readTranscript(t, recordFile), readTranscript(t, "gateway.txt")
	same := 0
	for i, ours := range (system{*realHDFS, *realURL, "HADOOP_USER_NAME=admin", "HADOOP_USER_NAME=ann"}).run(t, contentOf(t, "lines.txt")) {
		want := theirs[i].outcome
		switch difference := slices.IndexFunc(listed, func(e exchange) bool { return e.line == ours.line }); {
		case !strings.Contains(ours.line, "hdfs dfs ") && !strings.Contains(ours.line, "hadoop fs "):
			continue
		case difference >= 0:
			want = listed[difference].outcome
		default:
			same++
		}
		if mask(ours.outcome) != mask(want) {
			t.Errorf("%sWanted:\n%s", ours, want)
		}
	}
	t.Logf("%d lines were compared with HDFS's, and %d with the listed differences", same, len(listed))
}
