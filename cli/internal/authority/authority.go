// Package authority keeps a cluster's certificate authority in a folder, and issues from it folders
// that a user or a node can run with.
package authority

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

	"dfsctl/cli/internal/settings"
	"dfsctl/cli/shell"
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

// Folder is an authority that was read from its folder.
type Folder struct {
	wire.Authority
	Dir string
}

// Init makes a new authority in dir. The assignments become the shared settings.
func Init(dir string, assignments []string) error {
	shared, err := settings.Load("", assignments)
	if err != nil {
		return shell.Usage(err)
	}
	conf, err := shared.Encode(dir)
	if err != nil {
		return err
	}
	made, err := wire.NewAuthority(time.Now())
	if err != nil {
		return err
	}
	return fillFolder(dir, func() error { return nil },
		file{wire.AuthorityFile, made.Certificate}, file{authorityKeyFile, made.Key}, file{SharedFile, conf})
}

// Open reads the authority in dir, with its key.
func Open(dir string) (a *Folder, err error) {
	a = &Folder{Dir: dir}
	if a.Certificate, err = os.ReadFile(filepath.Join(dir, wire.AuthorityFile)); err == nil {
		a.Key, err = os.ReadFile(filepath.Join(dir, authorityKeyFile))
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = shell.Usagef("%s holds no authority with its key; check the path, or make one with `dfsctl cert init`", dir)
	}
	return a, err
}

// Issue writes into out who's credentials and a file of settings, whose path it returns.
// The assignments add to the shared settings; relative paths in them start at out.
func Issue(authorityDir string, who wire.Identity, out string, assignments []string) (string, error) {
	a, err := Open(authorityDir)
	if err != nil {
		return "", err
	}
	pem, err := a.sign(who)
	if err != nil {
		return "", err
	}
	conf, err := settings.Load(filepath.Join(authorityDir, SharedFile), nil)
	if err != nil {
		return "", shell.Usage(err)
	}
	name, own := ClientFile, []string{"credentials=."}
	if who.Role.IsNode() {
		name, own = NodeFile, append(own, "name="+who.Name)
	}
	if wire.Members.Admits(who) {
		own = append(own, "dir=data")
	} else if who.Role == wire.RoleDataNode {
		own = append(own, "volumes=data")
	}
	if err := cmp.Or(conf.AssignIn(out, slices.Concat(own, assignments)), conf.Check()); err != nil {
		return "", shell.Usage(err)
	}
	encoded, err := conf.Encode(out)
	if err != nil {
		return "", err
	}
	return filepath.Join(out, name), fillFolder(out, func() error { return a.record(pem.Certificate) },
		file{wire.AuthorityFile, pem.Authority}, file{wire.CertificateFile, pem.Certificate}, file{wire.KeyFile, pem.Key}, file{name, encoded})
}

// Renew gives the folder dir, which holds name's credentials, a new key and certificate, with the rights that change leaves.
// Nothing is written unless approve, which is shown the old certificate and the new, returns nil.
func (a *Folder) Renew(name, dir string, change func(*wire.Identity), approve func(old, renewed wire.Holder) error) (renewed wire.Holder, err error) {
	if _, _, err := a.holderOf(name, dir); err != nil {
		return renewed, err
	}
	err = WithFolder(dir, func() error {
		old, holder, err := a.holderOf(name, dir)
		if err != nil {
			return err
		}
		who := holder.Identity
		change(&who)
		fresh, err := a.sign(who)
		if err != nil {
			return err
		}
		if _, renewed, err = parseCertificate(fresh.Certificate); err != nil {
			return err
		}
		if err := approve(holder, renewed); err != nil {
			return err
		}
		if err := a.record(fresh.Certificate); err != nil {
			return err
		}
		return replaceCredentials(dir, old, fresh)
	})
	return renewed, err
}

