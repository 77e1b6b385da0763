package mount

import (
	"context"
	"fmt"
	"io"
	"log/syslog"
	"os"
	"os/exec"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"dfsctl/cli/shell"
)

// readyDescriptor is the pipe on which the detached process says that the mount works.
const readyDescriptor = 3

// arguments spells the command again, for the detached process.
func (o *options) arguments(j *shell.Job, dir string) []string {
	args := []string{
		"mount", "--detached", "--path=" + o.path, "--spool=" + o.spool, "--spool-size=" + o.spoolSize, "--timeout=" + j.Timeout.String(),
		fmt.Sprint("--read-only=", o.readOnly), fmt.Sprint("--no-exec=", o.noExec), fmt.Sprint("--allow-other=", o.allowOther),
		fmt.Sprint("--non-empty=", o.nonEmpty), fmt.Sprint("--json=", j.JSON), fmt.Sprint("--quiet=", j.Quiet),
	}
	if j.ConfigFile != "" {
		args = append(args, "--config="+j.ConfigFile)
	}
	for _, assignment := range j.Assignments {
		args = append(args, "--set="+assignment)
	}
	return append(args, "--", dir)
}

// startInBackground passes on what the detached process prints until its mount works, or it ends.
func startInBackground(j *shell.Job, args []string) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	ready, readyEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	defer ready.Close()
	child := exec.Command(program, args...)
	child.Args[0] = "dfsctl" // and not the name of mount(8)'s helper
	child.ExtraFiles, child.SysProcAttr = []*os.File{readyEnd}, &syscall.SysProcAttr{Setsid: true}
	stdout, _ := child.StdoutPipe() // Start fails too if these do
	stderr, _ := child.StderrPipe()
	err = child.Start()
	if _ = readyEnd.Close(); err != nil {
		return err
	}
	stop := context.AfterFunc(j.Ctx, func() { _ = child.Process.Signal(syscall.SIGTERM) })
	defer stop()
	var copying sync.WaitGroup
	copying.Go(func() { _, _ = io.Copy(j.Stdout, stdout) })
	copying.Go(func() { _, _ = io.Copy(j.Stderr, stderr) })
	copying.Wait()
	if n, _ := ready.Read(make([]byte, 1)); n == 1 {
		return child.Process.Release()
	}
	if _ = child.Wait(); child.ProcessState.ExitCode() > 0 {
		return shell.ExitCode(child.ProcessState.ExitCode()) // it has said why
	}
	return fmt.Errorf("the mount's process ended before the mount worked: %s", child.ProcessState)
}

// tellReady lets go of the streams, so that the process which waits, and any pipeline that it is in, can end.
func tellReady() {
	_, _ = unix.Write(readyDescriptor, []byte{1})
	_ = unix.Close(readyDescriptor)
	if null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0); err == nil {
		defer null.Close()
		_, _ = unix.Dup2(int(null.Fd()), unix.Stdout), unix.Dup2(int(null.Fd()), unix.Stderr)
	}
}

func (o *options) logDestination(j *shell.Job) io.Writer {
	if o.detached {
		if log, err := syslog.New(syslog.LOG_DAEMON|syslog.LOG_WARNING, "dfsctl"); err == nil {
			return log
		}
	}
	return j.Stderr
}
