package task

import (
	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/config"
	"virtgo.kubevirt/internal/kube/keeper"
	"virtgo.kubevirt/internal/kube/predicted"
	"virtgo.kubevirt/internal/kube/runfolder"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virtclient"
)

// connect joins the task to what its playbook's tasks share, if it can reach that.
func (t *Task) connect(opts config.Options) (*client.Client, error) {
	folder := runfolder.In(t.runner.Playbook.Folder)
	var kept *keeper.Keeper
	if folder != "" && opts.KeepsConnection() {
		kept = keeper.Of(folder, t.runner.Playbook.Process)
	}
	connected, err := virtclient.ConnectThrough(kept, t, opts)
	if folder != "" && err == nil {
		t.Changes.Ledger = predicted.Open(folder, connected.Connection().Config.Host, virt.Companions)
		t.runner.ExcuseWith(t.Excuse)
	}
	return connected, err
}