// ReadHolder reads a folder that must hold credentials of name.
func ReadHolder(name, dir string) (wire.PEM, wire.Holder, error) {
	files, err := wire.ReadPEM(dir)
	if err != nil {
		return files, wire.Holder{}, shell.Usagef("%w; name a folder that `dfsctl cert issue` wrote", err)
	}
	_, holder, err := parseCertificate(files.Certificate)
	switch {
	case err != nil:
		err = shell.Usagef("%s: %w", filepath.Join(dir, wire.CertificateFile), err)
	case holder.Name != name:
		err = shell.Usagef("%s holds the credentials of %s, not of %s", dir, holder.Name, name)
	}
	return files, holder, err
}

// holderOf is ReadHolder for a certificate that this authority has issued, so that what it states can be signed again.
// Of an earlier authority only the record counts, because whoever has its key can state anything.
func (a *Folder) holderOf(name, dir string) (wire.PEM, wire.Holder, error) {
	files, holder, err := ReadHolder(name, dir)
	if err != nil {
		return files, holder, err
	}
	if !a.hasRecorded(files.Certificate) && !a.Signed(files.Certificate) {
		err = shell.Usagef("the credentials in %s are not from the authority in %s", dir, a.Dir)
	}
	return files, holder, err
}

// sign makes credentials whose serial is above all of the name's earlier ones, whatever the clock has done.
func (a *Folder) sign(who wire.Identity) (wire.PEM, error) {
	newest, err := a.Newest(who.Name)
	if err != nil {
		return wire.PEM{}, err
	}
	return a.signAfter(newest, who, time.Now())
}

func (a *Folder) signAfter(newest wire.Holder, who wire.Identity, now time.Time) (wire.PEM, error) {
	if err := checkIdentity(who); err != nil {
		return wire.PEM{}, err
	}
	if err := a.CheckNotExpired(); err != nil {
		return wire.PEM{}, err
	}
	if newest.Name != "" && newest.Role.IsNode() != who.Role.IsNode() {
		return wire.PEM{}, shell.Usagef("%s is already the name of a %s, and revoking a name revokes all who have it; choose another name", who.Name, newest.Role)
	}
	pem, err := a.Issue(who, max(wire.SerialAt(now), newest.Serial+1).Time())
	if errors.Is(err, wire.Invalid) {
		err = shell.Usage(err)
	} else if err != nil {
		err = fmt.Errorf("the authority in %s: %w", a.Dir, err)
	}
	return pem, err
}

const (
	longestName = 64
	// mostGroups keeps a certificate well within what a handshake may carry.
	mostGroups = 64
)

func checkIdentity(who wire.Identity) error {
	switch {
	case len(who.Groups) > 0 && !wire.Users.Admits(who):
		return shell.Usagef("--group is for users, not for a %s", who.Role)
	case len(who.Groups) > mostGroups:
		return shell.Usagef("a user can be in up to %d groups", mostGroups)
	case who.Name == wire.RootOwner && who.Role == wire.RoleUser:
		return shell.Usagef("%s owns the root directory, so only an administrator may have that name", who.Name)
	}
	return CheckNames([]string{who.Name}, who.Groups)
}

// CheckNames checks the names of users and of groups. A group's may be any that a file can have and a list with
// commas can hold, because directory services make names such as `CORP\domain users`.
func CheckNames(users, groups []string) error {
	for _, user := range users {
		if err := CheckName(user); err != nil {
			return err
		}
	}
	for _, group := range groups {
		if group == "" || group[0] == '-' || utf8.RuneCountInString(group) > longestName || strings.ContainsAny(group, ",/") || wire.CheckPrincipal(group) != nil {
			return shell.Usagef("%q is not a name for a group; use up to %d characters, without ',', '/' or ':', and with no '-' in front or space at an end", group, longestName)
		}
	}
	return nil
}

// CheckName keeps to names that can be a home directory, and a column of `ls`.
func CheckName(name string) error {
	isOdd := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-@", r)
	}
	tooLong := utf8.RuneCountInString(name) > longestName || len(name) > wire.MaxNameBytes
	if name == "" || name[0] == '.' || name[0] == '-' || tooLong || strings.ContainsFunc(name, isOdd) {
		return shell.Usagef("%q is not a name; use up to %d letters and digits, with '.', '-', '_' or '@' between", name, longestName)
	}
	return nil
}
