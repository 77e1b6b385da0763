//go:build linux

package namespace_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"dfsctl/node/namespace"
	"dfsctl/wire"
)

// The users and groups are called by their numbers.
var linuxUsers = []*wire.Identity{
	{Name: "0", Role: wire.RoleAdmin, Groups: []string{"0"}},
	{Name: "6001", Role: wire.RoleUser, Groups: []string{"7001"}},
	{Name: "6002", Role: wire.RoleUser, Groups: []string{"7001", "7002"}},
	{Name: "6003", Role: wire.RoleUser, Groups: []string{"7002", "7003"}},
	{Name: "6004", Role: wire.RoleUser},
}

var linuxGroups = []string{"7001", "7002", "7003"}

const (
	accessACL, defaultACL = "system.posix_acl_access", "system.posix_acl_default"
	noGroup, noID         = 7999, ^uint32(0)
)

func number(name string) (id int) {
	_, _ = fmt.Sscan(name, &id)
	return id
}

// actAs changes whom the calling thread acts for on the file system.
func actAs(user *wire.Identity) error {
	groups := []int{noGroup}
	for _, name := range user.Groups {
		groups = append(groups, number(name))
	}
	return errors.Join(unix.Setgroups(groups), unix.Setfsgid(noGroup), unix.Setfsuid(number(user.Name)))
}

// linuxTag is the kernel's number for a kind of entry.
func linuxTag(kind wire.ACLKind, named bool) uint16 {
	tag := [...]uint16{1, 4, 16, 32}[kind]
	if named {
		return 2 * tag
	}
	return tag
}

// linuxACL encodes entries as the kernel takes and gives them.
func linuxACL(entries wire.ACL) []byte {
	if len(entries) == 0 {
		return nil
	}
	b := binary.LittleEndian.AppendUint32(nil, 2)
	for _, e := range entries {
		id := noID
		if e.Name != "" {
			id = uint32(number(e.Name))
		}
		b = binary.LittleEndian.AppendUint16(binary.LittleEndian.AppendUint16(b, linuxTag(e.Kind, e.Name != "")), uint16(e.Access))
		b = binary.LittleEndian.AppendUint32(b, id)
	}
	return b
}

func getxattr(name, attribute string) ([]byte, error) {
	value := make([]byte, 1024)
	n, err := unix.Getxattr(name, attribute, value)
	return value[:max(n, 0)], err
}

// twins does the same to the tree /top of a namespace, and to ./top on Linux.
type twins struct {
	*harness
	rng     *rand.Rand
	clients []*client
	paths   []string
	story   []string
	// outcomes counts how often each operation was allowed and denied.
	outcomes map[string]int
}

func pick[T any](rng *rand.Rand, from []T) T { return from[rng.IntN(len(from))] }

// generous draws bits of which most are set, so that users get below the top.
func (w *twins) generous(limit wire.Mode) wire.Mode {
	return wire.Mode(w.rng.Uint32()|w.rng.Uint32()) & limit
}

func (w *twins) randomACL(defaults bool) wire.ACL {
	entries := wire.ACLOf(w.generous(0o777))
	for range w.rng.IntN(4) {
		entries = append(entries, pick(w.rng, []wire.ACLEntry{
			{Kind: wire.ACLUser, Name: pick(w.rng, linuxUsers[1:]).Name, Access: w.generous(7)},
			{Kind: wire.ACLGroup, Name: pick(w.rng, linuxGroups), Access: wire.Mode(w.rng.IntN(8))},
			{Kind: wire.ACLGroup, Name: pick(w.rng, linuxGroups), Access: w.generous(7)},
			{Kind: wire.ACLMask, Access: w.generous(7)},
		}))
	}
	acl, err := wire.ACLOf(0).Edit(wire.ACLSet, entries, true)
	w.expect(err, nil)
	for i := range acl {
		acl[i].Default = defaults
	}
	return acl
}

func (w *twins) fail(format string, args ...any) {
	w.t.Fatalf("%s\nafter:\n%s", fmt.Sprintf(format, args...), strings.Join(w.story[max(0, len(w.story)-20):], "\n"))
}

var linuxErrors = map[error]wire.Kind{unix.EACCES: wire.Denied, unix.EPERM: wire.Denied, unix.ENOTEMPTY: wire.NotEmpty, unix.ENODATA: wire.NoAttribute}

