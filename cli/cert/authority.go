// Package cert keeps a cluster's certificate authority in a folder, and issues from it folders
// that a user or a node can run with.
package cert

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/gofrs/flock"

	"dfsctl/cli/config"
	"dfsctl/cli/shell"
	"dfsctl/node/disk"
	"dfsctl/wire"
)

// The files of settings that this package writes.
const (
	// SharedFile, in the authority's folder, holds the settings that every issued folder starts from.
	SharedFile = "cluster.toml"
	ClientFile = "client.toml"
	NodeFile   = "node.toml"
)

const authorityKeyFile = "ca-key.pem"

// Init makes a new authority in dir. The assignments become the shared settings.
func Init(dir string, assignments []string) error {
	shared, err := config.Load("", assignments)
	if err != nil {
		return shell.Usage(err)
	}
	settings, err := shared.Encode(dir)
	if err != nil {
		return err
	}
	authority, err := wire.NewAuthority(time.Now())
	if err != nil {
		return err
	}
	return writeFolder(dir, map[string][]byte{
		wire.AuthorityFile: authority.Certificate,
		authorityKeyFile:   authority.Key,
		SharedFile:         settings,
	})
}

// Issue writes into out who's credentials and a file of settings, whose path it returns.
// The assignments add to the shared settings; relative paths in them start at out.
func Issue(authorityDir string, who wire.Identity, out string, assignments []string) (string, error) {
	if err := checkIdentity(who); err != nil {
		return "", err
	}
	authority, err := readAuthority(authorityDir)
	if err != nil {
		return "", err
	}
	settings, err := config.Load(filepath.Join(authorityDir, SharedFile), nil)
	if err != nil {
		return "", shell.Usage(err)
	}
	file, own := ClientFile, []string{"credentials=."}
	switch who.Role {
	case wire.RoleNameNode, wire.RoleJournalNode, wire.RoleCheckpointNode:
		file, own = NodeFile, append(own, "name="+who.Name, "dir=data")
	case wire.RoleDataNode:
		file, own = NodeFile, append(own, "name="+who.Name, "volumes=data")
	}
	if err := cmp.Or(settings.AssignIn(out, slices.Concat(own, assignments)), settings.Check()); err != nil {
		return "", shell.Usage(err)
	}
	encoded, err := settings.Encode(out)
	if err != nil {
		return "", err
	}
	pem, err := authority.Issue(who, time.Now())
	if err != nil {
		return "", fmt.Errorf("the authority in %s: %w", authorityDir, err)
	}
	return filepath.Join(out, file), writeFolder(out, map[string][]byte{
		wire.AuthorityFile:   pem.Authority,
		wire.CertificateFile: pem.Certificate,
		wire.KeyFile:         pem.Key,
		file:                 encoded,
	})
}

func readAuthority(dir string) (authority wire.Authority, err error) {
	if authority.Certificate, err = os.ReadFile(filepath.Join(dir, wire.AuthorityFile)); err == nil {
		authority.Key, err = os.ReadFile(filepath.Join(dir, authorityKeyFile))
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = shell.Usagef("%s holds no authority with its key; check the path, or make one with `dfsctl cert init`", dir)
	}
	return authority, err
}

// checkIdentity keeps to names that can be a home directory, and a column of `ls`.
func checkIdentity(who wire.Identity) error {
	const longest = 64
	isOdd := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-@", r)
	}
	for _, name := range append([]string{who.Name}, who.Groups...) {
		if name == "" || name[0] == '.' || name[0] == '-' || utf8.RuneCountInString(name) > longest || strings.ContainsFunc(name, isOdd) {
			return shell.Usagef("%q is not a name; use up to %d letters and digits, with '.', '-', '_' or '@' between", name, longest)
		}
	}
	return nil
}

// writeFolder writes files that only their owner can read, unless dir has any of them already.
func writeFolder(dir string, files map[string][]byte) error {
	if err := disk.MkdirAll(disk.OS{}, dir); err != nil {
		return err
	}
	lock := flock.New(dir, flock.SetFlag(os.O_RDONLY))
	if taken, err := lock.TryLock(); !taken {
		return cmp.Or[error](err, wire.Busy.Errorf("another process is writing there; choose another folder").At(dir))
	}
	defer lock.Close()
	for name := range files {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return wire.Exists.Errorf("it already holds credentials or settings, which are never overwritten; choose another folder").At(dir)
		}
	}
	for name, content := range files {
		if err := disk.WriteFile(disk.OS{}, filepath.Join(dir, name), content); err != nil {
			return err
		}
	}
	return nil
}
