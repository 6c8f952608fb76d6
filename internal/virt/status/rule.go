package status

import (
	"strings"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/virt/disks"
)

// The kinds that more than one rule names, as groupKind spells them.
const (
	vmKind         = "VirtualMachine.kubevirt.io"
	poolKind       = "VirtualMachinePool.pool.kubevirt.io"
	replicaSetKind = "VirtualMachineInstanceReplicaSet.kubevirt.io"
)

// Rule says what counts as ready. The zero value judges each kind by its own signs.
type Rule struct {
	// Condition, if set, is waited for in place of readiness.
	Condition *verdict.Condition
	// AsDeclared lets a VirtualMachine be stopped if its run strategy asks for that.
	AsDeclared bool
	// Binding, if set, tells when a storage class binds.
	Binding func(class string) disks.Binding

	// TooNew, if set, tells an object whose controller may not have seen it yet.
	TooNew func(object.Object) bool
}

// Aim completes "waiting for the object to ...".
func (r Rule) Aim() string {
	if r.Condition != nil {
		return "have the condition " + r.Condition.String()
	}
	return "be ready"
}

// Judge tells how an object stands. A missing one may still appear.
func (r Rule) Judge(o object.Object) verdict.Verdict {
	switch {
	case o == nil:
		return verdict.Pendingf("it does not exist")
	case r.Condition == nil && o.Deleting() && !verdict.ExpiredJob(o):
		return verdict.Pendingf("it is being deleted")
	case r.Condition == nil:
		return r.judgeKind(o)
	}
	// A VM's number stays behind for as long as its guest runs from an earlier template.
	if verdict, stale := verdict.Outdated(o, r.Condition.Type); stale && o.GroupKind() != vmKind {
		return verdict
	}
	judged := r.Condition.Judge(o)
	if judged.State == verdict.Done {
		return judged
	}
	// What keeps the object from being ready most likely keeps the condition away too.
	r.Condition = nil
	if general := r.Judge(o); general.State != verdict.Done {
		if !strings.Contains(general.Summary, judged.Summary) {
			general.Summary = judged.Summary + "; " + general.Summary
		}
		return general
	}
	return judged
}

func (r Rule) judgeKind(o object.Object) verdict.Verdict {
	switch o.GroupKind() {
	case vmKind:
		if r.AsDeclared {
			return vmAsDeclared(o)
		}
		return VMReady(o)
	case "VirtualMachineInstance.kubevirt.io":
		return VMIReady(o)
	case "VirtualMachineInstanceMigration.kubevirt.io":
		return Migration(o)
	case "VirtualMachineSnapshot.snapshot.kubevirt.io":
		return Snapshot(o)
	case "VirtualMachineRestore.snapshot.kubevirt.io":
		return Restore(o)
	case "VirtualMachineClone.clone.kubevirt.io":
		return Clone(o)
	case poolKind, replicaSetKind:
		return replicas(o)
	case "KubeVirt.kubevirt.io", "CDI.cdi.kubevirt.io":
		return installation(o)
	case "DataVolume.cdi.kubevirt.io":
		return disks.DataVolumeVerdict(o)
	case "PersistentVolumeClaim":
		return disks.PVCVerdict(o, r.bindingOf(o))
	case "DataSource.cdi.kubevirt.io", "VirtualMachineExport.export.kubevirt.io":
		return verdict.Holds(o, "Ready")
	case "APIService.apiregistration.k8s.io":
		return verdict.Holds(o, "Available")
	case "VolumeSnapshot.snapshot.storage.k8s.io":
		return volumeSnapshot(o)
	default:
		if r.TooNew != nil && r.TooNew(o) {
			return verdict.Pendingf("it is new, and has no status yet")
		}
		return verdict.Standard(o)
	}
}

func (r Rule) bindingOf(pvc object.Object) disks.Binding {
	class := pvc.String("spec", "storageClassName")
	if r.Binding == nil || class == "" || pvc.String("status", "phase") == "Bound" {
		return disks.BindingUnknown
	}
	return r.Binding(class)
}
