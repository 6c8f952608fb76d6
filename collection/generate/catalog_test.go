package main

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheCatalogListsEachFolderWithCodeOnce(t *testing.T) {
	t.Parallel()
	source, err := catalogSource(fstest.MapFS{
		"modules/vm_b/module.go": {}, "modules/vm_b/options.go": {}, "modules/vm_a/module.go": {},
		"modules/gone/module_test.go": {}, "modules/gone/examples.yml": {},
	})
	require.NoError(t, err)
	assert.Contains(t, string(source), "\tvma \"virtgo.kubevirt/modules/vm_a\"\n\tvmb \"virtgo.kubevirt/modules/vm_b\"\n)")
	assert.Contains(t, string(source), "\t\tvma.Module(),\n\t\tvmb.Module(),\n")
	assert.Equal(t, 2, strings.Count(string(source), ".Module()"))
}

func TestAFolderMustBeAModuleName(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"vm-info", "VM", "1vm", "_vm"} {
		_, err := catalogSource(fstest.MapFS{"modules/" + name + "/module.go": {}})
		assert.ErrorContains(t, err, "modules/"+name+": a module's folder is its name")
	}
}
