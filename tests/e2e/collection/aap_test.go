package collection_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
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

func TestAJobAndAnInventorySyncThroughAnsibleRunner(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	// AWX gives each run a folder of its own, with the credential's variables in env/envvars.
	run := func(name, token string, flags ...string) *harness.Output {
		variables, err := json.Marshal(map[string]string{
			"K8S_AUTH_HOST": h.Config.Host, "K8S_AUTH_API_KEY": token,
			"K8S_AUTH_VERIFY_SSL": "True", "K8S_AUTH_SSL_CA_CERT": h.WriteFile(name+"/env/ca.crt", string(h.Config.CAData)),
		})
		require.NoError(t, err)
		h.WriteFile(name+"/env/envvars", string(variables))
		h.WriteFile(name+"/env/extravars", h.Text("test_namespace: $NS"))
		h.WriteFile(name+"/project/job.yml", harness.ReadFile(t, "testdata/job.yml"))
		h.WriteFile(name+"/project/kubevirt.yml", h.Text("{plugin: virtgo.kubevirt.kubevirt, namespaces: [$NS]}"))
		return h.Ansible("python", harness.On(harness.Tools), patient, harness.NoCredentials,
			harness.Flags(append([]string{"-c"}, append(flags, filepath.Join(h.Dir, name))...)...)).OK().Hides(token)
	}

	job := run("job", jobAccount(h).Token, h.Text(`
		import sys, ansible_runner
		job = ansible_runner.run(private_data_dir=sys.argv[1], playbook="job.yml", quiet=True)
		changed = [e["event_data"]["res"]["changed"] for e in job.events if e["event"] == "runner_on_ok"]
		print(job.status, changed.count(True), job.stdout.read())`))
	job.Shows("successful 2")
	assert.Equal(t, "Running", h.Get(harness.VMI, "web").Text("status.phase"))

	sync := run("sync", h.LeastPrivileged("inventory").Token, h.Text(`
		import sys, ansible_runner
		out, err, status = ansible_runner.run_command(
		    "ansible-inventory", ["--list", "--export", "-i", sys.argv[1] + "/project/kubevirt.yml"],
		    private_data_dir=sys.argv[1], runner_mode="subprocess", quiet=True)
		print(out)
		sys.exit(status)`))
	assert.Equal(t, []string{h.Namespace + "-web"}, sync.JSON().Texts("namespace_"+strings.ReplaceAll(h.Namespace, "-", "_")+".hosts"))
}
