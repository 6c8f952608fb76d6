package volume

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"virtgo.kubevirt/internal/flow/survey"
	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/kube/wait"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/disks"
	"virtgo.kubevirt/internal/virt/ownership"
)

// Remove deletes the PVC and its DataVolume, unless something needs them.
func (m *Manager) Remove(ctx context.Context) error {
	return m.RemoveIgnoring(ctx, m.isLeftToKubernetes)
}

// RemoveIgnoring is Remove, with the caller's word on which uses do not count.
func (m *Manager) RemoveIgnoring(ctx context.Context, ignored func(ownership.Use) bool) error {
	m.method = object.Deleted
	if err := m.Read(ctx, DataVolumeWanted); err != nil {
		return err
	}
	v, already := m.Volume, m.departing()
	// A DataVolume's prediction takes its PVC's with it.
	if !v.Exists() && !m.DeletePredicted(m.dataVolumeRef) {
		m.DeletePredicted(m.pvcRef)
	}
	if already.DataVolume != v.DataVolume.UID() || already.PVC != v.PVC.UID() {
		if err := m.RefuseIfUsed(ctx, ignored); err != nil {
			return err
		}
		if images := m.Publishers(ctx); images != nil {
			m.Warnf("%s is an image: %s, and new VMs cannot be made from that without it", m.pvcRef, images)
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

// RefuseIfUsed fails if something needs the volume that Read found, other than the users that are ignored.
func (m *Manager) RefuseIfUsed(ctx context.Context, ignored func(ownership.Use) bool) error {
	view, err := new(survey.Survey).Read(ctx, m.Task, m.pvcRef.Namespace, ownership.UserKinds()...)
	if err = cmp.Or(err, view.Refused[virt.VMs], view.Refused[virt.VMIs]); err != nil {
		return fmt.Errorf("%s was not deleted, because it is unknown whether a VM uses it: %w", m.pvcRef, err)
	}
	uses := slices.DeleteFunc(slices.Clone(view.UsesOf(object.Merge(m.Volume.PVC, m.pvcRef.Stub()))), ignored)
	if len(uses) > 0 {
		return fmt.Errorf("%s was not deleted: %s; %s", m.pvcRef, uses, remedy(uses[0]))
	}
	view.WarnIfPartial(m.Task, m.pvcRef, "it cannot be sure that nothing uses the disk")
	return nil
}

// Publishers returns the DataSources of the namespace that point at the volume, as far as the task may list them.
func (m *Manager) Publishers(ctx context.Context) ownership.Uses {
	dataSources, _ := m.Client.Find(ctx, virt.DataSources.In(m.pvcRef.Namespace))
	return ownership.ImageUses(m.pvcRef, object.Ref{}, dataSources)
}

// isLeftToKubernetes reports a pod on a PVC that is no VM's. Kubernetes holds such a PVC back until the pod has ended.
func (m *Manager) isLeftToKubernetes(use ownership.Use) bool {
	return use.User.Kind() == object.Pods.Kind && m.Volume.DataVolume.Owner(virt.VMs.Kind) == nil && m.Volume.PVC.Owner(virt.VMs.Kind) == nil
}

func remedy(use ownership.Use) string {
	switch {
	case use.Way == ownership.Templated:
		return "remove it with kubevirt_vm_disk's state: absent and delete_data: true, or delete the VM"
	case use.Way == ownership.Storing:
		return "it can hold a disk's encryption key, so delete the VM, or give the guest a blank state by deleting the PVC with kubevirt_resource"
	case use.Way != ownership.Attached:
		return "run the task again once that has ended"
	case use.User.Kind() == virt.VMs.Kind:
		return "detach it first with kubevirt_vm_disk's state: absent; a running guest keeps a disk that is not hotpluggable until it stops"
	default:
		return "stop or delete that first"
	}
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
	// The wait breaks off to remove each spent launcher pod. One that it may not remove is named in the end.
	tried := map[string]bool{}
	for {
		var spent object.Object
		_, err = waiter.Until(ctx, wait.Goal{
			Subject: m.pvcRef.String(), Aim: "be deleted", Feeds: wait.Feeds(mirrors...),
			Judge: func() verdict.Verdict {
				v := disks.Volume{PVC: mirrors[0].Get(namespace, name)}
				if d.DataVolume != "" {
					v.DataVolume = mirrors[2].Get(namespace, name)
				}
				m.Volume = v
				untried := slices.DeleteFunc(mirrors[1].All(), func(pod object.Object) bool { return tried[pod.UID()] })
				if spent = disks.SpentLauncher(v.PVC, untried); spent != nil {
					return verdict.Donef("a finished pod holds it")
				}
				return d.Judge(v, mirrors[1].All())
			},
		})
		if err != nil || spent == nil {
			return err
		}
		tried[spent.UID()] = true
		if err := m.Discard(ctx, object.Pods.Named(namespace, spent.Name()), spent); err != nil && !client.IsForbidden(err) {
			return err
		}
	}
}
