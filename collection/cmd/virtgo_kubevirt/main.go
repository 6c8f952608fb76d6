// Command virtgo_kubevirt is every module of the collection in one executable.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"k8s.io/klog/v2"

	"virtgo.kubevirt/collection/catalog"
	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/inventory"
	"virtgo.kubevirt/internal/kube/keeper"
	"virtgo.kubevirt/internal/lookup"
	"virtgo.kubevirt/internal/tunnel"
)

func main() {
	sprint()
	// client-go logs to stderr, past all masking.
	klog.SetLogger(klog.Logger{})

	switch args := os.Args[1:]; {
	case len(args) == 1 && (args[0] == "-h" || args[0] == "--help"):
		printUsage(os.Stdout)
	case len(args) > 1 && args[0] == tunnel.Command:
		os.Exit(tunnel.Main(context.Background(), args[1:], os.Stdin, os.Stdout, os.Stderr))
	case len(args) > 1 && args[0] == keeper.Command:
		os.Exit(keeper.Main(args[1:]))
	case len(args) == 1:
		os.Exit(ansible.Main(append(catalog.Modules(), inventory.Module(), lookup.Module()), os.Args[0], args[0]))
	default:
		printUsage(os.Stderr)
		os.Exit(2)
	}
}

func printUsage(out io.Writer) {
	fmt.Fprint(out, `usage: virtgo_kubevirt ARGS_FILE
       virtgo_kubevirt tunnel [FLAG...] NAMESPACE/NAME PORT

Runs one Ansible module of virtgo.kubevirt and prints its result as JSON.
ARGS_FILE, or - for standard input, holds the options as one JSON object.
Its key _virtgo_module names the module; without it, this file's name does.

The second form is a ProxyCommand for ssh: it joins standard input and output
to a guest's port. The inventory plugin and kubevirt_vm write it for you.

Modules:
`)
	for _, module := range catalog.Modules() {
		fmt.Fprintf(out, "  %s\n", strings.Join(module.Names(), ", "))
	}
}
