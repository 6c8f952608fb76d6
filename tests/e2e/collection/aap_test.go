package collection_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/tests/harness"
)

func TestAnAAPJobWithOnlyItsBearerTokenCredential(t *testing.T) {
	t.Parallel()
	harness.EachAnsible(t, func(t *testing.T, version harness.Option) {
		h := harness.New(t)
		m := newMachine(t, h)
		// As under OpenShift, the uid has no account. It can write to one folder, which is not its home.
		const uid = 1000660000
		scratch := filepath.Join(m.dir, "scratch")
		require.NoError(t, os.Mkdir(scratch, 0o700))
		require.NoError(t, os.Chown(scratch, uid, 0))
		job := []harness.Option{
			version, patient, harness.Under(m.enter(uid)...), harness.Env("PATH", systemPath),
			copyCollection(t, filepath.Join(h.Dir, "collections")), harness.Env("ANSIBLE_LOCAL_TEMP", scratch),
			harness.NoCredentials,
			harness.Env("K8S_AUTH_HOST", h.Config.Host), harness.Env("K8S_AUTH_API_KEY", jobAccount(h).Token),
			harness.Env("K8S_AUTH_VERIFY_SSL", "True"), harness.Env("K8S_AUTH_SSL_CA_CERT", h.CAFile()),
		}
		h.Command([]string{"touch", filepath.Join(h.Dir, "file")}, job...).Failed("Permission denied")

		runJob(t, h, job...)

		h.Tasks(`
			- virtgo.kubevirt.vmi_info: {namespace: $NS, name: web}
			  async: 100
			  poll: 1
			  register: found
			  failed_when: found.resources | length != 1
		`, append(job, harness.Vars(harness.Args{"ansible_remote_tmp": scratch, "ansible_async_dir": scratch}))...).OK()
	})
}
