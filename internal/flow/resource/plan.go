package resource

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"virtgo.kubevirt/internal/jsonvalue"
	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/wording"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/live"
	"virtgo.kubevirt/internal/virt/schema"
	"virtgo.kubevirt/internal/virt/vmspec"
)

// The choices of merge_type.
const (
	strategicMerge = "strategic-merge"
	plainMerge     = "merge"
)

// mergeTypes returns the kinds of patch to try. Only the server knows whether a kind is
// a custom one, which has no strategic merge, but all of KubeVirt's and CDI's are.
func (r *run) mergeTypes(e *entry) []string {
	switch {
	case len(r.opts.MergeType) > 0:
		return r.opts.MergeType
	case e.definedBy != nil || e.ofKubeVirt():
		return []string{plainMerge}
	default:
		return []string{strategicMerge, plainMerge}
	}
}

// plan returns the write that brings stored, which may be missing, to what is wanted, or nil for none.
func (r *run) plan(ctx context.Context, e *entry, stored object.Object, mergeType string) (*object.Write, error) {
	switch {
	case stored == nil && !r.mayCreate():
		return nil, nil
	case r.opts.clientSide():
		return r.planClientApply(ctx, e, stored, mergeType)
	default:
		return r.planMerge(r.fitted(e, stored), stored, mergeType)
	}
}

func (r *run) planMerge(e *entry, stored object.Object, mergeType string) (*object.Write, error) {
	switch serverSide := r.opts.ServerSideApply; {
	case serverSide != nil:
		// Who owns which field decides what an apply does, so only a dry run can tell.
		return object.ServerSideApply(stored, applyBody(e, stored), serverSide.FieldManager, serverSide.ForceConflicts), nil
	// A VM's plan keeps every finalizer.
	case e.vm != nil && (!stored.Deleting() || !r.removesFinalizers(e)):
		write, _, err := e.vm.Plan(e.ref, stored)
		return write, err
	case stored == nil:
		return object.Create(e.wanted), nil
	case r.opts.Force:
		if replacement := replacementOf(stored, e.wanted); !object.Equal(stored.Content(), replacement.Content()) {
			return object.Replace(stored, replacement), nil
		}
		return nil, nil
	}

	patch := e.wanted
	if len(r.opts.MergeType) == 0 {
		patch = withStoredFinalizers(patch, stored)
	}
	// A strategic merge adds an empty list to the stored one, which would leave the object stuck.
	if list, isList := patch.Get("metadata", "finalizers").([]any); isList && len(list) == 0 && (stored.Deleting() || r.opts.State == Patched) {
		patch = patch.Clone()
		patch.Set(nil, "metadata", "finalizers")
	}
	if mergeType == plainMerge {
		return object.Update(stored, object.Merge(stored, patch)), nil
	}
	compared := strategicComparison(e.ref.Group())
	if compared.workload {
		patch = withSharedPorts(patch, stored)
	}
	if compared.holds("", stored, patch) {
		return nil, nil
	}
	return object.Patch(types.StrategicMergePatchType, stored, patch), nil
}

// mayCreate is false for a task that only names an object, to set its status or for json_patch.
func (r *run) mayCreate() bool {
	return r.opts.State == Present && r.opts.JSONPatch == nil && (r.opts.hasManifest() || !r.opts.setsStatus())
}

// needsSuccessor tells a task that wants its object to exist from one that
// helps it on its way out, by setting its status or removing finalizers.
func (r *run) needsSuccessor(e *entry) bool {
	return r.mayCreate() && r.status == nil && !r.removesFinalizers(e)
}

func (r *run) removesFinalizers(e *entry) bool {
	_, named := e.wanted.Map("metadata")["finalizers"]
	return named && (e.wanted.Strings("metadata", "finalizers") == nil || len(r.opts.MergeType) > 0)
}

// withStoredFinalizers adds given finalizers to those of others. An empty list or null stays as it is.
func withStoredFinalizers(patch, stored object.Object) object.Object {
	if patch.Strings("metadata", "finalizers") != nil {
		patch = patch.Clone()
		patch.KeepFinalizers(stored)
	}
	return patch
}

