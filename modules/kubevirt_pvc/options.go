package kubevirt_pvc

import (
	"fmt"

	"virtgo.kubevirt/internal/kube/apply"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt/disks"
	"virtgo.kubevirt/internal/virt/schema"
)

type options struct {
	// Name of the PVC, and of its DataVolume if it has one.
	Name string `option:"name,required"`
	// Namespace of the PVC.
	Namespace string `option:"namespace,required"`
	// `absent` deletes the PVC with its data, and its DataVolume. It refuses a PVC that a VM, a clone,
	// a restore or a storage migration needs.
	State string `option:"state" default:"present" choices:"present,absent"`
	// What CDI fills a new PVC from: exactly one source, and optionally `content_type` (`kubevirt` or `archive`).
	// `http`, `s3`, `gcs` and `registry` take `url`, `secretRef` and whatever else CDI has for them, such as
	// `certConfigMap` and, for `http`, `checksum`. `pvc`, `snapshot` and `data_source` take `name` and `namespace`,
	// and need no `size`. `blank` and `upload` take `true`.
	// An existing PVC is never filled again: another source fails the task.
	CDISource map[string]any `option:"cdi_source"`
	// Fill the volume now, although its storage class binds on first use. CDI's pod then decides on which node or in
	// which zone the volume lies, not the VM.
	BindImmediately bool `option:"bind_immediately" default:"false"`

	disks.PVCOptions
	// The PersistentVolume to bind to.
	VolumeName string `option:"volume_name"`
	// A label selector, with `matchLabels` or `matchExpressions`, that the PersistentVolume must match.
	Selector map[string]any `option:"selector"`
	// A PersistentVolumeClaim, or part of one, that the other options are laid over.
	Definition map[string]any `option:"resource_definition" aliases:"definition,inline"`
	// Accepted from community.kubevirt, with no effect: a PVC is never replaced.
	Force bool `option:"force" default:"false"`
	// Accepted from community.kubevirt, with no effect: updates always merge.
	MergeType []string `option:"merge_type" choices:"json,merge,strategic-merge"`

	Validation apply.ValidationOptions `option:",group"`
	Common     task.Options            `option:",group"`
}

func (o *options) request(warn func(string)) (disks.Request, error) {
	request := disks.Request{BindImmediately: o.BindImmediately}
	var typer schema.Typer
	given, err := o.PVC(&typer)
	if err != nil {
		return request, err
	}
	if o.VolumeName != "" {
		given.Set(o.VolumeName, "spec", "volumeName")
	}
	if len(o.Selector) > 0 {
		given.Set(typer.Mapping("selector", schema.DataVolume, "spec.pvc.selector", o.Selector), "spec", "selector")
	}
	if request.PVC, err = o.definition(&typer); err != nil {
		return request, err
	}
	overlay(request.PVC, given)

	if len(o.CDISource) > 0 {
		request.Source, err = disks.ParseSource(o.CDISource, o.Namespace, &typer)
	}
	for _, warning := range typer.Warnings() {
		warn(warning)
	}
	if typer.Err() != nil {
		return request, typer.Err()
	}
	return request, err
}

// definition keeps what a person may set, so that a PVC which was read from a cluster will do too.
func (o *options) definition(typer *schema.Typer) (object.Object, error) {
	const option = "resource_definition"
	given, pvc := object.Object(o.Definition), object.Object{}
	if kind := given.Kind(); kind != "" && kind != object.PVCs.Kind {
		return nil, fmt.Errorf("%s must be a %s, not a %s; give a DataVolume's source in cdi_source", option, object.PVCs.Kind, kind)
	}
	metadata := object.Object(typer.Object(option, object.Object{"metadata": given["metadata"]})).Map("metadata")
	for _, key := range []string{"labels", "annotations", "ownerReferences", "finalizers"} {
		if metadata[key] != nil {
			pvc.Set(metadata[key], "metadata", key)
		}
	}
	if spec := typer.Value(option+".spec", schema.DataVolume, "spec.pvc", given["spec"]); spec != nil {
		pvc.Set(spec, "spec")
	}
	return pvc, nil
}

// overlay merges in place and, unlike object.Merge, keeps nulls: they are meant for the stored PVC.
func overlay(base, top object.Object) {
	for key, value := range top {
		if base.Map(key) != nil && top.Map(key) != nil {
			overlay(base.Map(key), top.Map(key))
		} else {
			base[key] = value
		}
	}
}
