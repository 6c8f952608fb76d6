package virtclient

import (
	"context"

	kubevirtv1 "kubevirt.io/api/core/v1"
	kubevirtclient "kubevirt.io/client-go/kubevirt/typed/core/v1"

	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/power"
)

// Power sends a power action, at most once: after an Uncertain error the caller has to find out what happened.
func (c Client) Power(ctx context.Context, vm object.Ref, action power.Action, gracePeriod *int64) error {
	call := client.Call{Step: string(action) + " " + vm.String(), AtMostOnce: true}
	_, err := c.act(ctx, call, func(ctx context.Context, typed *kubevirtclient.KubevirtV1Client) error {
		vms, vmis := typed.VirtualMachines(vm.Namespace), typed.VirtualMachineInstances(vm.Namespace)
		switch action {
		case power.Stop:
			return vms.Stop(ctx, vm.Name, &kubevirtv1.StopOptions{GracePeriod: gracePeriod})
		case power.Restart:
			options := &kubevirtv1.RestartOptions{}
			if gracePeriod != nil && *gracePeriod == 0 {
				options.GracePeriodSeconds = gracePeriod
			}
			return vms.Restart(ctx, vm.Name, options)
		case power.Pause:
			return vmis.Pause(ctx, vm.Name, &kubevirtv1.PauseOptions{})
		case power.Unpause:
			return vmis.Unpause(ctx, vm.Name, &kubevirtv1.UnpauseOptions{})
		case power.SoftReboot:
			return vmis.SoftReboot(ctx, vm.Name)
		default:
			return vms.Start(ctx, vm.Name, &kubevirtv1.StartOptions{Paused: action == power.StartPaused})
		}
	})
	return err
}

// AddVolume hot-plugs a volume and its disk into a VM, or into a VMI alone. disk may be nil. step completes "cannot ...".
func (c Client) AddVolume(ctx context.Context, step string, vm object.Ref, volume, disk object.Object) (client.Receipt, error) {
	if disk == nil {
		disk = object.Object{"disk": map[string]any{"bus": string(kubevirtv1.DiskBusSCSI)}}
	}
	options, err := object.As[kubevirtv1.AddVolumeOptions](object.Object{
		"name": volume["name"], "disk": map[string]any(disk), "volumeSource": map[string]any(volume),
	})
	if err != nil {
		return client.Receipt{}, err
	}
	return c.act(ctx, client.Call{Step: step}, func(ctx context.Context, typed *kubevirtclient.KubevirtV1Client) error {
		if vm.Resource == virt.VMIs {
			return typed.VirtualMachineInstances(vm.Namespace).AddVolume(ctx, vm.Name, options)
		}
		return typed.VirtualMachines(vm.Namespace).AddVolume(ctx, vm.Name, options)
	})
}

// RemoveVolume unplugs a volume from a VM, or from a VMI alone. step completes "cannot ...".
func (c Client) RemoveVolume(ctx context.Context, step string, vm object.Ref, volume string) (client.Receipt, error) {
	return c.act(ctx, client.Call{Step: step}, func(ctx context.Context, typed *kubevirtclient.KubevirtV1Client) error {
		options := &kubevirtv1.RemoveVolumeOptions{Name: volume}
		if vm.Resource == virt.VMIs {
			return typed.VirtualMachineInstances(vm.Namespace).RemoveVolume(ctx, vm.Name, options)
		}
		return typed.VirtualMachines(vm.Namespace).RemoveVolume(ctx, vm.Name, options)
	})
}
