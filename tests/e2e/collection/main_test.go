// Package collection_test tests the collection as Ansible sees it: how it is installed, where its
// tasks run, and Ansible's own features. What each module does is tested in the folder above.
package collection_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/tests/harness"
)

const collectionFolder = "ansible_collections/virtgo/kubevirt"

// patient is for runs of many tasks, forks or modules, which take minutes when the whole suite shares two cores.
var patient = harness.Timeout(10 * time.Minute)

func TestMain(m *testing.M) {
	if err := harness.Ready(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	m.Run()
}

func glob(t *testing.T, pattern ...string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(pattern...))
	require.NoError(t, err)
	return paths
}

// copyCollection copies the installed collection into a new collections path, and returns the option that selects it.
func copyCollection(t *testing.T, collectionsPath string) harness.Option {
	t.Helper()
	require.NoError(t, os.CopyFS(collectionsPath, os.DirFS(harness.Collections(t))))
	return harness.Env("ANSIBLE_COLLECTIONS_PATH", collectionsPath)
}

// runJob runs the three main modules, and checks what they left in the cluster.
func runJob(t *testing.T, h *harness.Harness, options ...harness.Option) *harness.Output {
	t.Helper()
	options = append(options, patient, harness.Vars(harness.Args{"test_namespace": h.Namespace}))
	output := h.Playbook(harness.ReadFile(t, "testdata/job.yml"), options...).OK()
	assert.Equal(t, 2, output.Recap("changed"))
	assert.Equal(t, "Bound", h.Get(harness.PVC, "disk").Text("status.phase"))
	assert.Equal(t, "Running", h.Get(harness.VMI, "web").Text("status.phase"))
	return output
}

// jobAccount has the rights for the job in the test's namespace, and none elsewhere.
func jobAccount(h *harness.Harness) *harness.Account {
	const verbs = "get list watch create update patch"
	return h.ServiceAccount(
		harness.Allow("kubevirt.io", "virtualmachines virtualmachineinstances", verbs),
		harness.Allow("cdi.kubevirt.io", "datavolumes", verbs),
		harness.Allow("", "persistentvolumeclaims", verbs))
}

// resultsOf runs a playbook and returns the result of each task by its name.
func resultsOf(t *testing.T, h *harness.Harness, playbook string, options ...harness.Option) (map[string]harness.Object, *harness.Output) {
	t.Helper()
	callback := h.WriteFile("callbacks/results.py", harness.ReadFile(t, "testdata/results.py"))
	options = append(options, harness.Env("ANSIBLE_CALLBACK_PLUGINS", filepath.Dir(callback)), harness.Env("ANSIBLE_STDOUT_CALLBACK", "results"))
	// Ansible would start a job under $HOME, and look for it in the account's real home.
	options = append(options, patient, harness.Env("ANSIBLE_ASYNC_DIR", filepath.Join(h.Dir, "jobs")))
	output := h.Playbook(playbook, options...).OK()
	results := map[string]harness.Object{}
	for line := range strings.Lines(output.Stdout) {
		if text, found := strings.CutPrefix(line, "RESULT "); found {
			printed := h.Parse(text)
			results[printed.Text("task")] = printed.Map("result")
		}
	}
	return results, output
}

// plantInstance stores an instance for vmi_info to find, in a namespace that the simulator leaves alone.
func plantInstance(h *harness.Harness, annotations harness.Args) {
	h.Create(harness.Args{
		"apiVersion": "kubevirt.io/v1", "kind": "VirtualMachineInstance",
		"metadata": harness.Args{"name": "web", "annotations": annotations},
		"spec":     h.Parse(`domain: {devices: {}, memory: {guest: 64Mi}}`),
	})
}
