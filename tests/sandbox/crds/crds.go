// Package crds installs the CustomResourceDefinitions of KubeVirt and CDI.
package crds

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

//go:generate go run ./generate

//go:embed generated/*.json
var generated embed.FS

// operatorCRD defines the KubeVirt resource. It comes with the operator, so a set of CRDs may lack it.
const operatorCRD = "kubevirts.kubevirt.io"

// Load reads the CRDs in the given folders. With no folder, it returns those generated from the Go types.
func Load(dirs []string) ([]*apiextensionsv1.CustomResourceDefinition, error) {
	if len(dirs) == 0 {
		return loadGenerated("*")
	}
	options := envtest.CRDInstallOptions{Paths: dirs, ErrorIfPathMissing: true}
	if err := envtest.ReadCRDFiles(&options); err != nil {
		return nil, fmt.Errorf("reading CRDs: %w", err)
	}
	if len(options.CRDs) == 0 {
		return nil, fmt.Errorf("no CRDs in %v", dirs)
	}
	for _, crd := range options.CRDs {
		for _, version := range crd.Spec.Versions {
			if version.Schema != nil {
				dropDescriptions(version.Schema.OpenAPIV3Schema)
			}
		}
	}
	if slices.ContainsFunc(options.CRDs, func(crd *apiextensionsv1.CustomResourceDefinition) bool { return crd.Name == operatorCRD }) {
		return options.CRDs, nil
	}
	missing, err := loadGenerated(operatorCRD)
	return append(options.CRDs, missing...), err
}

func loadGenerated(pattern string) ([]*apiextensionsv1.CustomResourceDefinition, error) {
	files, err := fs.Glob(generated, "generated/"+pattern+".json")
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
func Install(ctx context.Context, config *rest.Config, crds []*apiextensionsv1.CustomResourceDefinition) error {
	client, err := clientset.NewForConfig(config)
	if err != nil {
		return err
	}
	for _, crd := range crds {
		if _, err := client.ApiextensionsV1().CustomResourceDefinitions().Create(ctx, crd, metav1.CreateOptions{}); err != nil {
			return fmt.Errorf("creating CRD %s: %w", crd.Name, err)
		}
	}
	if err := envtest.WaitForCRDs(config, crds, envtest.CRDInstallOptions{MaxTime: 3 * time.Minute, PollInterval: 100 * time.Millisecond}); err != nil {
		return fmt.Errorf("waiting for the CRDs to be served: %w", err)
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
