package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"sigs.k8s.io/yaml"
)

// shimVersion is the release of kubevirt.core whose options we take, so that a requirement on it is met.
const shimVersion = "2.3.0"

// shims writes a tarball for each collection that we replace. It holds no code, only redirects to ours.
func shims(folder, scratch string, _ []executable) error {
	for _, name := range []string{"kubevirt.core", "redhat.openshift_virtualization"} {
		if err := shim(folder, filepath.Join(scratch, name), name); err != nil {
			return err
		}
	}
	return nil
}

func shim(folder, scratch, collection string) error {
	if err := os.Mkdir(scratch, 0o755); err != nil {
		return err
	}

	redirects := func(names ...string) map[string]any {
		routes := map[string]any{}
		for _, name := range names {
			routes[name] = map[string]string{"redirect": "virtgo.kubevirt." + name}
		}
		return routes
	}
	namespace, name, _ := strings.Cut(collection, ".")
	description := fmt.Sprintf("Not %s, but a shim that leads its names to virtgo.kubevirt. For local installation only.", collection)
	galaxy, galaxyErr := yaml.Marshal(map[string]any{
		"namespace": namespace, "name": name, "version": shimVersion, "readme": "README.md", "description": description,
		"authors": []string{"The virtgo.kubevirt contributors"}, "license": []string{"Apache-2.0"},
	})
	runtime, runtimeErr := yaml.Marshal(map[string]any{
		"requires_ansible": ">=2.14.0",
		"plugin_routing": map[string]any{
			"modules": redirects("kubevirt_vm", "kubevirt_vm_info", "kubevirt_vmi_info"), "inventory": redirects("kubevirt"),
		},
	})
	if err := errors.Join(galaxyErr, runtimeErr); err != nil {
		return err
	}

	files := contents{}
	for name, content := range map[string][]byte{"galaxy.yml": galaxy, "meta/runtime.yml": runtime, "README.md": []byte(description + "\n")} {
		files[name] = filepath.Join(scratch, filepath.Base(name))
		if err := os.WriteFile(files[name], content, 0o644); err != nil {
			return err
		}
	}
	return publish(files, scratch, folder)
}
