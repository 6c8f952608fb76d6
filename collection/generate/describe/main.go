// Command describe is the generator's second step: it writes the files that describe the catalog's modules.
package main

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"reflect"

	"virtgo.kubevirt/collection/catalog"
	"virtgo.kubevirt/collection/generate/reference"
	"virtgo.kubevirt/internal/inventory"
	"virtgo.kubevirt/internal/kube/config"
)

func main() {
	check := flag.Bool("check", false, "write nothing; fail if a generated file is out of date")
	flag.Parse()
	if err := describe(*check); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func describe(check bool) error {
	source := reference.NewSource(".")
	collection, err := source.Collection("modules", catalog.Modules(), reflect.TypeFor[config.Options]())
	if err != nil {
		return err
	}
	files, err := collection.Files()
	if err != nil {
		return err
	}
	plugin, err := source.InventoryFiles(reflect.TypeFor[inventory.Options]())
	if err != nil {
		return err
	}
	maps.Copy(files, plugin)
	return files.Sync(".", check, "plugins/action/*.py", "plugins/modules/*.py", "docs/modules/*.md")
}
