//go:build linux

package mount

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"dfsctl/test/fuse"
)

func (s *site) stored(path string) string {
	s.t.Helper()
	r, err := s.Client().Open(s.t.Context(), path)
	check(s.t, err)
	defer r.Close()
	content, err := io.ReadAll(r)
	check(s.t, err)
	return string(content)
}

// holdOpen leaves a process that has overwritten the start of a file, and neither synced nor closed it.
func (s *site) holdOpen(path string) {
	cmd := s.command(holdVariable+"="+path, os.Args[0])
	_, err := cmd.StdinPipe()
	check(s.t, err)
	s.start(cmd)
}

func hold(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err = file.WriteString("NEW"); err == nil {
		fmt.Println("written")
		_, err = io.Copy(io.Discard, os.Stdin)
	}
	return err
}

func TestSIGTERMStoresOpenFilesAndUnmounts(t *testing.T) {
	s := newSite(t)
	dir := s.newDir()
	mount := s.mount(dir)
	if options := mountOptions(t, dir); !strings.Contains(options, "nosuid,nodev") || strings.Contains(options, "allow_other") {
		t.Fatalf("it is mounted with %q", options)
	}
	s.expect(s.dfsctl("mount", dir), 1, "has a mount already")
	s.expect(s.shell(`echo old text >"$1/f"`, dir), 0, "")
	s.holdOpen(dir + "/f")
	check(t, mount.Process.Signal(syscall.SIGTERM))
	if err := mount.Wait(); err != nil || mountOptions(t, dir) != "" || s.stored("/d/f") != "NEW text\n" {
		t.Fatalf("the mount ended with %v, left %q, and stored %q", err, mountOptions(t, dir), s.stored("/d/f"))
	}
}

func TestSystemdHearsWhenTheMountWorks(t *testing.T) {
	s := newSite(t)
	dir, address := s.newDir(), fmt.Sprint("@dfsctl-mount-test-", rand.Text())
	systemd, err := net.ListenPacket("unixgram", address)
	check(t, err)
	defer systemd.Close()
	mount := s.dfsctl("mount", dir, "--json")
	mount.Env = append(mount.Env, "NOTIFY_SOCKET="+address)
	s.start(mount)
	notice := make([]byte, 100)
	check(t, systemd.SetDeadline(time.Now().Add(patience)))
	if n, _, err := systemd.ReadFrom(notice); string(notice[:n]) != "READY=1" || mountOptions(t, dir) == "" {
		t.Fatalf("got %q (%v) with the mount %q", notice[:n], err, mountOptions(t, dir))
	}
}

func TestAKilledMountLeavesWhatWasSyncedAndIsReplaced(t *testing.T) {
	s := newSite(t)
	dir := s.newDir()
	mount := s.mount(dir)
	s.expect(s.shell(`echo old text >"$1/f"`, dir), 0, "")
	s.holdOpen(dir + "/f")
	check(t, mount.Process.Kill())
	_ = mount.Wait()
	s.mount(dir, "--read-only")
	s.expect(s.shell(`cat "$1/f"; touch "$1/g"`, dir), 1, "old text\ntouch: cannot touch '"+dir+"/g': Read-only file system")
}

func TestAWrongRmCanBeUndone(t *testing.T) {
	s := newSite(t)
	dir := s.newDir()
	s.mount(dir)
	s.expect(s.shell(`cd "$1"; mkdir -p tree/sub; echo one >tree/a; echo two >tree/sub/b; : >other; rm other; rm -rf tree`, dir), 0, "")
	s.expect(s.dfsctl("trash", "undo"), 0, "rm (process ")
	s.expect(s.shell(`cd "$1"; cat tree/a tree/sub/b; ls`, dir), 0, "one\ntwo\ntree\n")
}

func TestAShellsOverwritesAndATruncationCanBeUndone(t *testing.T) {
	s := newSite(t)
	dir := s.newDir()
	s.mount(dir)
	s.expect(s.shell(`echo orig >"$1/f"`, dir), 0, "")
	for _, slip := range []string{`echo 1 >f; echo 2 >f; echo 3 >f`, `truncate -s 0 f`} {
		s.expect(s.shell(`cd "$1"; `+slip, dir), 0, "")
		s.expect(s.dfsctl("trash", "undo"), 0, "Restored /d/f")
		s.expect(s.shell(`cat "$1/f"`, dir), 0, "orig\n")
	}
}

func TestAFolderWithFilesIsCoveredOnlyOnRequest(t *testing.T) {
	s := newSite(t)
	dir := s.newDir()
	check(t, os.WriteFile(dir+"/.local", nil, 0o600))
	s.expect(s.dfsctl("mount", dir, "--background"), 1, "is not empty")
	s.expect(s.named(helper, "dfs:///d", dir, "-o", "config="+s.config), 32, "is not empty")
	s.expect(s.named(helper, "dfs:///d", dir, "-o", "nonempty,config="+s.config), 0, "")
	s.expect(s.shell(`test ! -e "$1/.local"`, dir), 0, "")
}

func TestWithTheClusterAwayACallCanBeInterrupted(t *testing.T) {
	s := newSite(t)
	dir := s.newDir()
	s.mount(dir, "--timeout", "1h")
	s.NameNode.Stop()
	s.expect(s.shell(`timeout 0.2 cat "$1/f"`, dir), 124, "")
}

func TestInTheBackgroundAndFromFstab(t *testing.T) {
	s := newSite(t)
	dir := s.newDir()
	s.expect(s.dfsctl("mount", dir, "--background", "--path", "/none"), 1, "No such file or directory")
	s.expect(s.dfsctl("mount", dir+"/none", "--background"), 1, "no such file or directory")
	s.expect(s.dfsctl("mount", dir, "--background", "--spool", dir), 2, "inside the mount")

	output, err := s.dfsctl("mount", dir, "--background", "--path", "/d", "--json").Output()
	check(t, err)
	var mounted struct{ PID int }
	check(t, json.Unmarshal(output, &mounted))
	s.expect(s.shell(`echo text >"$1/f"`, dir), 0, "")
	fuse.Detach(dir)
	s.Await("the process to end", func() bool {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", mounted.PID))
		return err != nil || strings.Contains(string(status), "zombie")
	})

	fstab := func(options string, code int, text string) {
		t.Helper()
		s.expect(s.named(helper, "dfs:///d", dir, "-n", "-o", options), code, text)
	}
	fstab("rw,alow_other", 1, `there is no option "alow_other"`)
	fstab("config=/no/such/file", 32, "/no/such/file")
	fstab("ro,noexec,suid,_netdev,x-systemd.automount,config="+s.config, 0, "")
	if options := mountOptions(t, dir); !strings.HasPrefix(options, "ro,nosuid,nodev,noexec") {
		t.Fatalf("it is mounted with %q", options)
	}
	s.expect(s.shell(`cat "$1/f"`, dir), 0, "text\n")
}
