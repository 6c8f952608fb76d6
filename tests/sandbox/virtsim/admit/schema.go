package admit

import (
	"context"
	"fmt"
	"maps"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/utils/ptr"

	"virtgo.kubevirt/tests/sandbox/client"
	"virtgo.kubevirt/tests/sandbox/host"
)

// Schema checks the shape of a VM's spec, as KubeVirt does before the API server gets to.
type Schema struct {
	spec apiextensionsv1.JSONSchemaProps
}

// LoadSchema takes the schema from the installed CRD.
func LoadSchema(ctx context.Context, h *host.Host) (*Schema, error) {
	var crd apiextensionsv1.CustomResourceDefinition
	if err := h.Live.Get(ctx, client.ObjectKey{Name: "virtualmachines.kubevirt.io"}, &crd); err != nil {
		return nil, fmt.Errorf("reading the schema of VMs: %w", err)
	}
	return &Schema{crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"]}, nil
}

// Check finds missing and unknown fields, and values of the wrong JSON type.
func (s *Schema) Check(vm map[string]any) Causes {
	var causes Causes
	if spec, ok := vm["spec"]; ok {
		causes.checkValue("spec", spec, &s.spec)
	} else {
		causes.add("", "", "spec in body is required")
	}
	return causes
}

func (c *Causes) checkValue(path string, value any, schema *apiextensionsv1.JSONSchemaProps) {
	if value == nil || schema.Type == "" {
		return
	}
	if found := jsonType(value); found != schema.Type && (found != "integer" || schema.Type != "number") {
		if found == "integer" {
			found = "number"
		}
		c.add("", "", "%s in body must be of type %s: %q", path, schema.Type, found)
		return
	}
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			c.checkValue(fmt.Sprintf("%s[%d]", path, i), item, schema.Items.Schema)
		}
	case map[string]any:
		c.checkObject(path, value, schema)
	}
}

func (c *Causes) checkObject(path string, object map[string]any, schema *apiextensionsv1.JSONSchemaProps) {
	if path == "spec.template.metadata" {
		schema = metadataSchema()
	}
	for _, key := range slices.Sorted(maps.Keys(object)) {
		property, known := schema.Properties[key]
		switch {
		case known:
			c.checkValue(path+"."+key, object[key], &property)
		case schema.AdditionalProperties != nil && schema.AdditionalProperties.Schema != nil:
			c.checkValue(path+"."+key, object[key], schema.AdditionalProperties.Schema)
		case !ptr.Deref(schema.XPreserveUnknownFields, false):
			c.add("", "", "%s.%s in body is a forbidden property", path, key)
		}
	}
	for _, key := range schema.Required {
		if object[key] == nil {
			c.add("", "", "%s.%s in body is required", path, key)
		}
	}
}

// metadataSchema is stricter than the CRD, which keeps whatever a template's metadata holds.
func metadataSchema() *apiextensionsv1.JSONSchemaProps {
	texts := apiextensionsv1.JSONSchemaProps{
		Type: "object", AdditionalProperties: &apiextensionsv1.JSONSchemaPropsOrBool{Schema: &apiextensionsv1.JSONSchemaProps{Type: "string"}},
	}
	return &apiextensionsv1.JSONSchemaProps{Properties: map[string]apiextensionsv1.JSONSchemaProps{
		"labels": texts, "annotations": texts,
		"name": {}, "generateName": {}, "namespace": {}, "creationTimestamp": {}, "finalizers": {}, "ownerReferences": {},
	}}
}

func jsonType(value any) string {
	switch value.(type) {
	case map[string]any:
		return "object"
	case []any:
		return "array"
	case string:
		return "string"
	case bool:
		return "boolean"
	case int64:
		return "integer"
	}
	return "number"
}
