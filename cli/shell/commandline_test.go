package shell

import (
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"dfsctl/wire"
)

func TestCommandLineIsQuotedAndHoldsNoSecret(t *testing.T) {
	plain, group := &cobra.Command{Use: "rm"}, &cobra.Command{Use: "token", Annotations: map[string]string{Secret: "yes"}}
	revoke := &cobra.Command{Use: "revoke ID"}
	group.AddCommand(revoke)
	for want, got := range map[string]string{
		`dfsctl rm '/a b/*' $'x\x0a'`:       commandLine("dfsctl", plain, []string{"rm", "/a b/*", "x\n"}),
		`dfsctl --set a=... --set=b=... rm`: commandLine("dfsctl", plain, []string{"--set", "a=secret", "--set=b=secret", "rm"}),
		`hdfs rm dfs://...@east/f`:          commandLine("hdfs", plain, []string{"rm", "dfs://ann:secret@east/f"}),
		`token revoke`:                      commandLine("dfsctl", revoke, []string{"token", "revoke", "secret"}),
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if long := commandLine("dfsctl", plain, slices.Repeat([]string{"/a/file"}, 20_000)); len(long) > wire.MaxCommandBytes || !strings.HasSuffix(long, "/a/file ...") {
		t.Errorf("a long line is kept as %s", long)
	}
}
