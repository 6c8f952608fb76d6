package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"
	v1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/tests/sandbox/client"
	"virtgo.kubevirt/tests/sandbox/host"
	"virtgo.kubevirt/tests/sandbox/virtsim/virt"
)

// followStrategy creates or deletes the VMI, as the run strategy and the queued requests say.
func (p *pass) followStrategy(ctx context.Context) error {
	if p.vmi == nil {
		if !p.setToStart() || p.backingOff() || p.vmHas(v1.VirtualMachineManualRecoveryRequired) {
			return nil
		}
		if err := p.startVMI(ctx); err != nil {
			return failed("FailedCreate", "Failure while starting VMI: ", err)
		}
		return nil
	}
	strategy := p.vm.Strategy()
	if strategy == v1.RunStrategyRerunOnFailure && p.vmi.Status.Phase == v1.Failed && p.vmi.DeletionTimestamp == nil && !p.startQueued() {
		p.vm.Status.StateChangeRequests = append(p.vm.Status.StateChangeRequests, v1.VirtualMachineStateChangeRequest{Action: v1.StartRequest})
		if err := p.store.UpdateStatus(ctx, p.vm); err != nil {
			return err
		}
	}
	keepsFinished := strategy == v1.RunStrategyManual || strategy == v1.RunStrategyOnce
	if strategy == v1.RunStrategyHalted || (p.stopQueued() && strategy != v1.RunStrategyOnce) || (p.vmi.IsFinal() && !keepsFinished) {
		return p.stopVMI(ctx)
	}
	return nil
}

// setToStart reports whether the VM is meant to have a live VMI.
func (p *pass) setToStart() bool {
	switch strategy := p.vm.Strategy(); {
	case strategy == v1.RunStrategyAlways:
		return true
	case strategy == v1.RunStrategyHalted:
		return false
	case strategy == v1.RunStrategyOnce:
		return p.vmi == nil
	case p.vmi != nil:
		return !p.stopQueued() && p.vmi.Status.Phase != v1.Succeeded
	case strategy == v1.RunStrategyRerunOnFailure && p.vm.Status.RunStrategy != strategy:
		return true
	}
	return p.startQueued()
}

func (p *pass) backingOff() bool {
	last := p.vm.Status.StartFailure
	if last == nil || last.RetryAfterTimestamp == nil {
		return false
	}
	left := time.Until(last.RetryAfterTimestamp.Time)
	if left > 0 {
		p.wakeIn(left)
	}
	return left > 0
}

func (p *pass) startQueued() bool {
	queue := p.vm.Status.StateChangeRequests
	return len(queue) > 0 && queue[0].Action == v1.StartRequest
}

func (p *pass) stopQueued() bool {
	queue := p.vm.Status.StateChangeRequests
	return len(queue) > 0 && queue[0].Action == v1.StopRequest && p.vmi != nil && ptr.Deref(queue[0].UID, "") == p.vmi.UID
}

// checkVMIsCurrent guards a step that no resourceVersion would.
func (p *pass) checkVMIsCurrent(ctx context.Context) error {
	current := host.Object(v1.VirtualMachineGroupVersionKind)
	if err := p.Live.Get(ctx, client.ObjectKeyFromObject(p.vm), current); client.IgnoreNotFound(err) != nil {
		return err
	}
	if current.GetResourceVersion() != p.vm.ResourceVersion {
		return apierrors.NewConflict(v1.Resource("virtualmachines"), p.vm.Name, errors.New("the cache is behind"))
	}
	return nil
}

func (p *pass) startVMI(ctx context.Context) error {
	vm := p.vm
	if err := p.checkVMIsCurrent(ctx); err != nil {
		return err
	}
	start, err := p.currentTemplate(ctx)
	if err != nil {
		return err
	}
	vmi := host.Object(v1.VirtualMachineInstanceGroupVersionKind)
	spec := maps.Clone(start.rendered)
	if p.startQueued() && vm.Status.StateChangeRequests[0].Data[v1.StartRequestDataPausedKey] == v1.StartRequestDataPausedTrue {
		spec["startStrategy"] = string(v1.StartStrategyPaused)
	}
	vmi.Object["spec"] = spec
	vmi.Object["status"] = map[string]any{"virtualMachineRevisionName": fmt.Sprintf("revision-start-vm-%s-%d", vm.UID, vm.Generation)}
	vmi.SetName(vm.Name)
	vmi.SetNamespace(vm.Namespace)
	vmi.SetLabels(vm.Spec.Template.ObjectMeta.Labels)
	vmi.SetAnnotations(vm.Spec.Template.ObjectMeta.Annotations)
	vmi.SetOwnerReferences([]metav1.OwnerReference{p.ownership()})
	vmi.SetFinalizers([]string{v1.VirtualMachineControllerFinalizer})
	err = unstructured.SetNestedField(vmi.Object, strconv.FormatInt(vm.Generation, 10), "metadata", "annotations", v1.VirtualMachineGenerationAnnotation)
	if err != nil {
		return err
	}
	if err := p.store.Create(ctx, vmi); err != nil {
		p.events.Eventf(vm.Raw, corev1.EventTypeWarning, "FailedCreate", "Error creating virtual machine instance: %v", err)
		return err
	}
	p.remember(vmi.GetUID(), start)
	p.starting = true
	p.events.Eventf(vm.Raw, corev1.EventTypeNormal, "SuccessfulCreate", "Started the virtual machine by creating the new virtual machine instance %s", vm.Name)
	return nil
}

func (p *pass) stopVMI(ctx context.Context) error {
	if p.vmi.DeletionTimestamp != nil {
		return nil
	}
	if err := p.store.Delete(ctx, p.vmi); err != nil {
		return err
	}
	p.stopping = true
	p.events.Eventf(p.vm.Raw, corev1.EventTypeNormal, "SuccessfulDelete", "Stopped the virtual machine by deleting the virtual machine instance %s", p.vmi.UID)
	return nil
}

// trackStartFailures counts the VMIs in a row that ended before they ran, and sets the back-off.
func (p *pass) trackStartFailures() {
	status, strategy := &p.vm.Status, p.vm.Strategy()
	ran := p.vmi != nil && slices.ContainsFunc(p.vmi.Status.PhaseTransitionTimestamps,
		func(t v1.VirtualMachineInstancePhaseTransitionTimestamp) bool { return t.Phase == v1.Running })
	last := ptr.Deref(status.StartFailure, v1.VirtualMachineStartFailure{})
	switch {
	case ran, strategy == v1.RunStrategyHalted, strategy == v1.RunStrategyManual:
		status.StartFailure = nil
	case p.vmi != nil && p.vmi.IsFinal() && p.vmi.UID != last.LastFailedVMIUID:
		count := last.ConsecutiveFailCount + 1
		backOff := time.Duration(min(10*count*count, 300)) * time.Second
		if given := p.knob(virt.BackOff); given != "" {
			backOff = min(virt.Delay(given), 24*time.Hour)
		}
		status.StartFailure = &v1.VirtualMachineStartFailure{
			ConsecutiveFailCount: count, LastFailedVMIUID: p.vmi.UID, RetryAfterTimestamp: &metav1.Time{Time: time.Now().Add(backOff)},
		}
	}
}
