package actions

import (
	"context"
	"errors"

	"k8s.io/utils/ptr"
	v1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/tests/sandbox/client"
	"virtgo.kubevirt/tests/sandbox/virtsim/virt"
)

type request = v1.VirtualMachineStateChangeRequest

func (s *Server) start(ctx context.Context, key client.ObjectKey, options *v1.StartOptions) error {
	vm, vmi, err := s.machine(ctx, key)
	if err != nil {
		return err
	}
	start := request{Action: v1.StartRequest}
	if options.Paused {
		start.Data = map[string]string{v1.StartRequestDataPausedKey: v1.StartRequestDataPausedTrue}
	}
	switch strategy := vm.Strategy(); {
	case live(vmi):
		return Conflict(VMs, key.Name, "VM is already running")
	case strategy == v1.RunStrategyAlways, strategy == v1.RunStrategyOnce:
		return Conflict(VMs, key.Name, "%s does not support manual start requests", strategy)
	case strategy == v1.RunStrategyHalted && !options.Paused:
		vm.SetRunning(true)
		return s.Store.Update(ctx, vm, options.DryRun...)
	case strategy == v1.RunStrategyHalted, vmi == nil:
		return s.queue(ctx, vm, options.DryRun, start)
	case strategy == v1.RunStrategyRerunOnFailure && vmi.Status.Phase == v1.Failed:
		return Conflict(VMs, key.Name, "%s does not support starting VM from failed state", strategy)
	}
	return s.queue(ctx, vm, options.DryRun, stopRequest(vmi), start)
}

func (s *Server) stop(ctx context.Context, key client.ObjectKey, options *v1.StopOptions) error {
	vm, vmi, err := s.machine(ctx, key)
	if err != nil {
		return err
	}
	switch strategy := vm.Strategy(); {
	case strategy == v1.RunStrategyAlways, strategy == v1.RunStrategyOnce:
		vm.SetRunning(false)
		err = s.Store.Update(ctx, vm, options.DryRun...)
	case !live(vmi):
		return Conflict(VMs, key.Name, "VM is not running")
	case strategy == v1.RunStrategyHalted && !shorter(options.GracePeriod, vmi.Spec.TerminationGracePeriodSeconds):
		return Conflict(VMs, key.Name, "Halted only supports manual stop requests with a shorter graceperiod")
	default:
		// A stop replaces whatever is queued.
		vm.Status.StateChangeRequests = nil
		err = s.queue(ctx, vm, options.DryRun, stopRequest(vmi))
	}
	if err != nil || options.GracePeriod == nil {
		return err
	}
	return s.setGracePeriod(ctx, vmi, *options.GracePeriod, options.DryRun)
}

func (s *Server) restart(ctx context.Context, key client.ObjectKey, options *v1.RestartOptions) error {
	if grace := ptr.Deref(options.GracePeriodSeconds, 0); grace > 0 {
		return BadRequest("For force restart, only gracePeriod=0 is supported for now")
	} else if grace < 0 {
		return BadRequest("gracePeriod has to be greater or equal to 0")
	}
	vm, vmi, err := s.machine(ctx, key)
	if err != nil {
		return err
	}
	if strategy := vm.Strategy(); strategy == v1.RunStrategyHalted || strategy == v1.RunStrategyOnce {
		return Conflict(VMs, key.Name, "RunStategy %s does not support manual restart requests", strategy) // KubeVirt spells it so.
	}
	if vmi == nil {
		return Conflict(VMs, key.Name, "VM is not running: Halted")
	}
	err = s.queue(ctx, vm, options.DryRun, stopRequest(vmi), request{Action: v1.StartRequest})
	if err != nil || options.GracePeriodSeconds == nil {
		return err
	}
	return s.setGracePeriod(ctx, vmi, 1, options.DryRun)
}

func (s *Server) machine(ctx context.Context, key client.ObjectKey) (*virt.VM, *virt.VMI, error) {
	vm, err := s.VM(ctx, key)
	if err != nil {
		return nil, nil, err
	}
	vmi, err := s.Store.VMI(ctx, key)
	return vm, vmi, err
}

func (s *Server) queue(ctx context.Context, vm *virt.VM, dryRun []string, requests ...request) error {
	if len(vm.Status.StateChangeRequests) > 0 {
		return errors.New("unable to complete request: stop/start already underway")
	}
	vm.Status.StateChangeRequests = requests
	return s.Store.UpdateStatus(ctx, vm, dryRun...)
}

// setGracePeriod comes after the action's own write, so it must not lose a race and have that repeated.
func (s *Server) setGracePeriod(ctx context.Context, vmi *virt.VMI, seconds int64, dryRun []string) error {
	if !live(vmi) || len(dryRun) > 0 {
		return nil
	}
	for {
		current, err := s.Store.VMI(ctx, client.ObjectKeyFromObject(vmi))
		if current == nil || current.UID != vmi.UID {
			return err
		}
		current.Spec.TerminationGracePeriodSeconds = &seconds
		if err := s.Store.Update(ctx, current); !lostRace(err) {
			return client.IgnoreNotFound(err)
		}
	}
}

func stopRequest(vmi *virt.VMI) request {
	return request{Action: v1.StopRequest, UID: &vmi.UID}
}

func live(vmi *virt.VMI) bool {
	return vmi != nil && !vmi.IsFinal() && vmi.Status.Phase != v1.VmPhaseUnset
}

func shorter(wanted, current *int64) bool {
	return wanted != nil && (current == nil || *wanted < *current)
}
