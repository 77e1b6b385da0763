// Package pidfile tells whether a node is running. The proof is a lock that the node holds on
// its pid file: the kernel drops it when the process ends, however that happens, and says who holds it.
package pidfile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/wait"
)

const (
	pollInterval = 2 * time.Millisecond
	// killTimeout allows for a process that is stuck in a write to its disk.
	killTimeout = 30 * time.Second
)

// Hold locks the file and writes this process's ID into it. The process must not open it again.
func Hold(path string) (io.Closer, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o644)
	if err != nil {
		return nil, err
	}
	err = syscall.FcntlFlock(file.Fd(), syscall.F_SETLK, &syscall.Flock_t{Type: syscall.F_WRLCK})
	if errors.Is(err, syscall.EAGAIN) || errors.Is(err, syscall.EACCES) {
		pid, _ := Holder(path)
		err = wire.Busy.Errorf("in use by process %d: this node is already running", pid).At(path)
	}
	if err == nil {
		err = file.Truncate(0)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	_, _ = fmt.Fprintln(file, os.Getpid()) // only for people: a node must start on a full disk too
	return file, nil
}

// Holder returns the ID of the process that holds the file, or 0 if none does.
func Holder(path string) (int, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	defer file.Close()
	lock := syscall.Flock_t{Type: syscall.F_WRLCK}
	if err := syscall.FcntlFlock(file.Fd(), syscall.F_GETLK, &lock); err != nil {
		return 0, &fs.PathError{Op: "fcntl", Path: path, Err: err}
	}
	switch {
	case lock.Type == syscall.F_UNLCK:
		return 0, nil
	case lock.Pid <= 0:
		return 0, wire.Busy.Errorf("in use by a process in another container or on another host").At(path)
	}
	return int(lock.Pid), nil
}

// Stop ends the process that holds the file, if any, and waits until it has let go. A process
// that has not stopped cleanly after grace is killed.
func Stop(ctx context.Context, path string, grace time.Duration) error {
	// A process that was stopped by SIGSTOP must go on before it can see SIGTERM.
	err := signalAndWait(ctx, path, grace, syscall.SIGTERM, syscall.SIGCONT)
	if errors.Is(err, wire.Busy) {
		err = signalAndWait(ctx, path, killTimeout, syscall.SIGKILL)
	}
	return err
}

func signalAndWait(ctx context.Context, path string, timeout time.Duration, signals ...syscall.Signal) error {
	for deadline := time.Now().Add(timeout); ; signals = nil {
		pid, err := Holder(path)
		if pid == 0 {
			return err
		}
		for _, signal := range signals {
			if err := syscall.Kill(pid, signal); err != nil && !errors.Is(err, syscall.ESRCH) {
				return fmt.Errorf("signalling process %d: %w", pid, err)
			}
		}
		if time.Now().After(deadline) {
			return wire.Busy.Errorf("process %d does not end; check its disk", pid)
		}
		if !wait.Sleep(ctx, pollInterval) {
			return ctx.Err()
		}
	}
}
