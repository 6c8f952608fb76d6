// Package readiness tells whether an object of any kind is ready, and waits until it is.
package readiness

import (
	"strings"

	"virtgo.kubevirt/internal/cluster"
	"virtgo.kubevirt/internal/object"
	"virtgo.kubevirt/internal/operation"
	"virtgo.kubevirt/internal/phrase"
	"virtgo.kubevirt/internal/storage"
	"virtgo.kubevirt/internal/vmstate"
	"virtgo.kubevirt/internal/wait"
)

// The kinds that more than one rule names, as groupKind spells them.
const (
	machineKind    = "VirtualMachine.kubevirt.io"
	poolKind       = "VirtualMachinePool.pool.kubevirt.io"
	replicaSetKind = "VirtualMachineInstanceReplicaSet.kubevirt.io"
)

// Rule says what counts as ready. The zero value judges each kind by its own signs.
type Rule struct {
	// Condition, if set, is waited for in place of readiness.
	Condition *wait.Condition
	// AsDeclared lets a VirtualMachine be stopped if its run strategy asks for that.
	AsDeclared bool
	// Binding, if set, tells when a storage class binds.
	Binding func(class string) storage.Binding

	// tooNew is set by Patient.
	tooNew func(object.Object) bool
}

// Aim completes "waiting for the object to ...".
func (r Rule) Aim() string {
	if r.Condition != nil {
		return "have the condition " + r.Condition.String()
	}
	return "be ready"
}

// Judge tells how an object stands. A missing one may still appear.
func (r Rule) Judge(o object.Object) wait.Verdict {
	switch {
	case o == nil:
		return wait.Verdictf(wait.Pending, "it does not exist")
	case r.Condition == nil && o.Deleting():
		return wait.Verdictf(wait.Pending, "it is being deleted")
	case r.Condition == nil:
		return r.judgeKind(o)
	}
	if verdict, stale := outdated(o, r.Condition.Type); stale {
		return verdict
	}
	verdict := r.Condition.Judge(o)
	if verdict.State == wait.Done {
		return verdict
	}
	// What keeps the object from being ready most likely keeps the condition away too.
	r.Condition = nil
	if general := r.Judge(o); general.State != wait.Done {
		if !strings.Contains(general.Summary, verdict.Summary) {
			general.Summary = verdict.Summary + "; " + general.Summary
		}
		return general
	}
	return verdict
}

func (r Rule) judgeKind(o object.Object) wait.Verdict {
	switch groupKind(o) {
	case machineKind:
		if r.AsDeclared {
			return machineAsDeclared(o)
		}
		return vmstate.MachineReady(o)
	case "VirtualMachineInstance.kubevirt.io":
		return vmstate.Instance(o)
	case "VirtualMachineInstanceMigration.kubevirt.io":
		return operation.Migration(o)
	case "VirtualMachineSnapshot.snapshot.kubevirt.io":
		return operation.Snapshot(o)
	case "VirtualMachineRestore.snapshot.kubevirt.io":
		return operation.Restore(o)
	case "VirtualMachineClone.clone.kubevirt.io":
		return operation.Clone(o)
	case poolKind, replicaSetKind:
		return replicas(o)
	case "KubeVirt.kubevirt.io", "CDI.cdi.kubevirt.io":
		return installation(o)
	case "DataVolume.cdi.kubevirt.io":
		return storage.DataVolumeVerdict(o)
	case "PersistentVolumeClaim":
		return storage.ClaimVerdict(o, r.bindingOf(o))
	case "DataSource.cdi.kubevirt.io", "VirtualMachineExport.export.kubevirt.io":
		return holds(o, "Ready")
	case "APIService.apiregistration.k8s.io":
		return holds(o, "Available")
	case "VolumeSnapshot.snapshot.storage.k8s.io":
		return volumeSnapshot(o)
	default:
		if r.tooNew != nil && r.tooNew(o) {
			return wait.Verdictf(wait.Pending, "it is new, and has no status yet")
		}
		return standard(o)
	}
}

func (r Rule) bindingOf(claim object.Object) storage.Binding {
	class := claim.String("spec", "storageClassName")
	if r.Binding == nil || class == "" || claim.String("status", "phase") == "Bound" {
		return storage.BindingUnknown
	}
	return r.Binding(class)
}

// groupKind spells a kind as kubectl does: Deployment.apps, or Pod.
func groupKind(o object.Object) string {
	return strings.TrimSuffix(o.Kind()+"."+cluster.Resource{APIVersion: o.String("apiVersion")}.Group(), ".")
}

// outdated finds a status, or a condition in it, that describes an earlier spec.
func outdated(o object.Object, conditionType string) (wait.Verdict, bool) {
	observed := o.Int("status", "observedGeneration")
	for _, condition := range o.Items("status", "conditions") {
		if condition.String("type") == conditionType && observed == 0 {
			observed = condition.Int("observedGeneration")
		}
	}
	// A VM's number stays behind for as long as its guest runs from an earlier template.
	stale := observed > 0 && observed < o.Generation() && groupKind(o) != machineKind
	return wait.Verdictf(wait.Pending, "its status describes generation %d, not yet %d", observed, o.Generation()), stale
}

func holds(o object.Object, conditionType string) wait.Verdict {
	if verdict, stale := outdated(o, conditionType); stale {
		return verdict
	}
	return (&wait.Condition{Type: conditionType, Status: "True"}).Judge(o)
}

// refusedMembers judges a controller that cannot create its members. Others' work can free a quota at any time.
func refusedMembers(o object.Object) (wait.Verdict, bool) {
	failure := o.Condition("ReplicaFailure")
	state := wait.Stuck
	if strings.Contains(failure.Message, "exceeded quota") {
		state = wait.Pending
	}
	return wait.Verdictf(state, "its controller keeps failing%s", phrase.InBrackets(failure.Cause())), failure.True()
}
