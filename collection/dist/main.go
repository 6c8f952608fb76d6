// Command dist packs the collection. Run it from the repository's root, through make.
package main

import (
	"errors"
	"fmt"
	"os"
)

const usage = `usage: dist COMMAND FOLDER EXECUTABLE...

  install  lay the collection out under the collections path FOLDER
  tarball  write the tarball that ansible-galaxy installs into FOLDER, and check it
  modules  write each module into FOLDER as a program that works alone`

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "dist:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	commands := map[string]func(folder string, executables []executable) error{
		"install": install,
		"tarball": tarball,
		"modules": modules,
	}
	if len(args) < 3 || commands[args[0]] == nil {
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
	return commands[args[0]](args[1], executables)
}
