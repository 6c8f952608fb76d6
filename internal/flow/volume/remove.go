package volume

import (
	"context"
	"fmt"
	"strings"

	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/kube/wait"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/disks"
)

// Remove deletes the PVC and its DataVolume, unless a VM needs them.
func (m *Manager) Remove(ctx context.Context) error {
	m.method = object.Deleted
	if err := m.Read(ctx, DataVolumeWanted); err != nil {
		return err
	}
	v, already := m.Volume, m.departing()
	if already.DataVolume != v.DataVolume.UID() || already.PVC != v.PVC.UID() {
		if err := m.refuseIfUsed(ctx); err != nil {
			return err
		}
		// The DataVolume goes first, or CDI would make the PVC again and import into it.
		dataVolume, err := m.Delete(ctx, m.dataVolumeRef, v.DataVolume, nil)
		if err != nil {
			return err
		}
		pvc, err := m.Delete(ctx, m.pvcRef, v.PVC, nil)
		m.Volume = disks.Volume{DataVolume: dataVolume.Object, PVC: pvc.Object}
		if err != nil {
			return err
		}
	}
	if !m.Waits() || !v.Exists() {
		return nil
	}
	return m.awaitDeparture(ctx, m.Waiter, disks.Departure{DataVolume: v.DataVolume.UID(), PVC: v.PVC.UID()})
}

func (m *Manager) refuseIfUsed(ctx context.Context) error {
	var found [2][]object.Object
	for i, kind := range []object.Resource{virt.VMs, virt.VMIs} {
		listing, err := m.Client.List(ctx, kind.In(m.pvcRef.Namespace))
		if err = m.Client.UnlessUnserved(ctx, kind, err); err != nil && !client.IsAPIMissing(err) {
			return fmt.Errorf("%s was not deleted, because it is unknown whether a VM uses it: %w", m.pvcRef, err)
		}
		found[i] = listing.Items
	}
	if uses := m.Volume.Uses(m.pvcRef.Name, found[0], found[1]); uses != nil {
		return fmt.Errorf("%s was not deleted: %s; remove the disk from the VM, or delete the VM, first", m.pvcRef, strings.Join(uses, ", "))
	}
	return nil
}

func (m *Manager) departing() disks.Departure {
	var d disks.Departure
	v := m.Volume
	if v.DataVolume.Deleting() {
		d.DataVolume = v.DataVolume.UID()
	}
	if v.PVC.Deleting() || v.Abandoned() && !m.dataVolumeUnread {
		d.PVC = v.PVC.UID()
	}
	return d
}

func (m *Manager) awaitDeparture(ctx context.Context, waiter *wait.Waiter, d disks.Departure) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	namespace, name := m.pvcRef.Namespace, m.pvcRef.Name
	sources := []wait.Source{{Query: m.pvcRef.Query()}, {Query: object.Pods.In(namespace), Optional: true}}
	if d.DataVolume != "" {
		sources = append(sources, wait.Source{Query: m.dataVolumeRef.Query()})
	}
	mirrors, err := waiter.Follow(ctx, m.Client, sources...)
	if err != nil {
		return err
	}
	_, err = waiter.Until(ctx, wait.Goal{
		Subject: m.pvcRef.String(), Aim: "be deleted", Feeds: wait.Feeds(mirrors...),
		Judge: func() verdict.Verdict {
			v := disks.Volume{PVC: mirrors[0].Get(namespace, name)}
			if d.DataVolume != "" {
				v.DataVolume = mirrors[2].Get(namespace, name)
			}
			m.Volume = v
			return d.Judge(v, mirrors[1].All())
		},
	})
	return err
}
