package info

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"virtgo.kubevirt/internal/guard"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/status"
)

const agentsAtOnce = 8

// Guest is what a guest agent reports.
type Guest struct {
	// Name of the VMI.
	Name string `json:"name"`
	// Namespace of the VMI.
	Namespace string `json:"namespace"`
	// The host name that the guest reports.
	Hostname string `json:"hostname"`
	// The operating system, with keys such as `id`, `prettyName` and `kernelRelease`.
	OS object.Object `json:"os"`
	// The users who are logged in.
	Users []object.Object `json:"users"`
	// The mounted filesystems, with their size and use.
	Filesystems []object.Object `json:"filesystems"`
}

// AskAgents returns what the connected agents report, in the order of VMIs.
func AskAgents(ctx context.Context, t *task.Task, vmis []object.Object) ([]Guest, error) {
	guests := make([]Guest, len(vmis))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(agentsAtOnce)
	for i, vmi := range vmis {
		if !answers(vmi) {
			continue
		}
		group.Go(guard.Panics(func() error {
			ref := virt.VMIs.Named(vmi.Namespace(), vmi.Name())
			var err error
			if guests[i], err = askAgent(ctx, t, ref); err != nil && !wentSilent(ctx, t, ref) {
				return err
			}
			return nil
		}))
	}
	err := group.Wait()
	return slices.DeleteFunc(guests, func(g Guest) bool { return g.Name == "" }), err
}

func answers(vmi object.Object) bool { return status.Running(vmi) && status.AgentConnected(vmi) }

// wentSilent reports whether the guest or its agent has stopped since the VMI was read.
func wentSilent(ctx context.Context, t *task.Task, ref object.Ref) bool {
	vmi, err := t.Client.Get(ctx, ref)
	return err == nil && !answers(vmi)
}

func askAgent(ctx context.Context, t *task.Task, ref object.Ref) (Guest, error) {
	// guestosinfo lists users and filesystems too, but only the first few.
	var reports [3]object.Object
	for i, subresource := range []string{"guestosinfo", "userlist", "filesystemlist"} {
		var err error
		if reports[i], err = t.Virt.Read(ctx, ref, subresource); err != nil {
			return Guest{}, err
		}
	}
	system, users, filesystems := reports[0], reports[1], reports[2]
	return Guest{
		Name:        ref.Name,
		Namespace:   ref.Namespace,
		Hostname:    system.String("hostname"),
		OS:          object.Merge(nil, system.Map("os")),
		Users:       append([]object.Object{}, users.Items("items")...),
		Filesystems: append([]object.Object{}, filesystems.Items("items")...),
	}, nil
}
