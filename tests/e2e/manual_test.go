package e2e

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"virtgo.kubevirt/tests/harness"
)

const collectionPrefix = "virtgo.kubevirt."

// manualBlocks returns a page's code blocks in one language.
func manualBlocks(t *testing.T, page, language string) (blocks []string) {
	t.Helper()
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(harness.ReadFile(t, page), -1) {
		blocks = append(blocks, match[1])
	}
	return blocks
}

// The generated reference holds each module's examples, so those are covered too. The guide's are run.
func TestManualExamplesAreValid(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	for _, pattern := range []string{"README.md", "docs/*.md", "docs/modules/*.md"} {
		pages, err := filepath.Glob(harness.Repository(t, pattern))
		require.NoError(t, err)
		require.NotEmpty(t, pages)
		for _, page := range pages {
			t.Run(filepath.Base(page), func(t *testing.T) {
				h := h.For(t)
				for _, block := range manualBlocks(t, page, "yaml") {
					t.Log(block)
					var example any
					require.NoError(t, yaml.UnmarshalStrict([]byte(block), &example))
					calls := 0
					eachCall(example, nil, func(module string, args harness.Args) {
						calls++
						standIn(h, module, args)
						checkOptions(h, module, args)
						checkObjects(t, h, module, args)
					})
					assert.Equal(t, strings.Contains(block, collectionPrefix), calls > 0, "whether the example calls the collection")
				}
			})
		}
	}
}

// eachCall finds the tasks and inventory configurations in an example, and lays module_defaults under them.
func eachCall(example any, defaults harness.Args, found func(module string, args harness.Args)) {
	switch node := example.(type) {
	case []any:
		for _, item := range node {
			eachCall(item, defaults, found)
		}
	case harness.Args:
		if node["plugin"] == collectionPrefix+"kubevirt" {
			found(inventoryModule, node)
			return
		}
		if groups, ok := node["module_defaults"].(harness.Args); ok {
			defaults, ok = groups["group/"+collectionPrefix+"kubevirt"].(harness.Args)
			if ok && node["tasks"] == nil {
				found("vmi_info", defaults)
			}
		}
		for key, value := range node {
			module, qualified := strings.CutPrefix(key, collectionPrefix)
			given, isMapping := value.(harness.Args)
			// Of the short names, the manual uses only this one.
			if !isMapping || !qualified && key != "vmi_info" {
				eachCall(value, defaults, found)
				continue
			}
			found(module, overlaid(harness.Args{}, defaults, given))
		}
	}
}

// standIn replaces the files and the cluster that an example's author would have had.
func standIn(h *harness.Harness, module string, args harness.Args) {
	// A VM's template is in the cluster, and no file.
	if module != vmModule && (args["template"] != nil || args["src"] != nil) {
		delete(args, "template")
		args["definition"] = "{apiVersion: v1, kind: ConfigMap, metadata: {name: rendered}}"
	}
	if args["path"] != nil {
		args["path"] = h.WriteFile("disk.img", strings.Repeat("\x00", 1024))
	}
	for _, option := range []string{"src", "checksum", "kubeconfig", "host"} {
		delete(args, option)
	}
	if args["namespace"] != nil {
		args["namespace"] = h.Namespace
	}
}

// runExample keeps the harness from adding a namespace to an example that gives none.
func runExample(h *harness.Harness, module string, args harness.Args, option harness.Option) *harness.Result {
	if module == inventoryModule {
		return askInventory(h, args, option)
	}
	return h.Run(module, overlaid(harness.Args{"namespace": nil}, args), option)
}

// checkOptions names a kubeconfig that does not exist: a task that fails on it has passed its own checks.
func checkOptions(h *harness.Harness, module string, args harness.Args) {
	const noCluster = "no-such-kubeconfig"
	runExample(h, module, args, harness.Kubeconfig(noCluster)).Failed(noCluster).NoWarnings()
}

// checkObjects has the cluster judge, by a dry run, the objects that an example describes.
func checkObjects(t *testing.T, h *harness.Harness, module string, args harness.Args) {
	t.Helper()
	if !slices.Contains([]string{vmModule, fleetModule, pvcModule, resourceModule}, module) || args["all_namespaces"] != nil {
		return
	}
	args["field_validation"] = "strict"
	// An example may act on something that another one makes. Other tests add kinds to example.org meanwhile.
	if result := runExample(h, module, args, harness.Check); result.Bool("failed") {
		assert.Regexp(t, `not found|does not exist|does not serve|serves example\.org/v1, but no such kind`, result.Msg())
	}
}

func TestManualCommandsGrantTheRole(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	blocks := manualBlocks(t, harness.Repository(t, "docs", "connecting.md"), "sh")
	require.Len(t, blocks, 1)
	script := strings.NewReplacer(" vms", " "+h.Namespace, " docs/", ` "$REPOSITORY"/docs/`).Replace(blocks[0])
	h.Command([]string{"sh", "-ec", script}, harness.Env("KUBECONFIG", h.Kubeconfig), harness.Env("REPOSITORY", harness.Repository(t))).OK()

	task := "{name: web, memory: 1Gi, state: stopped, impersonate_user: 'system:serviceaccount:$NS:deployer'}"
	h.Eventually("the Role to apply", func() bool { return h.Run(vmModule, task).Bool("changed") })
}

func TestManualCredentialTypeConnects(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	var variables harness.Object
	for _, block := range manualBlocks(t, harness.Repository(t, "docs", "guide", "aap.md"), "yaml") {
		if strings.HasPrefix(block, "# Injector") {
			variables = h.Parse(block).Map("env")
		}
	}
	inject := strings.NewReplacer(
		"{{ host }}", h.Config.Host, "{{ token }}", h.LeastPrivileged("vmi_info").Token, "{{ tower.filename }}", h.CAFile())
	options := []harness.Option{harness.NoCredentials}
	for name := range variables {
		options = append(options, harness.Env(name, inject.Replace(variables.Text(name))))
	}
	h.Run("vmi_info", "{}", options...).OK().NoWarnings()
}
