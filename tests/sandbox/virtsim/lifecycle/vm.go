package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/google/uuid"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	v1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/tests/sandbox/client"
	"virtgo.kubevirt/tests/sandbox/virtsim/instancetype"
	"virtgo.kubevirt/tests/sandbox/virtsim/virt"
)

// failure is a problem that the VM shows in its Failure condition.
type failure struct{ reason, message string }

func (f *failure) Error() string { return f.message }

// failed makes a failure of an error, unless it only shows that the cache was behind.
func failed(reason, prefix string, err error) error {
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		return err
	}
	return &failure{reason, prefix + err.Error()}
}

func (p *pass) syncVM(ctx context.Context) error {
	vm := p.vm
	if vm.DeletionTimestamp != nil {
		return p.finalizeVM(ctx)
	}
	settings, err := virt.ReadSettings(ctx, p.Host, vm.Namespace)
	if err != nil {
		return err
	}
	version := vm.ResourceVersion
	if !settings.Before(6) {
		defaultFirmwareUUID(&vm.Spec.Template.Spec.Domain, vm.Name)
	}
	p.amendVM()
	if err := p.store.Update(ctx, vm); err != nil {
		return err
	}
	if vm.Status.PrintableStatus == "" {
		vm.Status.PrintableStatus = v1.VirtualMachineStatusStopped
		return p.store.UpdateStatus(ctx, vm)
	}
	if vm.ResourceVersion != version {
		return nil
	}
	if p.vmi != nil && metav1.GetControllerOf(p.vmi) == nil && p.vmi.DeletionTimestamp == nil {
		p.vmi.OwnerReferences = append(p.vmi.OwnerReferences, p.ownership())
	}
	err = p.driveVM(ctx)
	problem, isFailure := errors.AsType[*failure](err)
	if isFailure {
		p.retry()
	} else if err != nil {
		return err
	}
	return p.report(ctx, problem)
}

// defaultFirmwareUUID derives one from the VM's name.
func defaultFirmwareUUID(domain *v1.DomainSpec, name string) {
	if domain.Firmware == nil {
		domain.Firmware = &v1.Firmware{}
	}
	if domain.Firmware.UUID == "" {
		domain.Firmware.UUID = types.UID(uuid.NewSHA1(uuid.NameSpaceDNS, []byte(name)).String())
	}
}

// amendVM makes the controller's own edits to a VM's metadata and spec.
func (p *pass) amendVM() {
	vm, template := p.vm, p.vm.Spec.Template
	client.AddFinalizer(vm, v1.VirtualMachineControllerFinalizer)
	metav1.SetMetaDataAnnotation(&vm.ObjectMeta, v1.ControllerAPILatestVersionObservedAnnotation, "v1")
	metav1.SetMetaDataAnnotation(&vm.ObjectMeta, v1.ControllerAPIStorageVersionObservedAnnotation, "v1")
	if p.vmi != nil && metav1.HasAnnotation(p.vmi.ObjectMeta, virt.PCITopologyAnnotation) {
		metav1.SetMetaDataAnnotation(&template.ObjectMeta, virt.PCITopologyAnnotation, p.vmi.Annotations[virt.PCITopologyAnnotation])
	}
	for _, request := range vm.Status.VolumeRequests {
		virt.ApplyVolumeRequest(&template.Spec, request)
	}
	if p.vmi == nil || p.vmi.IsRunning() {
		forgetUnplugged(&template.Spec, p.vmi)
	}
	// A queued Start beats Halted.
	if p.vmi == nil && vm.Strategy() == v1.RunStrategyHalted && p.startQueued() {
		vm.SetRunning(true)
	}
}

func (p *pass) driveVM(ctx context.Context) error {
	if problem := instancetype.Pin(ctx, p.Host, p.vm); problem != nil {
		return &failure{problem.Reason, problem.Error()}
	}
	ready, err := p.provideDataVolumes(ctx)
	if err != nil {
		return failed("FailedCreate", "Error encountered while creating DataVolumes: ", err)
	}
	if p.vmi != nil {
		if err := p.followEdits(ctx); err != nil {
			return err
		}
	}
	if !ready && p.vm.Strategy() != v1.RunStrategyHalted {
		return nil
	}
	return p.followStrategy(ctx)
}

func (p *pass) finalizeVM(ctx context.Context) error {
	vm := p.vm
	if p.vmi == nil || !metav1.IsControlledBy(p.vmi, vm) || slices.Contains(vm.Finalizers, metav1.FinalizerOrphanDependents) {
		client.RemoveFinalizer(vm, v1.VirtualMachineControllerFinalizer)
		return p.store.Update(ctx, vm)
	}
	if err := p.stopVMI(ctx); err != nil {
		return fmt.Errorf("stopping the VMI of a deleted VM: %w", err)
	}
	return p.report(ctx, nil)
}

func (p *pass) ownership() metav1.OwnerReference {
	return *metav1.NewControllerRef(p.vm, v1.VirtualMachineGroupVersionKind)
}
