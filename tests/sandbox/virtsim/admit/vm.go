package admit

import (
	"context"
	"errors"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/utils/ptr"
	v1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/tests/sandbox/admission"
	"virtgo.kubevirt/tests/sandbox/virtsim/instancetype"
	"virtgo.kubevirt/tests/sandbox/virtsim/virt"
)

// mutateVM adds defaults, and rewrites the whole spec in canonical form.
func (w webhooks) mutateVM(ctx context.Context, request admission.Request) admission.Response {
	raw, vm := &unstructured.Unstructured{}, &virt.VM{}
	if err := raw.UnmarshalJSON(request.Object.Raw); err != nil {
		return BadRequest(err)
	}
	if causes := w.vmSchema.Check(raw.Object); causes != nil {
		return causes.Response()
	}
	if err := virt.Decode(raw, vm); err != nil {
		return BadRequest(err)
	}
	template := vm.Spec.Template
	virt.DefaultMachine(&template.Spec)
	if request.Operation == admissionv1.Create {
		metav1.SetMetaDataAnnotation(&template.ObjectMeta, virt.PCITopologyAnnotation, "v3")
		settings, err := virt.ReadSettings(ctx, w.Host, request.Namespace)
		if err != nil {
			return BadRequest(err)
		}
		if !settings.Before(6) {
			defaultFirmware(&template.Spec.Domain)
		}
		if !settings.Before(7) && template.Spec.Domain.Firmware.Serial == "" {
			template.Spec.Domain.Firmware.Serial = string(uuid.NewUUID())
		}
	} else {
		old := &virt.VM{}
		if err := decode(request.OldObject, old); err != nil {
			return BadRequest(err)
		}
		if causes := staleRevisions(&old.Spec, &vm.Spec); causes != nil {
			return causes.Response()
		}
	}
	canonical, err := virt.Encode(vm)
	if err != nil {
		return BadRequest(err)
	}
	raw.Object["spec"] = canonical.Object["spec"]
	return replace(request, raw)
}

func defaultFirmware(domain *v1.DomainSpec) {
	if domain.Firmware == nil {
		domain.Firmware = &v1.Firmware{}
	}
	if domain.Firmware.UUID == "" {
		domain.Firmware.UUID = uuid.NewUUID()
	}
}

func staleRevisions(old, spec *v1.VirtualMachineSpec) Causes {
	var causes Causes
	check := func(field string, before, after v1.Matcher) {
		if after.GetName() != before.GetName() && after.GetRevisionName() != "" && after.GetRevisionName() == before.GetRevisionName() {
			causes.Invalid("spec."+field+".revisionName", "the Matcher Name has been updated without updating the RevisionName")
		}
	}
	if old.Instancetype != nil && spec.Instancetype != nil {
		check("instancetype", old.Instancetype, spec.Instancetype)
	}
	if old.Preference != nil && spec.Preference != nil {
		check("preference", old.Preference, spec.Preference)
	}
	return causes
}

func (w webhooks) validateVM(ctx context.Context, request admission.Request) admission.Response {
	vm := &virt.VM{}
	if err := decode(request.Object, vm); err != nil {
		return BadRequest(err)
	}
	if vm.DeletionTimestamp != nil {
		return admission.Allowed()
	}
	settings, err := virt.ReadSettings(ctx, w.Host, request.Namespace)
	if err != nil {
		return BadRequest(err)
	}
	var causes Causes
	// An instancetype that cannot be found is the controller's to report.
	_, err = instancetype.Expand(ctx, w.Host, vm)
	if conflicts, ok := errors.AsType[instancetype.ConflictError](err); ok {
		for _, path := range conflicts {
			causes.Invalid(path, "%v", instancetype.ConflictError{path})
		}
		return causes.Response()
	}
	causes.checkSpec("spec.template.spec", &vm.Spec.Template.Spec, settings)
	causes.checkDataVolumeTemplates(&vm.Spec)
	causes.checkRunStrategy(&vm.Spec)
	if request.Operation == admissionv1.Update {
		old := &virt.VM{}
		if err := decode(request.OldObject, old); err != nil {
			return BadRequest(err)
		}
		causes.checkLocks(old, vm)
	}
	response := causes.Response()
	if response.Allowed && vm.Spec.Running != nil {
		return response.WithWarnings("spec.running is deprecated, please use spec.runStrategy instead.")
	}
	return response
}

// checkLocks refuses the edits that a snapshot or a restore under way forbids.
func (c *Causes) checkLocks(old, vm *virt.VM) {
	switch snapshot, restore := ptr.Deref(vm.Status.SnapshotInProgress, ""), ptr.Deref(vm.Status.RestoreInProgress, ""); {
	case snapshot != "" && !equality.Semantic.DeepEqual(vm.Spec.Template.Spec.Volumes, old.Spec.Template.Spec.Volumes):
		c.Invalid("spec", "Cannot update vm disks or volumes until snapshot %q completes", snapshot)
	case snapshot != "" && vm.Strategy() != old.Strategy():
		c.Invalid("spec", "Cannot update vm running state until snapshot %q completes", snapshot)
	case restore != "" && vm.Strategy() != old.Strategy():
		c.Invalid("spec", "Cannot update VM runStrategy until restore %q completes", restore)
	}
}

func (c *Causes) checkRunStrategy(spec *v1.VirtualMachineSpec) {
	known := []v1.VirtualMachineRunStrategy{
		v1.RunStrategyAlways, v1.RunStrategyHalted, v1.RunStrategyManual, v1.RunStrategyRerunOnFailure, v1.RunStrategyOnce,
	}
	switch strategy := ptr.Deref(spec.RunStrategy, v1.RunStrategyHalted); {
	case spec.Running != nil && spec.RunStrategy != nil:
		c.Invalid("spec.running", "Running and RunStrategy are mutually exclusive. Note that Running is deprecated, please use RunStrategy instead")
	case spec.Running == nil && spec.RunStrategy == nil:
		c.Invalid("spec.running", "RunStrategy must be specified")
	case strategy == v1.RunStrategyWaitAsReceiver:
		c.Invalid("spec.runStrategy", "Invalid RunStrategy (%s), DecentralizedLiveMigration feature gate is not enabled in kubevirt resource", strategy)
	case !slices.Contains(known, strategy):
		c.Invalid("spec.runStrategy", "Invalid RunStrategy (%s)", strategy)
	}
}

func (c *Causes) checkDataVolumeTemplates(spec *v1.VirtualMachineSpec) {
	for i, template := range spec.DataVolumeTemplates {
		path := fmt.Sprintf("spec.dataVolumeTemplate[%d]", i)
		used := slices.ContainsFunc(spec.Template.Spec.Volumes, func(v v1.Volume) bool { return virt.ClaimName(v) == template.Name })
		switch {
		case template.Name == "":
			c.Required(path+".name", "'name' field must not be empty for DataVolumeTemplate entry %s.name.", path)
		case template.Spec.PVC == nil && template.Spec.Storage == nil:
			c.Invalid(path+".PVC.Storage", "Missing Data volume PVC or Storage")
		case !used:
			c.Required(path, "DataVolumeTemplate entry %s must be referenced in the VMI template's 'volumes' list", path)
		}
	}
}