// agree runs an operation on Linux as the user, and reports whether it was allowed there and in the namespace, which gave ours.
func (w *twins) agree(user *wire.Identity, what, detail string, ours error, onLinux func() error) bool {
	w.story = append(w.story, fmt.Sprintf("%s: %s %s: %v", user.Name, what, detail, ours))
	w.expect(actAs(user), nil)
	theirs := onLinux()
	w.expect(actAs(linuxUsers[0]), nil)
	if kind, known := linuxErrors[theirs]; kind != wire.KindOf(ours) || theirs != nil && !known {
		w.fail("Linux answers %v", theirs)
	}
	w.outcomes[fmt.Sprint(what, " ", !errors.Is(ours, wire.Denied))]++
	return ours == nil
}

func outcomeless(_ namespace.Outcome, err error) error { return err }

func openAnd(name string, flags int, mode wire.Mode, write string) error {
	fd, err := unix.Open(name, flags, uint32(mode))
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	if write != "" {
		_, err = unix.Write(fd, []byte(write))
	}
	return err
}

func (w *twins) step() {
	c, p := pick(w.rng, w.clients), pick(w.rng, w.paths)
	switch status := w.stat(p); w.rng.IntN(5) {
	case 0:
		w.look(c, p, status)
	case 1:
		if w.rng.IntN(2) == 0 { // or else few changes would be allowed
			c = w.clients[slices.IndexFunc(linuxUsers, func(u *wire.Identity) bool { return u.Name == status.Owner })]
		}
		w.changeRights(c, p, status)
	case 2:
		w.label(c, p)
	case 3:
		w.unlink(c, p, status)
	default:
		if status.Dir {
			w.create(c, p, status)
		} else {
			w.write(c, p, status)
		}
	}
	for _, p := range w.paths {
		w.compare(p)
	}
}

func (w *twins) look(c *client, p string, status wire.FileStatus) {
	_, err := w.ns.Stat(c.user, p)
	w.agree(c.user, "stat", p, err, func() error { return unix.Stat("."+p, new(unix.Stat_t)) })
	if status.Dir {
		_, err = w.ns.List(c.user, &wire.ListRequest{Path: p}, &wire.Listing{})
		w.agree(c.user, "list", p, err, func() error { return unix.Faccessat2(unix.AT_FDCWD, "."+p, unix.R_OK|unix.X_OK, unix.AT_EACCESS) })
	} else {
		_, err = w.ns.Locate(c.user, &wire.LocateRequest{Path: p}, 1)
		w.agree(c.user, "read", p, err, func() error { return openAnd("."+p, unix.O_RDONLY, 0, "") })
	}
	for need := wire.Mode(1); need <= 7 && c.user.Role != wire.RoleAdmin; need++ { // root may not execute everything
		w.agree(c.user, "access", p+" "+need.Letters(), w.ns.CheckAccess(c.user, &wire.CheckAccessRequest{Path: p, Access: need}),
			func() error { return unix.Faccessat2(unix.AT_FDCWD, "."+p, uint32(need), unix.AT_EACCESS) })
	}
}

func (w *twins) changeRights(c *client, p string, status wire.FileStatus) {
	set := func(a wire.Attributes) error {
		return outcomeless(call(c, namespace.SetAttributes, &wire.SetAttributesRequest{Path: p, Attributes: a}))
	}
	edit := func(action wire.ACLAction, entries wire.ACL) error {
		return outcomeless(call(c, namespace.EditACL, &wire.EditACLRequest{Path: p, Action: action, Entries: entries, AsHDFS: true}))
	}
	switch choice := w.rng.IntN(9); {
	case choice < 2:
		mode := w.generous(0o777) | wire.Mode(w.rng.IntN(8))<<9
		w.agree(c.user, "chmod", fmt.Sprintf("%s %04o", p, mode), set(wire.Attributes{Mode: &mode}), func() error { return unix.Chmod("."+p, uint32(mode)) })
	case choice == 2:
		group := pick(w.rng, linuxGroups)
		w.agree(c.user, "chgrp", p+" "+group, set(wire.Attributes{Group: group}), func() error { return unix.Chown("."+p, -1, number(group)) })
	case choice == 3:
		owner := pick(w.rng, linuxUsers).Name
		w.agree(c.user, "chown", p+" "+owner, set(wire.Attributes{Owner: owner}), func() error { return unix.Chown("."+p, number(owner), -1) })
	case choice < 7 || !status.Dir:
		if acl := w.randomACL(false); !slices.Equal(acl, w.acl(p).Access()) { // setfacl would make no call
			w.agree(c.user, "setfacl", p+" "+acl.String(), edit(wire.ACLSet, acl), func() error { return unix.Setxattr("."+p, accessACL, linuxACL(acl), 0) })
		}
	case choice == 7:
		acl := w.randomACL(true)
		w.agree(c.user, "setfacl -d", p+" "+acl.String(), edit(wire.ACLSet, acl), func() error { return unix.Setxattr("."+p, defaultACL, linuxACL(acl), 0) })
	default:
		w.agree(c.user, "setfacl -k", p, edit(wire.ACLRemoveDefault, nil), func() error { return unix.Removexattr("."+p, defaultACL) })
	}
}

