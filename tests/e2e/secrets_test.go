package e2e

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/tests/faultproxy"
	"virtgo.kubevirt/tests/harness"
)

const (
	// planted is part of every secret that the tests make up.
	planted         = "PLANTED-SECRET"
	plantedUserData = "#cloud-config\npassword: " + planted + "-cloud-init\nhostname: \"<web>\"\n"
)

// plantedForms returns the mark, and how it looks in base64 from each of the three offsets.
func plantedForms() []string {
	forms := []string{planted}
	for offset := range 3 {
		forms = append(forms, base64.StdEncoding.EncodeToString([]byte(planted[offset:offset+12])))
	}
	return forms
}

// echoing refuses a request and quotes its credentials and body, as a careless gateway or webhook does.
func echoing(w http.ResponseWriter, r *http.Request, server http.Handler) {
	body, _ := io.ReadAll(r.Body)
	w.Header().Add("Warning", fmt.Sprintf(`299 - "saw %s"`, r.Header.Get("Authorization")))
	faultproxy.Refuse(http.StatusBadRequest, fmt.Sprintf("echo: %s %q", r.Header.Get("Authorization"), body))(w, r, server)
}

// plantedCredentials returns each way to give a secret in the connection options, for the server at host.
func plantedCredentials(h *harness.Harness, host string) map[string]harness.Args {
	kubeconfig := func(user string) harness.Object {
		return h.Parse(fmt.Sprintf(`{current-context: c, contexts: [{name: c, context: {cluster: c, user: c}}],
			clusters: [{name: c, cluster: {server: %q, insecure-skip-tls-verify: true}}], users: [{name: c, user: %s}]}`, host, user))
	}
	direct := func(args harness.Args) harness.Args {
		return overlaid(harness.Args{"host": host, "validate_certs": false}, args)
	}
	plugin := h.WriteFile("input/plugin", `#!/bin/sh
echo '{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": "`+planted+`-plugin"}}'`)
	return map[string]harness.Args{
		"token": direct(harness.Args{"api_key": planted + "-token", "proxy_headers": harness.Args{
			"basic_auth": "me:" + planted + "-basic", "proxy_basic_auth": "me:" + planted + "-proxy-basic",
		}}),
		"password":   direct(harness.Args{"username": "me", "password": planted + "-password"}),
		"URL":        direct(harness.Args{"host": strings.Replace(host, "//", "//me:"+planted+"-url@", 1)}),
		"mapping":    {"kubeconfig": kubeconfig("{token: " + planted + "-mapping}")},
		"text":       {"kubeconfig": kubeconfig("{username: me, password: " + planted + "-text}").YAML()},
		"token file": {"kubeconfig": kubeconfig("{tokenFile: " + h.WriteFile("input/token", planted+"-file\n") + "}")},
		"plugin": {"kubeconfig": kubeconfig(fmt.Sprintf(`{exec: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: Never,
			command: %s, args: [--client-secret, %s-argument], env: [{name: API_TOKEN, value: %[2]s-variable}]}}`, plugin, planted))},
	}
}

func TestSecretsStayOutOfEveryModulesFailures(t *testing.T) {
	t.Parallel()
	h := harness.NewInert(t)
	credentials := plantedCredentials(h, onlyFault(h, echoing).URL)
	ways, tasks := slices.Sorted(maps.Keys(credentials)), everyTask(h)
	verbose := harness.Args{"_ansible_verbosity": 4}
	// The modules share the code for credentials, so they take turns at the ways to give them.
	for i, module := range slices.Sorted(maps.Keys(tasks)) {
		way := ways[i%len(ways)]
		t.Run(module+" with "+way, func(t *testing.T) {
			h, args := h.For(t), overlaid(tasks[module], credentials[way], verbose)
			h.Run(module, args).Failed("echo: ").Hides(plantedForms()...)
			h.Run(module, overlaid(args, harness.Args{"wait_timeout": "soon"})).Failed("wait_timeout").Hides(plantedForms()...)
			h.Run(module, overlaid(args, harness.Args{"hidden_fields": "a["})).Failed("hidden_fields").Hides(plantedForms()...)
		})
	}
	source := "https://me:" + planted + "@" + strings.TrimPrefix(refusingAddress(t), "https://") + "/vm.yml"
	h.Run("kubevirt_resource", overlaid(verbose, harness.Args{"src": source, "state": "here"})).Failed("state").Hides(planted)
	for _, way := range ways {
		askInventory(h, credentials[way], harness.NoCredentials).Failed("echo: ").Hides(plantedForms()...)
	}
}

// provocation is a task that holds secrets, and part of what it fails with. One that succeeds has none.
type provocation struct {
	module  string
	args    harness.Args
	failure string
}

