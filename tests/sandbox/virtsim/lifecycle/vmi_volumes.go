package lifecycle

import (
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	v1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/tests/sandbox/nodes"
	"virtgo.kubevirt/tests/sandbox/virtsim/virt"
)

// reportVolumes brings status.volumeStatus one step nearer to the spec.
func (p *pass) reportVolumes(volumes []storage) {
	vmi := p.vmi
	var statuses []v1.VolumeStatus
	for _, status := range vmi.Status.VolumeStatus {
		if _, wanted := virt.FindVolume(&vmi.Spec, status.Name); !wanted {
			if status.Phase == v1.HotplugVolumeDetaching && p.hotplugWaited("unplug "+status.Name) {
				delete(p.since, "unplug "+status.Name)
				delete(p.since, "plug "+status.Name)
				continue
			}
			status.Phase, status.Reason, status.Message = v1.HotplugVolumeDetaching, "", ""
		}
		statuses = append(statuses, status)
	}
	for _, volume := range vmi.Spec.Volumes {
		i := slices.IndexFunc(statuses, func(s v1.VolumeStatus) bool { return s.Name == volume.Name })
		if i < 0 {
			i, statuses = len(statuses), append(statuses, v1.VolumeStatus{Name: volume.Name})
		}
		status := &statuses[i]
		if j := slices.IndexFunc(volumes, func(s storage) bool { return s.volume.Name == volume.Name }); j >= 0 {
			status.PersistentVolumeClaimInfo = claimInfo(volumes[j])
			if virt.Hotpluggable(volume) {
				p.plug(status, volumes[j])
			}
		}
		if disk, found := virt.FindDisk(&vmi.Spec, volume.Name); found && status.Target == "" && (status.HotplugVolume == nil || status.Phase == v1.VolumeReady) {
			status.Target = freeDevice(disk, statuses)
		}
	}
	slices.SortFunc(statuses, func(a, b v1.VolumeStatus) int { return strings.Compare(a.Name, b.Name) })
	vmi.Status.VolumeStatus = statuses
}

func (p *pass) plug(status *v1.VolumeStatus, source storage) {
	set := func(phase v1.VolumePhase, reason, message string) {
		status.Phase, status.Reason, status.Message = phase, reason, message
	}
	if status.HotplugVolume == nil {
		status.HotplugVolume = &v1.HotplugVolumeStatus{}
	}
	switch {
	case status.Phase == v1.VolumeReady:
	case source.claim == nil:
		set(v1.VolumePending, "FailedPvcNotFound", fmt.Sprintf("PVC %s not found", source.name))
	case !source.bound():
		set(v1.VolumePending, "PVCNotReady", "PVC is in phase ClaimPending")
	case status.Phase == v1.HotplugVolumeAttachedToNode:
		if p.hotplugWaited("plug " + status.Name) {
			set(v1.VolumeReady, "VolumeReady", fmt.Sprintf("Successfully attach hotplugged volume %s to VM", status.Name))
		}
	case status.Phase == v1.VolumeBound && source.filled():
		status.HotplugVolume.AttachPodName = "hp-volume-" + string(p.vmi.UID[:5])
		set(v1.HotplugVolumeAttachedToNode, "SuccessfulCreate",
			fmt.Sprintf("Created hotplug attachment pod %s, for volume %s", status.HotplugVolume.AttachPodName, status.Name))
	default:
		set(v1.VolumeBound, "PVCNotReady", "PVC is in phase Bound")
	}
}

func (p *pass) hotplugWaited(point string) bool {
	return p.waited(point, virt.Delay(p.knob(virt.HotplugDelay)))
}

// consumeHotplugClaims does for a late-binding claim what scheduling its attachment pod would.
func (p *pass) consumeHotplugClaims(ctx context.Context, volumes []storage) error {
	for _, s := range volumes {
		if s.claim == nil || s.bound() || metav1.HasAnnotation(s.claim.ObjectMeta, nodes.SelectedNode) {
			continue
		}
		metav1.SetMetaDataAnnotation(&s.claim.ObjectMeta, nodes.SelectedNode, p.vmi.Status.NodeName)
		if err := p.Live.Update(ctx, s.claim); err != nil {
			return err
		}
	}
	return nil
}

func claimInfo(s storage) *v1.PersistentVolumeClaimInfo {
	if s.claim == nil {
		return nil
	}
	return &v1.PersistentVolumeClaimInfo{
		ClaimName: s.name, AccessModes: s.claim.Spec.AccessModes, VolumeMode: s.claim.Spec.VolumeMode,
		Capacity: s.claim.Status.Capacity, Requests: s.claim.Spec.Resources.Requests,
	}
}

func freeDevice(disk v1.Disk, taken []v1.VolumeStatus) string {
	prefix := "sd"
	if ptr.Deref(disk.Disk, v1.DiskTarget{}).Bus == v1.DiskBusVirtio {
		prefix = "vd"
	}
	for n := 0; ; n++ {
		device := prefix + strings.Repeat("a", n/26) + string(rune('a'+n%26))
		if !slices.ContainsFunc(taken, func(s v1.VolumeStatus) bool { return s.Target == device }) {
			return device
		}
	}
}
