//go:build !linux

package config

import "syscall"

// dieWithParent needs a signal on the parent's death, which only Linux offers.
func dieWithParent(*syscall.SysProcAttr) {}
