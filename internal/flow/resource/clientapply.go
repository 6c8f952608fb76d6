package resource

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/types"

	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/patch"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/schema"
)

// planClientApply is the plan of kubectl apply: a merge that also removes what the last applied manifest
// had and this one lacks. Only a manifest that has changed can remove anything, so only that costs a schema.
func (r *run) planClientApply(ctx context.Context, e *entry, stored object.Object, mergeType string) (write *object.Write, err error) {
	last, err := patch.Recorded(stored)
	if err != nil {
		return nil, fmt.Errorf("cannot apply %s: %w", e.ref, err)
	}
	last = asDeclared(last, e.ref)
	same := object.Equal(last.Content(), object.Merge(nil, e.wanted).Content())
	fit := r.fitted(e, stored)
	switch {
	case last == nil || same:
		write, err = r.planMerge(fit, stored, mergeType)
	case e.vm != nil:
		if fit.wanted, err = patch.WithRemovals(fit.wanted, last, e.wanted); err != nil {
			return nil, fmt.Errorf("cannot apply %s: %w", e.ref, err)
		}
		fit.vm = new(e.vm.WithManifest(fit.wanted))
		write, err = r.planMerge(fit, stored, mergeType)
	default:
		write, err = r.planThreeWay(ctx, fit, last, stored)
	}
	if err != nil || same {
		return write, err
	}
	return withRecord(write, stored, patch.Record(e.wanted)), nil
}

// asDeclared types a manifest that another tool recorded, so that it can be compared with ours.
func asDeclared(last object.Object, ref object.Ref) object.Object {
	if last == nil {
		return nil
	}
	last.Remove("metadata", "namespace")
	last = object.Merge(last, ref.Stub())
	virt.StripServerFields(last)
	if ref.Resource == object.Secrets {
		_ = encodeSecret(last, func(string) {}) // what it leaves is compared as it is
	}
	return new(schema.Typer).Manifest(last)
}

func (r *run) planThreeWay(ctx context.Context, e *entry, last, stored object.Object) (*object.Write, error) {
	known, cached := r.schemas[e.ref.Resource]
	// KubeVirt's kinds are custom ones, whose lists are replaced whatever the schema says.
	if !cached && !e.ofKubeVirt() {
		call := client.Call{Step: "read the schema of " + e.ref.APIVersion + ", which apply needs", APIVersion: e.ref.APIVersion}
		document, err := r.Client.ReadJSON(ctx, call, "/openapi/v3"+object.APIPath(e.ref.APIVersion))
		// The schema of a new custom kind is published late, and says nothing of how lists merge.
		if err != nil && (e.ref.BuiltIn() || !client.IsAPIMissing(err) && !client.IsNotFound(err)) {
			return nil, err
		}
		if known, err = patch.SchemaOf(document, e.ref.Resource); err != nil {
			return nil, err
		}
		r.schemas[e.ref.Resource] = known
	}
	merged, err := patch.ThreeWay(last, e.wanted, stored, known)
	if err != nil {
		return nil, fmt.Errorf("cannot apply %s: %w", e.ref, err)
	}
	return object.Update(stored, merged), nil
}

// withRecord adds kubectl's annotation to a write, which may be nil.
func withRecord(write *object.Write, stored object.Object, record string) *object.Write {
	if write == nil {
		write = object.Patch(types.MergePatchType, stored, object.Object{})
	}
	if isNull(write.Body, "annotations") {
		for key := range stored.Map("metadata", "annotations") {
			write.Body.Set(nil, "metadata", "annotations", key)
		}
	}
	write.Body.Set(record, "metadata", "annotations", patch.LastApplied)
	write.Certain = write.Certain || stored.Annotation(patch.LastApplied) != record
	return write
}
