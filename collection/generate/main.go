// Command generate writes everything that follows from the folders under
// modules/: the catalog, Ansible's documentation and routing, and the module
// reference. With -check it writes nothing, and fails if a file is out of date.
//
// It imports no module, so it still compiles when one is added or removed. It
// writes the catalog and then runs ./describe, which is compiled against that.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"

	"virtgo.kubevirt/collection/generate/output"
)

func main() {
	check := flag.Bool("check", false, "write nothing; fail if a generated file is out of date")
	flag.Parse()
	if err := generate(*check); err != nil {
		if _, reported := errors.AsType[*exec.ExitError](err); !reported {
			fmt.Fprintln(os.Stderr, err)
		}
		os.Exit(1)
	}
}

func generate(check bool) error {
	if _, err := os.Stat("galaxy.yml"); err != nil {
		return fmt.Errorf("run the generator in the repository's root: %w", err)
	}
	catalog, err := catalogSource(os.DirFS("."))
	if err != nil {
		return err
	}
	if err := (output.Files{"collection/catalog/modules.go": catalog}).Sync(".", check); err != nil {
		return err
	}
	describe := exec.Command("go", "run", "./collection/generate/describe", fmt.Sprintf("-check=%t", check))
	describe.Stdout, describe.Stderr = os.Stdout, os.Stderr
	return describe.Run()
}
