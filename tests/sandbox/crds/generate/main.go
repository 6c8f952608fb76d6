// Command generate writes the sandbox's CRDs: controller-gen's schemas of the Go types,
// with the versions, subresources and newer fields that KubeVirt and CDI serve.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

// controllerGen runs by version, which keeps its libraries out of go.mod.
const controllerGen = "sigs.k8s.io/controller-tools/cmd/controller-gen@v0.23.0"

var typePackages = []string{
	"kubevirt.io/api/core/v1",
	"kubevirt.io/api/instancetype/v1beta1",
	"kubevirt.io/api/snapshot/v1beta1",
	"kubevirt.io/api/clone/v1beta1",
	"kubevirt.io/api/export/v1beta1",
	"kubevirt.io/api/pool/v1alpha1",
	"kubevirt.io/containerized-data-importer-api/pkg/apis/core/v1beta1",
}

func main() {
	if err := generate("generated"); err != nil {
		log.Fatal(err)
	}
}

func generate(target string) (err error) {
	scratch, err := os.MkdirTemp("", "crds")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	args := []string{"run", controllerGen, "crd:allowDangerousTypes=true,maxDescLen=0", "output:dir=" + scratch}
	for _, name := range typePackages {
		args = append(args, "paths="+name)
	}
	if output, err := exec.Command("go", args...).CombinedOutput(); err != nil {
		return fmt.Errorf("controller-gen: %w\n%s", err, output)
	}
	if err := errors.Join(os.RemoveAll(target), os.Mkdir(target, 0o755)); err != nil {
		return err
	}
	for _, kind := range kinds {
		if err := convert(kind, scratch, target); err != nil {
			return fmt.Errorf("%s: %w", kind.plural, err)
		}
	}
	return nil
}

func convert(kind kind, scratch, target string) error {
	text, err := os.ReadFile(filepath.Join(scratch, kind.group+"_"+kind.plural+".yaml"))
	if err != nil {
		return err
	}
	var crd apiextensionsv1.CustomResourceDefinition
	if err := yaml.Unmarshal(text, &crd); err != nil {
		return err
	}
	addNewerFields(kind.plural, crd.Spec.Versions[0].Schema.OpenAPIV3Schema)
	kind.serve(&crd.Spec)
	text, err = json.Marshal(map[string]any{
		"apiVersion": crd.APIVersion, "kind": crd.Kind, "metadata": map[string]string{"name": crd.Name}, "spec": crd.Spec,
	})
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(target, crd.Name+".json"), append(text, '\n'), 0o644)
}
