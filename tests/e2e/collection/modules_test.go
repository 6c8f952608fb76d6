package collection_test

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/collection/catalog"
	"virtgo.kubevirt/tests/harness"
)

// moduleNames lists every name that a task can call, aliases included.
func moduleNames(t *testing.T) []string {
	t.Helper()
	var names []string
	for _, module := range catalog.Modules() {
		names = append(append(names, module.Name), module.Aliases...)
	}
	require.Subset(t, names, []string{"kubevirt_vmi_info", "vmi_info"})
	return names
}

// A probe is a call that suits any module: the unknown option keeps it from acting, and at -vvv its
// result repeats the options that reached it. Each of these reaches it through a feature of Ansible's.
var probe = harness.Args{
	"no_such_option":   true,
	"context":          "from the group's defaults",
	"impersonate_user": "from the vault",
	"no_proxy":         "from the loop",
}

// probeEveryModule sends the probe to each module, in a task with these keywords, and compares what
// comes back with what the executable answers when it is given the probe directly.
func probeEveryModule(t *testing.T, h *harness.Harness, keywords harness.Args, options ...harness.Option) {
	t.Helper()
	defaults := harness.Args{"group/virtgo.kubevirt.kubevirt": harness.Args{"context": probe["context"]}}
	var tasks []harness.Args
	for _, name := range moduleNames(t) {
		// Its own for each module, since all share one action plugin.
		defaults["virtgo.kubevirt."+name] = harness.Args{"username": name}
		task := harness.Args{
			"name": name, "loop": []any{probe["no_proxy"]}, "timeout": 100, "ignore_errors": true,
			name: harness.Args{"no_such_option": true, "no_proxy": "{{ item }}", "impersonate_user": "VAULTED"},
		}
		maps.Copy(task, keywords)
		tasks = append(tasks, task)
	}
	play := h.Parse(harness.Args{
		"hosts": "localhost", "gather_facts": false, "collections": []string{"virtgo.kubevirt"},
		"module_defaults": defaults, "tasks": tasks,
	})
	playbook := "- " + strings.ReplaceAll(play.YAML(), "\n", "\n  ")
	playbook = strings.ReplaceAll(playbook, "VAULTED", vaulted)

	results, output := resultsOf(t, h, playbook, slices.Concat(options, []harness.Option{vaultPassword(h), harness.Flags("-vvv")})...)

	for _, name := range moduleNames(t) {
		got, failed := results[name].Map("results[0]"), results[name].Bool("failed")
		if file := got.Text("results_file"); file != "" {
			h.Eventually("the background job of "+name, func() bool {
				written, _ := os.ReadFile(file) // It is replaced when the job ends.
				return strings.Contains(string(written), `"invocation"`)
			})
			got = h.Parse(harness.ReadFile(t, file))
			failed = got.Bool("failed")
		}
		direct := maps.Clone(probe)
		maps.Copy(direct, harness.Args{"username": name, "namespace": nil, "_ansible_verbosity": 3})
		want := h.Run(name, direct).Failed().Equal("invocation.module_args.impersonate_user", probe["impersonate_user"])
		require.Equal(t, want.Get("invocation"), got.Get("invocation"), "%s, in %s", name, output)
		assert.True(t, failed, name)
	}
}

// vaulted is "from the vault" as an inline vault value, under the password "test".
const vaulted = `!vault "$ANSIBLE_VAULT;1.1;AES256\n` +
	`35656164366264323263663966366432343062373734393631383932376563363261623563313764\n` +
	`3361393537336539333830306431386438386137366131300a616339343562343439633661313134\n` +
	`39333262623438386161303031373666366239306438636532376538656365326564326532626130\n` +
	`3364383831623035330a373738313837663732393335383461356165376165383965376237363836\n` +
	`6537"`

func vaultPassword(h *harness.Harness) harness.Option {
	return harness.Flags("--vault-password-file", h.WriteFile("vault-password", "test"))
}

func TestEveryModuleTakesDefaultsLoopsVaultAndShortNames(t *testing.T) {
	t.Parallel()
	harness.EachAnsible(t, func(t *testing.T, version harness.Option) {
		probeEveryModule(t, harness.New(t), harness.Args{"delegate_to": "localhost", "environment": harness.Args{"A": 1}}, version)
	})
}

func TestEveryModuleRunsInTheBackground(t *testing.T) {
	t.Parallel()
	harness.EachAnsible(t, func(t *testing.T, version harness.Option) {
		probeEveryModule(t, harness.New(t), harness.Args{"async": 100, "poll": 0}, version)
	})
}

func TestAnsibleDocListsAndShowsEveryModule(t *testing.T) {
	t.Parallel()
	harness.EachAnsible(t, func(t *testing.T, version harness.Option) {
		h := harness.New(t)
		var names []string
		for _, name := range moduleNames(t) {
			names = append(names, "virtgo.kubevirt."+name)
		}

		listed := h.Ansible("ansible-doc", version, patient, harness.Flags("--type=module", "--list", "--json", "virtgo.kubevirt")).OK().JSON()
		shown := h.Ansible("ansible-doc", version, patient, harness.Flags(names...)).OK().Hides("[WARNING]", "ERROR!", "[ERROR]")

		assert.ElementsMatch(t, names, slices.Collect(maps.Keys(listed)))
		for _, name := range names {
			assert.NotEmpty(t, listed[name], name)
			assert.Contains(t, strings.ToLower(shown.Stdout), name+" ")
		}
		assert.Equal(t, len(names), strings.Count(shown.Stdout, "\nEXAMPLES:"))
	})
}
