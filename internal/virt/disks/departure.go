package disks

import (
	"slices"
	"strings"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/ownership"
)

// Departure holds the UIDs of the objects that are on their way out.
type Departure struct{ DataVolume, PVC string }

func (d Departure) Judge(v Volume, pods []object.Object) verdict.Verdict {
	// CDI may have made one more PVC before it learnt that the DataVolume was gone.
	if owner := v.PVC.Owner(virt.DataVolumes.Kind); owner != nil && owner.String("uid") == d.DataVolume {
		d.PVC = v.PVC.UID()
	}
	judged := verdict.Gone(d.PVC, v.PVC)
	if judged.State == verdict.Done {
		return verdict.Gone(d.DataVolume, v.DataVolume)
	}
	var holders []string
	for _, pod := range pods {
		if !holds(pod, v.PVC) {
			continue
		}
		finished := pod.Finished()
		if holders = append(holders, pod.Title()); finished {
			holders[len(holders)-1] += " (which has finished, and can be deleted)"
		}
		// CDI ends its own pods, and a guest may take minutes to shut down.
		if !pod.Deleting() && pod.Owner(object.PVCs.Kind) == nil && (pod.Owner(virt.VMIs.Kind) == nil || finished) {
			judged.State = verdict.Stuck
		}
	}
	if holders != nil {
		judged.Summary = "it is held by " + strings.Join(holders, ", ") + ", and goes when no pod mounts it"
	}
	return judged
}

// SpentLauncher returns a finished launcher pod that holds back a deleted PVC, or nil.
// KubeVirt leaves the pod that a guest has migrated from for as long as that guest runs.
func SpentLauncher(pvc object.Object, pods []object.Object) object.Object {
	for _, pod := range pods {
		if pvc.Deleting() && holds(pod, pvc) && pod.Finished() && !pod.Deleting() && pod.Owner(virt.VMIs.Kind) != nil {
			return pod
		}
	}
	return nil
}

func holds(pod, pvc object.Object) bool {
	return pod.String("spec", "nodeName") != "" && slices.Contains(ownership.Mounted(pod.Items("spec", "volumes")), pvc.Name())
}