// replacementOf keeps what controllers wrote. They would write it again, and no run would be the last.
func replacementOf(stored, wanted object.Object) object.Object {
	kept := object.Object{"status": stored["status"]}
	for _, key := range []string{"finalizers", "ownerReferences"} {
		kept.Set(stored.Get("metadata", key), "metadata", key)
	}
	declared := object.Object{"metadata": jsonvalue.Copy(stored["metadata"])}
	virt.StripServerFields(declared)
	for key, value := range stored.Map("metadata", "annotations") {
		if declared.Get("metadata", "annotations", key) == nil && !strings.HasPrefix(key, "kubectl.") {
			kept.Set(value, "metadata", "annotations", key)
		}
	}
	if stored.Kind() == object.PVCs.Kind || stored.Kind() == virt.DataVolumes.Kind {
		keepBinding(kept, stored)
	}
	return object.Merge(object.Merge(nil, kept), withStoredFinalizers(wanted, stored))
}

// keepBinding keeps what ties a PVC to its volume, which cannot be changed,
// and the annotations by which Kubernetes and CDI know that it, or a DataVolume, is bound and filled.
func keepBinding(kept, pvc object.Object) {
	for _, key := range []string{"volumeName", "storageClassName"} {
		kept.Set(pvc.Get("spec", key), "spec", key)
	}
	for key, value := range pvc.Map("metadata", "annotations") {
		if tiesToVolume(key) {
			kept.Set(value, "metadata", "annotations", key)
		}
	}
}

// applyBody is the object for a server-side apply. A VM's lists are replaced whole
// there too, so they carry the addresses and hot-plugged disks that have to stay.
func applyBody(e *entry, stored object.Object) object.Object {
	body := object.Merge(nil, e.wanted)
	if e.vm == nil {
		return body
	}
	merged := e.vm.Merge(e.ref, stored).Object
	for _, list := range []string{
		"spec.dataVolumeTemplates", "spec.template.spec.volumes",
		"spec.template.spec.domain.devices.disks", "spec.template.spec.domain.devices.interfaces",
	} {
		if path := strings.Split(list, "."); body.Get(path...) != nil {
			body.Set(merged.Get(path...), path...)
		}
	}
	clearRevisions(body, stored, merged)
	for key, value := range merged.Map("metadata", "annotations") {
		if strings.HasPrefix(key, "virtgo.kubevirt/") {
			body.Set(value, "metadata", "annotations", key)
		}
	}
	// Another spelling of a stored value would conflict with its manager.
	return schema.Respell(body, stored)
}

// withConflicts adds to the cluster's refusal of an update that stored fields are in the way.
func (r *run) withConflicts(e *entry, refusal error) error {
	if refusal == nil || e.outcome.Before == nil {
		return refusal
	}
	switch {
	case e.vm != nil:
		return e.vm.Explain(refusal, client.AsError(refusal).Status, e.outcome.Before)
	case e.isVMI() && client.AsError(refusal).Code == http.StatusUnprocessableEntity:
		wanted := object.Merge(e.outcome.Before, r.fitted(e, e.outcome.Before).wanted)
		if r.opts.JSONPatch != nil {
			wanted, _ = r.jsonPatched(e, e.outcome.Before)
		}
		return explainVMIEdit(refusal, e.outcome.Before, wanted)
	case !r.opts.Force && r.opts.ServerSideApply == nil && r.opts.JSONPatch == nil && refusesBoth(client.AsError(refusal).Status.Message):
		return fmt.Errorf("%w; an update keeps the stored fields that the manifest leaves out, so set the one that you no longer want to null", refusal)
	default:
		return refusal
	}
}

// refusesBoth knows Kubernetes' phrases for fields that exclude each other.
func refusesBoth(message string) bool {
	return wording.ExcludedField.In(message) || wording.SecondOfOneOf.In(message)
}

// reportVM tells what an update of a VM means for its disks and its guest.
func (r *run) reportVM(e *entry) {
	before, after := e.outcome.Before, e.outcome.Object
	if !e.isVM() || e.outcome.Predicted {
		return
	}
	merged := vmspec.Merged{Object: after}
	if e.vm != nil {
		merged = e.vm.Merge(e.ref, before)
	}
	if before != nil {
		e.keptVolumes = merged.KeptVolumes()
	}
	for _, warning := range merged.Warnings(before, after) {
		r.Warn(warning)
	}
	if e.outcome.Changed && vmspec.HasGuest(before) && vmspec.AffectsGuest(before, after) && live.PredictRestart(before, after, nil, live.Cluster{}) {
		r.Warn(e.ref.String() + " is running, and its guest gets this change only when it is restarted")
	}
}
