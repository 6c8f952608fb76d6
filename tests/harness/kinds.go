package harness

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
)

// Kind is an apiVersion and a kind, joined by a slash. Any that the server has will do: "batch/v1/Job".
type Kind string

// The kinds that tests often need.
const (
	VM           Kind = "kubevirt.io/v1/VirtualMachine"
	VMI          Kind = "kubevirt.io/v1/VirtualMachineInstance"
	Migration    Kind = "kubevirt.io/v1/VirtualMachineInstanceMigration"
	Snapshot     Kind = "snapshot.kubevirt.io/v1beta1/VirtualMachineSnapshot"
	Restore      Kind = "snapshot.kubevirt.io/v1beta1/VirtualMachineRestore"
	Clone        Kind = "clone.kubevirt.io/v1beta1/VirtualMachineClone"
	DataVolume   Kind = "cdi.kubevirt.io/v1beta1/DataVolume"
	DataSource   Kind = "cdi.kubevirt.io/v1beta1/DataSource"
	PVC          Kind = "v1/PersistentVolumeClaim"
	Pod          Kind = "v1/Pod"
	Secret       Kind = "v1/Secret"
	ConfigMap    Kind = "v1/ConfigMap"
	Service      Kind = "v1/Service"
	Event        Kind = "v1/Event"
	Node         Kind = "v1/Node"
	Namespace    Kind = "v1/Namespace"
	StorageClass Kind = "storage.k8s.io/v1/StorageClass"
)

// knownKinds maps a Kind to its metav1.APIResource.
var knownKinds sync.Map

// Resource returns the dynamic client for a kind, in the test's namespace if the kind has one.
func (h *Harness) Resource(kind Kind) dynamic.ResourceInterface {
	h.t.Helper()
	resource := h.describe(kind)
	client := h.Client.Resource(schema.GroupVersionResource{Group: resource.Group, Version: resource.Version, Resource: resource.Name})
	if resource.Namespaced {
		return client.Namespace(h.Namespace)
	}
	return client
}

// describe polls, because a custom resource is served a moment after its definition is stored.
func (h *Harness) describe(kind Kind) metav1.APIResource {
	h.t.Helper()
	if known, ok := knownKinds.Load(kind); ok {
		return known.(metav1.APIResource)
	}
	split := strings.LastIndex(string(kind), "/")
	if split <= 0 {
		h.t.Fatalf("%q is not an apiVersion and a kind, such as apps/v1/Deployment", kind)
	}
	apiVersion, name := string(kind[:split]), string(kind[split+1:])
	version := schema.FromAPIVersionAndKind(apiVersion, name)
	var found metav1.APIResource
	h.Eventually("the server to serve "+string(kind), func() bool {
		resources, _ := h.sandbox.resources(apiVersion)
		for _, found = range resources {
			if found.Kind == name && !strings.Contains(found.Name, "/") {
				return true
			}
		}
		return false
	})
	found.Group, found.Version = version.Group, version.Version
	knownKinds.Store(kind, found)
	return found
}

func (s *sandbox) resources(apiVersion string) ([]metav1.APIResource, error) {
	prefix := "/apis/"
	if apiVersion == "v1" {
		prefix = "/api/"
	}
	response, err := s.http.Get(s.config.Host + prefix + apiVersion)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("listing %s: %s", apiVersion, response.Status)
	}
	var list metav1.APIResourceList
	err = json.NewDecoder(response.Body).Decode(&list)
	return list.APIResources, err
}
