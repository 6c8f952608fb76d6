package collection_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/tests/harness"
)

func TestTheMoleculeScenario(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	guest := newBastion(t, h)
	h.Patch(harness.Namespace, h.Namespace, harness.Args{"metadata": harness.Args{"annotations": guest.asGuest()}})
	project := filepath.Join(h.Dir, "project")
	require.NoError(t, os.CopyFS(filepath.Join(project, "molecule"), os.DirFS(harness.Repository(t, "examples/molecule"))))

	h.Ansible("molecule", harness.On(harness.Tools), patient, harness.Under("env", "-C", project), harness.Flags("test"),
		harness.Env("VM_NAMESPACE", h.Namespace), harness.Env("VM_USER", login.name), harness.Env("VM_SSH_KEY", filepath.Join(guest.dir, "key")),
		harness.Env("ANSIBLE_TIMEOUT", "100"), harness.Env("ANSIBLE_PIPELINING", "true"),
		harness.Env("ANSIBLE_PYTHON_INTERPRETER", filepath.Join(harness.Tools.Bin(t), "python")),
		harness.Env("ANSIBLE_SSH_ARGS", "-F /dev/null -o UserKnownHostsFile="+filepath.Join(h.Dir, "known_hosts")),
	).OK()

	assert.Equal(t, "Converged by Molecule.\n", harness.ReadFile(t, guest.home(login), "converged.txt"))
	assert.Empty(t, h.List(harness.VM))
	assert.Empty(t, h.List(harness.VMI))
}
