package resource

import (
	"strings"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt/schema"
)

func (e *entry) isVMI() bool { return e.is("kubevirt.io", "VirtualMachineInstance") }

// fitted returns the entry with a manifest that does not undo what the cluster made of the stored object.
func (r *run) fitted(e *entry, stored object.Object) *entry {
	fit := *e
	switch {
	case stored == nil || e.vm != nil:
	case e.isVMI():
		fit.wanted = withVMIDefaults(e.wanted, stored)
		if r.opts.Force {
			// What the manifest leaves out cannot be told from KubeVirt's defaults.
			fit.wanted.Set(object.Merge(stored.Map("spec"), fit.wanted.Map("spec")), "spec")
		}
	case strings.HasSuffix(e.ref.Group(), "kubevirt.io"):
		fit.wanted = schema.Respell(e.wanted, stored)
	}
	return &fit
}
