// Command dist packs the collection. Run it from the repository's root, through make.
package main

import (
	"errors"
	"fmt"
	"os"
)

const usage = `usage: dist COMMAND FOLDER EXECUTABLE...
       dist shims FOLDER

  install  lay the collection out under the collections path FOLDER
  tarball  write the tarball that ansible-galaxy installs into FOLDER, and check it; the
           variable REPOSITORY gives the URL of the source, which Galaxy requires
  shims    write the collections that redirect other collections' names to ours into FOLDER
  modules  write each module into FOLDER as a program that works alone`

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "dist:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	commands := map[string]func(folder, scratch string, executables []executable) error{
		"install": install,
		"tarball": tarball,
		"modules": modules,
		"shims":   shims,
	}
	if len(args) < 2 || commands[args[0]] == nil || (len(args) == 2) != (args[0] == "shims") {
		return errors.New(usage)
	}
	var executables []executable
	for _, path := range args[2:] {
		inspected, err := inspect(path)
		if err != nil {
			return err
		}
		executables = append(executables, inspected)
	}
	scratch, err := os.MkdirTemp("", "virtgo-dist-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	return commands[args[0]](args[1], scratch, executables)
}
