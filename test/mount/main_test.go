//go:build linux

// Package mount tests `dfsctl mount` through the kernel. The cluster, each mount and the mount's users are separate processes,
// all of this test's program. The first never touches a mount, so it can always end the others and unmount.
package mount

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"dfsctl/cli"
	"dfsctl/cli/shell"
	"dfsctl/test/cluster"
	"dfsctl/test/fuse"
	"dfsctl/wire"
)

const (
	// mountsVariable makes this program a user of those mounts.
	mountsVariable = "MOUNT_TEST_MOUNTS"
	// holdVariable makes it keep that file open.
	holdVariable = "MOUNT_TEST_HOLD"
	helper       = "mount.fuse.dfsctl"
	// patience bounds each process. It is never reached unless something hangs.
	patience = 3 * time.Minute
)

func TestMain(m *testing.M) {
	if name := os.Args[0]; name == "dfsctl" || name == helper {
		os.Exit(cli.Main(os.Args[1:], shell.Process{Program: name, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, LookupEnv: os.LookupEnv}))
	}
	if path := os.Getenv(holdVariable); path != "" {
		log.Fatal(hold(path))
	}
	os.Exit(m.Run())
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// site is a cluster, and the settings of a user who is no administrator and owns /d.
type site struct {
	*cluster.Cluster
	t      *testing.T
	config string
}

func newSite(t *testing.T) *site {
	if err := fuse.Probe(t.TempDir()); err != nil {
		t.Skip(err)
	}
	s := &site{Cluster: cluster.Start(t, cluster.Options{}), t: t, config: filepath.Join(t.TempDir(), "dfsctl.toml")}
	files, err := s.Authority.Issue(wire.Identity{Name: "ann", Role: wire.RoleUser}, time.Now())
	check(t, err)
	for name, content := range map[string][]byte{
		wire.KeyFile: files.Key, wire.AuthorityFile: files.Authority, wire.CertificateFile: files.Certificate,
		filepath.Base(s.config): fmt.Appendf(nil, "namenodes = [%q]\ncredentials = \".\"\n", s.NameNode.Address),
	} {
		check(t, os.WriteFile(filepath.Join(filepath.Dir(s.config), name), content, 0o600))
	}
	admin := s.Client()
	check(t, admin.Mkdir(t.Context(), "/d", 0o755))
	check(t, admin.SetAttributes(t.Context(), "/d", wire.Attributes{Owner: "ann"}))
	return s
}

// mountOptions returns those of the mount at dir, or "" if it has none.
func mountOptions(t *testing.T, dir string) string {
	table, err := os.ReadFile("/proc/self/mounts")
	check(t, err)
	for line := range strings.Lines(string(table)) {
		if fields := strings.Fields(line); fields[1] == dir {
			return fields[3]
		}
	}
	return ""
}

// command returns a process that gets SIGTERM if the test's dies.
func (s *site) command(variable, program string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	s.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = append(os.Environ(), "DFSCTL_CONFIG="+s.config, variable)
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}, time.Second
	return cmd
}

// named returns a run of this program under a name that makes it dfsctl.
func (s *site) named(name string, args ...string) *exec.Cmd {
	cmd := s.command("LC_ALL=C", os.Args[0], args...)
	cmd.Args[0] = name
	return cmd
}

func (s *site) dfsctl(args ...string) *exec.Cmd { return s.named("dfsctl", args...) }

// newDir returns a folder from which any mount is taken at the end.
func (s *site) newDir() string {
	dir, err := filepath.EvalSymlinks(s.t.TempDir())
	check(s.t, err)
	s.t.Cleanup(func() { fuse.Detach(dir) })
	return dir
}

// start runs cmd until the test ends. It returns at the first line of output.
func (s *site) start(cmd *exec.Cmd) {
	s.t.Helper()
	stdout, err := cmd.StdoutPipe()
	check(s.t, err)
	var said bytes.Buffer
	cmd.Stderr = &said
	check(s.t, cmd.Start())
	s.t.Cleanup(func() {
		_ = cmd.Process.Kill()
		if _ = cmd.Wait(); s.t.Failed() {
			s.t.Logf("%v said:\n%s", cmd.Args[1:], &said)
		}
	})
	_, err = bufio.NewReader(stdout).ReadString('\n')
	check(s.t, err)
}

// mount returns once /d is at dir.
func (s *site) mount(dir string, flags ...string) *exec.Cmd {
	s.t.Helper()
	cmd := s.dfsctl(append([]string{"mount", dir, "--path", "/d", "--json", "--quiet", "--spool", os.TempDir()}, flags...)...)
	s.start(cmd)
	return cmd
}

// shell returns a script, which has the arguments as $1 and so on.
func (s *site) shell(script string, args ...string) *exec.Cmd {
	return s.command("LC_ALL=C", "sh", append([]string{"-ec", script, "sh"}, args...)...)
}

// expect runs cmd, and fails unless it has the exit code and prints the text.
func (s *site) expect(cmd *exec.Cmd, code int, text string) {
	s.t.Helper()
	if output, err := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != code || !strings.Contains(string(output), text) {
		s.t.Fatalf("%v: got %v, want the exit code %d and %q in:\n%s", cmd.Args[1:], err, code, text, output)
	}
}

// onMounts returns folders that all show one directory, if this process is their user. Otherwise it runs
// the test again in such a process, and returns nil.
func onMounts(t *testing.T, count int) (dirs []string) {
	if given := os.Getenv(mountsVariable); given != "" {
		return filepath.SplitList(given)
	}
	s := newSite(t)
	for range count {
		dirs = append(dirs, s.newDir())
		s.mount(dirs[len(dirs)-1])
	}
	args := []string{"-test.v", "-test.run=^" + t.Name() + "$", fmt.Sprint("-test.short=", testing.Short()), fmt.Sprint("-seeds=", *seeds)}
	output, err := s.command(mountsVariable+"="+strings.Join(dirs, ":"), os.Args[0], args...).CombinedOutput()
	if t.Logf("%s", output); err != nil || !bytes.Contains(output, []byte("--- PASS: "+t.Name())) {
		t.Fatal("the mount's user failed:", err)
	}
	return nil
}
