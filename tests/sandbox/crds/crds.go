// Package crds installs the CustomResourceDefinitions of KubeVirt and CDI.
package crds

import (
	"bytes"
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"

	"virtgo.kubevirt/tests/sandbox/client"
	"virtgo.kubevirt/tests/sandbox/host"
)

//go:generate go run ./generate

//go:embed generated/*.json
var generated embed.FS

// Load reads the CRDs in the given folders. With no folder, it returns those generated from the Go types.
func Load(dirs []string) ([]*apiextensionsv1.CustomResourceDefinition, error) {
	if len(dirs) == 0 {
		return loadGenerated()
	}
	var crds []*apiextensionsv1.CustomResourceDefinition
	for _, dir := range dirs {
		found, err := readFolder(dir)
		if err != nil {
			return nil, fmt.Errorf("reading CRDs: %w", err)
		}
		// A later folder's CRD replaces an earlier one of its name.
		for _, crd := range found {
			crds = append(slices.DeleteFunc(crds, func(other *apiextensionsv1.CustomResourceDefinition) bool { return other.Name == crd.Name }), crd)
		}
	}
	if len(crds) == 0 {
		return nil, fmt.Errorf("no CRDs in %v", dirs)
	}
	for _, crd := range crds {
		for _, version := range crd.Spec.Versions {
			if version.Schema != nil {
				dropDescriptions(version.Schema.OpenAPIV3Schema)
			}
		}
	}
	// The simulator needs every kind, and a set of CRDs may lack some, such as the one that comes with the operator.
	ours, err := loadGenerated()
	for _, crd := range ours {
		if !slices.ContainsFunc(crds, func(given *apiextensionsv1.CustomResourceDefinition) bool { return given.Name == crd.Name }) {
			crds = append(crds, crd)
		}
	}
	return crds, err
}

func readFolder(dir string) ([]*apiextensionsv1.CustomResourceDefinition, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var crds []*apiextensionsv1.CustomResourceDefinition
	for _, entry := range entries {
		if !slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(entry.Name())) {
			continue
		}
		text, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			return nil, err
		}
		for decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(text)); ; {
			crd := &apiextensionsv1.CustomResourceDefinition{}
			if err := decoder.Decode(crd); errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				return nil, fmt.Errorf("%s: %w", entry.Name(), err)
			}
			if crd.Kind == "CustomResourceDefinition" {
				crds = append(crds, crd)
			}
		}
	}
	return crds, nil
}

func loadGenerated() ([]*apiextensionsv1.CustomResourceDefinition, error) {
	files, err := fs.Glob(generated, "generated/*.json")
	if err != nil {
		return nil, err
	}
	var crds []*apiextensionsv1.CustomResourceDefinition
	for _, file := range files {
		crd := &apiextensionsv1.CustomResourceDefinition{}
		text, err := generated.ReadFile(file)
		if err := errors.Join(err, json.Unmarshal(text, crd)); err != nil {
			return nil, fmt.Errorf("reading %s: %w", file, err)
		}
		// The file has the schema once, for all versions.
		for i := range crd.Spec.Versions {
			crd.Spec.Versions[i].Schema = crd.Spec.Versions[0].Schema
		}
		crds = append(crds, crd)
	}
	return crds, nil
}

// Install creates the CRDs and waits until they are served.
func Install(ctx context.Context, live client.Client, crds []*apiextensionsv1.CustomResourceDefinition) error {
	for _, crd := range crds {
		if err := live.Create(ctx, crd); err != nil {
			return fmt.Errorf("creating CRD %s: %w", crd.Name, err)
		}
	}
	for _, crd := range crds {
		for _, version := range crd.Spec.Versions {
			if !version.Served {
				continue
			}
			err := host.Await(ctx, func(ctx context.Context) error {
				_, err := live.Resource(ctx, schema.GroupVersionKind{Group: crd.Spec.Group, Version: version.Name, Kind: crd.Spec.Names.Kind})
				return err
			})
			if err != nil {
				return fmt.Errorf("waiting for the CRDs to be served: %w", err)
			}
		}
	}
	return nil
}

// dropDescriptions removes most of a schema's bytes and none of its meaning.
func dropDescriptions(schema *apiextensionsv1.JSONSchemaProps) {
	if schema == nil {
		return
	}
	schema.Description = ""
	for name, property := range schema.Properties {
		dropDescriptions(&property)
		schema.Properties[name] = property
	}
	if schema.Items != nil {
		dropDescriptions(schema.Items.Schema)
	}
	if schema.AdditionalProperties != nil {
		dropDescriptions(schema.AdditionalProperties.Schema)
	}
}
