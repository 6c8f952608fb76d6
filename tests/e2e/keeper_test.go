package e2e

import (
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"virtgo.kubevirt/tests/faultproxy"
	"virtgo.kubevirt/tests/harness"
)

// keeperRig is one playbook run whose connections a proxy counts.
type keeperRig struct {
	*credentialsRig
	proxy *connectProxy
	t     *testing.T
}

const countedPlugin = "echo run >>runs; cat answer"

func newKeeperRig(t *testing.T) *keeperRig {
	r := newCredentialsRig(t)
	r.Harness = r.InOneRun()
	r.writeAnswer(t, "answer", harness.Args{"token": r.reader.Token})
	return &keeperRig{r, startConnectProxy(t, r.Harness, ""), t}
}

func (r *keeperRig) proxied(args harness.Args) credentialsCase {
	return credentialsCase{args: overlaid(harness.Args{"proxy": r.proxy.url}, args)}
}

func (r *keeperRig) pluginRuns() int {
	return strings.Count(harness.ReadFile(r.t, filepath.Join(r.Dir, "runs")), "\n")
}

func onlyKeeper(t *testing.T, h *harness.Harness) int {
	t.Helper()
	keepers := h.Keepers()
	require.Len(t, keepers, 1)
	return keepers[0]
}

func killKeeper(h *harness.Harness) {
	for _, pid := range h.Keepers() {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
	h.Eventually("the keeper to die", func() bool { return h.Keepers() == nil })
}

func TestKeeperServesFiftyForksWithOneLoginAndOneConnection(t *testing.T) {
	t.Parallel()
	r := newKeeperRig(t)
	plugin := r.withPlugin(countedPlugin)
	var forks []*harness.Task
	for range 50 {
		forks = append(forks, r.Start("vmi_info", harness.Args{"proxy": r.proxy.url}, plugin, harness.Env("CLOUD_SECRET", "from-the-environment")))
	}
	for _, fork := range forks {
		fork.Result().Unchanged().Equal("resources[*].metadata.name", []string{"guarded"})
	}
	assert.Equal(t, 1, r.pluginRuns())
	assert.Len(t, r.proxy.opened(), 1)

	process := fmt.Sprint("/proc/", onlyKeeper(t, r.Harness))
	assert.NotContains(t, harness.ReadFile(t, process+"/cmdline"), r.reader.Token)
	if environment, err := os.ReadFile(process + "/environ"); os.Geteuid() == 0 {
		assert.NotContains(t, string(environment), "from-the-environment")
	} else {
		assert.ErrorIs(t, err, fs.ErrPermission, "the keeper can be dumped")
	}
	var modes []string
	require.NoError(t, filepath.Walk(r.Play.Folder, func(_ string, info fs.FileInfo, err error) error {
		modes = append(modes, info.Mode().String())
		return err
	}))
	assert.Equal(t, []string{"drwx------", "drwx------", "Srw-------"}, modes, "all that is on disk")

	r.Play.Kill()
	r.Eventually("the keeper to end", func() bool { return r.Keepers() == nil })
	left, err := os.ReadDir(r.Play.Folder)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestKeeperRenewsCredentials(t *testing.T) {
	t.Parallel()
	r := newKeeperRig(t)
	none, plugin := credentialsCase{}, r.withPlugin(countedPlugin)
	first, second := r.User(credentialsReadRule()), r.User()
	certificate := func(of *harness.Account, expiry time.Time) harness.Args {
		return harness.Args{
			"clientCertificateData": harness.ReadFile(t, of.CertFile), "clientKeyData": harness.ReadFile(t, of.KeyFile),
			"expirationTimestamp": expiry.UTC().Format(time.RFC3339),
		}
	}
	past := time.Now().Add(-time.Minute)

	r.writeAnswer(t, "answer", certificate(first, past))
	r.admits(t, none, plugin)
	r.writeAnswer(t, "answer", certificate(second, past))
	r.refuses(t, second.Name, none, plugin)
	r.writeAnswer(t, "answer", harness.Args{"token": "a-revoked-token"})
	r.list(t, none, plugin).Failed("401").Hides("a-revoked-token")
	r.writeAnswer(t, "answer", harness.Args{"token": r.reader.Token})
	r.admits(t, none, plugin)
	runs := r.pluginRuns()
	r.writeAnswer(t, "answer", harness.Args{"token": r.stranger.Token})
	r.admits(t, none, plugin)
	assert.Equal(t, runs, r.pluginRuns(), "the renewed token is the one that is kept")

	r.refuses(t, r.stranger.Name, none, plugin, harness.Env("AWS_PROFILE", "other"))
}

func TestKeeperKeepsIdentitiesApart(t *testing.T) {
	t.Parallel()
	r := newKeeperRig(t)
	host, ca := r.Config.Host, r.CAFile()
	first, second := r.User(credentialsReadRule()), r.User(credentialsReadRule())
	otherCA := r.WriteFile("longer-ca", harness.ReadFile(t, ca)+harness.ReadFile(t, first.CertFile))
	token := harness.Args{"host": host, "ca_cert": ca, "api_key": r.reader.Token}
	admin := harness.Args{"kubeconfig": r.Kubeconfig}
	identities := []harness.Args{
		token,
		overlaid(token, harness.Args{"api_key": r.ServiceAccount(credentialsReadRule()).Token}),
		overlaid(token, harness.Args{"validate_certs": false}),
		overlaid(token, harness.Args{"ca_cert": otherCA}),
		overlaid(token, harness.Args{"proxy_headers": harness.Args{"user_agent": "other"}}),
		overlaid(token, harness.Args{"proxy_headers": harness.Args{"proxy_basic_auth": "some:body-else"}}),
		{"host": host, "ca_cert": ca, "client_cert": first.CertFile, "client_key": first.KeyFile},
		{"host": host, "ca_cert": ca, "client_cert": second.CertFile, "client_key": second.KeyFile},
		admin,
		overlaid(admin, harness.Args{"impersonate_user": first.Name}),
		overlaid(admin, harness.Args{"impersonate_user": first.Name, "impersonate_groups": "some"}),
	}
	for round := range 2 {
		for i, identity := range identities {
			r.admits(t, r.proxied(identity))
			require.Len(t, r.proxy.opened(), max(i+1, round*len(identities)), "connections after identity %d", i)
		}
	}
	assert.Equal(t, "other", r.proxy.opened()[4].Get("User-Agent"))
	onlyKeeper(t, r.Harness)

	// The system's authorities are read once by a process.
	public := r.proxied(harness.Args{"host": host, "api_key": r.reader.Token})
	r.admits(t, public, harness.Env("SSL_CERT_FILE", ca))
	r.list(t, public).Failed("is not trusted")
}

func TestKeeperFollowsARewrittenKubeconfig(t *testing.T) {
	t.Parallel()
	r := newKeeperRig(t)
	none, path := credentialsCase{}, filepath.Join(r.Dir, "current")
	rewrite := func(user *clientcmdapi.AuthInfo) harness.Option {
		require.NoError(t, os.Rename(r.WriteKubeconfig(r.KubeconfigFor(user)), path))
		return harness.Kubeconfig(path)
	}
	r.admits(t, none, rewrite(&clientcmdapi.AuthInfo{Token: r.reader.Token}))
	r.refuses(t, r.stranger.Name, none, rewrite(&clientcmdapi.AuthInfo{Token: r.stranger.Token}))

	// A login as somebody else leaves the same plugin in the file.
	plugin := &clientcmdapi.AuthInfo{Exec: &clientcmdapi.ExecConfig{APIVersion: credentialsPluginVersion, Command: "cat", Args: []string{"answer"}}}
	r.admits(t, none, rewrite(plugin))
	r.writeAnswer(t, "answer", harness.Args{"token": r.stranger.Token})
	r.refuses(t, r.stranger.Name, none, rewrite(plugin))
}

func TestKeeperIsDoneWithout(t *testing.T) {
	t.Parallel()
	for name, arrange := range map[string]func(r *keeperRig, c *credentialsCase){
		"by the option":   func(_ *keeperRig, c *credentialsCase) { c.args["keep_connection"] = false },
		"by the variable": func(_ *keeperRig, c *credentialsCase) { c.env = credentialsEnv{"K8S_AUTH_KEEP_CONNECTION": "false"} },
		"in a folder that others can enter": func(r *keeperRig, _ *credentialsCase) {
			require.NoError(r.t, os.Chmod(r.Play.Folder, 0o755))
		},
		"without the folder":   func(r *keeperRig, _ *credentialsCase) { require.NoError(r.t, os.Remove(r.Play.Folder)) },
		"when it cannot start": func(_ *keeperRig, c *credentialsCase) { c.args["_virtgo_run_process"] = -1 },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newKeeperRig(t)
			c, plugin := r.proxied(nil), r.withPlugin(countedPlugin)
			arrange(r, &c)
			r.admits(t, c, plugin).NoWarnings()
			r.admits(t, c, plugin)
			assert.Equal(t, 2, r.pluginRuns())
			assert.Len(t, r.proxy.opened(), 2)
			assert.Empty(t, r.Keepers())
		})
	}
}

