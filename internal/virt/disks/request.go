package disks

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt/schema"
)

// PVCOptions are the options that describe a PVC.
type PVCOptions struct {
	// The least size, such as `10Gi`. A smaller PVC is expanded if its storage class allows that; a larger one is
	// left as it is, with a warning. CDI adds the file system's overhead to the PVC of a new DataVolume.
	Size string `option:"size" aliases:"storage"`
	// The storage class. The default is the cluster's; for a DataVolume, its default for VMs comes first.
	// An empty text means no class, as in Kubernetes.
	StorageClassName *string `option:"storage_class_name,keep_blank"`
	// The access modes. The default comes from the class's storage profile, and is `ReadWriteOnce` for a plain PVC.
	AccessModes []string `option:"access_modes" choices:"ReadWriteOnce,ReadOnlyMany,ReadWriteMany,ReadWriteOncePod"`
	// The volume mode. The default comes from the class's storage profile, and is `Filesystem` for a plain PVC.
	VolumeMode string `option:"volume_mode" choices:"Filesystem,Block"`
	// Labels of the PVC and of its DataVolume. Others stay; a null value removes one.
	Labels map[string]any `option:"labels"`
	// Annotations of the PVC and of its DataVolume. Others stay; a null value removes one.
	Annotations map[string]any `option:"annotations"`
}

// PVC returns the part of a PVC that the options give. Faults of type go to typer.
func (o PVCOptions) PVC(typer *schema.Typer) (object.Object, error) {
	pvc := object.Object{}
	if o.Size != "" {
		if _, err := schema.Size("size", o.Size); err != nil {
			return nil, err
		}
		pvc.Set(strings.TrimSpace(o.Size), "spec", "resources", "requests", "storage")
	}
	if o.StorageClassName != nil {
		pvc.Set(*o.StorageClassName, "spec", "storageClassName")
	}
	if len(o.AccessModes) > 0 {
		pvc.Set(o.AccessModes, "spec", "accessModes")
	}
	if o.VolumeMode != "" {
		pvc.Set(o.VolumeMode, "spec", "volumeMode")
	}
	if len(o.Labels) > 0 {
		pvc.Set(typer.Labels("labels", o.Labels), "metadata", "labels")
	}
	if len(o.Annotations) > 0 {
		pvc.Set(typer.Labels("annotations", o.Annotations), "metadata", "annotations")
	}
	return pvc, nil
}

// Request is the volume that a task wants.
type Request struct {
	// PVC holds the given parts of the PVC's metadata and spec. A null removes a label or an annotation.
	PVC object.Object
	// Source is nil for a plain PVC.
	Source *Source
	// BindImmediately fills the volume now on a class that binds on first use.
	BindImmediately bool
}

func (r Request) Size() resource.Quantity { return sizeIn(r.PVC.Map("spec")) }

// metadata returns the labels and annotations, which the PVC and its DataVolume share.
func (r Request) metadata() object.Object {
	shared := object.Object{}
	for _, key := range []string{"labels", "annotations"} {
		if entries := r.PVC.Map("metadata", key); entries != nil {
			shared.Set(entries, "metadata", key)
		}
	}
	return shared
}

// NewObject returns what to create for a missing volume: a DataVolume if there is a source, else a PVC.
// An annotated PVC would be filled too, but a VM would start on it before the data is there.
func (r Request) NewObject(ref object.Ref) (object.Object, error) {
	if size := r.Size(); size.IsZero() && (r.Source == nil || !r.Source.refersToObject()) {
		return nil, fmt.Errorf("%s does not exist, and creating it needs a size, such as 10Gi", ref)
	}
	if r.Source == nil {
		pvc := object.Merge(r.PVC, ref.Stub())
		if pvc.Get("spec", "accessModes") == nil {
			pvc.Set([]string{string(corev1.ReadWriteOnce)}, "spec", "accessModes")
		}
		return pvc, nil
	}
	dataVolume := object.Merge(r.PVC, ref.Stub())
	dataVolume.Set(r.Source.Spec(), "spec")
	dataVolume.Set(r.PVC.Map("spec"), "spec", "storage")
	if r.BindImmediately {
		dataVolume.Set("true", "metadata", "annotations", annBindNow)
	}
	return dataVolume, nil
}

func (r Request) Adopts() bool {
	return r.Source != nil && r.PVC.Annotation(annAllowAdoption) == "true"
}
