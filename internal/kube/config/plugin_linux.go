package config

import "syscall"

// dieWithParent has the kernel end the plugin when the module is killed.
func dieWithParent(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGKILL }
