package main

import "virtgo.kubevirt/tests/sandbox/opsim"

func init() { parts = append(parts, opsim.Install) }
