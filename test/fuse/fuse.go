//go:build linux

// Package fuse is for the tests that mount through the kernel.
package fuse

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

// Probe returns why this user cannot mount here, or nil. It may try that on the empty folder dir.
func Probe(dir string) error {
	device, err := os.OpenFile("/dev/fuse", os.O_RDWR, 0)
	if err != nil {
		return fmt.Errorf("there is no FUSE here: %w", err)
	}
	defer device.Close()
	if os.Geteuid() != 0 {
		_, err = exec.LookPath("fusermount3")
	} else if err = syscall.Mount("probe", dir, "fuse", 0, fmt.Sprintf("fd=%d,rootmode=40000,user_id=0,group_id=0", device.Fd())); err == nil {
		Detach(dir)
	}
	if err != nil {
		return fmt.Errorf("FUSE cannot be mounted here: %w", err)
	}
	return nil
}

// Detach does nothing if dir has no mount.
func Detach(dir string) {
	if os.Geteuid() == 0 {
		_ = syscall.Unmount(dir, syscall.MNT_DETACH)
	} else {
		_ = exec.Command("fusermount3", "-uzq", dir).Run()
	}
}