func TestKeeperThatDiesFailsNoTaskAndRepeatsNoAction(t *testing.T) {
	t.Parallel()
	h := harness.New(t).InOneRun()
	dies := func(rule faultproxy.Rule) *faultproxy.Proxy {
		proxy := h.Proxy()
		proxy.Inject(rule, faultproxy.After(func() { killKeeper(h) }))
		return proxy
	}
	create := dies(faultproxy.Rule{Method: faultproxy.Write})
	h.Run(vmModule, vmTask(h, "run_strategy: Always"), harness.Through(create)).Changed()
	assert.Empty(t, h.Keepers(), "the task has gone on directly")

	h.Run(vmModule, "{name: web, wait_for: agent}", harness.Through(dies(faultproxy.Rule{Method: http.MethodGet}))).Unchanged()
	h.Run(vmModule, "{name: web, state: restarted, wait_for: agent}", harness.Through(dies(faultproxy.Rule{Method: faultproxy.Watch}))).Changed()

	reboot := dies(faultproxy.Rule{Path: "/softreboot"})
	vmRun(h, "state: rebooted", harness.Through(reboot)).Failed("outcome is unknown").Equal("changed", true)
	assert.Len(t, reboot.Requests().Writes(), 1)

	h.Run("vmi_info", nil).OK()
	onlyKeeper(t, h)
}

