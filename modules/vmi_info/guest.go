package vmi_info

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/cluster"
	"virtgo.kubevirt/internal/object"
	"virtgo.kubevirt/internal/vmstate"
)

const agentsAtOnce = 8

type guest struct {
	// Name of the instance.
	Name string `json:"name"`
	// Namespace of the instance.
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

// askAgents returns what the connected agents report, in the order of instances.
func askAgents(ctx context.Context, client *cluster.Client, instances []object.Object) ([]guest, error) {
	guests := make([]guest, len(instances))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(agentsAtOnce)
	for i, vmi := range instances {
		if !answers(vmi) {
			continue
		}
		group.Go(ansible.Guard(func() error {
			ref := cluster.VirtualMachineInstances.Named(vmi.Namespace(), vmi.Name())
			var err error
			if guests[i], err = askAgent(ctx, client, ref); err != nil && !wentSilent(ctx, client, ref) {
				return err
			}
			return nil
		}))
	}
	err := group.Wait()
	return slices.DeleteFunc(guests, func(g guest) bool { return g.Name == "" }), err
}

func answers(vmi object.Object) bool { return vmstate.Running(vmi) && vmstate.AgentConnected(vmi) }

// wentSilent reports whether the guest or its agent has stopped since the instance was read.
func wentSilent(ctx context.Context, client *cluster.Client, ref cluster.Ref) bool {
	vmi, err := client.Get(ctx, ref)
	return err == nil && !answers(vmi)
}

func askAgent(ctx context.Context, client *cluster.Client, ref cluster.Ref) (guest, error) {
	// guestosinfo lists users and filesystems too, but only the first few.
	var reports [3]object.Object
	for i, subresource := range []string{"guestosinfo", "userlist", "filesystemlist"} {
		var err error
		if reports[i], err = client.ReadKubeVirt(ctx, ref, subresource); err != nil {
			return guest{}, err
		}
	}
	system, users, filesystems := reports[0], reports[1], reports[2]
	return guest{
		Name:        ref.Name,
		Namespace:   ref.Namespace,
		Hostname:    system.String("hostname"),
		OS:          object.Merge(nil, system.Map("os")),
		Users:       append([]object.Object{}, users.Items("items")...),
		Filesystems: append([]object.Object{}, filesystems.Items("items")...),
	}, nil
}
