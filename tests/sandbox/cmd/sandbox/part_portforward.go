package main

import "virtgo.kubevirt/tests/sandbox/portsim"

func init() { parts = append(parts, portsim.Install) }
