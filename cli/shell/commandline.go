package shell

import (
	"strings"

	"github.com/spf13/cobra"

	"dfsctl/tui/text"
	"dfsctl/wire"
	"dfsctl/wire/pattern"
)

// Secret is an annotation for a command, or a group of them, whose arguments may hold a secret.
const Secret = "secret"

// LongLived says that the command serves many wishes, so that the trash takes each deletion for a command
// of its own. It must come before Connect.
func (e *Env) LongLived() { e.commandLine = "" }

// urlCredentials matches the user and password of a URL.
var urlCredentials = pattern.Lazy(`://[^/]*@`)

// commandLine spells a command as a shell would need it, for the cluster to keep. It leaves out
// whatever could be a secret, and the end of a line that is too long.
func commandLine(program string, cmd *cobra.Command, args []string) string {
	const omitted = "..."
	for c := cmd; c != nil; c = c.Parent() {
		if c.Annotations[Secret] != "" {
			return cmd.CommandPath()
		}
	}
	line := text.Quote(program)
	for i, arg := range args {
		assignment, joined := strings.CutPrefix(arg, "--set=")
		if key, _, _ := strings.Cut(assignment, "="); joined {
			arg = "--set=" + key + "=" + omitted
		} else if i > 0 && args[i-1] == "--set" {
			arg = key + "=" + omitted
		}
		word := " " + text.Quote(urlCredentials().ReplaceAllString(arg, "://"+omitted+"@"))
		if len(line)+len(word) > wire.MaxCommandBytes-len(" "+omitted) {
			return line + " " + omitted
		}
		line += word
	}
	return line
}
