package collection_test

import (
	"debug/buildinfo"
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/tests/harness"
)

const building = "Building the executable of virtgo.kubevirt"

// onlyOnPath leaves these programs and Ansible on the PATH, and no others.
func onlyOnPath(t *testing.T, programs ...string) harness.Option {
	t.Helper()
	folder := t.TempDir()
	for _, program := range programs {
		path, err := exec.LookPath(program)
		require.NoError(t, err)
		require.NoError(t, os.Symlink(path, filepath.Join(folder, program)))
	}
	return harness.Env("PATH", folder)
}

// withGo gives a process the developer's Go caches and settings, which a home of its own would hide.
func withGo(t *testing.T) []harness.Option {
	t.Helper()
	options := []harness.Option{patient}
	names := []string{"GOCACHE", "GOMODCACHE", "GOPROXY", "GOENV", "GOFLAGS"}
	values := strings.Split(developerRuns(t, append([]string{"go", "env"}, names...)...), "\n")
	for i, name := range names {
		options = append(options, harness.Env(name, values[i]))
	}
	return options
}

// developerRuns runs a command in the checkout, with the environment that the tests were given.
func developerRuns(t *testing.T, argv ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	command.Dir = harness.Repository(t)
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return string(output)
}

// install installs the collection outside the checkout, and returns its folder and the option that selects it.
func install(h *harness.Harness, source string, options ...harness.Option) (string, harness.Option) {
	path := filepath.Join(h.Dir, "collections")
	installed := harness.Env("ANSIBLE_COLLECTIONS_PATH", path)
	h.Ansible("ansible-galaxy", append(options, patient, installed, harness.Flags("collection", "install", "--offline", source))...).OK()
	return filepath.Join(path, collectionFolder), installed
}

func assertStatic(t *testing.T, path string) {
	t.Helper()
	if runtime.GOOS != "linux" {
		return // Every macOS program links the system's library.
	}
	program, err := elf.Open(path)
	require.NoError(t, err)
	defer program.Close()
	for _, segment := range program.Progs {
		assert.NotContains(t, []elf.ProgType{elf.PT_INTERP, elf.PT_DYNAMIC}, segment.Type, path)
	}
}

func TestTheTarball(t *testing.T) {
	t.Parallel()
	dist := t.TempDir()
	developerRuns(t, "make", "dist", "PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH, "DIST="+dist, "REPOSITORY=https://example.org/source")
	tarballs := glob(t, dist, "virtgo-kubevirt-*.tar.gz")
	require.Len(t, tarballs, 1)
	tarball := tarballs[0]

	runsAlone := func(t *testing.T, h *harness.Harness, version harness.Option) (string, harness.Option) {
		folder, installed := install(h, tarball, version)
		h.Ansible("python", version, harness.Flags("-c", "import kubernetes")).Failed("No module named 'kubernetes'")
		runJob(t, h, version, installed, onlyOnPath(t)).Hides(building, "WARNING")
		assertStatic(t, glob(t, folder, "libexec/*/virtgo_kubevirt")[0])
		return folder, installed
	}

	t.Run("needs nothing but the oldest ansible-core", func(t *testing.T) {
		t.Parallel()
		runsAlone(t, harness.New(t), harness.On(harness.Oldest))
	})

	t.Run("needs nothing but the newest and has its licences and source", func(t *testing.T) {
		t.Parallel()
		h := harness.New(t)
		folder, installed := runsAlone(t, h, harness.On(harness.Newest))
		linked, err := buildinfo.ReadFile(harness.Executable(t))
		require.NoError(t, err)
		require.NotEmpty(t, linked.Deps)
		for _, library := range linked.Deps {
			assert.NotEmpty(t, glob(t, folder, "licenses", library.Path, "[LlC]*"), library.Path)
		}
		assert.Equal(t, "https://example.org/source", h.Parse(harness.ReadFile(t, folder, "MANIFEST.json")).Text("collection_info.repository"))
		assert.Contains(t, harness.ReadFile(t, folder, "licenses/go/LICENSE"), "The Go Authors")

		require.NoError(t, os.RemoveAll(filepath.Join(folder, "libexec")))
		h.Tasks(`- virtgo.kubevirt.vmi_info: {namespace: $NS}`, append(withGo(t), installed)...).OK().Shows(building)
	})

	t.Run("is the one in the execution environment", func(t *testing.T) {
		t.Parallel()
		definition := harness.NewInert(t).Parse(harness.ReadFile(t, harness.Repository(t, "execution-environment.yml")))
		copied := definition.Map("additional_build_files[0]")

		assert.Equal(t, "dist/"+filepath.Base(tarball), copied.Text("src"))
		assert.Equal(t, copied.Text("dest")+"/"+filepath.Base(tarball), definition.Text("dependencies.galaxy.collections[0].name"))
	})
}

func TestAGitInstallBuildsTheExecutableOnce(t *testing.T) {
	t.Parallel()
	// The checkout as it stands, with what is not committed yet.
	repository := t.TempDir()
	developerRuns(t, "git", "init", "--quiet", repository)
	git := []string{"git", "--git-dir", repository + "/.git", "--work-tree", ".", "-c", "user.name=test", "-c", "user.email=test@example.com"}
	developerRuns(t, append(git, "add", "--all")...)
	developerRuns(t, append(git, "commit", "--quiet", "--no-gpg-sign", "--no-verify", "--message=Snapshot")...)

	// Both installs have the same source, so the second finds what the first one built.
	cache := harness.Env("XDG_CACHE_HOME", t.TempDir())
	for _, ansible := range []harness.Version{harness.Oldest, harness.Newest} {
		h, version := harness.New(t), harness.On(ansible)
		folder, installed := install(h, "git+file://"+repository, version)
		if ansible == harness.Oldest {
			const list = `
				- hosts: all
				  gather_facts: false
				  tasks: [virtgo.kubevirt.vmi_info: {namespace: $NS}]
			`
			forks := []harness.Option{version, installed, cache, harness.Flags("--connection=local"), harness.Inventory("hosts", "host[1:4]")}

			h.Playbook(list, append(forks, onlyOnPath(t))...).Failed("install Go", "make dist PLATFORMS=")

			raced := h.Playbook(list, append(withGo(t), forks...)...).OK()
			assert.Equal(t, 1, strings.Count(raced.Stderr, building))
		}

		h.Playbook(filepath.Join(folder, "examples/quickstart.yml"), version, installed, cache, onlyOnPath(t), patient,
			harness.Vars(harness.Args{"vm_namespace": h.Namespace})).OK().Hides(building)
		assert.Len(t, h.List(harness.VMI), 1, ansible)
	}
}

func TestModulesWorkAloneFromALibraryFolder(t *testing.T) {
	t.Parallel()
	developerRuns(t, "make", "modules")
	built := harness.Repository(t, "build/modules")
	for _, name := range moduleNames(t) {
		assertStatic(t, filepath.Join(built, name))
	}

	harness.EachAnsible(t, func(t *testing.T, version harness.Option) {
		h := harness.New(t)
		for _, name := range []string{"kubevirt_pvc", "kubevirt_vm", "vmi_info"} {
			h.WriteFile("library/"+name, harness.ReadFile(t, built, name))
		}

		runJob(t, h, version, harness.Env("ANSIBLE_COLLECTIONS_PATH", t.TempDir()), harness.Flags("-vvv")).
			Shows("Using module file " + filepath.Join(h.Dir, "library/vmi_info"))
	})
}
