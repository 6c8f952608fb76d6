package main

import (
	"fmt"
	"go/format"
	"io/fs"
	"path"
	"slices"
	"strings"

	"virtgo.kubevirt/collection/generate/output"
)

const catalogTemplate = `// %s

package catalog

import (
"virtgo.kubevirt/internal/ansible"
%s)

// Modules returns every module of the collection, sorted by name.
func Modules() []ansible.Module {
return []ansible.Module{
%s}
}
`

// catalogSource returns the Go file that lists each folder under modules/ that holds code.
func catalogSource(repository fs.FS) ([]byte, error) {
	files, err := fs.Glob(repository, "modules/*/*.go")
	if err != nil {
		return nil, err
	}
	var folders []string
	for _, file := range files {
		if !strings.HasSuffix(file, "_test.go") {
			folders = append(folders, path.Dir(file))
		}
	}
	var imports, calls strings.Builder
	for _, folder := range slices.Compact(folders) {
		name := path.Base(folder)
		if strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_") != "" || name[0] < 'a' {
			return nil, fmt.Errorf("%s: a module's folder is its name, in lower case with underscores", folder)
		}
		alias := strings.ReplaceAll(name, "_", "")
		fmt.Fprintf(&imports, "%s %q\n", alias, "virtgo.kubevirt/"+folder)
		fmt.Fprintf(&calls, "%s.Module(),\n", alias)
	}
	return format.Source(fmt.Appendf(nil, catalogTemplate, output.Notice, imports.String(), calls.String()))
}
