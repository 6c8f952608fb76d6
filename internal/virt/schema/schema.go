// Package schema holds KubeVirt's JSON Schema and what follows from it: typing what people write (Typer), validation
// (Validate), the form in which the cluster stores a spec (Canonical), hints for unknown fields (Hint) and the fields
// that exclude each other (OneOfSiblings).
//
// Clusters are newer than the schema, so a field that it lacks is passed on and never judged. Objects are
// map[string]any with int64 and float64 numbers. No function changes its input, and all are safe for concurrent use.
package schema

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
)

// document has one definition on each line, so that a task parses only the few that it touches.
//
//go:embed kubevirt.schema.json
var document string

// Kind names a kind of object that the schema describes.
type Kind string

// The kinds that callers name. KindOf knows a few more.
const (
	VirtualMachine         Kind = "VirtualMachine"
	VirtualMachineInstance Kind = "VirtualMachineInstance"
	DataVolume             Kind = "cdi.DataVolume"
)

// KindOf returns the kind of an object by its apiVersion and kind, or "" if the schema does not describe it.
func KindOf(object map[string]any) Kind {
	apiVersion, _ := object["apiVersion"].(string)
	kind, _ := object["kind"].(string)
	group, version, _ := strings.Cut(apiVersion, "/")
	switch group + "/" + kind {
	case "kubevirt.io/VirtualMachine", "kubevirt.io/VirtualMachineInstance", "kubevirt.io/VirtualMachineInstanceReplicaSet":
		return Kind(kind)
	case "cdi.kubevirt.io/DataVolume":
		return DataVolume
	case "pool.kubevirt.io/VirtualMachinePool":
		return "pool.VirtualMachinePool"
	case "instancetype.kubevirt.io/VirtualMachineInstancetype", "instancetype.kubevirt.io/VirtualMachineClusterInstancetype",
		"instancetype.kubevirt.io/VirtualMachinePreference", "instancetype.kubevirt.io/VirtualMachineClusterPreference":
		if version == "v1beta1" {
			return Kind("instancetype." + strings.Replace(kind, "Cluster", "", 1))
		}
	}
	return ""
}

// node is one JSON Schema. A nil node stands for a value that the schema does not describe.
type node struct {
	Ref        string           `json:"$ref"`
	Type       any              `json:"type"`
	Format     string           `json:"format"`
	Minimum    *int64           `json:"minimum"`
	Maximum    *int64           `json:"maximum"`
	Required   []string         `json:"required"`
	Properties map[string]*node `json:"properties"`
	Values     *node            `json:"additionalProperties"`
	Items      *node            `json:"items"`

	// Form marks a value that is typed or stored in a way of its own.
	Form string `json:"x-form"`
	// Zero is what becomes of an empty field on its way through KubeVirt's Go types. Unset, it stays as given.
	Zero string `json:"x-zero"`
	// GoName is the name of the Go field where it differs. People find it in the source and in old documentation.
	GoName string  `json:"x-go-name"`
	OneOfs []oneOf `json:"x-one-of"`
}

const (
	formQuantity    = "quantity"
	formSize        = "size"
	formResources   = "resources"
	formIntOrString = "int-or-string"
	formUserData    = "user-data"
	formNetworkData = "network-data"
	formMAC         = "mac"
	formIP          = "ip"
	formCIDR        = "cidr"

	zeroOmitted = "omit"
	zeroWritten = "write"

	typeObject  = "object"
	typeArray   = "array"
	typeString  = "string"
	typeInteger = "integer"
	typeBoolean = "boolean"
)

var parsedDefinitions sync.Map

func definition(name string) *node {
	if cached, found := parsedDefinitions.Load(name); found {
		return cached.(*node)
	}
	_, rest, found := strings.Cut(document, "\n\""+name+"\":")
	if !found {
		return nil
	}
	line, _, _ := strings.Cut(rest, "\n")
	parsed := new(node)
	if err := json.Unmarshal([]byte(strings.TrimSuffix(line, ",")), parsed); err != nil {
		panic(fmt.Sprintf("embedded schema: definition %s: %v", name, err))
	}
	parsedDefinitions.Store(name, parsed)
	return parsed
}

func (n *node) resolved() *node {
	if n == nil || n.Ref == "" {
		return n
	}
	return definition(strings.TrimPrefix(n.Ref, "#/definitions/"))
}

// is reports whether the node has this JSON type and no other.
func (n *node) is(jsonType string) bool {
	if n == nil {
		return false
	}
	own, _ := n.Type.(string)
	return own == jsonType
}

// field returns the schema of one key of a mapping, with its reference not yet resolved.
func (n *node) field(key string) *node {
	if n == nil {
		return nil
	}
	if n.Form == formResources && countsBytes(key) {
		size := *n.Values
		size.Form = formSize
		return &size
	}
	if n.Values != nil {
		return n.Values
	}
	return n.Properties[key]
}

func countsBytes(resourceName string) bool {
	return resourceName == "memory" || resourceName == "storage" || resourceName == "ephemeral-storage" ||
		strings.HasPrefix(resourceName, "hugepages-")
}

// element returns the schema of the items of a list, and any other schema as it is.
func (n *node) element() *node {
	if n.is(typeArray) {
		return n.Items.resolved()
	}
	return n
}

// lookup follows keys from the root of a kind, passing through lists.
func lookup(kind Kind, path []string) *node {
	n := definition(string(kind))
	for _, key := range path {
		n = n.element().field(key).resolved()
	}
	return n
}
