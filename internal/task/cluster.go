package task

import (
	"context"
	"time"

	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/live"
)

// settingsLast is how long the VMs of one task share what they have read of KubeVirt's version and configuration.
const settingsLast = time.Minute

// Cluster reads KubeVirt's version and configuration, which every user may unless an administrator has seen to it.
func (t *Task) Cluster(ctx context.Context) live.Cluster {
	cluster, _ := Recall(t, virt.KubeVirts, settingsLast, func() (cluster live.Cluster, _ error) {
		if version, _ := t.Virt.Version(ctx); version != nil && version.Major() == 1 {
			cluster.Minor = int(version.Minor())
		}
		if found, _ := t.Client.Find(ctx, virt.KubeVirts.In("")); len(found) > 0 {
			cluster.KubeVirt = found[0]
		}
		return cluster, nil
	})
	return cluster
}
