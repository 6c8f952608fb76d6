package main

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// addSanityIgnores adds the exceptions to ansible-test sanity, which hubs run. It looks for them under its own version.
func (c contents) addSanityIgnores(scratch string) error {
	var lines strings.Builder
	for _, name := range slices.Sorted(maps.Keys(c)) {
		switch folder, extension := path.Dir(name), path.Ext(name); {
		case extension == ".py" && slices.Contains([]string{"plugins/inventory", "plugins/lookup", "plugins/modules"}, folder):
			fmt.Fprintln(&lines, name, "validate-modules:missing-gplv3-license # Apache-2.0")
		case extension == ".yml" || extension == ".yaml":
			text, err := os.ReadFile(c[name])
			if err != nil {
				return err
			}
			// The code of this finding differs between versions, so it cannot be ignored by itself.
			if hasSeveralDocuments(text) {
				fmt.Fprintln(&lines, name, "yamllint!skip # Kubernetes manifests in one file")
			}
		}
	}
	list := filepath.Join(scratch, "ignore.txt")
	for minor := 14; minor <= 22; minor++ {
		c[fmt.Sprintf("tests/sanity/ignore-2.%d.txt", minor)] = list
	}
	return os.WriteFile(list, []byte(lines.String()), 0o644)
}

func hasSeveralDocuments(text []byte) bool {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var first, second yaml.Node
	return decoder.Decode(&first) == nil && decoder.Decode(&second) == nil
}
