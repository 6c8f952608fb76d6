package catalog_test

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"virtgo.kubevirt/collection/catalog"
	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/inventory"
)

const (
	root   = "../.."
	prefix = "virtgo.kubevirt."
	// noCluster is a kubeconfig that does not exist: a task that fails on it has passed its own checks.
	noCluster = "no-such-kubeconfig"
)

// eachPage gives check the text of every page of the manual. The generated reference holds each module's examples.
func eachPage(t *testing.T, check func(t *testing.T, page, text string)) {
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/modules/*.md"} {
		pages, err := filepath.Glob(filepath.Join(root, pattern))
		require.NoError(t, err)
		require.NotEmpty(t, pages)
		for _, page := range pages {
			text, err := os.ReadFile(page)
			require.NoError(t, err)
			t.Run(filepath.Base(page), func(t *testing.T) { check(t, page, string(text)) })
		}
	}
}

func TestEveryExampleInTheManualPassesItsModulesChecks(t *testing.T) {
	// With a host and a token from the environment, no kubeconfig would be read.
	t.Setenv("K8S_AUTH_HOST", "")
	blocks := regexp.MustCompile("(?s)```yaml\n(.*?)```")
	checked := 0
	eachPage(t, func(t *testing.T, _, text string) {
		for _, block := range blocks.FindAllStringSubmatch(text, -1) {
			var example any
			require.NoError(t, yaml.UnmarshalStrict([]byte(block[1]), &example), block[1])
			eachCall(example, nil, func(module string, args map[string]any) {
				checked++
				assert.Contains(t, failureOf(t, module, args), noCluster, block[1])
			})
		}
	})
	assert.Greater(t, checked, len(catalog.Modules()))
}

// eachCall finds the tasks and inventory configurations in an example, and lays module_defaults under them.
func eachCall(example any, defaults map[string]any, found func(module string, args map[string]any)) {
	switch node := example.(type) {
	case []any:
		for _, item := range node {
			eachCall(item, defaults, found)
		}
	case map[string]any:
		if node["plugin"] == prefix+"kubevirt" {
			node["kubeconfig"] = noCluster
			delete(node, "host")
			found(inventory.Module().Name, map[string]any{"config": node})
			return
		}
		if groups, ok := node["module_defaults"].(map[string]any); ok {
			defaults, _ = groups["group/"+prefix+"kubevirt"].(map[string]any)
		}
		for key, value := range node {
			module, qualified := strings.CutPrefix(key, prefix)
			given, isMapping := value.(map[string]any)
			if !isMapping || !qualified && !isModule(key) {
				eachCall(value, defaults, found)
				continue
			}
			args := map[string]any{}
			maps.Copy(args, defaults)
			maps.Copy(args, given)
			args["kubeconfig"] = noCluster
			found(module, args)
		}
	}
}

func isModule(name string) bool {
	_, err := os.Stat(filepath.Join(root, "modules", name, "examples.yml"))
	return err == nil
}

// failureOf runs a module after doing what Ansible and the example's author would have done first.
func failureOf(t *testing.T, module string, args map[string]any) string {
	t.Helper()
	for _, option := range []string{"template", "src"} {
		if args[option] != nil {
			delete(args, option)
			args["definition"] = "{apiVersion: v1, kind: ConfigMap, metadata: {name: rendered}}"
		}
	}
	if args["path"] != nil {
		args["path"] = filepath.Join(t.TempDir(), "disk.img")
		require.NoError(t, os.WriteFile(args["path"].(string), make([]byte, 1024), 0o600))
		delete(args, "checksum")
	}
	delete(args, "host")
	args["_virtgo_module"] = module
	encoded, err := json.Marshal(args)
	require.NoError(t, err)

	output, _ := ansible.Call{
		Modules: append(catalog.Modules(), inventory.Module()),
		Args:    func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(encoded)), nil },
		Stderr:  io.Discard,
	}.Run(t.Context())
	var result struct{ Msg string }
	require.NoError(t, json.Unmarshal(output, &result))
	return result.Msg
}

func TestEveryLinkAndMakeTargetInTheManualExists(t *testing.T) {
	links, targets := regexp.MustCompile(`\]\(([^):#]+)[)#]`), regexp.MustCompile("(?m)(?:^|`)make ([a-z0-9-]+)")
	makefile, err := os.ReadFile(filepath.Join(root, "Makefile"))
	require.NoError(t, err)
	eachPage(t, func(t *testing.T, page, text string) {
		for _, link := range links.FindAllStringSubmatch(text, -1) {
			_, err := os.Stat(filepath.Join(filepath.Dir(page), link[1]))
			assert.NoError(t, err)
		}
		for _, target := range targets.FindAllStringSubmatch(text, -1) {
			assert.True(t, bytes.Contains(makefile, []byte("\n"+target[1]+":")), "no make target %s", target[1])
		}
	})
}
