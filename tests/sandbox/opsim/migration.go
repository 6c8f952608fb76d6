package opsim

import (
	"cmp"
	"context"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	v1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/tests/sandbox/client"
	"virtgo.kubevirt/tests/sandbox/virtsim/actions"
	"virtgo.kubevirt/tests/sandbox/virtsim/lifecycle"
	"virtgo.kubevirt/tests/sandbox/virtsim/virt"
)

type migration = v1.VirtualMachineInstanceMigration

// migrate is the action. It does not tell the name of what it makes, and a webhook's refusal becomes a 500.
func (s *simulator) migrate(ctx context.Context, key client.ObjectKey, options *v1.MigrateOptions) error {
	if _, err := s.api.VM(ctx, key); err != nil {
		return err
	}
	vmi, err := s.api.VMI(ctx, key)
	if err != nil {
		return err
	}
	if !vmi.IsRunning() {
		return actions.Conflict(actions.VMs, key.Name, "VM is not running")
	}
	return s.Live.Create(ctx, &migration{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "kubevirt-migrate-vm-", Namespace: key.Namespace},
		Spec:       v1.VirtualMachineInstanceMigrationSpec{VMIName: key.Name, AddedNodeSelector: options.AddedNodeSelector},
	}, client.DryRun(options.DryRun))
}

func (s *simulator) stepMigration(ctx context.Context, m *migration) (rests bool, err error) {
	if m.IsFinal() && len(m.Finalizers) == 0 {
		return true, nil
	}
	vmi, err := s.store.VMI(ctx, beside(m, m.Spec.VMIName))
	if err != nil {
		return false, err
	}
	switch state := stateOf(m, vmi); {
	case m.IsFinal() && state != nil && (m.Status.MigrationState == nil || m.Status.MigrationState.MigrationUID == ""):
		m.Status.MigrationState = state // one update after the final phase
	case m.IsFinal():
		if err := s.removeSparePod(ctx, m); err != nil {
			return false, err
		}
		return release(m, v1.VirtualMachineInstanceMigrationFinalizer)
	case state != nil && state.Completed && state.Failed, vmi == nil, vmi.IsFinal(), vmi.DeletionTimestamp != nil:
		m.Status.Phase = v1.MigrationFailed
	case state != nil && state.Completed:
		m.Status.Phase = v1.MigrationSucceeded
	case m.DeletionTimestamp != nil:
		err = s.abort(ctx, m, vmi)
	default:
		err = s.advance(ctx, m, vmi)
	}
	return false, err
}

// stateOf returns the instance's migration state if it is about this migration.
func stateOf(m *migration, vmi *virt.VMI) *v1.VirtualMachineInstanceMigrationState {
	if vmi == nil || vmi.Status.MigrationState == nil || vmi.Status.MigrationState.MigrationUID != m.UID {
		return nil
	}
	return vmi.Status.MigrationState
}

func (s *simulator) advance(ctx context.Context, m *migration, vmi *virt.VMI) error {
	switch m.Status.Phase {
	case v1.MigrationPhaseUnset:
		m.Status.Phase = v1.MigrationPending
		m.Status.MigrationState = &v1.VirtualMachineInstanceMigrationState{SourcePod: currentPod(vmi)}
	case v1.MigrationPending:
		return s.createTargetPod(ctx, m, vmi)
	case v1.MigrationScheduling, v1.MigrationScheduled:
		return s.followTargetPod(ctx, m, vmi)
	case v1.MigrationPreparingTarget:
		m.Status.Phase = v1.MigrationTargetReady
	case v1.MigrationTargetReady:
		m.Status.Phase, vmi.Status.MigrationState.StartTimestamp = v1.MigrationRunning, new(metav1.Now())
		return s.store.Update(ctx, vmi)
	default:
		return s.transfer(ctx, m, vmi)
	}
	return nil
}

func targetPodName(m *migration) string {
	return "virt-launcher-" + m.Spec.VMIName + "-" + string(m.UID[:5])
}

func (s *simulator) createTargetPod(ctx context.Context, m *migration, vmi *virt.VMI) error {
	if !vmi.IsRunning() {
		return nil
	}
	pod := lifecycle.LauncherPod(vmi).DeepCopy()
	pod.Name, pod.Labels[v1.MigrationJobLabel] = targetPodName(m), string(m.UID)
	pod.Spec.NodeSelector = labels.Merge(m.Spec.AddedNodeSelector, pod.Spec.NodeSelector) // The instance's own wins.
	avoid(pod, vmi.Status.NodeName)

	err := client.IgnoreAlreadyExists(s.Live.Create(ctx, pod))
	switch {
	case apierrors.IsForbidden(err) && !apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		setMigrationCondition(m, v1.VirtualMachineInstanceMigrationRejectedByResourceQuota)
		return nil
	case err == nil:
		m.Status.Phase, m.Status.Conditions = v1.MigrationScheduling, nil
	}
	return err
}

