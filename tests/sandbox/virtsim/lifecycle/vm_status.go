package lifecycle

import (
	"context"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	v1 "kubevirt.io/api/core/v1"
	cdiv1 "kubevirt.io/containerized-data-importer-api/pkg/apis/core/v1beta1"
)

const podScheduled = v1.VirtualMachineInstanceConditionType(corev1.PodScheduled)

// report writes the VM's status, from the VMI as this pass found it.
func (p *pass) report(ctx context.Context, problem *failure) error {
	status, vmi := &p.vm.Status, p.vmi
	volumes, err := p.storageOf(ctx, p.vm.Namespace, p.vm.Spec.Template.Spec.Volumes)
	if err != nil {
		return err
	}
	status.Created, status.Ready = vmi != nil, vmi.Is(v1.VirtualMachineInstanceReady)
	if vmi != nil {
		status.DesiredGeneration = p.vm.Generation
		status.ObservedGeneration, _ = strconv.ParseInt(vmi.Annotations[v1.VirtualMachineGenerationAnnotation], 10, 64) // An adopted VMI has none.
	}
	if vmi != nil || status.RunStrategy != "" {
		status.RunStrategy = p.vm.Strategy()
	}
	status.VolumeRequests = nil // They are in the spec by now.
	if p.firstRequestServed() {
		status.StateChangeRequests = status.StateChangeRequests[1:]
	}
	p.trackStartFailures()
	// In this order, as in KubeVirt, ManualRecoveryRequired lasts only while there is no VMI, and so comes too late for a restart.
	p.reportMove()
	p.mirrorConditions()
	if problem != nil {
		p.setCondition(v1.VirtualMachineCondition{Type: v1.VirtualMachineFailure, Status: corev1.ConditionTrue, Reason: problem.reason, Message: problem.message})
	} else {
		p.removeCondition(v1.VirtualMachineFailure)
	}
	status.PrintableStatus = p.printableStatus(volumes)
	return p.store.UpdateStatus(ctx, p.vm)
}

func (p *pass) firstRequestServed() bool {
	if p.startQueued() {
		return p.vmi != nil && p.vmi.DeletionTimestamp == nil && !p.vmi.IsFinal() && !p.stopping
	}
	return len(p.vm.Status.StateChangeRequests) > 0 && !p.stopQueued()
}

// mirrorConditions copies the VMI's conditions. All but Ready outlive it.
func (p *pass) mirrorConditions() {
	notReady := v1.VirtualMachineCondition{Type: v1.VirtualMachineReady, Status: corev1.ConditionFalse, LastProbeTime: metav1.Now()}
	if p.vmi == nil || p.stopping {
		p.removeCondition(v1.VirtualMachineRestartRequired)
	}
	if p.vmi == nil {
		notReady.Reason, notReady.Message = "VMINotExists", "VMI does not exist"
		p.setCondition(notReady)
		return
	}
	if p.vmi.Condition(v1.VirtualMachineInstanceReady).Type == "" {
		notReady.Reason, notReady.Message = "VMIConditionMissing", "VMI is missing the Ready condition"
		p.setCondition(notReady)
	}
	own := []v1.VirtualMachineConditionType{v1.VirtualMachineReady, v1.VirtualMachineFailure, v1.VirtualMachineRestartRequired}
	p.vm.Status.Conditions = slices.DeleteFunc(p.vm.Status.Conditions, func(c v1.VirtualMachineCondition) bool {
		return !slices.Contains(own, c.Type) && p.vmi.Condition(v1.VirtualMachineInstanceConditionType(c.Type)).Type == ""
	})
	for _, c := range p.vmi.Status.Conditions {
		p.setCondition(v1.VirtualMachineCondition{Type: v1.VirtualMachineConditionType(c.Type), Status: c.Status, Reason: c.Reason, Message: c.Message})
	}
}

func (p *pass) setCondition(wanted v1.VirtualMachineCondition) {
	wanted.LastTransitionTime = metav1.Now()
	conditions := &p.vm.Status.Conditions
	i := slices.IndexFunc(*conditions, func(c v1.VirtualMachineCondition) bool { return c.Type == wanted.Type })
	if i < 0 {
		*conditions = append(*conditions, wanted)
	} else if current := (*conditions)[i]; current.Status != wanted.Status || current.Reason != wanted.Reason || current.Message != wanted.Message {
		(*conditions)[i] = wanted
	}
}

func (p *pass) removeCondition(kind v1.VirtualMachineConditionType) {
	p.vm.Status.Conditions = slices.DeleteFunc(p.vm.Status.Conditions, func(c v1.VirtualMachineCondition) bool { return c.Type == kind })
}

// printableStatus is the first status that applies, in KubeVirt's order.
func (p *pass) printableStatus(volumes []storage) v1.VirtualMachinePrintableStatus {
	vmi := p.vmi
	live, running := vmi != nil && !vmi.IsFinal(), vmi != nil && vmi.IsRunning()
	unsynchronized := vmi.Condition(v1.VirtualMachineInstanceSynchronized).Reason
	switch {
	case p.vm.DeletionTimestamp != nil:
		return v1.VirtualMachineStatusTerminating
	case live && (p.stopping || vmi.DeletionTimestamp != nil):
		return v1.VirtualMachineStatusStopping
	case vmi.Migrating():
		return v1.VirtualMachineStatusMigrating
	case running && vmi.Is(v1.VirtualMachineInstancePaused):
		return v1.VirtualMachineStatusPaused
	case running:
		return v1.VirtualMachineStatusRunning
	case unsynchronized == pvcNotFound:
		return v1.VirtualMachineStatusPvcNotFound
	case slices.ContainsFunc(volumes, func(s storage) bool { return s.volume.DataVolume != nil && s.failing() }):
		return v1.VirtualMachineStatusDataVolumeError
	case vmi.Condition(podScheduled).Reason == corev1.PodReasonUnschedulable:
		return v1.VirtualMachineStatusUnschedulable
	case slices.ContainsFunc(volumes, provisioning):
		return v1.VirtualMachineStatusProvisioning
	case p.setToStart() && slices.ContainsFunc(volumes, func(s storage) bool { return s.claim != nil && !s.bound() }):
		return v1.VirtualMachineStatusWaitingForVolumeBinding
	case unsynchronized == "ErrImagePull", unsynchronized == "ImagePullBackOff":
		return v1.VirtualMachinePrintableStatus(unsynchronized)
	case live:
		return v1.VirtualMachineStatusStarting
	case p.vm.Status.StartFailure != nil:
		return v1.VirtualMachineStatusCrashLoopBackOff
	}
	return v1.VirtualMachineStatusStopped
}

func provisioning(s storage) bool {
	if s.volume.DataVolume == nil || s.filled() {
		return false
	}
	return !s.parked() || (s.bound() && s.dataVolume.Status.Phase == cdiv1.WaitForFirstConsumer)
}
