package mount

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"dfsctl/cli/shell"
)

// HelperName is the name by which mount(8) runs the program for a line of /etc/fstab.
const HelperName = "mount.fuse.dfsctl"

// These are mount(8)'s exit codes.
const (
	helperMisused = 1
	helperFailed  = 32
)

var helperFlags = map[string]string{
	"ro": "--read-only", "rw": "--read-only=false", "noexec": "--no-exec", "exec": "--no-exec=false", "allow_other": "--allow-other",
	"nonempty": "--non-empty", "config": "--config", "timeout": "--timeout", "spool": "--spool", "spool_size": "--spool-size",
}

// ignoredOptions are for mount(8) and systemd, or ask for what a mount always does. It is never suid or dev.
var ignoredOptions = []string{
	"", "defaults", "auto", "noauto", "nofail", "_netdev", "user", "users", "nouser", "owner", "group", "comment",
	"nosuid", "suid", "nodev", "dev", "async", "atime", "noatime", "nodiratime", "relatime",
}

// Helper turns mount(8)'s arguments into those of `dfsctl mount`, and has run carry that out.
func Helper(env *shell.Env, args []string, run func(args []string) int) int {
	args, err := translate(args)
	switch {
	case err != nil:
		env.Name = HelperName
		env.Report("", err)
		return helperMisused
	case args != nil && run(args) != 0:
		return helperFailed
	}
	return 0
}

// translate returns no arguments if mount(8) only pretends.
func translate(args []string) ([]string, error) {
	usage := errors.New("usage: " + HelperName + " dfs:///PATH DIR [-o OPTIONS]")
	if len(args) < 2 {
		return nil, usage
	}
	command, sloppy, pretend := []string{"mount", "--background", "--quiet", "--path=" + args[0]}, false, false
	var options []string
	for rest := args[2:]; len(rest) > 0; rest = rest[1:] {
		switch word := rest[0]; {
		case word == "-o" && len(rest) > 1:
			options, rest = append(options, strings.Split(rest[1], ",")...), rest[1:]
		case word == "-t" && len(rest) > 1:
			rest = rest[1:]
		case len(word) > 1 && word[0] == '-' && strings.Trim(word[1:], "sfnv") == "":
			sloppy, pretend = sloppy || strings.Contains(word, "s"), pretend || strings.Contains(word, "f")
		default:
			return nil, usage
		}
	}
	for _, option := range options {
		name, _, _ := strings.Cut(option, "=")
		if flag, known := helperFlags[name]; known {
			command = append(command, flag+option[len(name):])
		} else if !sloppy && !slices.Contains(ignoredOptions, name) && !strings.HasPrefix(strings.ToLower(name), "x-") {
			return nil, fmt.Errorf("there is no option %q; the options are config=FILE, ro, noexec, allow_other, nonempty, timeout=, spool= and spool_size=", name)
		}
	}
	if pretend {
		return nil, nil
	}
	return append(command, "--", args[1]), nil
}
