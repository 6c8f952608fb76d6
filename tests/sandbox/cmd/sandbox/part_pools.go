package main

import "virtgo.kubevirt/tests/sandbox/poolsim"

func init() { parts = append(parts, poolsim.Install) }