// avoid stands in for KubeVirt's pod anti-affinity, which the sandbox's scheduler does not know.
func avoid(pod *corev1.Pod, node string) {
	pod.Spec.Affinity = cmp.Or(pod.Spec.Affinity, &corev1.Affinity{})
	affinity := cmp.Or(pod.Spec.Affinity.NodeAffinity, &corev1.NodeAffinity{})
	required := cmp.Or(affinity.RequiredDuringSchedulingIgnoredDuringExecution, &corev1.NodeSelector{NodeSelectorTerms: make([]corev1.NodeSelectorTerm, 1)})
	for i := range required.NodeSelectorTerms {
		term := &required.NodeSelectorTerms[i]
		term.MatchFields = append(term.MatchFields,
			corev1.NodeSelectorRequirement{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpNotIn, Values: []string{node}})
	}
	pod.Spec.Affinity.NodeAffinity, affinity.RequiredDuringSchedulingIgnoredDuringExecution = affinity, required
}

func (s *simulator) followTargetPod(ctx context.Context, m *migration, vmi *virt.VMI) error {
	// From the cache, in which the instance's controller has to find it too.
	var pod corev1.Pod
	if err := s.Client.Get(ctx, beside(m, targetPodName(m)), &pod); err != nil {
		return client.IgnoreNotFound(err)
	}
	patience, err := strconv.Atoi(m.Annotations[v1.MigrationUnschedulablePodTimeoutSecondsAnnotation])
	if err != nil {
		patience = 300
	}
	switch {
	case pod.Spec.NodeName == "" && time.Since(pod.CreationTimestamp.Time) > time.Duration(patience)*time.Second:
		m.Status.Phase = v1.MigrationFailed // with no condition or message
	case pod.Status.Phase != corev1.PodRunning:
	case m.Status.Phase == v1.MigrationScheduling:
		m.Status.Phase = v1.MigrationScheduled
	default:
		m.Status.Phase = v1.MigrationPreparingTarget
		vmi.Status.MigrationState = &v1.VirtualMachineInstanceMigrationState{
			MigrationUID: m.UID, Mode: v1.MigrationPreCopy,
			SourceNode: vmi.Status.NodeName, SourcePod: currentPod(vmi), TargetNode: pod.Spec.NodeName, TargetPod: pod.Name,
		}
		return s.store.Update(ctx, vmi)
	}
	return nil
}

// transfer ends the migration on the instance. The migration's phase follows in the next step.
func (s *simulator) transfer(ctx context.Context, m *migration, vmi *virt.VMI) error {
	vm, err := s.store.VM(ctx, client.ObjectKeyFromObject(vmi))
	if err != nil || held(m, vm, MigrationDelay) {
		return err
	}
	state := vmi.Status.MigrationState
	state.Completed, state.EndTimestamp = true, new(metav1.Now())
	if vm != nil && vm.Annotations[MigrationFails] != "" {
		state.Failed, state.FailureReason = true, vm.Annotations[MigrationFails]
		return s.store.Update(ctx, vmi)
	}
	var pod corev1.Pod
	if err := s.Client.Get(ctx, beside(m, state.TargetPod), &pod); err != nil {
		return err
	}
	vmi.Status.NodeName, vmi.Labels[v1.NodeNameLabel] = state.TargetNode, state.TargetNode
	vmi.Status.ActivePods = map[types.UID]string{pod.UID: state.TargetNode}
	lifecycle.FinishMigration(vmi)
	// The new pod's readiness gate opens a moment later.
	vmi.SetCondition(v1.VirtualMachineInstanceReady, corev1.ConditionFalse, "ReadinessGatesNotReady", "")
	return s.store.Update(ctx, vmi)
}

func (s *simulator) abort(ctx context.Context, m *migration, vmi *virt.VMI) error {
	state := stateOf(m, vmi)
	switch {
	case setMigrationCondition(m, v1.VirtualMachineInstanceMigrationAbortRequested):
	case state == nil:
		m.Status.Phase = v1.MigrationFailed
	default:
		state.AbortRequested, state.AbortStatus = true, v1.MigrationAbortSucceeded
		state.Completed, state.Failed, state.EndTimestamp = true, true, new(metav1.Now())
		return s.store.Update(ctx, vmi)
	}
	return nil
}

// removeSparePod deletes whichever pod the guest is not in. KubeVirt leaves it, finished.
func (s *simulator) removeSparePod(ctx context.Context, m *migration) error {
	spare := targetPodName(m)
	if m.Status.Phase == v1.MigrationSucceeded && m.Status.MigrationState != nil {
		spare = m.Status.MigrationState.SourcePod
	}
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: m.Namespace, Name: spare}}
	return client.IgnoreNotFound(s.Live.Delete(ctx, pod, client.GracePeriodSeconds(0)))
}

// currentPod names the pod that the guest is in.
func currentPod(vmi *virt.VMI) string {
	switch last := vmi.Status.MigrationState; {
	case last == nil:
		return lifecycle.LauncherPod(vmi).Name
	case last.Completed && !last.Failed:
		return last.TargetPod
	default:
		return last.SourcePod
	}
}

// setMigrationCondition reports whether the condition is new.
func setMigrationCondition(m *migration, kind v1.VirtualMachineInstanceMigrationConditionType) bool {
	for _, condition := range m.Status.Conditions {
		if condition.Type == kind {
			return false
		}
	}
	m.Status.Conditions = append(m.Status.Conditions, v1.VirtualMachineInstanceMigrationCondition{Type: kind, Status: corev1.ConditionTrue})
	return true
}
