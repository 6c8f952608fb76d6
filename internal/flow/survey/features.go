package survey

import (
	"context"

	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/disks"
)

// Features reads the KubeVirt resource, which every user may unless an administrator has seen to it.
func (s *Survey) Features(ctx context.Context, t *task.Task) disks.Features {
	view, err := s.Read(ctx, t, "", virt.KubeVirts)
	if err != nil || len(view.All(virt.KubeVirts)) == 0 {
		return disks.Features{}
	}
	return disks.Features{KubeVirt: view.All(virt.KubeVirts)[0]}
}
