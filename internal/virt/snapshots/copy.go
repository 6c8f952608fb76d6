package snapshots

import (
	"encoding/base64"
	"maps"
	"regexp"
	"slices"
	"strings"

	"virtgo.kubevirt/internal/kube/manifest"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt/vmspec"
)

// trackingLabels and trackingAnnotations tell Argo CD, Flux, Helm and kubectl apply that an object is
// theirs. They may prune or take over a copy that has them, since no manifest of theirs lists it.
func trackingLabels() []string {
	return []string{
		"app.kubernetes.io/instance", "argocd.argoproj.io/instance", "applyset.kubernetes.io/part-of",
		"kustomize.toolkit.fluxcd.io/name", "kustomize.toolkit.fluxcd.io/namespace",
		"helm.toolkit.fluxcd.io/name", "helm.toolkit.fluxcd.io/namespace",
	}
}

func trackingAnnotations() []string {
	return []string{
		"argocd.argoproj.io/tracking-id", "argocd.argoproj.io/installation-id",
		"meta.helm.sh/release-name", "meta.helm.sh/release-namespace", "kubectl.kubernetes.io/last-applied-configuration",
	}
}

// Untrack removes those from a PVC that KubeVirt has copied together with its metadata.
func Untrack(pvc object.Object) {
	for _, key := range trackingLabels() {
		pvc.Remove("metadata", "labels", key)
	}
	for _, key := range trackingAnnotations() {
		pvc.Remove("metadata", "annotations", key)
	}
}

// CloneFilters returns the part of a VirtualMachineClone's spec that keeps the source's identity, and these
// annotations, from the new VM. KubeVirt itself drops the MAC addresses and the firmware's UUID and serial.
func CloneFilters(annotations ...string) object.Object {
	// By custom these hold a VM's name, and its Services would take the clone for it.
	naming := []string{"kubevirt.io/domain", "kubevirt.io/vm", "vm.kubevirt.io/name", "harvesterhci.io/vmName"}
	// Harvester's webhook fills in each interface's address from this.
	annotations = append(annotations, "harvesterhci.io/mac-address")

	spec := object.Object{}
	spec.Set(allBut(trackingLabels()), "labelFilters")
	spec.Set(allBut(append(annotations, trackingAnnotations()...)), "annotationFilters")
	spec.Set(allBut(naming), "template", "labelFilters")
	return spec
}

func allBut(keys []string) []string {
	filters := []string{"*"}
	for _, key := range keys {
		filters = append(filters, "!^"+regexp.QuoteMeta(key)+"$")
	}
	return filters
}

// SharedIdentity says what a clone of the VM has that two guests should not share. It quotes no cloud-init text.
func SharedIdentity(vm object.Object) []string {
	var shared []string
	template := vm.Map("spec", "template")
	if hostname := template.String("spec", "hostname"); hostname != "" {
		shared = append(shared, "the hostname "+hostname)
	}
	for _, volume := range vmspec.Volumes(vm) {
		for _, source := range []object.Object{volume.Map("cloudInitNoCloud"), volume.Map("cloudInitConfigDrive")} {
			if config := cloudInit(source, "userData"); config.String("hostname")+config.String("fqdn") != "" {
				shared = append(shared, "the hostname in cloud-init's userData")
			}
			if hasAddress(map[string]any(cloudInit(source, "networkData"))) {
				shared = append(shared, "a static address in cloud-init's networkData")
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(template.Map("metadata", "annotations"))) {
		multus := key == "k8s.v1.cni.cncf.io/networks" && strings.Contains(template.Annotation(key), `"ips"`)
		kubeOVN := strings.HasSuffix(key, ".kubernetes.io/ip_address") || strings.HasSuffix(key, ".kubernetes.io/mac_address")
		if multus || kubeOVN || key == "cni.projectcalico.org/ipAddrs" || key == "network.kubevirt.io/addresses" {
			shared = append(shared, "a static address in the annotation "+key)
		}
	}
	return shared
}

// cloudInit returns nil for a script, and for what does not parse.
func cloudInit(source object.Object, key string) object.Object {
	text, _ := base64.StdEncoding.DecodeString(source.String(key + "Base64"))
	if documents, err := manifest.Objects(string(text) + source.String(key)); err == nil && len(documents) > 0 {
		return documents[0]
	}
	return nil
}

// hasAddress knows both versions of cloud-init's network configuration, and OpenStack's.
func hasAddress(value any) bool {
	switch value := value.(type) {
	case []any:
		return slices.ContainsFunc(value, hasAddress)
	case map[string]any:
		entry := object.Object(value)
		if len(entry.Strings("addresses")) > 0 || entry.String("ip_address") != "" || strings.HasPrefix(entry.String("type"), "static") {
			return true
		}
		for key, inner := range value {
			if key != "nameservers" && hasAddress(inner) {
				return true
			}
		}
	}
	return false
}
