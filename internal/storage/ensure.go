package storage

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"virtgo.kubevirt/internal/cluster"
	"virtgo.kubevirt/internal/converge"
	"virtgo.kubevirt/internal/object"
	"virtgo.kubevirt/internal/schema"
	"virtgo.kubevirt/internal/wait"
)

// Need says how the volume has to be read for this request.
func (r Request) Need() Need {
	if r.Source != nil {
		return DataVolumeRequired
	}
	return DataVolumeOptional
}

// Ensure creates the volume that Read found missing, or updates what may change. It does not wait for data.
func (m *Manager) Ensure(ctx context.Context, waiter *wait.Waiter, request Request) error {
	if m.departing() != (departure{}) {
		if m.writer.CheckMode {
			return m.predictSuccessor(request)
		}
		if err := m.outlastPredecessor(ctx, waiter, request); err != nil {
			return err
		}
	}
	if !m.Volume.Exists() || m.Volume.DataVolume == nil && request.adopts() {
		if err := m.create(ctx, request); err != nil {
			return err
		}
	}
	if m.method != converge.Created {
		if err := m.update(ctx, request); err != nil {
			return err
		}
	}
	for _, caution := range request.cautions(m.Volume) {
		m.task.Warn(caution)
	}
	return nil
}

func (m *Manager) refFor(request Request) cluster.Ref {
	if request.Source == nil {
		return m.claimRef
	}
	return m.dataVolumeRef
}

// create leaves the method as it is when somebody else was faster.
func (m *Manager) create(ctx context.Context, request Request) error {
	ref := m.refFor(request)
	wanted, err := request.newObject(ref)
	if err != nil {
		return err
	}
	goal := converge.Goal{Ref: ref, Known: new(object.Object), Plan: func(stored object.Object) (*converge.Write, error) {
		if stored != nil {
			return nil, nil
		}
		return converge.Create(wanted), nil
	}}
	if request.Source != nil {
		goal.Hint = schema.DataVolume.Hint
	}
	outcome, err := m.writer.Apply(ctx, goal)
	switch {
	case err != nil:
		return err
	case !outcome.Changed:
		return m.Read(ctx, request.Need())
	}
	m.method = converge.Created
	m.seeCreated(request, outcome.Object)
	return nil
}

func (m *Manager) seeCreated(request Request, created object.Object) {
	volume := Volume{DataVolume: created, Claim: m.Volume.Claim}
	switch {
	case request.Source == nil:
		volume = Volume{Claim: created}
	case m.writer.CheckMode && volume.Claim == nil:
		// Later tasks can refer to the claim that CDI would make.
		volume.Claim = object.Merge(request.Claim, m.claimRef.Stub())
	}
	m.see(volume)
}

func (m *Manager) update(ctx context.Context, request Request) error {
	request = m.withoutUnknownFields(ctx, request)
	if err := request.refusal(m.Volume); err != nil {
		return err
	}
	// The claim goes first, as the likelier of the two to be refused.
	if err := m.updateClaim(ctx, request); err != nil || m.Volume.DataVolume == nil {
		return err
	}
	outcome, err := m.writer.Apply(ctx, converge.Goal{
		Ref: m.dataVolumeRef, Known: &m.Volume.DataVolume,
		Plan: func(stored object.Object) (*converge.Write, error) {
			if stored.UID() != m.Volume.DataVolume.UID() {
				return nil, fmt.Errorf("%s was deleted while it was being updated", m.dataVolumeRef)
			}
			return converge.Update(stored, request.updatedDataVolume(Volume{stored, m.Volume.Claim})), nil
		},
	})
	m.see(Volume{outcome.Object, m.Volume.Claim})
	return err
}