func TestKeeperChangesNoError(t *testing.T) {
	t.Parallel()
	r := newKeeperRig(t)
	direct, varying := r.For(t), regexp.MustCompile(`:\d+->|stream ID \d+`)
	direct.Play = nil
	failing := func(fault faultproxy.Fault) harness.Args {
		return harness.Args{"kubeconfig": onlyFault(r.Harness, fault).Kubeconfig}
	}
	breaksOff := func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		_, _ = fmt.Fprint(w, "{")
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	}
	for want, args := range map[string]harness.Args{
		"cannot be reached":      {"host": refusingAddress(t)},
		"is not trusted":         {"host": r.Proxy().URL},
		"407":                    {"proxy": startConnectProxy(t, r.Harness, "who:goes-there").url},
		"401":                    {"host": r.Config.Host, "ca_cert": r.CAFile(), "api_key": "a-revoked-token"},
		"403":                    {"kubeconfig": r.stranger.Kubeconfig},
		"an HTML page":           failing(faultproxy.HTML(200)),
		"broke: stream error: s": failing(func(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) }),
		"reading response body":  failing(breaksOff),
		"did not answer within":  overlaid(failing(faultproxy.Hang()), harness.Args{"request_timeout": 1}),
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			// The short timeout ends the retries.
			args := overlaid(harness.Args{"request_timeout": 4}, args)
			with, without := r.For(t).Start("vmi_info", args), direct.For(t).Start("vmi_info", args)
			assert.Equal(t, varying.ReplaceAllString(without.Result().Failed(want).Msg(), ""), varying.ReplaceAllString(with.Result().Failed().Msg(), ""))
		})
	}
}

func TestKeeperLastsAsLongAsThePlaybook(t *testing.T) {
	t.Parallel()
	playbook := `
		- hosts: localhost
		  gather_facts: false
		  tasks:
		    - virtgo.kubevirt.vmi_info: {namespace: $NS}
		      loop: [1, 2]
		- hosts: localhost
		  gather_facts: false
		  tasks:
		    - virtgo.kubevirt.vmi_info: {namespace: $NS}
		    - ansible.builtin.raw: touch paused; while [ -e paused ]; do sleep 0.05; done
		`
	for version, killed := range map[harness.Version]bool{harness.Oldest: false, harness.Newest: true} {
		t.Run(string(version), func(t *testing.T) {
			t.Parallel()
			r := newKeeperRig(t)
			run := r.StartPlaybook(playbook, harness.On(version), r.withPlugin(countedPlugin), harness.Env("K8S_AUTH_PROXY", r.proxy.url))
			paused := filepath.Join(r.Dir, "paused")
			r.Eventually("the last task", func() bool { _, err := os.Stat(paused); return err == nil || !run.Running() })
			require.True(t, run.Running(), run.Stdout())
			keeper := onlyKeeper(t, r.Harness)
			for stream := range 3 {
				if target, err := os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", keeper, stream)); !os.IsPermission(err) {
					assert.Equal(t, os.DevNull, target)
				}
			}
			assert.Equal(t, 1, r.pluginRuns())
			assert.Len(t, r.proxy.opened(), 1)

			if killed {
				run.Signal(syscall.SIGKILL)
			}
			require.NoError(t, os.Remove(paused))
			r.Eventually("the keeper to end", func() bool { return r.Keepers() == nil })
			if !killed {
				run.Wait().OK()
			}
			left, err := filepath.Glob(filepath.Join(r.Dir, ".ansible/tmp/*/virtgo"))
			require.NoError(t, err)
			assert.Empty(t, left)
		})
	}
}
