package program

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

// StopNodes kills every node whose pid file is under dir, and shows the nodes' logs if the test failed.
func StopNodes(t testing.TB, dir string) {
	var logs []string
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error { // a test may leave unreadable folders
		switch filepath.Base(path) {
		case "node.pid":
			if err := killHolder(path); err != nil {
				t.Errorf("stopping a node: %v", err)
			}
		case "node.log":
			logs = append(logs, path)
		}
		return nil
	})
	for _, path := range logs {
		log, _ := os.ReadFile(path)
		if bytes.Contains(log, []byte("DATA RACE")) || bytes.Contains(log, []byte("\ngoroutine ")) {
			t.Errorf("a node crashed")
		}
		if t.Failed() {
			t.Logf("%s:\n%s", path, log)
		}
	}
}

// killHolder kills the process that holds the lock on a pid file, if any, and waits until it is gone.
func killHolder(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(2 * time.Millisecond) {
		lock := syscall.Flock_t{Type: syscall.F_WRLCK}
		if err := syscall.FcntlFlock(file.Fd(), syscall.F_GETLK, &lock); err != nil || lock.Type == syscall.F_UNLCK {
			return err
		}
		if lock.Pid > 0 {
			_ = syscall.Kill(int(lock.Pid), syscall.SIGKILL) // it may have ended just now
		}
	}
	return fmt.Errorf("the process that holds %s does not end", path)
}