func (m *Manager) updateClaim(ctx context.Context, request Request) error {
	if m.Volume.Claim == nil {
		return nil
	}
	outcome, err := m.writer.Apply(ctx, converge.Goal{
		Ref: m.claimRef, Known: &m.Volume.Claim,
		Plan: func(stored object.Object) (*converge.Write, error) {
			if stored.UID() != m.Volume.Claim.UID() {
				return nil, fmt.Errorf("%s was deleted while it was being updated", m.claimRef)
			}
			return converge.Update(stored, request.updatedClaim(Volume{m.Volume.DataVolume, stored})), nil
		},
	})
	m.see(Volume{m.Volume.DataVolume, outcome.Object})
	if cluster.IsForbidden(err) && strings.Contains(err.Error(), "must support resize") {
		size := request.size()
		reason := "it has no storage class"
		if class := m.Volume.className(); class != "" {
			reason = "its storage class " + class + " does not have allowVolumeExpansion"
		}
		return fmt.Errorf("%s cannot grow from %s to %s, because %s: %w", m.claimRef, m.Volume.describeSize(), &size, reason, err)
	}
	return err
}

// withoutUnknownFields drops the source's settings that this cluster does not store, such as a checksum
// before CDI 1.65: they were left out at creation, and are no difference now. A dry run tells which they are.
func (m *Manager) withoutUnknownFields(ctx context.Context, request Request) Request {
	differences := request.sourceDifferences(m.Volume)
	conflicts := slices.ContainsFunc(differences, func(d difference) bool { return d.stored != nil })
	if m.Volume.DataVolume == nil || len(differences) == 0 || conflicts {
		return request
	}
	// Renewed credentials stay out of it, since CDI would refuse them.
	added := *request.Source
	added.Fields = object.Merge(added.Fields, m.Volume.storedSource().Fields)
	patch := object.Object{"spec": map[string]any(added.spec())}
	reply, err := m.client.Patch(ctx, m.dataVolumeRef, types.MergePatchType, patch, cluster.WriteOptions{DryRun: true})
	if err != nil || len(request.sourceDifferences(Volume{reply.Object, m.Volume.Claim})) != len(differences) {
		return request
	}
	for _, d := range differences {
		m.task.Warn(fmt.Sprintf("%s: the cluster does not know %s, so it has no effect", m.dataVolumeRef, d.option))
	}
	request.Source = m.Volume.storedSource()
	return request
}

// outlastPredecessor waits until an earlier volume of this name is gone, as it soon is after state: absent without a wait.
func (m *Manager) outlastPredecessor(ctx context.Context, waiter *wait.Waiter, request Request) error {
	if !m.waits.Wait {
		const patience = 15
		waiter = m.briefWaiter(patience)
	}
	if err := m.awaitDeparture(ctx, waiter, m.departing()); err != nil {
		return fmt.Errorf("an earlier volume of this name is still being deleted: %w", err)
	}
	return m.Read(ctx, request.Need())
}

// predictSuccessor stands in for a dry run, which the cluster refuses while the name is taken.
func (m *Manager) predictSuccessor(request Request) error {
	if dataVolume := m.Volume.DataVolume; dataVolume != nil && !dataVolume.Deleting() {
		m.see(Volume{DataVolume: dataVolume}) // CDI makes the next claim
		return request.refusal(m.Volume)
	}
	ref := m.refFor(request)
	wanted, err := request.newObject(ref)
	if err != nil {
		return err
	}
	wanted = object.Merge(nil, wanted)
	m.writer.Record(ref.String(), nil, wanted)
	m.method, m.Volume = converge.Created, Volume{}
	m.seeCreated(request, wanted)
	return nil
}

// AwaitClaim gives CDI a moment to make the claim of a DataVolume that was just
// created, so that a task which does not wait can return it too.
func (m *Manager) AwaitClaim(ctx context.Context) {
	if m.method != converge.Created || m.Volume.Claim != nil {
		return
	}
	const patience = 3
	_, err := m.until(ctx, m.briefWaiter(patience), "have a claim", nil, func(o Observation) wait.Verdict {
		verdict := o.Verdict(o.Binding)
		if o.Claim != nil || verdict.State != wait.Pending {
			verdict.State = wait.Done
		}
		return verdict
	})
	if _, ranOut := errors.AsType[*wait.Error](err); err != nil && !ranOut {
		m.task.Warn("the claim is missing from the result: " + err.Error())
	}
}

func (m *Manager) briefWaiter(seconds int) *wait.Waiter {
	options := m.waits
	options.WaitTimeout, options.WaitSleep = seconds, 0
	return wait.Start(options, m.task.Progress)
}
