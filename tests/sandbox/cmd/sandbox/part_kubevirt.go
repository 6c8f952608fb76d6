package main

import (
	"virtgo.kubevirt/tests/sandbox/nodes"
	"virtgo.kubevirt/tests/sandbox/virtsim"
)

func init() { parts = append(parts, nodes.Install, virtsim.Install) }
