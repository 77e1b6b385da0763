package kernel

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"dfsctl/node/mount"
	"dfsctl/wire/workers"
)

const (
	maxRequest = 1 << 20
	// maxNodes is how many files the kernel may remember before it is asked to forget some.
	maxNodes   = 200_000
	pruneEvery = 5 * time.Second
)

// Prepare returns dir as Options needs it, if it can take a mount. It removes a dead mount that is there.
func Prepare(dir string) (string, error) {
	if _, err := os.Stat("/dev/fuse"); err != nil {
		return "", errors.New("this machine has no /dev/fuse; load the module with `modprobe fuse`, or give the container that device")
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	// Unlike a stat, this is never answered from the kernel's cache.
	var found unix.Statfs_t
	if err = unix.Statfs(dir, &found); errors.Is(err, syscall.ENOTCONN) {
		if err := detach(dir); err != nil {
			return "", fmt.Errorf("%s has a mount whose process has ended, and it cannot be unmounted: %w", dir, err)
		}
		err = unix.Statfs(dir, &found)
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", dir, err)
	}
	if dir, err = filepath.EvalSymlinks(dir); err != nil {
		return "", err
	}
	var own, above unix.Stat_t
	switch err := errors.Join(unix.Stat(dir, &own), unix.Stat(filepath.Dir(dir), &above)); {
	case err != nil:
		return "", fmt.Errorf("%s: %w", dir, err)
	case own.Mode&unix.S_IFMT != unix.S_IFDIR:
		return "", fmt.Errorf("%s: %w", dir, syscall.ENOTDIR)
	case found.Type == unix.FUSE_SUPER_MAGIC && own.Dev != above.Dev:
		return "", fmt.Errorf("%s has a mount already; end that with `umount`, or choose another folder", dir)
	}
	return dir, nil
}

// detach takes a mount out of the tree, even if it is in use.
func detach(dir string) error {
	if os.Geteuid() == 0 {
		return unix.Unmount(dir, unix.MNT_DETACH)
	}
	if output, err := exec.Command("fusermount3", "-u", "-z", "--", dir).CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, bytes.TrimSpace(output))
	}
	return nil
}

// Serve mounts fs, calls ready, and returns once it is unmounted. When ctx ends, it unmounts.
func Serve(ctx context.Context, fs *mount.FS, o Options, ready func()) error {
	s := &server{RawFileSystem: fuse.NewDefaultRawFileSystem(), fs: fs, workers: workers.New(ctx)}
	kernel, err := fuse.NewServer(s, o.Dir, mountOptions(o))
	if err != nil {
		return fmt.Errorf("mounting %s: %s; %s", o.Dir, bytes.TrimSpace([]byte(err.Error())), needs(o))
	}
	s.kernel = kernel
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		kernel.Serve()
	}()
	if err := kernel.WaitMount(); err != nil {
		return errors.Join(err, detach(o.Dir))
	}
	device := deviceAt(o.Dir)
	widenReadAhead(device)
	ready()
	go s.prune(ended)
	select {
	case <-ended:
	case <-ctx.Done():
		if deviceAt(o.Dir) == device { // or else it was detached already, and the folder may have another mount
			err = detach(o.Dir)
		}
	}
	return errors.Join(err, fs.Close())
}

func needs(o Options) string {
	switch {
	case os.Geteuid() == 0:
		return "root needs /dev/fuse and CAP_SYS_ADMIN"
	case o.Shared:
		return "a user needs the package fuse3, and user_allow_other in /etc/fuse.conf for --allow-other"
	}
	return "a user needs the package fuse3, access to /dev/fuse, and a folder that they may write"
}

func mountOptions(o Options) *fuse.MountOptions {
	options := &fuse.MountOptions{
		Name: "dfsctl", FsName: o.Source, Options: []string{"nosuid", "nodev"}, DirectMountStrict: os.Geteuid() == 0,
		MaxWrite: maxRequest, MaxBackground: 64, DisableSplice: true, EnableSymlinkCaching: true,
		Logger: slog.NewLogLogger(o.Log.Handler(), slog.LevelWarn),
		// The cluster applies the umask, since a default ACL overrides it.
		ExtraCapabilities: fuse.CAP_ATOMIC_O_TRUNC | fuse.CAP_DONT_MASK,
		// Each open says whether the cached pages are still right. The kernel would drop them after each of our own writes.
		DisabledCapabilities: fuse.CAP_AUTO_INVAL_DATA,
	}
	if o.ReadOnly {
		options.Options = append(options.Options, "ro")
	}
	if o.NoExec {
		options.Options = append(options.Options, "noexec")
	}
	if o.Shared {
		options.AllowOther, options.EnableAcl = true, true
		options.Options = append(options.Options, "default_permissions")
	} else {
		// The cluster takes setuid bits off, so the kernel need not ask for an attribute before each write.
		options.ExtraCapabilities |= fuse.CAP_HANDLE_KILLPRIV_V2
	}
	return options
}

// widenReadAhead lets the kernel ask for large reads. Only root may, and others do with the client's read-ahead.
func widenReadAhead(device string) {
	_ = os.WriteFile("/sys/class/bdi/"+device+"/read_ahead_kb", []byte(strconv.Itoa(2*maxRequest>>10)), 0)
}

// deviceAt names the file system that has dir, without asking that anything.
func deviceAt(dir string) string {
	var status unix.Statx_t
	_ = unix.Statx(unix.AT_FDCWD, dir, unix.AT_STATX_DONT_SYNC, 0, &status) // no file system has the number 0:0
	return fmt.Sprintf("%d:%d", status.Dev_major, status.Dev_minor)
}

// prune bounds the memory of the nodes, which the kernel forgets only when it is short of its own.
func (s *server) prune(ended <-chan struct{}) {
	for tick := time.Tick(pruneEvery); ; {
		select {
		case <-ended:
			return
		case <-tick:
			s.fs.Surplus(maxNodes, func(parent mount.NodeID, name string) { s.kernel.EntryNotify(uint64(parent), name) })
		}
	}
}
