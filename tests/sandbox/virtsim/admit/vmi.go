package admit

import (
	"context"
	"errors"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	v1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/tests/sandbox/admission"
	"virtgo.kubevirt/tests/sandbox/client"
	"virtgo.kubevirt/tests/sandbox/virtsim/virt"
)

const (
	hotplugRatio       = 4
	leastHotplugMemory = 1 << 30
)

func (w webhooks) mutateVMI(ctx context.Context, request admission.Request) admission.Response {
	vmi := &virt.VMI{}
	if err := decode(request.Object, vmi); err != nil {
		return BadRequest(err)
	}
	if request.Operation == admissionv1.Update {
		// A VMI has no status subresource, so a user's edit of the status is undone here.
		old := &virt.VMI{}
		if err := decode(request.OldObject, old); err != nil {
			return BadRequest(err)
		}
		vmi.Raw.Object["status"] = old.Raw.Object["status"]
		return replace(request, vmi.Raw)
	}
	settings, err := virt.ReadSettings(ctx, w.Host, request.Namespace)
	if err != nil {
		return BadRequest(err)
	}
	virt.DefaultInstance(&vmi.Spec)
	if defaultDomain(&vmi.Spec.Domain); settings.LiveUpdate {
		leaveRoomForHotplug(&vmi.Spec.Domain)
	}
	client.AddFinalizer(vmi, virt.VMIFinalizer)
	metav1.SetMetaDataAnnotation(&vmi.ObjectMeta, v1.ControllerAPILatestVersionObservedAnnotation, "v1")
	metav1.SetMetaDataAnnotation(&vmi.ObjectMeta, v1.ControllerAPIStorageVersionObservedAnnotation, "v1")
	vmi.Status = v1.VirtualMachineInstanceStatus{RuntimeUser: 107, VirtualMachineRevisionName: vmi.Status.VirtualMachineRevisionName}
	vmi.SetPhase(v1.Pending)
	if guest := vmi.Spec.Domain.Memory.Guest; guest != nil {
		vmi.Status.Memory = &v1.MemoryStatus{GuestAtBoot: guest, GuestCurrent: guest, GuestRequested: guest}
	}
	defaulted, err := virt.Encode(vmi)
	if err != nil {
		return BadRequest(err)
	}
	return replace(request, defaulted)
}

func defaultDomain(domain *v1.DomainSpec) {
	defaultFirmware(domain)
	if domain.Features == nil {
		domain.Features = &v1.Features{}
	}
	if domain.Features.ACPI.Enabled == nil {
		domain.Features.ACPI.Enabled = ptr.To(true)
	}
	if domain.CPU.Model == "" {
		domain.CPU.Model = v1.DefaultCPUModel
	}
	if domain.Memory == nil {
		domain.Memory = &v1.Memory{}
	}
	memory := domain.Memory
	for _, list := range []corev1.ResourceList{domain.Resources.Requests, domain.Resources.Limits} {
		if amount, ok := list[corev1.ResourceMemory]; ok && memory.Guest == nil {
			memory.Guest = &amount
		}
	}
	if memory.Guest == nil && memory.Hugepages != nil {
		if pageSize, err := resource.ParseQuantity(memory.Hugepages.PageSize); err == nil {
			memory.Guest = &pageSize
		}
	}
}

func leaveRoomForHotplug(domain *v1.DomainSpec) {
	if domain.CPU.MaxSockets == 0 {
		domain.CPU.MaxSockets = domain.CPU.Sockets * hotplugRatio
	}
	if memory := domain.Memory; memory.MaxGuest == nil && memory.Guest != nil && memory.Guest.Value() >= leastHotplugMemory {
		memory.MaxGuest = resource.NewQuantity(memory.Guest.Value()*hotplugRatio, memory.Guest.Format)
	}
}

func (w webhooks) validateNewVMI(ctx context.Context, request admission.Request) admission.Response {
	vmi := &virt.VMI{}
	settings, err := virt.ReadSettings(ctx, w.Host, request.Namespace)
	if err := errors.Join(err, decode(request.Object, vmi)); err != nil {
		return BadRequest(err)
	}
	var causes Causes
	causes.checkSpec("spec", &vmi.Spec, settings)
	if vmi.Spec.Domain.Memory.Guest == nil {
		causes.Required("", "no memory requested, at least one of 'spec.domain.memory.guest', "+
			"'spec.domain.memory.hugepages.pageSize' or 'spec.domain.resources.requests.memory' must be set")
	}
	return causes.Response()
}

func validateVMIUpdate(_ context.Context, request admission.Request) admission.Response {
	vmi, old := &virt.VMI{}, &virt.VMI{}
	if err := errors.Join(decode(request.Object, vmi), decode(request.OldObject, old)); err != nil {
		return BadRequest(err)
	}
	var causes Causes
	if !equality.Semantic.DeepEqual(vmi.Spec, old.Spec) {
		causes.add(metav1.CauseTypeFieldValueNotSupported, "", "update of VMI object is restricted")
		return causes.Response()
	}
	for _, label := range []string{v1.CreatedByLabel, v1.MigrationJobLabel, v1.NodeNameLabel, v1.MigrationTargetNodeNameLabel} {
		if vmi.Labels[label] != old.Labels[label] {
			causes.add(metav1.CauseTypeFieldValueNotSupported, "", "modification of the following reserved kubevirt.io/ labels on a VMI object is prohibited")
			break
		}
	}
	return causes.Response()
}
