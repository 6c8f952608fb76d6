package snapshot

import (
	"context"
	"slices"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/snapshots"
	"virtgo.kubevirt/internal/virt/status"
)

// Description is a snapshot in brief.
type Description struct {
	// Name of the snapshot.
	Name string `json:"name"`
	// Its namespace.
	Namespace string `json:"namespace"`
	// Name of the VM that it is of.
	VM string `json:"vm"`
	// When it was asked for, such as `2025-06-01T22:00:00Z`.
	Created string `json:"creation_timestamp"`
	// `InProgress`, `Succeeded`, `Failed` or `Deleting`. Empty until KubeVirt has seen it.
	Phase string `json:"phase"`
	// Whether it can be restored or cloned.
	Ready bool `json:"ready_to_use"`
	// Whether it is ready and lacks no persistent disk.
	Complete bool `json:"complete"`
	// The persistent volumes that it lacks. Cloud-init and container disks never count.
	ExcludedVolumes []string `json:"excluded_volumes"`
	// How it was taken, such as `Online`, `GuestAgent` or `QuiesceTimeout`.
	Indications []string `json:"indications"`
	// Where it stands, in a sentence.
	Message string `json:"msg"`
}

// List returns the snapshots that match a query and, unless vm is empty, are of a VM of that name. The newest comes first.
func List(ctx context.Context, t *task.Task, query object.Query, vm string) ([]object.Object, []Description, error) {
	found, err := t.Client.Find(ctx, query)
	if err != nil {
		return nil, nil, err
	}
	found = slices.DeleteFunc(found, func(snapshot object.Object) bool { return vm != "" && snapshot.String("spec", "source", "name") != vm })
	slices.SortFunc(found, snapshots.NewestFirst)
	contents, err := contentsOf(ctx, t, query.Namespace, found)
	if err != nil {
		return nil, nil, err
	}
	described := make([]Description, len(found))
	for i, snapshot := range found {
		described[i] = describe(snapshot, contents)
	}
	return found, described, nil
}

type contentKey struct{ namespace, name string }

func contentKeyOf(snapshot object.Object) contentKey {
	return contentKey{snapshot.Namespace(), snapshot.String("status", "virtualMachineSnapshotContentName")}
}

// contentsOf reads, in one request, the contents of the snapshots that leave a volume out.
func contentsOf(ctx context.Context, t *task.Task, namespace string, found []object.Object) (map[contentKey]snapshots.Content, error) {
	needed := slices.DeleteFunc(slices.Clone(found), func(snapshot object.Object) bool { return !ready(snapshot) || snapshots.Excluded(snapshot) == nil })
	query := virt.SnapshotContents.In(namespace)
	switch len(needed) {
	case 0:
		return map[contentKey]snapshots.Content{}, nil
	case 1:
		query.Namespace, query.Name = contentKeyOf(needed[0]).namespace, contentKeyOf(needed[0]).name
	}
	listed, err := t.Client.Find(ctx, query)
	contents := map[contentKey]snapshots.Content{}
	for _, content := range listed {
		contents[contentKey{content.Namespace(), content.Name()}] = snapshots.Content(content)
	}
	return contents, err
}

func describe(snapshot object.Object, contents map[contentKey]snapshots.Content) Description {
	described := Description{
		Name: snapshot.Name(), Namespace: snapshot.Namespace(), VM: snapshot.String("spec", "source", "name"),
		Created: snapshot.CreationTimestamp(), Phase: snapshot.String("status", "phase"), Ready: ready(snapshot),
		Indications: append([]string{}, snapshot.Strings("status", "indications")...), Message: status.Snapshot(snapshot).Summary,
	}
	var gaps snapshots.Gaps
	switch content := contents[contentKeyOf(snapshot)]; {
	case !described.Ready:
	case content == nil && snapshots.Excluded(snapshot) != nil:
		described.Ready, described.Message = false, "the snapshot "+errLostContent.Error()
	default:
		if gaps = snapshots.GapsOf(snapshot, content.VM()); gaps != nil {
			described.Message += ", but lacks " + gaps.String()
		}
	}
	described.Complete, described.ExcludedVolumes = described.Ready && gaps == nil, gaps.Volumes()
	return described
}
