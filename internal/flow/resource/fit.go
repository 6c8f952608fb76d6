package resource

import (
	"strings"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/patch"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/schema"
)

// fitted returns the entry with a manifest that does not undo what the cluster made of the stored object.
// A VM has a plan of its own for that.
func (r *run) fitted(e *entry, stored object.Object) *entry {
	fit := *e
	switch {
	case stored == nil || e.vm != nil:
		return &fit
	case e.isVMI():
		fit.wanted = withVMIDefaults(e.wanted, stored)
		if r.opts.Force {
			// What the manifest leaves out cannot be told from what KubeVirt added.
			fit.wanted.Set(object.Merge(stored.Map("spec"), fit.wanted.Map("spec")), "spec")
			fit.wanted = withManagedKeys(fit.wanted, stored, "labels", "annotations")
		}
	case e.ofKubeVirt():
		fit.wanted = schema.Respell(e.wanted, stored)
	}
	for _, field := range []string{"labels", "annotations"} {
		switch {
		case !isNull(fit.wanted, field) || r.opts.ServerSideApply != nil:
		case r.opts.Force:
			fit.wanted = withManagedKeys(fit.wanted, stored, field)
		default:
			fit.wanted = withOtherKeysNull(fit.wanted, stored, field)
		}
	}
	return &fit
}

// isNull reports whether a manifest has the key labels or annotations with nothing under it, as a template's empty loop leaves it.
func isNull(o object.Object, field string) bool {
	value, given := o.Map("metadata")[field]
	return given && value == nil
}

// holdsState tells the labels and annotations that go only when a task names them.
func holdsState(key string) bool {
	return virt.ManagedKey(key) || key == patch.LastApplied || tiesToVolume(key)
}

// tiesToVolume tells the annotations by which Kubernetes and CDI know that a PVC is bound and filled.
func tiesToVolume(key string) bool {
	domain, _, _ := strings.Cut(key, "/")
	return domain == "pv.kubernetes.io" || domain == "volume.kubernetes.io" || domain == "volume.beta.kubernetes.io" || domain == "cdi.kubevirt.io"
}

// withOtherKeysNull spells out a null for all labels or annotations as one for each that holds no state.
func withOtherKeysNull(wanted, stored object.Object, field string) object.Object {
	wanted = wanted.Clone()
	wanted.Remove("metadata", field)
	for key := range stored.Map("metadata", field) {
		if !holdsState(key) {
			wanted.Set(nil, "metadata", field, key)
		}
	}
	return wanted
}

// withManagedKeys adds to a replacement the stored labels or annotations that hold state.
func withManagedKeys(wanted, stored object.Object, fields ...string) object.Object {
	wanted = wanted.Clone()
	for _, field := range fields {
		for key, value := range stored.Map("metadata", field) {
			if _, named := wanted.Map("metadata", field)[key]; !named && holdsState(key) {
				wanted.Set(value, "metadata", field, key)
			}
		}
	}
	return wanted
}
