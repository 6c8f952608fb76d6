package kubevirt_pvc

import (
	"fmt"

	"virtgo.kubevirt/internal/cluster"
	"virtgo.kubevirt/internal/connection"
	"virtgo.kubevirt/internal/converge"
	"virtgo.kubevirt/internal/object"
	"virtgo.kubevirt/internal/schema"
	"virtgo.kubevirt/internal/storage"
	"virtgo.kubevirt/internal/view"
	"virtgo.kubevirt/internal/wait"
)

type options struct {
	// Name of the claim, and of its DataVolume if it has one.
	Name string `option:"name,required"`
	// Namespace of the claim.
	Namespace string `option:"namespace,required"`
	// `absent` deletes the claim with its data, and its DataVolume. It refuses a claim that a VM owns or uses.
	State string `option:"state" default:"present" choices:"present,absent"`
	// What CDI fills a new claim from: exactly one source, and optionally `content_type` (`kubevirt` or `archive`).
	// `http`, `s3`, `gcs` and `registry` take `url`, `secretRef` and whatever else CDI has for them, such as
	// `certConfigMap` and, for `http`, `checksum`. `pvc`, `snapshot` and `data_source` take `name` and `namespace`,
	// and need no `size`. `blank` and `upload` take `true`.
	// An existing claim is never filled again: another source fails the task.
	CDISource map[string]any `option:"cdi_source"`
	// Fill the volume now, although its storage class binds on first use. CDI's pod then decides on which node or in
	// which zone the volume lies, not the VM.
	BindImmediately bool `option:"bind_immediately" default:"false"`

	storage.ClaimOptions
	// The PersistentVolume to bind to.
	VolumeName string `option:"volume_name"`
	// A label selector, with `matchLabels` or `matchExpressions`, that the PersistentVolume must match.
	Selector map[string]any `option:"selector"`
	// A PersistentVolumeClaim, or part of one, that the other options are laid over.
	Definition map[string]any `option:"resource_definition" aliases:"definition,inline"`
	// Accepted from community.kubevirt, with no effect: a claim is never replaced.
	Force bool `option:"force" default:"false"`
	// Accepted from community.kubevirt, with no effect: updates always merge.
	MergeType []string `option:"merge_type" choices:"json,merge,strategic-merge"`

	Waits      wait.Options               `option:",group"`
	Validation converge.ValidationOptions `option:",group"`
	Output     view.Options               `option:",group"`
	Access     connection.Options         `option:",group"`
}

// Secrets hides the credentials in the source's URL and headers.
func (o *options) Secrets() []string {
	return storage.Credentials([]any{o.CDISource, o.Annotations, o.Definition})
}

func (o *options) request(warn func(string)) (storage.Request, error) {
	request := storage.Request{BindImmediately: o.BindImmediately}
	var typer schema.Typer
	given, err := o.Claim(&typer)
	if err != nil {
		return request, err
	}
	if o.VolumeName != "" {
		given.Set(o.VolumeName, "spec", "volumeName")
	}
	if len(o.Selector) > 0 {
		given.Set(typer.Mapping("selector", schema.DataVolume, "spec.pvc.selector", o.Selector), "spec", "selector")
	}
	if request.Claim, err = o.definition(&typer); err != nil {
		return request, err
	}
	overlay(request.Claim, given)

	if len(o.CDISource) > 0 {
		request.Source, err = storage.ParseSource(o.CDISource, o.Namespace, &typer)
	}
	for _, warning := range typer.Warnings() {
		warn(warning)
	}
	if typer.Err() != nil {
		return request, typer.Err()
	}
	return request, err
}

// definition keeps what a person may set, so that a claim which was read from a cluster will do too.
func (o *options) definition(typer *schema.Typer) (object.Object, error) {
	const option = "resource_definition"
	given, claim := object.Object(o.Definition), object.Object{}
	if kind := given.Kind(); kind != "" && kind != cluster.Claims.Kind {
		return nil, fmt.Errorf("%s must be a %s, not a %s; give a DataVolume's source in cdi_source", option, cluster.Claims.Kind, kind)
	}
	metadata := object.Object(typer.Object(option, object.Object{"metadata": given["metadata"]})).Map("metadata")
	for _, key := range []string{"labels", "annotations", "ownerReferences", "finalizers"} {
		if metadata[key] != nil {
			claim.Set(metadata[key], "metadata", key)
		}
	}
	if spec := typer.Value(option+".spec", schema.DataVolume, "spec.pvc", given["spec"]); spec != nil {
		claim.Set(spec, "spec")
	}
	return claim, nil
}

// overlay merges in place and, unlike object.Merge, keeps nulls: they are meant for the stored claim.
func overlay(base, top object.Object) {
	for key, value := range top {
		if base.Map(key) != nil && top.Map(key) != nil {
			overlay(base.Map(key), top.Map(key))
		} else {
			base[key] = value
		}
	}
}
