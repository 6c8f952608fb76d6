package main

import "virtgo.kubevirt/tests/sandbox/cdisim"

func init() { parts = append(parts, cdisim.Install) }