func (w *twins) label(c *client, p string) {
	const name = "user.a"
	switch value := []byte(fmt.Sprint(w.rng.IntN(3))); w.rng.IntN(3) {
	case 0:
		err := outcomeless(call(c, namespace.SetXattr, &wire.SetXattrRequest{Path: p, Xattr: wire.Xattr{Name: name, Value: value}}))
		w.agree(c.user, "setfattr", p, err, func() error { return unix.Setxattr("."+p, name, value, 0) })
	case 1:
		err := outcomeless(call(c, namespace.RemoveXattr, &wire.RemoveXattrRequest{Path: p, Name: name}))
		w.agree(c.user, "setfattr -x", p, err, func() error { return unix.Removexattr("."+p, name) })
	default:
		reply, err := w.ns.Xattrs(c.user, &wire.InspectRequest{Path: p})
		ours, found := reply.Xattrs.Get(name)
		if err == nil && !found {
			err = wire.NoAttribute
		}
		if w.agree(c.user, "getfattr", p, err, func() (err error) { value, err = getxattr("."+p, name); return err }) && string(ours) != string(value) {
			w.fail("the attribute is %q, and %q on Linux", ours, value)
		}
	}
}

func (w *twins) freeName(dir string) string { return fmt.Sprint(dir, "/", len(w.story)) }

func (w *twins) create(c *client, dir string, parent wire.FileStatus) {
	p, mode, umask := w.freeName(dir), w.generous(0o777), pick(w.rng, []wire.Umask{"000", "002", "022", "027"})
	detail, made := fmt.Sprintf("%s %04o, umask %s", p, mode, umask), false
	switch unix.Umask(int(umask.Bits())); {
	case len(w.paths) > 10:
	case w.rng.IntN(2) == 0:
		err := outcomeless(call(c, namespace.Mkdir, &wire.MkdirRequest{Path: p, Mode: mode, Masked: true, Umask: umask}))
		made = w.agree(c.user, "mkdir", detail, err, func() error { return unix.Mkdir("."+p, uint32(mode)) })
	default:
		err := outcomeless(call(c, namespace.Create, &wire.CreateRequest{Path: p, Attributes: wire.Attributes{Mode: &mode}, Masked: true, Umask: umask}))
		made = w.agree(c.user, "create", detail, err, func() error { return openAnd("."+p, unix.O_CREAT|unix.O_EXCL, mode, "") })
	}
	if !made {
		return
	}
	if w.paths = append(w.paths, p); parent.Mode&wire.Setgid == 0 { // a deliberate difference
		w.expect(unix.Chown("."+p, -1, number(parent.Group)), nil)
	}
}

func (w *twins) write(c *client, p string, status wire.FileStatus) {
	if status.Size > 0 && w.rng.IntN(2) == 0 {
		err := outcomeless(call(c, namespace.Truncate, &wire.TruncateRequest{Path: p}))
		w.agree(c.user, "truncate", p, err, func() error { return unix.Truncate("."+p, 0) })
		return
	}
	opened, err := call(c, namespace.Append, &wire.AppendRequest{Path: p})
	if err == nil {
		c.addBlocks(opened.File.ID, 1)
	}
	w.agree(c.user, "append", p, err, func() error { return openAnd("."+p, unix.O_WRONLY|unix.O_APPEND, 0, "x") })
}

