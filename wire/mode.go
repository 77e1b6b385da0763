package wire

import (
	"io/fs"
	"strconv"
)

// The bits of a Mode above its permissions.
const (
	// Sticky on a directory lets only an entry's owner remove or move it.
	Sticky Mode = 0o1000
	// Setgid and Setuid are kept for copies of programs. They grant nothing in the cluster.
	Setgid Mode = 0o2000
	Setuid Mode = 0o4000
)

// The permissions of one class of users, as an ACL's entry has them.
const (
	MaySearch Mode = 1 << iota
	MayWrite
	MayRead
)

var specialBits = [...]struct {
	bit Mode
	std fs.FileMode
}{{Sticky, fs.ModeSticky}, {Setgid, fs.ModeSetgid}, {Setuid, fs.ModeSetuid}}

// Std converts m to the standard library's type.
func (m Mode) Std() fs.FileMode {
	mode := fs.FileMode(m).Perm()
	for _, special := range specialBits {
		if m&special.bit != 0 {
			mode |= special.std
		}
	}
	return mode
}

// ModeOf is the inverse of Mode.Std.
func ModeOf(std fs.FileMode) Mode {
	mode := Mode(std.Perm())
	for _, special := range specialBits {
		if std&special.std != 0 {
			mode |= special.bit
		}
	}
	return mode
}

// Letters spells the permissions of one class of users, such as r-x.
func (m Mode) Letters() string {
	text := []byte("---")
	for i, letter := range []byte("rwx") {
		if m&(MayRead>>i) != 0 {
			text[i] = letter
		}
	}
	return string(text)
}

// Umask is the permissions that new files and directories lack, in octal digits such as "027". The empty one is not set.
type Umask string

// DefaultUmask holds where none is set.
const DefaultUmask Umask = "022"

func (u Umask) String() string {
	if u == "" {
		return string(DefaultUmask)
	}
	return string(u)
}

// Check returns an Invalid error unless u is empty or in octal.
func (u Umask) Check() error {
	if _, err := strconv.ParseUint(u.String(), 8, 9); err != nil || len(u) > len("0777") {
		return Invalid.Errorf("umask must be in octal, from 000 to 777, not %.40q", string(u))
	}
	return nil
}

// CheckSetting is Check for a umask that someone has chosen. One that takes rights from the owner is most likely a mode,
// and as a umask that opens new files to all others.
func (u Umask) CheckSetting() error {
	if err := u.Check(); err != nil || u.Bits()&0o700 == 0 {
		return err
	}
	meant := u.Bits()
	if meant&0o400 != 0 { // a mode, whose readers may also search directories
		meant = ^(meant | meant&0o444>>2)
	}
	return Invalid.Errorf("a umask lists the rights to take away, and %s would take the owner's; did you mean %03o?", u, uint32(meant&0o077))
}

// Bits returns the permissions that u takes away.
func (u Umask) Bits() Mode {
	bits, _ := strconv.ParseUint(u.String(), 8, 9) // see Check
	return Mode(bits)
}

// The modes that a umask or a default ACL is applied to, unless the maker gives another.
const (
	FullFileMode Mode = 0o666
	FullDirMode  Mode = 0o777
)

// applyUmask does for a cluster at level 1 what later ones do themselves.
func (r *MkdirRequest) applyUmask() {
	if r.Masked && !r.ExactMode {
		r.Mode &^= r.Umask.Bits()
	}
}

func (r *CreateRequest) applyUmask() {
	if r.Mode == nil && r.Umask != "" {
		r.Mode = new(FullFileMode &^ r.Umask.Bits())
	} else if r.Mode != nil && r.Masked && !r.ExactMode {
		r.Mode = new(*r.Mode &^ r.Umask.Bits())
	}
}