func provocations(t *testing.T, h *harness.Harness, account *harness.Account) []provocation {
	t.Helper()
	machine := func(options string, layers ...harness.Args) harness.Args {
		cloudInit := harness.Args{"namespace": h.Namespace, "cloud_init_nocloud": harness.Args{"userData": plantedUserData}}
		return overlaid(overlaid(vmTask(h, options), cloudInit), layers...)
	}
	at := func(host, way string) harness.Args { return machine("", plantedCredentials(h, host)[way]) }
	manifest := func(text string, layers ...harness.Args) harness.Args {
		return overlaid(harness.Args{"namespace": h.Namespace, "definition": text}, layers...)
	}
	secret := "{apiVersion: v1, kind: Secret, metadata: {name: keys}, stringData: {a: " + planted + "-value}}"
	refusing := refusingAddress(t)
	quoting := func(fault faultproxy.Fault) harness.Args {
		proxy := h.Proxy()
		proxy.Inject(always(faultproxy.Write), fault)
		return harness.Args{"kubeconfig": proxy.Kubeconfig}
	}
	oneLine := faultproxy.Refuse(http.StatusUnprocessableEntity, "policy forbids the line password: "+planted+"-cloud-init")
	const resource = "kubevirt_resource"

	return []provocation{
		{vmModule, at(h.Config.Host, "mapping"), "401 Unauthorized"},
		{vmModule, machine("", harness.Args{"host": h.Config.Host, "api_key": account.Token, "ca_cert": h.CAFile()}), "403 Forbidden"},
		{vmModule, at(refusing, "URL"), "cannot be reached"},
		{vmModule, machine("", harness.Args{"proxy": "http://me:" + planted + "-proxy@" + strings.TrimPrefix(refusing, "https://")}), "through the proxy"},
		{vmModule, overlaid(at(onlyFault(h, faultproxy.Hang()).URL, "password"), harness.Args{"request_timeout": 0.2}), "did not answer"},
		{vmModule, at(onlyFault(h, faultproxy.HTML(200)).URL, "text"), "HTML page"},
		{vmModule, overlaid(at(h.Proxy().URL, "token"), harness.Args{"validate_certs": true}), "is not trusted"},
		{vmModule, at(onlyFault(h, echoing).URL, "plugin"), "echo: Bearer"},
		{vmModule, machine("", harness.Args{"kubeconfig": "users: [{token: " + planted + "-unparsed\n"}), "kubeconfig"},
		{vmModule, machine("", harness.Args{"client_cert": h.CAFile(), "client_key": "-----BEGIN PRIVATE KEY-----\n" + planted + "-key\n"}), "client_key"},
		{vmModule, machine("", harness.Args{"api_kye": planted + "-misspelt"}), "api_kye"},
		{vmModule, machine("memory: plenty"), "plenty"},
		{vmModule, machine("machine_type: pc"), "machine.type"},
		{vmModule, machine("", quoting(echoing)), "echo: "},
		{vmModule, machine("", quoting(oneLine)), "policy forbids"},
		{vmModule, machine("wait: true, wait_timeout: 0, annotations: {" + vmKnob + "start-delay: hold}"), "timed out"},
		{vmModule, machine("", harness.Args{"cloud_init_nocloud": harness.Args{"userData": plantedUserData + "ssh_pwauth: true\n"}}), ""},
		{resource, manifest(secret, quoting(echoing)), "echo: "},
		{resource, manifest(secret[:len(secret)-2]), "definition"},
		{resource, manifest(strings.Replace(secret, "{apiVersion", "{imutable: true, apiVersion", 1), harness.Args{"field_validation": "strict"}), "imutable"},
		{resource, manifest(secret), ""},
		{resource, manifest(secret, harness.Args{"state": "absent"}), ""},
	}
}

// provokingTasks takes every value from a variable, since Ansible quotes the playbook's own lines in its errors.
func provokingTasks(h *harness.Harness, all []provocation) (tasks string, vars harness.Option) {
	var list []harness.Args
	values := harness.Args{}
	for i, p := range all {
		name, args := fmt.Sprint("case", i), harness.Args{}
		values[name] = p.args
		for option := range p.args {
			args[option] = fmt.Sprintf("{{ %s['%s'] }}", name, option)
		}
		expected := fmt.Sprintf("ran.msg | default('') is contains %q and ran is failed", p.failure)
		if p.failure == "" {
			expected = "ran is changed and ran is success"
		}
		list = append(list, harness.Args{"name": name, "virtgo.kubevirt." + p.module: args, "register": "ran", "ignore_errors": true},
			harness.Args{"assert": harness.Args{"that": expected, "quiet": true}})
	}
	encoded, _ := json.Marshal(values)
	playbook, _ := json.MarshalIndent([]harness.Args{{"hosts": "localhost", "gather_facts": false, "tasks": list}}, "", "  ")
	return string(playbook), harness.Flags("--extra-vars", "@"+h.WriteFile("input/vars.json", string(encoded)))
}

// TestSecretsInPlays has a short name because Ansible makes sockets under its folder.
func TestSecretsInPlays(t *testing.T) {
	t.Parallel()
	harness.EachAnsible(t, func(t *testing.T, version harness.Option) {
		h := harness.New(t)
		account := h.ServiceAccount()
		playbook, vars := provokingTasks(h, provocations(t, h, account))
		source := overlaid(plantedCredentials(h, onlyFault(h, echoing).URL)["token"], harness.Args{"plugin": "virtgo.kubevirt.kubevirt"})
		inventory := h.WriteFile("input/kubevirt.yml", h.Parse(source).YAML())
		temporary, log := filepath.Dir(h.WriteFile("tmp/keep", "")), filepath.Join(h.Dir, "ansible.log")
		secrets := append(plantedForms(), account.Token)

		h.Playbook(playbook, version, vars, harness.Diff, harness.Flags("-vvvv", "--inventory", inventory), harness.Timeout(vmPlaybookLimit),
			harness.Env("TMPDIR", temporary), harness.Env("ANSIBLE_LOG_PATH", log)).
			OK().Shows("module_args", "VALUE_MASKED_BY_VIRTGO (after)", "cannot list").Hides(secrets...)

		assert.Contains(t, h.Get(harness.VM, "web").YAML(), planted)
		require.FileExists(t, log)
		require.NoError(t, filepath.WalkDir(h.Dir, func(path string, entry fs.DirEntry, err error) error {
			given := filepath.Base(filepath.Dir(path)) == "input" || path == account.Kubeconfig
			if err != nil || given || !entry.Type().IsRegular() {
				return err
			}
			content, err := os.ReadFile(path)
			for _, secret := range secrets {
				assert.False(t, strings.Contains(string(content), secret), "%s holds %s", path, secret) //nolint:testifylint // NotContains prints the whole file
			}
			return err
		}))
	})
}
