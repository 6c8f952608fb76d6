package storage

import (
	"context"
	"fmt"
	"strings"

	"virtgo.kubevirt/internal/cluster"
	"virtgo.kubevirt/internal/converge"
	"virtgo.kubevirt/internal/object"
	"virtgo.kubevirt/internal/wait"
)

// Remove deletes the claim and its DataVolume, unless a VM needs them.
func (m *Manager) Remove(ctx context.Context, waiter *wait.Waiter) error {
	m.method = converge.Deleted
	if err := m.Read(ctx, DataVolumeWanted); err != nil {
		return err
	}
	v, already := m.Volume, m.departing()
	if already.dataVolume != v.DataVolume.UID() || already.claim != v.Claim.UID() {
		if err := m.refuseIfUsed(ctx); err != nil {
			return err
		}
		// The DataVolume goes first, or CDI would make the claim again and import into it.
		dataVolume, err := m.writer.Delete(ctx, m.dataVolumeRef, v.DataVolume, nil)
		if err != nil {
			return err
		}
		claim, err := m.writer.Delete(ctx, m.claimRef, v.Claim, nil)
		m.see(Volume{dataVolume.Object, claim.Object})
		if err != nil {
			return err
		}
	}
	if !m.waits.Wait || m.writer.CheckMode || !v.Exists() {
		return nil
	}
	return m.awaitDeparture(ctx, waiter, departure{v.DataVolume.UID(), v.Claim.UID()})
}

func (m *Manager) refuseIfUsed(ctx context.Context) error {
	var found [2][]object.Object
	for i, kind := range []cluster.Resource{cluster.VirtualMachines, cluster.VirtualMachineInstances} {
		listing, err := m.client.List(ctx, kind.In(m.claimRef.Namespace))
		if err = m.client.UnlessUnserved(ctx, kind, err); err != nil && !cluster.IsAPIMissing(err) {
			return fmt.Errorf("%s was not deleted, because it is unknown whether a VM uses it: %w", m.claimRef, err)
		}
		found[i] = listing.Items
	}
	if uses := m.Volume.uses(m.claimRef.Name, found[0], found[1]); uses != nil {
		return fmt.Errorf("%s was not deleted: %s; remove the disk from the VM, or delete the VM, first", m.claimRef, strings.Join(uses, ", "))
	}
	return nil
}

// departure holds the UIDs of the objects that are on their way out.
type departure struct{ dataVolume, claim string }

func (m *Manager) departing() departure {
	var d departure
	v := m.Volume
	if v.DataVolume.Deleting() {
		d.dataVolume = v.DataVolume.UID()
	}
	if v.Claim.Deleting() || v.abandoned() && !m.dataVolumeUnread {
		d.claim = v.Claim.UID()
	}
	return d
}

func (m *Manager) awaitDeparture(ctx context.Context, waiter *wait.Waiter, d departure) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	namespace, name := m.claimRef.Namespace, m.claimRef.Name
	sources := []wait.Source{{Query: m.claimRef.Query()}, {Query: cluster.Pods.In(namespace), Optional: true}}
	if d.dataVolume != "" {
		sources = append(sources, wait.Source{Query: m.dataVolumeRef.Query()})
	}
	mirrors, err := waiter.Follow(ctx, m.client, sources...)
	if err != nil {
		return err
	}
	_, err = waiter.Until(ctx, wait.Goal{
		Subject: m.claimRef.String(), Aim: "be deleted", Feeds: feeds(mirrors),
		Judge: func() wait.Verdict {
			v := Volume{Claim: mirrors[0].Get(namespace, name)}
			if d.dataVolume != "" {
				v.DataVolume = mirrors[2].Get(namespace, name)
			}
			m.see(v)
			return d.judge(v, mirrors[1].All())
		},
	})
	return err
}

func (d departure) judge(v Volume, pods []object.Object) wait.Verdict {
	// CDI may have made one more claim before it learnt that the DataVolume was gone.
	if owner := v.Claim.Owner(cluster.DataVolumes.Kind); owner != nil && owner.String("uid") == d.dataVolume {
		d.claim = v.Claim.UID()
	}
	verdict := wait.Gone(d.claim, v.Claim)
	if verdict.State == wait.Done {
		return wait.Gone(d.dataVolume, v.DataVolume)
	}
	var holders []string
	for _, pod := range pods {
		if pod.String("spec", "nodeName") == "" || !mounts(pod.Items("spec", "volumes"), v.Claim.Name()) {
			continue
		}
		holders = append(holders, pod.Title())
		// CDI ends its own pods, and a guest may take minutes to shut down.
		if !pod.Deleting() && pod.Owner(cluster.Claims.Kind) == nil && pod.Owner(cluster.VirtualMachineInstances.Kind) == nil {
			verdict.State = wait.Stuck
		}
	}
	if holders != nil {
		verdict.Summary = "it is held by " + strings.Join(holders, ", ") + ", and goes when no pod mounts it"
	}
	return verdict
}
