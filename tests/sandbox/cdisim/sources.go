package cdisim

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"
)

// verb is a way to fill a claim, spelled as in CDI's phases and event reasons.
type verb string

const (
	verbImport verb = "Import"
	verbUpload verb = "Upload"
	verbClone  verb = "Clone"
)

// populatorSource restates the DataVolume's source as a Volume{Import,Upload,Clone}Source.
func (v *dataVolume) populatorSource() *unstructured.Unstructured {
	name := fmt.Sprintf("volume-%s-source-%s", strings.ToLower(string(v.verb())), v.UID)
	source := newObject(cdiKind("Volume"+string(v.verb())+"Source"), v.Namespace, name)
	source.SetOwnerReferences(ownedBy(v, cdiKind(kindDataVolume)))
	spec := fields{}
	switch v.verb() {
	case verbImport:
		spec["source"], _, _ = unstructured.NestedMap(v.raw.Object, "spec", "source")
	case verbClone:
		spec["source"] = fields{"kind": kindClaim, "name": v.origin.name}
		if v.origin.snapshot {
			spec["source"] = fields{"apiGroup": snapshotKind("").Group, "kind": kindSnapshot, "name": v.origin.name}
		}
	case verbUpload:
	}
	source.Object["spec"] = spec
	return source
}

// sourceAnnotations restates a source object as the annotations that ask for the same work.
func sourceAnnotations(source *unstructured.Unstructured, originNamespace string) map[string]string {
	members, _, _ := unstructured.NestedMap(source.Object, "spec", "source")
	switch source.GetKind() {
	case kindUploadSource:
		return map[string]string{annUploadTarget: ""}
	case kindCloneSource:
		annotations := map[string]string{annCloneRequest: originNamespace + "/" + text(members, "name")}
		if members["kind"] == kindSnapshot {
			annotations[annSnapshotSource] = yes
		}
		return annotations
	}
	annotations := map[string]string{annImportSource: "none"}
	for member := range members {
		if member == "blank" {
			continue
		}
		annotations[annImportSource] = member
		for field, annotation := range map[string]string{
			"url": annImportEndpoint, "imageStream": annImportEndpoint, "secretRef": annImportCreds,
			"certConfigMap": annImportCerts, "checksum": annImportChecksum,
		} {
			if value := text(members, member, field); value != "" {
				annotations[annotation] = value
			}
		}
	}
	return annotations
}

func usesPopulator(claim *corev1.PersistentVolumeClaim) bool {
	source := claim.Spec.DataSourceRef
	return source != nil && ptr.Deref(source.APIGroup, "") == cdiGroup
}

// verbOf returns the work that a claim asks for, or "" for a plain claim.
func verbOf(claim *corev1.PersistentVolumeClaim) verb {
	switch {
	case usesPopulator(claim):
		return map[string]verb{kindImportSource: verbImport, kindUploadSource: verbUpload, kindCloneSource: verbClone}[claim.Spec.DataSourceRef.Kind]
	case has(claim, annCloneRequest):
		return verbClone
	case has(claim, annUploadTarget):
		return verbUpload
	case has(claim, annImportSource) || has(claim, annImportEndpoint):
		return verbImport
	}
	return ""
}

func filled(claim *corev1.PersistentVolumeClaim) bool {
	return claim.Annotations[annPodPhase] == string(corev1.PodSucceeded) || claim.Annotations[annClonePhase] == clonePhaseSucceeded
}
