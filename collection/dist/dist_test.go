package main

import (
	"archive/tar"
	"compress/gzip"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAllowListLeavesOutWhatLiesAboutInACheckout(t *testing.T) {
	wanted := []string{"LICENSE", "docs/modules/vm.md", "examples/quickstart.yml", "galaxy.yml", "plugins/action/module.py"}
	checkout := fstest.MapFS{"examples/link.yml": {Mode: os.ModeSymlink, Data: []byte("../kubeconfig.yml")}}
	for _, name := range append([]string{
		".sandbox/kubeconfig", "kubeconfig.yml", "examples/kubeconfig", "examples/.vault.yml", "docs/.drafts/a.md",
		"plugins/action/__pycache__/module.pyc", "build/collections/galaxy.yml", "tests/integration/README.md",
	}, wanted...) {
		checkout[name] = &fstest.MapFile{}
	}

	files, err := allowedIn(checkout)

	require.NoError(t, err)
	assert.Equal(t, wanted, slices.Sorted(maps.Keys(files)))
}

func TestCheck(t *testing.T) {
	const program = "libexec/linux_amd64/virtgo_kubevirt"
	files := contents{"galaxy.yml": "galaxy.yml", "LICENSE": "LICENSE", program: "build/program"}
	for name, test := range map[string]struct {
		change func(entries map[string]int64)
		limit  int64
		fault  string
	}{
		"as meant":    {func(map[string]int64) {}, galaxyLimit, ""},
		"too large":   {func(map[string]int64) {}, 10, "Galaxy takes 10"},
		"stray file":  {func(e map[string]int64) { e[".sandbox/kubeconfig"] = 0o644 }, galaxyLimit, ".sandbox/kubeconfig is in the tarball but not on the allow-list"},
		"file lost":   {func(e map[string]int64) { delete(e, "LICENSE") }, galaxyLimit, "LICENSE is missing"},
		"cannot exec": {func(e map[string]int64) { e[program] = 0o644 }, galaxyLimit, program + " has mode -rw-r--r--"},
	} {
		t.Run(name, func(t *testing.T) {
			entries := map[string]int64{"MANIFEST.json": 0o644, "FILES.json": 0o644, "LICENSE": 0o644, program: 0o755}
			test.change(entries)

			_, err := check(writeTarball(t, entries), files, test.limit)

			if test.fault == "" {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, test.fault)
			}
		})
	}
}

func writeTarball(t *testing.T, modes map[string]int64) string {
	file, err := os.Create(filepath.Join(t.TempDir(), "collection.tar.gz"))
	require.NoError(t, err)
	zipped := gzip.NewWriter(file)
	archive := tar.NewWriter(zipped)
	for name, mode := range modes {
		require.NoError(t, archive.WriteHeader(&tar.Header{Name: name, Mode: mode}))
	}
	require.NoError(t, archive.Close())
	require.NoError(t, zipped.Close())
	require.NoError(t, file.Close())
	return file.Name()
}

func TestLicencesComeFromEveryFolderAboveAPackage(t *testing.T) {
	module := t.TempDir()
	require.NoError(t, os.CopyFS(module, fstest.MapFS{
		"LICENSE.txt": {}, "NOTICE": {}, "license.go": {}, "forked/LICENSE": {}, "forked/json/a.go": {}, "unused/LICENSE": {},
	}))
	files := contents{}

	err := files.addLicencesOf(goPackage{Dir: filepath.Join(module, "forked/json"), Module: &goModule{Path: "example.com/m", Dir: module}})

	require.NoError(t, err)
	assert.Equal(t,
		[]string{"licenses/example.com/m/LICENSE.txt", "licenses/example.com/m/NOTICE", "licenses/example.com/m/forked/LICENSE"},
		slices.Sorted(maps.Keys(files)))
}

func TestALibraryWithoutALicenceIsRefused(t *testing.T) {
	module := t.TempDir()

	err := contents{}.addLicencesOf(goPackage{Dir: module, Module: &goModule{Path: "example.com/m", Dir: module}})

	assert.EqualError(t, err, "example.com/m is linked in but has no licence file")
}

func TestMirrorRemovesWhatTheCollectionNoLongerHas(t *testing.T) {
	source, installed := filepath.Join(t.TempDir(), "source"), t.TempDir()
	require.NoError(t, os.WriteFile(source, []byte("new"), 0o600))
	require.NoError(t, os.CopyFS(installed, fstest.MapFS{"kept.py": {Data: []byte("old")}, "plugins/gone.py": {}}))

	require.NoError(t, contents{"kept.py": source}.mirror(installed))

	kept, err := os.ReadFile(filepath.Join(installed, "kept.py"))
	require.NoError(t, err)
	assert.Equal(t, "new", string(kept))
	assert.NoFileExists(t, filepath.Join(installed, "plugins/gone.py"))
}

func TestSanityIgnoresFollowThePackedFiles(t *testing.T) {
	scratch, files := t.TempDir(), contents{}
	for name, text := range map[string]string{
		"plugins/modules/vm.py": "", "plugins/action/vm.py": "", "docs/one.yml": "# A comment\n---\na: b\n", "docs/two.yml": "a: b\n---\nc: d\n",
	} {
		files[name] = filepath.Join(t.TempDir(), "file")
		require.NoError(t, os.WriteFile(files[name], []byte(text), 0o644))
	}

	require.NoError(t, files.addSanityIgnores(scratch))

	list, err := os.ReadFile(files["tests/sanity/ignore-2.14.txt"])
	require.NoError(t, err)
	assert.Equal(t, "docs/two.yml yamllint!skip # Kubernetes manifests in one file\n"+
		"plugins/modules/vm.py validate-modules:missing-gplv3-license # Apache-2.0\n", string(list))
}
