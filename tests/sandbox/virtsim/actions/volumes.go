package actions

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	v1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/tests/sandbox/client"
	"virtgo.kubevirt/tests/sandbox/virtsim/virt"
)

type volumeRequest = v1.VirtualMachineVolumeRequest

func (s *Server) addVMVolume(ctx context.Context, key client.ObjectKey, options *v1.AddVolumeOptions) error {
	return s.changeVMVolumes(ctx, key, volumeRequest{AddVolumeOptions: options}, options.DryRun)
}

func (s *Server) removeVMVolume(ctx context.Context, key client.ObjectKey, options *v1.RemoveVolumeOptions) error {
	return s.changeVMVolumes(ctx, key, volumeRequest{RemoveVolumeOptions: options}, options.DryRun)
}

func (s *Server) addVMIVolume(ctx context.Context, key client.ObjectKey, options *v1.AddVolumeOptions) error {
	return s.changeVMIVolumes(ctx, key, volumeRequest{AddVolumeOptions: options}, options.DryRun)
}

func (s *Server) removeVMIVolume(ctx context.Context, key client.ObjectKey, options *v1.RemoveVolumeOptions) error {
	return s.changeVMIVolumes(ctx, key, volumeRequest{RemoveVolumeOptions: options}, options.DryRun)
}

func (s *Server) changeVMVolumes(ctx context.Context, key client.ObjectKey, change volumeRequest, dryRun []string) error {
	declarative, err := s.admitVolumeRequest(ctx, key, change)
	if err != nil {
		return err
	}
	vm, err := s.VM(ctx, key)
	if err != nil {
		return err
	}
	if err := checkVolumeRequest(VMs, key.Name, &vm.Spec.Template.Spec, change); err != nil {
		return err
	}
	if declarative {
		virt.ApplyVolumeRequest(&vm.Spec.Template.Spec, change)
		return s.Store.Update(ctx, vm, dryRun...)
	}
	vm.Status.VolumeRequests = append(vm.Status.VolumeRequests, change)
	return s.Store.UpdateStatus(ctx, vm, dryRun...)
}

func (s *Server) changeVMIVolumes(ctx context.Context, key client.ObjectKey, change volumeRequest, dryRun []string) error {
	declarative, err := s.admitVolumeRequest(ctx, key, change)
	if err != nil {
		return err
	}
	vmi, err := s.runningVMI(ctx, key, "VMI is not running")
	if vmi != nil && declarative {
		if owner := metav1.GetControllerOf(vmi); owner != nil && owner.Kind == "VirtualMachine" {
			return BadRequest("VMI %s is owned by a VM", key)
		}
	}
	if err != nil {
		return err
	}
	if err := checkVolumeRequest(VMIs, key.Name, &vmi.Spec, change); err != nil {
		return err
	}
	virt.ApplyVolumeRequest(&vmi.Spec, change)
	return s.Store.Update(ctx, vmi, dryRun...)
}

// admitVolumeRequest checks the gates and the body. The old gate, where it is on, wins over the declarative one.
func (s *Server) admitVolumeRequest(ctx context.Context, key client.ObjectKey, change volumeRequest) (declarative bool, err error) {
	settings, err := virt.ReadSettings(ctx, s.host, key.Namespace)
	switch add, remove := change.AddVolumeOptions, change.RemoveVolumeOptions; {
	case err != nil:
	case settings.Before(6) && !settings.Gates["HotplugVolumes"] && remove != nil:
		err = BadRequest("Unable to Remove Volume because HotplugVolumes feature gate is not enabled.")
	case settings.Before(6) && !settings.Gates["HotplugVolumes"]:
		err = BadRequest("Unable to Add Volume because HotplugVolumes feature gate is not enabled.")
	case !settings.Gates["DeclarativeHotplugVolumes"] && !settings.Gates["HotplugVolumes"]:
		err = BadRequest("Enable DeclarativeHotplugVolumes or HotplugVolumes feature gate to use this API.")
	case remove != nil && remove.Name == "":
		err = BadRequest("RemoveVolumeOptions requires name to be set")
	case remove != nil:
	case add.Name == "":
		err = BadRequest("AddVolumeOptions requires name to be set")
	case add.Disk == nil:
		err = BadRequest("AddVolumeOptions requires disk to not be nil")
	case add.VolumeSource == nil:
		err = BadRequest("AddVolumeOptions requires VolumeSource to not be nil")
	}
	return !settings.Gates["HotplugVolumes"], err
}

func checkVolumeRequest(resource, name string, spec *v1.VirtualMachineInstanceSpec, change volumeRequest) error {
	if remove := change.RemoveVolumeOptions; remove != nil {
		if volume, exists := virt.FindVolume(spec, remove.Name); !exists {
			return Conflict(resource, name, "Unable to remove volume [%s] because it does not exist", remove.Name)
		} else if !virt.Hotpluggable(volume) {
			return Conflict(resource, name, "Unable to remove volume [%s] because it is not hotpluggable", remove.Name)
		}
		return nil
	}
	add := change.AddVolumeOptions
	if _, exists := virt.FindVolume(spec, add.Name); exists {
		return Conflict(resource, name, "Unable to add volume [%s] because volume with that name already exists", add.Name)
	}
	claim := virt.ClaimName(v1.Volume{VolumeSource: v1.VolumeSource{
		PersistentVolumeClaim: add.VolumeSource.PersistentVolumeClaim, DataVolume: add.VolumeSource.DataVolume,
	}})
	for _, volume := range spec.Volumes {
		if claim != "" && virt.ClaimName(volume) == claim {
			return Conflict(resource, name, "Unable to add volume source [%s] because it already exists", claim)
		}
	}
	return nil
}
