package storage

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"virtgo.kubevirt/internal/cluster"
	"virtgo.kubevirt/internal/object"
	"virtgo.kubevirt/internal/schema"
)

// ClaimOptions are the options that describe a claim.
type ClaimOptions struct {
	// The least size, such as `10Gi`. A smaller claim is expanded if its storage class allows that; a larger one is
	// left as it is, with a warning. CDI adds the file system's overhead to the claim of a new DataVolume.
	Size string `option:"size" aliases:"storage"`
	// The storage class. The default is the cluster's; for a DataVolume, its default for virtual machines comes first.
	StorageClassName *string `option:"storage_class_name"`
	// The access modes. The default comes from the class's storage profile, and is `ReadWriteOnce` for a plain claim.
	AccessModes []string `option:"access_modes" choices:"ReadWriteOnce,ReadOnlyMany,ReadWriteMany,ReadWriteOncePod"`
	// The volume mode. The default comes from the class's storage profile, and is `Filesystem` for a plain claim.
	VolumeMode string `option:"volume_mode" choices:"Filesystem,Block"`
	// Labels of the claim and of its DataVolume. Others stay; a null value removes one.
	Labels map[string]any `option:"labels"`
	// Annotations of the claim and of its DataVolume. Others stay; a null value removes one.
	Annotations map[string]any `option:"annotations"`
}

// Claim returns the part of a claim that the options give. Faults of type go to typer.
func (o ClaimOptions) Claim(typer *schema.Typer) (object.Object, error) {
	claim := object.Object{}
	if o.Size != "" {
		if _, err := schema.Size("size", o.Size); err != nil {
			return nil, err
		}
		claim.Set(strings.TrimSpace(o.Size), "spec", "resources", "requests", "storage")
	}
	if o.StorageClassName != nil {
		claim.Set(*o.StorageClassName, "spec", "storageClassName")
	}
	if len(o.AccessModes) > 0 {
		claim.Set(o.AccessModes, "spec", "accessModes")
	}
	if o.VolumeMode != "" {
		claim.Set(o.VolumeMode, "spec", "volumeMode")
	}
	if len(o.Labels) > 0 {
		claim.Set(typer.Labels("labels", o.Labels), "metadata", "labels")
	}
	if len(o.Annotations) > 0 {
		claim.Set(typer.Labels("annotations", o.Annotations), "metadata", "annotations")
	}
	return claim, nil
}

// Request is the volume that a task wants.
type Request struct {
	// Claim holds the given parts of the claim's metadata and spec. A null removes a label or an annotation.
	Claim object.Object
	// Source is nil for a plain claim.
	Source *Source
	// BindImmediately fills the volume now on a class that binds on first use.
	BindImmediately bool
}

func (r Request) size() resource.Quantity { return sizeIn(r.Claim.Map("spec")) }

// metadata returns the labels and annotations, which the claim and its DataVolume share.
func (r Request) metadata() object.Object {
	shared := object.Object{}
	for _, key := range []string{"labels", "annotations"} {
		if entries := r.Claim.Map("metadata", key); entries != nil {
			shared.Set(entries, "metadata", key)
		}
	}
	return shared
}

// newObject returns what to create for a missing volume: a DataVolume if there is a source, else a claim.
// An annotated claim would be filled too, but a VM would start on it before the data is there.
func (r Request) newObject(ref cluster.Ref) (object.Object, error) {
	if size := r.size(); size.IsZero() && (r.Source == nil || !r.Source.refersToObject()) {
		return nil, fmt.Errorf("%s does not exist, and creating it needs a size, such as 10Gi", ref)
	}
	if r.Source == nil {
		claim := object.Merge(r.Claim, ref.Stub())
		if claim.Get("spec", "accessModes") == nil {
			claim.Set([]string{string(corev1.ReadWriteOnce)}, "spec", "accessModes")
		}
		return claim, nil
	}
	dataVolume := object.Merge(r.Claim, ref.Stub())
	dataVolume.Set(r.Source.spec(), "spec")
	dataVolume.Set(r.Claim.Map("spec"), "spec", "storage")
	if r.BindImmediately {
		dataVolume.Set("true", "metadata", "annotations", annBindNow)
	}
	return dataVolume, nil
}

func (r Request) adopts() bool {
	return r.Source != nil && r.Claim.Annotation(annAllowAdoption) == "true"
}
