package patch

import (
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"virtgo.kubevirt/internal/kube/object"
)

// Schema says how the lists of one kind merge. Where it does not know a field, and so in the zero value, a list is replaced.
type Schema struct {
	known strategicpatch.LookupPatchMeta
}

var _ strategicpatch.LookupPatchMeta = Schema{}

// SchemaOf finds a kind in the OpenAPI v3 document of its API version.
func SchemaOf(document object.Object, resource object.Resource) (Schema, error) {
	schemas := document.Map("components", "schemas")
	var all map[string]*spec.Schema
	if err := json.Unmarshal(encode(schemas), &all); err != nil {
		return Schema{}, fmt.Errorf("cannot read the cluster's schema of %s: %w", resource.APIVersion, err)
	}
	for name, root := range all {
		if slices.ContainsFunc(schemas.Items(name, "x-kubernetes-group-version-kind"), func(served object.Object) bool {
			return served.Kind() == resource.Kind && served.String("group") == resource.Group()
		}) {
			return Schema{strategicpatch.PatchMetaFromOpenAPIV3{SchemaList: all, Schema: root}}, nil
		}
	}
	return Schema{}, nil
}

// LookupPatchMetadataForStruct implements [strategicpatch.LookupPatchMeta].
func (s Schema) LookupPatchMetadataForStruct(key string) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error) {
	return s.field(key, strategicpatch.LookupPatchMeta.LookupPatchMetadataForStruct)
}

// LookupPatchMetadataForSlice implements [strategicpatch.LookupPatchMeta].
func (s Schema) LookupPatchMetadataForSlice(key string) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error) {
	return s.field(key, strategicpatch.LookupPatchMeta.LookupPatchMetadataForSlice)
}

// Name implements [strategicpatch.LookupPatchMeta].
func (Schema) Name() string { return "" }

type lookup = func(strategicpatch.LookupPatchMeta, string) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error)

// field never fails, since only the cluster may call a field unknown.
func (s Schema) field(key string, find lookup) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error) {
	if s.known != nil {
		if inner, meta, err := find(s.known, key); err == nil {
			return Schema{inner}, meta, nil
		}
	}
	return Schema{}, strategicpatch.PatchMeta{}, nil
}
