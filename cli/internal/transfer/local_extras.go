package transfer

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"dfsctl/wire"
	"dfsctl/wire/linuxacl"
)

func localName(kind wire.ACLKind, id uint32) string {
	if kind == wire.ACLUser {
		return userName(id)
	}
	return groupName(id)
}

// localID returns the number of whom e names, or -1.
func localID(e wire.ACLEntry) int {
	switch {
	case e.Name == "":
		return -1
	case e.Kind == wire.ACLUser:
		return userID(e.Name)
	}
	return groupID(e.Name)
}

func encodeACL(acl wire.ACL) []byte {
	return linuxacl.Encode(acl, func(e wire.ACLEntry) uint32 { return uint32(localID(e)) })
}

// xattrReader reads the extended attributes of one file.
type xattrReader struct {
	list func(buffer []byte) (int, error)
	get  func(name string, buffer []byte) (int, error)
}

func xattrsAt(path string, follow bool) xattrReader {
	list, get := unix.Llistxattr, unix.Lgetxattr
	if follow {
		list, get = unix.Listxattr, unix.Getxattr
	}
	return xattrReader{
		func(buffer []byte) (int, error) { return list(path, buffer) },
		func(name string, buffer []byte) (int, error) { return get(path, name, buffer) },
	}
}

func xattrsOf(file *os.File) xattrReader {
	return xattrReader{
		func(buffer []byte) (int, error) { return unix.Flistxattr(int(file.Fd()), buffer) },
		func(name string, buffer []byte) (int, error) { return unix.Fgetxattr(int(file.Fd()), name, buffer) },
	}
}

// readSized makes a call that tells the size of its answer if it is given no buffer.
func readSized(call func([]byte) (int, error)) ([]byte, error) {
	for {
		size, err := call(nil)
		if err != nil || size == 0 {
			return nil, err
		}
		buffer := make([]byte, size)
		if size, err = call(buffer); !errors.Is(err, unix.ERANGE) {
			return buffer[:max(size, 0)], err
		}
	}
}

func isACLXattr(name string) bool { return hasPOSIXACLs && linuxacl.Is(name) }

// names returns those that matter to a copy. A disk without extended attributes has none.
func (r xattrReader) names() (names []string, err error) {
	list, err := readSized(r.list)
	if errors.Is(err, errors.ErrUnsupported) {
		return nil, nil
	}
	for name := range strings.SplitSeq(string(list), "\x00") {
		if isCopyable(name) || isACLXattr(name) {
			names = append(names, name)
		}
	}
	return names, err
}

// note sets the flags of status.
func (r xattrReader) note(status *wire.FileStatus) error {
	names, err := r.names()
	status.HasACL, status.HasXattrs = slices.ContainsFunc(names, isACLXattr), slices.ContainsFunc(names, isCopyable)
	return err
}

// acl is extras for the ACL alone, which can be read without any right to the file.
func (r xattrReader) acl(mode wire.Mode) (wire.ACL, error) {
	extras, err := r.read(mode, isCopyable)
	return extras.ACL, err
}

// extras returns those of a file that has mode.
func (r xattrReader) extras(mode wire.Mode) (Extras, error) {
	return r.read(mode, func(string) bool { return false })
}

func (r xattrReader) read(mode wire.Mode, unwanted func(name string) bool) (extras Extras, err error) {
	names, err := r.names()
	if names = slices.DeleteFunc(names, unwanted); err != nil || len(names) == 0 {
		return extras, err
	}
	access, defaults := wire.ACLOf(mode), wire.ACL(nil)
	for _, name := range names {
		value, err := readSized(func(buffer []byte) (int, error) { return r.get(name, buffer) })
		switch {
		case err != nil:
		case name == linuxacl.Access:
			access, err = linuxacl.Decode(name, value, localName)
		case name == linuxacl.Default:
			defaults, err = linuxacl.Decode(name, value, localName)
		default:
			extras.Xattrs = append(extras.Xattrs, wire.Xattr{Name: name, Value: value})
		}
		if err != nil && !errors.Is(err, errNoXattr) { // else it has just been removed
			return Extras{}, err
		}
	}
	if acl := slices.Concat(access, defaults); acl.Extended() {
		extras.ACL = slices.SortedFunc(slices.Values(acl.WithMode(mode)), compareEntries)
	}
	sortXattrs(extras.Xattrs)
	return extras, nil
}

// setACL gives file, which has the ACL now, that of want. It returns what file is to have instead if it cannot hold that.
func (t *LocalTarget) setACL(file *os.File, task *Task, now wire.ACL, want Access) (Access, error) {
	if slices.Equal(now, want.ACL) {
		return want, nil
	}
	isStranger := func(e wire.ACLEntry) bool { return e.Name != "" && localID(e) < 0 }
	if i := slices.IndexFunc(want.ACL, isStranger); i >= 0 {
		t.Rules.tellUnkept(task, "ACL entry "+want.ACL[i].String(), errors.New("this machine does not know that name"))
		want = want.without(isStranger)
	}
	err := writeACL(file, now, want.wholeACL())
	if err != nil && want.ACL != nil {
		t.Rules.tellUnkept(task, "ACL", LocalError(err))
		if want, err = want.Plain(), nil; now != nil {
			err = writeACL(file, now, want.wholeACL())
		}
	}
	return want, err
}

// writeACL sets the access entries even if a mode would do: to remove them would give the mask's rights to the group.
func writeACL(file *os.File, now, whole wire.ACL) error {
	if !hasPOSIXACLs {
		return unix.ENOTSUP
	}
	fd := int(file.Fd())
	if err := unix.Fsetxattr(fd, linuxacl.Access, encodeACL(whole.Access()), 0); err != nil {
		return err
	} else if defaults := whole.Defaults(); len(defaults) > 0 {
		return unix.Fsetxattr(fd, linuxacl.Default, encodeACL(defaults), 0)
	} else if len(now.Defaults()) > 0 {
		return unix.Fremovexattr(fd, linuxacl.Default)
	}
	return nil
}

// setXattrs turns the attributes of file from now into want.
func (t *LocalTarget) setXattrs(file *os.File, task *Task, now, want wire.Xattrs) error {
	fd := int(file.Fd())
	for _, x := range now {
		if _, wanted := want.Get(x.Name); !wanted {
			if err := unix.Fremovexattr(fd, x.Name); err != nil && !errors.Is(err, errNoXattr) {
				return err
			}
		}
	}
	for _, x := range want {
		if old, had := now.Get(x.Name); !had || !bytes.Equal(old, x.Value) || x.Name == capabilityXattr { // which a chown removes
			if err := unix.Fsetxattr(fd, x.Name, x.Value, 0); err != nil {
				t.Rules.tellUnkept(task, "attribute "+x.Name, LocalError(err))
			}
		}
	}
	return nil
}
