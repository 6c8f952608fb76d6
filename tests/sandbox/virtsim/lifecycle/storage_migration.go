package lifecycle

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	v1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/tests/sandbox/virtsim/virt"
)

// This file follows pkg/virt-controller/watch/volume-migration, and its callers in vm/vm.go.

const volumesChange = v1.VirtualMachineInstanceVolumesChange

func (p *pass) migratesVolumes() bool {
	return ptr.Deref(p.vm.Spec.UpdateVolumesStrategy, "") == v1.UpdateVolumesStrategyMigration
}

// moveVolumes begins or cancels a storage migration. It returns why the edit needs a restart instead, if it does.
func (p *pass) moveVolumes(ctx context.Context, wanted *v1.VirtualMachineInstanceSpec, settings virt.Settings) (restartFor string, err error) {
	vmi := p.vmi
	var moves []v1.StorageMigratedVolumeInfo
	for _, have := range vmi.Spec.Volumes {
		want, _ := virt.FindVolume(wanted, have.Name)
		if from, to := virt.ClaimName(have), virt.ClaimName(want); from == "" || to == "" || from == to {
			continue
		}
		ends, err := p.storageOf(ctx, vmi.Namespace, []v1.Volume{have, want})
		if err != nil {
			return "", err
		}
		if p.migratesVolumes() && !vmi.Is(volumesChange) {
			if ends[1].claim == nil {
				vmi.SetCondition(volumesChange, corev1.ConditionFalse, "", "One of the destination volumes doesn't exist: "+ends[1].name)
				return "", nil
			}
			if fault := unmovable(&vmi.Spec, ends[1], settings); fault != "" {
				return fmt.Sprintf("invalid volumes to update with migration: %s: [%s]", fault, have.Name), nil
			}
		}
		moves = append(moves, v1.StorageMigratedVolumeInfo{VolumeName: have.Name, SourcePVCInfo: claimInfo(ends[0]), DestinationPVCInfo: claimInfo(ends[1])})
	}
	switch {
	case moves == nil:
		return "", nil
	case vmi.Is(volumesChange):
		return "", p.cancelMove(wanted)
	case !p.migratesVolumes():
		return "", nil
	}
	if restartFor = p.refuseMove(moves); restartFor == "" {
		vmi.Status.MigratedVolumes = moves
		p.takeVolumes(wanted)
		vmi.SetCondition(volumesChange, corev1.ConditionTrue, "", "migrate volumes")
	}
	return restartFor, nil
}

func unmovable(spec *v1.VirtualMachineInstanceSpec, to storage, settings virt.Settings) string {
	switch disk, _ := virt.FindDisk(spec, to.volume.Name); {
	case settings.Before(5) && virt.Hotpluggable(to.volume):
		return "hotplugged"
	case slices.ContainsFunc(spec.Domain.Devices.Filesystems, func(f v1.Filesystem) bool { return f.Name == to.volume.Name }):
		return "filesystems"
	case ptr.Deref(disk.Shareable, false):
		return "shareable"
	case disk.LUN != nil:
		return "luns"
	case !settings.Before(5) && to.volume.DataVolume != nil && !to.filled() && to.claim.Spec.DataSourceRef == nil:
		return "DV storage class isn't a CSI or not using volume populators"
	}
	return ""
}

func (p *pass) refuseMove(moves []v1.StorageMigratedVolumeInfo) string {
	if movable := p.vmi.Condition(v1.VirtualMachineInstanceIsStorageLiveMigratable); movable.Status == corev1.ConditionFalse {
		return "cannot migrate the volumes as the VMI isn't migratable: " + movable.Message
	}
	for _, status := range p.vmi.Status.VolumeStatus {
		if claim := status.PersistentVolumeClaimInfo; claim != nil && !slices.Contains(claim.AccessModes, corev1.ReadWriteMany) && !isMoved(moves, status.Name) {
			return fmt.Sprintf("cannot migrate the VM. The volume %s is RWO and not included in the migration volumes", status.Name)
		}
	}
	return ""
}

func isMoved(moves []v1.StorageMigratedVolumeInfo, volume string) bool {
	return slices.ContainsFunc(moves, func(move v1.StorageMigratedVolumeInfo) bool { return move.VolumeName == volume })
}

func onSources(spec *v1.VirtualMachineInstanceSpec, moves []v1.StorageMigratedVolumeInfo) bool {
	return !slices.ContainsFunc(moves, func(move v1.StorageMigratedVolumeInfo) bool {
		volume, found := virt.FindVolume(spec, move.VolumeName)
		return found && move.SourcePVCInfo != nil && virt.ClaimName(volume) != move.SourcePVCInfo.ClaimName
	})
}

func (p *pass) cancelMove(wanted *v1.VirtualMachineInstanceSpec) error {
	if !onSources(wanted, p.vmi.Status.MigratedVolumes) {
		return &failure{"VolumesUpdateError", "error encountered while handling volumes update requests: The volume can only be reverted to the previous version during the update"}
	}
	p.takeVolumes(wanted)
	p.vmi.Status.MigratedVolumes = nil
	p.vmi.SetCondition(volumesChange, corev1.ConditionFalse, v1.VirtualMachineInstanceReasonVolumesChangeCancellation, "")
	return nil
}

// takeVolumes gives the VMI the VM's form of the volumes that are being moved.
func (p *pass) takeVolumes(wanted *v1.VirtualMachineInstanceSpec) {
	for i, volume := range p.vmi.Spec.Volumes {
		if want, found := virt.FindVolume(wanted, volume.Name); found && isMoved(p.vmi.Status.MigratedVolumes, volume.Name) {
			p.vmi.Spec.Volumes[i] = want
		}
	}
}

// reportMove keeps the VM's record of its storage migration, which bars a later start if the guest ends midway.
func (p *pass) reportMove() {
	status := &p.vm.Status
	if p.vmi != nil && len(p.vmi.Status.MigratedVolumes) > 0 {
		status.VolumeUpdateState = &v1.VolumeUpdateState{VolumeMigrationState: &v1.VolumeMigrationState{MigratedVolumes: p.vmi.Status.MigratedVolumes}}
	}
	switch state := ptr.Deref(status.VolumeUpdateState, v1.VolumeUpdateState{}).VolumeMigrationState; {
	case state == nil:
	case onSources(&p.vm.Spec.Template.Spec, state.MigratedVolumes) || !p.migratesVolumes():
		status.VolumeUpdateState = &v1.VolumeUpdateState{}
		p.removeCondition(v1.VirtualMachineConditionType(volumesChange))
		p.removeCondition(v1.VirtualMachineManualRecoveryRequired)
	case (p.vmi == nil || p.vmi.IsFinal()) && p.vmHas(v1.VirtualMachineConditionType(volumesChange)):
		p.setCondition(v1.VirtualMachineCondition{
			Type: v1.VirtualMachineManualRecoveryRequired, Status: corev1.ConditionTrue, Reason: "VMI was removed or was final during the volume migration",
		})
	}
}

func (p *pass) vmHas(kind v1.VirtualMachineConditionType) bool {
	return slices.ContainsFunc(p.vm.Status.Conditions, func(c v1.VirtualMachineCondition) bool { return c.Type == kind && c.Status == corev1.ConditionTrue })
}
