package collection_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/tests/harness"
)

const systemPath = "/usr/bin:/bin"

// In these tests only the service user has a kubeconfig, so a task that succeeds ran as that user.

func TestBecomeAUserWhoCannotReadTheCollection(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	m := newMachine(t, h)
	m.give(service, ".kube/config", harness.ReadFile(t, jobAccount(h).Kubeconfig))
	private := copyCollection(t, filepath.Join(m.home(login), "collections"))

	runJob(t, h, harness.On(harness.Oldest), private, harness.NoCredentials, harness.Under(m.enter(0)...), m.becomeService())

	assert.Len(t, m.cached(service), 1)
}

func TestBecomeWithAPassword(t *testing.T) {
	t.Parallel()
	harness.EachAnsible(t, func(t *testing.T, version harness.Option) {
		h := harness.New(t)
		m := newMachine(t, h)
		m.give(service, ".kube/config", harness.ReadFile(t, jobAccount(h).Kubeconfig))

		output := runJob(t, h, version, copyCollection(t, filepath.Join(h.Dir, "collections")), harness.NoCredentials,
			harness.Under(m.enter(login.id)...), harness.Env("HOME", m.home(login)), harness.Env("PATH", systemPath),
			m.becomeService(), m.withPassword(), harness.Flags("-vvvv"))

		output.Hides(m.password)
		assert.Empty(t, m.cached(service), "the executable can be run in place")
	})
}

func TestEveryModuleRunsUnderBecome(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	m := newMachine(t, h)

	probeEveryModule(t, h, nil, copyCollection(t, filepath.Join(h.Dir, "collections")), harness.Under(m.enter(0)...), m.becomeService())
}
