package volume

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"virtgo.kubevirt/internal/kube/apply"
	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/kube/wait"
	"virtgo.kubevirt/internal/kube/wording"
	"virtgo.kubevirt/internal/virt/disks"
	"virtgo.kubevirt/internal/virt/schema"
)

// needOf says how the volume has to be read for this request.
func needOf(r disks.Request) Need {
	if r.Source != nil {
		return DataVolumeRequired
	}
	return DataVolumeOptional
}

// Provide brings the volume to what is requested, waits if the task does, and says where it stands.
func (m *Manager) Provide(ctx context.Context, request disks.Request) (string, error) {
	if err := m.Read(ctx, needOf(request)); err != nil {
		return "", err
	}
	if err := m.Ensure(ctx, request); err != nil {
		return "", err
	}
	if m.CheckMode && m.Changes.Changed() {
		return m.pvcRef.String() + " would be created or changed", nil
	}
	if m.Waits() {
		judged, err := m.Await(ctx, m.Waiter, request, m.NewJudge())
		return m.Describe(judged), err
	}
	m.awaitPVC(ctx)
	judged := m.Volume.Verdict(m.binding(ctx, m.Volume))
	if judged.State == verdict.Stuck || judged.State == verdict.Failed {
		m.Warn(m.Describe(judged))
	}
	return m.Describe(judged), nil
}

// Ensure creates the volume that Read found missing, or updates what may change. It does not wait for data.
func (m *Manager) Ensure(ctx context.Context, request disks.Request) error {
	if m.departing() != (disks.Departure{}) {
		if err := m.outlastPredecessor(ctx, request); err != nil {
			return err
		}
	}
	if !m.Volume.Exists() && m.Expects(m.pvcRef) {
		m.Volume.PVC = object.Merge(request.PVC, m.pvcRef.Stub())
		m.RecordUnknown(m.pvcRef.String())
		return nil
	}
	if !m.Volume.Exists() || m.Volume.DataVolume == nil && request.Adopts() {
		if err := m.create(ctx, request); err != nil {
			return err
		}
	}
	if m.method != object.Created {
		if err := m.update(ctx, request); err != nil {
			return err
		}
	}
	for _, caution := range request.Cautions(m.Volume) {
		m.Warn(caution)
	}
	return nil
}

func (m *Manager) refFor(request disks.Request) object.Ref {
	if request.Source == nil {
		return m.pvcRef
	}
	return m.dataVolumeRef
}

// create leaves the method as it is when somebody else was faster.
func (m *Manager) create(ctx context.Context, request disks.Request) error {
	ref := m.refFor(request)
	wanted, err := request.NewObject(ref)
	if err != nil {
		return err
	}
	goal := apply.Goal{Ref: ref, Known: new(object.Object), Plan: apply.CreateOnly(wanted), CheckOwners: true}
	if request.Source != nil {
		goal.Hint = schema.DataVolume.Hint
	}
	outcome, err := m.Apply(ctx, goal)
	switch {
	case err != nil:
		return err
	case !outcome.Changed:
		return m.Read(ctx, needOf(request))
	}
	m.method = object.Created
	m.seeCreated(request, outcome.Object)
	return nil
}

func (m *Manager) seeCreated(request disks.Request, created object.Object) {
	volume := disks.Volume{DataVolume: created, PVC: m.Volume.PVC}
	switch {
	case request.Source == nil:
		volume = disks.Volume{PVC: created}
	case m.CheckMode && volume.PVC == nil:
		// Later tasks can refer to the PVC that CDI would make.
		volume.PVC = object.Merge(request.PVC, m.pvcRef.Stub())
	}
	m.Volume = volume
}

func (m *Manager) update(ctx context.Context, request disks.Request) error {
	request = m.withoutUnknownFields(ctx, request)
	if err := request.Refusal(m.Volume); err != nil {
		return err
	}
	// The PVC goes first, as the likelier of the two to be refused.
	if err := m.updatePVC(ctx, request); err != nil || m.Volume.DataVolume == nil {
		return err
	}
	outcome, err := m.Apply(ctx, apply.Goal{
		Ref: m.dataVolumeRef, Known: &m.Volume.DataVolume,
		Plan: func(stored object.Object) (*object.Write, error) {
			if stored.UID() != m.Volume.DataVolume.UID() {
				return nil, fmt.Errorf("%s was deleted while it was being updated", m.dataVolumeRef)
			}
			return object.Update(stored, request.UpdatedDataVolume(disks.Volume{DataVolume: stored, PVC: m.Volume.PVC})), nil
		},
	})
	m.Volume = disks.Volume{DataVolume: outcome.Object, PVC: m.Volume.PVC}
	return err
}