func (w *twins) unlink(c *client, p string, status wire.FileStatus) {
	if p == w.paths[0] {
		return
	}
	if w.rng.IntN(2) == 0 {
		remove := map[bool]func(string) error{true: unix.Rmdir, false: unix.Unlink}[status.Dir]
		if w.agree(c.user, "delete", p, outcomeless(call(c, namespace.Delete, &wire.DeleteRequest{Path: p})), func() error { return remove("." + p) }) {
			w.paths = slices.DeleteFunc(w.paths, func(other string) bool { return other == p })
		}
		return
	}
	dir := pick(w.rng, w.paths)
	if status.Dir || !w.stat(dir).Dir { // to give a directory another parent, Linux needs w on it
		dir = path.Dir(p)
	}
	to := w.freeName(dir)
	if w.agree(c.user, "move", p+" "+to, outcomeless(call(c, namespace.Rename, &wire.RenameRequest{From: p, To: to})), func() error { return unix.Rename("."+p, "."+to) }) {
		for i, other := range w.paths {
			if within(other, p) {
				w.paths[i] = to + other[len(p):]
			}
		}
	}
}

func (w *twins) compare(p string) {
	status, acl := w.stat(p), w.acl(p)
	var local unix.Stat_t
	w.expect(unix.Stat("."+p, &local), nil)
	access := acl.Access()
	if !access.Extended() {
		access = nil
	}
	localAccess, _ := getxattr("."+p, accessACL)
	localDefault, _ := getxattr("."+p, defaultACL)
	const format = "%v:%v %04o %x %x"
	ours := fmt.Sprintf(format, status.Owner, status.Group, status.Mode, linuxACL(access), linuxACL(acl.Defaults()))
	if theirs := fmt.Sprintf(format, local.Uid, local.Gid, local.Mode&0o7777, localAccess, localDefault); ours != theirs {
		w.fail("%s is\n%s, and on Linux\n%s", p, ours, theirs)
	}
	// Under an empty mask Linux takes named users for others, which is a deliberate difference. So others get nothing there.
	if mode := status.Mode &^ 0o007; access != nil && mode&0o070 == 0 && mode != status.Mode {
		w.clients[0].chmod(p, mode)
		w.expect(unix.Chmod("."+p, uint32(mode)), nil)
	}
}

func TestRandomRightsAllowAndDenyTheSameAsLinux(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can act as other users")
	}
	dir := t.TempDir()
	runtime.LockOSThread() // for good: the thread ends with the test, and its identity, directory and umask with it
	if err := errors.Join(unix.Unshare(unix.CLONE_FS), unix.Chdir(dir), actAs(linuxUsers[0]), unix.Chown(".", 6001, 7001), unix.Chmod(".", 0o755),
		unix.Faccessat2(unix.AT_FDCWD, ".", unix.R_OK, unix.AT_EACCESS)); err != nil {
		t.Skipf("a thread cannot act as other users here: %v", err)
	}
	if err := errors.Join(unix.Setxattr(".", accessACL, linuxACL(wire.ACLOf(0o755)), 0), unix.Setxattr(".", "user.a", nil, 0)); err != nil {
		t.Skipf("the file system of %s lacks ACLs or extended attributes: %v", dir, err)
	}
	outcomes := map[string]int{}
	for seed := range uint64(25) {
		top := fmt.Sprint("/seed", seed)
		w := &twins{harness: newHarness(t), rng: rand.New(rand.NewPCG(seed, 0)), paths: []string{top}, outcomes: outcomes}
		for _, user := range linuxUsers {
			w.clients = append(w.clients, w.connect(user))
		}
		try(w.clients[0], namespace.Mkdir, &wire.MkdirRequest{Path: top, Mode: 0o777, Group: linuxGroups[0]}, nil)
		w.expect(errors.Join(unix.Mkdir("."+top, 0), unix.Chown("."+top, 0, number(linuxGroups[0])), unix.Chmod("."+top, 0o777)), nil)
		for range 500 {
			w.step()
		}
		w.expect(w.ns.RecountHolders(), nil)
	}
	const operations = 19
	for outcome, count := range outcomes {
		if count < 10 || len(outcomes) != 2*operations {
			t.Fatalf("%q came up %d times; each operation must often be both allowed and denied, and there were %v", outcome, count, outcomes)
		}
	}
}
