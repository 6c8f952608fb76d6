// Command generate writes the schemas that package schema embeds, from the Go types of KubeVirt and Kubernetes.
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"

	kubevirtv1 "kubevirt.io/api/core/v1"
	instancetypev1 "kubevirt.io/api/instancetype/v1beta1"
	poolv1 "kubevirt.io/api/pool/v1alpha1"
	cdiv1 "kubevirt.io/containerized-data-importer-api/pkg/apis/core/v1beta1"
)

// generators make the content of each file.
func generators() map[string]func() ([]byte, error) {
	return map[string]func() ([]byte, error){"kubevirt.schema.json": kubevirtSchema, "common.schema.json": commonSchema}
}

func main() {
	for file, generate := range generators() {
		document, err := generate()
		if err == nil {
			err = os.WriteFile(file, document, 0o644) //nolint:gosec // A source file.
		}
		if err != nil {
			fmt.Fprintf(os.Stderr, "generating %s: %v\n", file, err)
			os.Exit(1)
		}
	}
}

func kubevirtSchema() ([]byte, error) {
	all := definitions{}
	for _, root := range []reflect.Type{
		reflect.TypeFor[kubevirtv1.VirtualMachine](),
		reflect.TypeFor[kubevirtv1.VirtualMachineInstance](),
		reflect.TypeFor[kubevirtv1.VirtualMachineInstanceReplicaSet](),
		reflect.TypeFor[poolv1.VirtualMachinePool](),
		reflect.TypeFor[instancetypev1.VirtualMachineInstancetype](),
		reflect.TypeFor[instancetypev1.VirtualMachinePreference](),
		reflect.TypeFor[cdiv1.DataVolume](),
	} {
		all.define(root)
	}
	if err := applyRules(all); err != nil {
		return nil, err
	}
	return render(all)
}

// render puts each definition on a line of its own, which lets the reader parse only those that it needs.
func render(all definitions) ([]byte, error) {
	var out bytes.Buffer
	out.WriteString(`{"$schema":"http://json-schema.org/draft-07/schema#",` +
		`"$comment":"Generated from kubevirt.io/api by go generate. DO NOT EDIT.",` +
		`"allOf":[{"$ref":"#/definitions/VirtualMachine"}],"definitions":{`)
	for i, name := range slices.Sorted(maps.Keys(all)) {
		line, err := json.Marshal(all[name])
		if err != nil {
			return nil, fmt.Errorf("encoding %s: %w", name, err)
		}
		if i > 0 {
			out.WriteByte(',')
		}
		fmt.Fprintf(&out, "\n%q:%s", name, line)
	}
	out.WriteString("\n}}\n")
	return out.Bytes(), nil
}