func (m *Manager) updatePVC(ctx context.Context, request disks.Request) error {
	if m.Volume.PVC == nil {
		return nil
	}
	outcome, err := m.Apply(ctx, apply.Goal{
		Ref: m.pvcRef, Known: &m.Volume.PVC,
		Plan: func(stored object.Object) (*object.Write, error) {
			if stored.UID() != m.Volume.PVC.UID() {
				return nil, fmt.Errorf("%s was deleted while it was being updated", m.pvcRef)
			}
			return object.Update(stored, request.UpdatedPVC(disks.Volume{DataVolume: m.Volume.DataVolume, PVC: stored})), nil
		},
	})
	m.Volume = disks.Volume{DataVolume: m.Volume.DataVolume, PVC: outcome.Object}
	if client.IsForbidden(err) && wording.NoResize.In(client.AsError(err).Status.Message) {
		size := request.Size()
		reason := "it has no storage class"
		if class := m.Volume.ClassName(); class != "" {
			reason = "its storage class " + class + " does not have allowVolumeExpansion"
		}
		return fmt.Errorf("%s cannot grow from %s to %s, because %s: %w", m.pvcRef, m.Volume.DescribeSize(), &size, reason, err)
	}
	return err
}

// withoutUnknownFields drops the source's settings that this cluster does not store, such as a checksum
// before CDI 1.65: they were left out at creation, and are no difference now. A dry run tells which they are.
func (m *Manager) withoutUnknownFields(ctx context.Context, request disks.Request) disks.Request {
	differences := request.SourceDifferences(m.Volume)
	conflicts := slices.ContainsFunc(differences, func(d disks.Difference) bool { return d.Stored != nil })
	if m.Volume.DataVolume == nil || len(differences) == 0 || conflicts {
		return request
	}
	// Renewed credentials stay out of it, since CDI would refuse them.
	added := *request.Source
	added.Fields = object.Merge(added.Fields, m.Volume.StoredSource().Fields)
	patch := object.Object{"spec": map[string]any(added.Spec())}
	reply, err := m.Client.Patch(ctx, m.dataVolumeRef, types.MergePatchType, patch, object.WriteOptions{DryRun: true})
	if err != nil || len(request.SourceDifferences(disks.Volume{DataVolume: reply.Object, PVC: m.Volume.PVC})) != len(differences) {
		return request
	}
	for _, d := range differences {
		m.Warnf("%s: the cluster does not know %s, so it has no effect", m.dataVolumeRef, d.Option)
	}
	request.Source = m.Volume.StoredSource()
	return request
}

// outlastPredecessor waits until an earlier volume of this name is gone, as it soon is after state: absent without a wait.
func (m *Manager) outlastPredecessor(ctx context.Context, request disks.Request) error {
	waiter, departure := m.Waiter, m.departing()
	if !m.Waiting.Wait {
		const patience = 15
		waiter = m.briefWaiter(patience)
	}
	// A DataVolume that stays makes the next PVC.
	left, refs := disks.Volume{DataVolume: m.Volume.DataVolume}, []object.Ref{m.pvcRef}
	if left.DataVolume.Deleting() {
		left, refs = disks.Volume{}, append(refs, m.dataVolumeRef)
	}
	if err := m.Outlast(ctx, func(ctx context.Context) error { return m.awaitDeparture(ctx, waiter, departure) }, refs...); err != nil {
		return fmt.Errorf("an earlier volume of this name is still being deleted: %w", err)
	}
	if m.CheckMode {
		m.Volume = left
		return nil
	}
	return m.Read(ctx, needOf(request))
}

// awaitPVC gives CDI a moment to make the PVC of a DataVolume that was just
// created, so that a task which does not wait can return it too.
func (m *Manager) awaitPVC(ctx context.Context) {
	if m.method != object.Created || m.Volume.PVC != nil {
		return
	}
	const patience = 3
	_, err := m.until(ctx, m.briefWaiter(patience), "have a PVC", nil, func(o disks.Observation) verdict.Verdict {
		judged := o.Verdict(o.Binding)
		if o.PVC != nil || judged.State != verdict.Pending {
			judged.State = verdict.Done
		}
		return judged
	})
	if _, ranOut := errors.AsType[*wait.Error](err); err != nil && !ranOut {
		m.Warn("the PVC is missing from the result: " + err.Error())
	}
}

func (m *Manager) briefWaiter(seconds int) *wait.Waiter {
	options := m.Waiting
	options.WaitTimeout, options.WaitSleep = seconds, 0
	return m.Within(options).Waiter
}
