package localcluster

import "syscall"

// tether does nothing: macOS cannot tie a process's life to its parent's.
func tether(*syscall.SysProcAttr) {}
