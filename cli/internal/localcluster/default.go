package localcluster

import (
	"os"
	"path/filepath"
	"slices"

	"dfsctl/cli/internal/authority"
	"dfsctl/cli/internal/settings"
	"dfsctl/cli/shell"
	"dfsctl/tui/text"
)

// CheckMeant fails if the user's settings suggest another cluster than the default one, which is in dir.
func CheckMeant(env *shell.Env, dir string) error {
	file, err := env.SettingsFile()
	if err != nil {
		return err
	}
	_, absent := os.Stat(dir)
	switch other := DirOf(file); {
	case SameFile(other, dir), other == "" && absent != nil:
		return nil
	case other != "":
		return shell.Usagef("%s chooses the local cluster in %s, not the default one; give --dir %s or --dir %s", file, other, text.Quote(other), text.Quote(dir))
	case env.Getenv(settings.FileVariable) == "" || SameFile(filepath.Dir(file), dir) || sameNameNodes(file, filepath.Join(dir, authority.ClientFile)):
		return nil
	}
	return shell.Usagef("%s does not name the default local cluster; if you mean that one, give --dir %s", settings.FileVariable, text.Quote(dir))
}

func sameNameNodes(file, otherFile string) bool {
	conf, err := settings.Load(file, nil)
	other, otherErr := settings.Load(otherFile, nil)
	return err == nil && otherErr == nil && slices.ContainsFunc(conf.NameNodes, func(address string) bool { return slices.Contains(other.NameNodes, address) })
}
