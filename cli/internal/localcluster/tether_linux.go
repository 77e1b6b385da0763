package localcluster

import "syscall"

// tether has the kernel kill the process when this one ends, however it does.
func tether(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGKILL }
