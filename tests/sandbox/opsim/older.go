package opsim

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	v1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/tests/sandbox/admission"
	"virtgo.kubevirt/tests/sandbox/client"
	"virtgo.kubevirt/tests/sandbox/virtsim/admit"
	"virtgo.kubevirt/tests/sandbox/virtsim/virt"
)

// dropNewer does what an older version's CRD would: since has the minor version that brought each field of the spec.
func (s *simulator) dropNewer(since map[string]int) admission.HandlerFunc {
	return func(ctx context.Context, request admission.Request) admission.Response {
		settings, err := virt.ReadSettings(ctx, s.Host, request.Namespace)
		operation := &unstructured.Unstructured{}
		if err = errors.Join(err, operation.UnmarshalJSON(request.Object.Raw)); err != nil {
			return admit.BadRequest(err)
		}
		var warnings []string
		spec, _ := operation.Object["spec"].(map[string]any)
		for field, minor := range since {
			if spec[field] != nil && settings.Before(minor) {
				delete(spec, field)
				warnings = append(warnings, fmt.Sprintf("unknown field %q", "spec."+field))
			}
		}
		text, err := operation.MarshalJSON()
		if err != nil {
			return admit.BadRequest(err)
		}
		return admission.PatchResponseFromRaw(request.Object.Raw, text).WithWarnings(warnings...)
	}
}

// vmOn14 returns the VM of that name if its namespace acts as KubeVirt 1.4, whose webhooks look at it.
func (s *simulator) vmOn14(ctx context.Context, namespace, name string) (*virt.VM, error) {
	if settings, err := virt.ReadSettings(ctx, s.Host, namespace); err != nil || !settings.Before(5) {
		return nil, err
	}
	return s.store.VM(ctx, client.ObjectKey{Namespace: namespace, Name: name})
}

func requireHalted(causes *admit.Causes, vm *virt.VM) {
	switch strategy, _ := vm.RunStrategy(); {
	case strategy == v1.RunStrategyHalted:
	case vm.Spec.Running != nil:
		causes.Invalid("spec.target", "VirtualMachine %q is not stopped", vm.Name)
	default:
		causes.Invalid("spec.target", "VirtualMachine %q run strategy has to be Halted", vm.Name)
	}
}
