// Package virt is what the pieces of the KubeVirt simulator share: objects that can be
// edited as Go types without losing newer fields, the cluster's settings, and the test knobs.
package virt

import (
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	v1 "kubevirt.io/api/core/v1"
)

// Names that KubeVirt puts on its objects, where they are newer than the Go types.
const (
	VMIFinalizer          = "kubevirt.io/foregroundDeleteVirtualMachine"
	PCITopologyAnnotation = "kubevirt.io/pci-topology-version"
)

// VM is a VirtualMachine. Edit its typed fields; a Store writes them back.
type VM struct {
	v1.VirtualMachine
	origin
}

// VMI is a VirtualMachineInstance. Edit its typed fields; a Store writes them back.
type VMI struct {
	v1.VirtualMachineInstance
	origin
}

// Object is a *VM or a *VMI.
type Object interface {
	parts() (runtime.Object, *origin)
}

// origin is an object as it was read.
type origin struct {
	// Raw has every field, and must not be edited.
	Raw  *unstructured.Unstructured
	read runtime.Object
}

func (vm *VM) parts() (runtime.Object, *origin)   { return &vm.VirtualMachine, &vm.origin }
func (vmi *VMI) parts() (runtime.Object, *origin) { return &vmi.VirtualMachineInstance, &vmi.origin }

// Decode replaces the content of obj with raw.
func Decode(raw *unstructured.Unstructured, obj Object) error {
	typed, origin := obj.parts()
	reflect.ValueOf(typed).Elem().SetZero()
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(raw.Object, typed); err != nil {
		return err
	}
	origin.Raw, origin.read = raw, typed.DeepCopyObject()
	return nil
}

// Encode returns obj in canonical form, with its edits and the fields that the Go types lack.
func Encode(obj Object) (*unstructured.Unstructured, error) {
	typed, origin := obj.parts()
	content, err := Render(typed, origin.Raw.Object)
	return &unstructured.Unstructured{Object: content}, err
}

func edited(obj Object) bool {
	typed, origin := obj.parts()
	return !equality.Semantic.DeepEqual(typed, origin.read)
}

// Strategy is the run strategy, also of a VM that has spec.running.
func (vm *VM) Strategy() v1.VirtualMachineRunStrategy {
	strategy, _ := vm.RunStrategy() // The webhook refuses a VM that has both fields.
	return strategy
}

// SetRunning makes the strategy Always or Halted, in whichever field the VM uses.
func (vm *VM) SetRunning(running bool) {
	switch {
	case vm.Spec.RunStrategy == nil:
		vm.Spec.Running = &running
	case running:
		*vm.Spec.RunStrategy = v1.RunStrategyAlways
	default:
		*vm.Spec.RunStrategy = v1.RunStrategyHalted
	}
}

// Condition returns the condition of that type, which is zero if the VMI is nil or has none.
func (vmi *VMI) Condition(kind v1.VirtualMachineInstanceConditionType) v1.VirtualMachineInstanceCondition {
	if vmi != nil {
		for _, condition := range vmi.Status.Conditions {
			if condition.Type == kind {
				return condition
			}
		}
	}
	return v1.VirtualMachineInstanceCondition{}
}

// Is reports whether a condition is True.
func (vmi *VMI) Is(kind v1.VirtualMachineInstanceConditionType) bool {
	return vmi.Condition(kind).Status == corev1.ConditionTrue
}

// SetCondition leaves a condition alone, stale message included, if its status and reason stay the same.
func (vmi *VMI) SetCondition(kind v1.VirtualMachineInstanceConditionType, status corev1.ConditionStatus, reason, message string) {
	wanted := v1.VirtualMachineInstanceCondition{Type: kind, Status: status, Reason: reason, Message: message, LastTransitionTime: metav1.Now()}
	for i, current := range vmi.Status.Conditions {
		if current.Type == kind {
			if current.Status != status || current.Reason != reason {
				vmi.Status.Conditions[i] = wanted
			}
			return
		}
	}
	vmi.Status.Conditions = append(vmi.Status.Conditions, wanted)
}

// RemoveCondition removes the condition of that type, if there is one.
func (vmi *VMI) RemoveCondition(kind v1.VirtualMachineInstanceConditionType) {
	vmi.Status.Conditions = slices.DeleteFunc(vmi.Status.Conditions, func(c v1.VirtualMachineInstanceCondition) bool { return c.Type == kind })
}

// SetPhase enters a phase and records when.
func (vmi *VMI) SetPhase(phase v1.VirtualMachineInstancePhase) {
	vmi.Status.Phase = phase
	vmi.Status.PhaseTransitionTimestamps = append(vmi.Status.PhaseTransitionTimestamps,
		v1.VirtualMachineInstancePhaseTransitionTimestamp{Phase: phase, PhaseTransitionTimestamp: metav1.Now()})
}

// Migrating reports whether a migration has started and not ended.
func (vmi *VMI) Migrating() bool {
	if vmi == nil || vmi.Status.MigrationState == nil {
		return false
	}
	state := vmi.Status.MigrationState
	return state.StartTimestamp != nil && state.EndTimestamp == nil
}
