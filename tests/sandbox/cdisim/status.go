package cdisim

import (
	"context"
	"fmt"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	cdiv1 "kubevirt.io/containerized-data-importer-api/pkg/apis/core/v1beta1"

	"virtgo.kubevirt/tests/sandbox/client"
)

const (
	reasonClaimNotValid = "ErrClaimNotValid"
	reasonQuota         = "ErrExceededQuota"
	reasonCompleted     = "Completed"
	reasonError         = "Error"
	reasonPending       = "Pending"
	reasonRunning       = "Pod is running"
	reasonScratch       = "Scratch space required"

	progressDone = "100.0%"
)

// statusFrom derives a DataVolume's status from its own claim.
func (s *simulator) statusFrom(ctx context.Context, volume *dataVolume, claim *corev1.PersistentVolumeClaim) *cdiv1.DataVolumeStatus {
	status := volume.Status.DeepCopy()
	status.ClaimName = claim.Name
	adopted := claim.Annotations[annCreatedFor] != string(volume.UID)
	status.Phase = cdiv1.Succeeded
	if !adopted {
		status.Phase = phaseOf(claim, bindsLate(s.class(ctx, claim.Spec.StorageClassName)), volume.Status.Phase)
	}
	switch {
	case status.Phase == cdiv1.Succeeded && !adopted && volume.verb() != verbUpload:
		status.Progress = progressDone
	case has(claim, annProgress):
		status.Progress = cdiv1.DataVolumeProgress(claim.Annotations[annProgress])
	case status.Progress == "":
		status.Progress = "N/A"
	}
	if restarts, err := strconv.ParseInt(claim.Annotations[annPodRestarts], 10, 32); err == nil {
		status.RestartCount = int32(restarts)
	}
	setConditions(status, claim)
	return status
}

func phaseOf(claim *corev1.PersistentVolumeClaim, late bool, previous cdiv1.DataVolumePhase) cdiv1.DataVolumePhase {
	work, bound := verbOf(claim), claim.Status.Phase == corev1.ClaimBound
	switch {
	case claim.Status.Phase == corev1.ClaimLost || claim.Annotations[annFatalError] == yes:
		return cdiv1.Failed
	case filled(claim) || work == "" && bound:
		return cdiv1.Succeeded
	case !usesPopulator(claim) && !bound && late:
		return cdiv1.WaitForFirstConsumer
	case !usesPopulator(claim) && !bound:
		return cdiv1.Pending
	case !usesPopulator(claim) && work == verbImport && !has(claim, annImportPod):
		return cdiv1.PVCBound
	case !usesPopulator(claim):
		return workerPhase(claim)
	case late && !has(claim, annSelectedNode) && !has(claim, annBindNow):
		return cdiv1.PendingPopulation
	case claim.Annotations[annClonePhase] == clonePhaseHost:
		return cdiv1.CloneInProgress
	case claim.Annotations[annClonePhase] == clonePhaseSnapshot:
		return cdiv1.CloneFromSnapshotSourceInProgress
	case work == verbClone || has(claim, annRunning) || claim.Annotations[annPodSchedulable] == no:
		return workerPhase(claim)
	case previous == cdiv1.PendingPopulation:
		return previous
	}
	return cdiv1.Pending
}

func workerPhase(claim *corev1.PersistentVolumeClaim) cdiv1.DataVolumePhase {
	work := verbOf(claim)
	switch {
	case work == verbUpload && claim.Annotations[annPodReady] == yes:
		return cdiv1.UploadReady
	case work != verbUpload && claim.Annotations[annPodPhase] == string(corev1.PodRunning):
		return cdiv1.DataVolumePhase(work + "InProgress")
	}
	return cdiv1.DataVolumePhase(work + "Scheduled")
}

func statusWithoutClaim(volume *dataVolume, phase cdiv1.DataVolumePhase, reason, message string) *cdiv1.DataVolumeStatus {
	status := volume.Status.DeepCopy()
	status.Phase = phase
	setCondition(status, cdiv1.DataVolumeBound, false, reason, message)
	setCondition(status, cdiv1.DataVolumeReady, false, reason, message)
	setCondition(status, cdiv1.DataVolumeRunning, false, "", "")
	return status
}

func setConditions(status *cdiv1.DataVolumeStatus, claim *corev1.PersistentVolumeClaim) {
	notes := claim.Annotations
	switch echo := notes[annBound] == no; {
	case claim.Status.Phase == corev1.ClaimLost:
		setCondition(status, cdiv1.DataVolumeBound, false, "ClaimLost", "Claim Lost")
	case claim.Status.Phase == corev1.ClaimBound && echo:
		setCondition(status, cdiv1.DataVolumeBound, false, notes[annBound+".reason"], notes[annBound+".message"])
	case claim.Status.Phase == corev1.ClaimBound:
		setCondition(status, cdiv1.DataVolumeBound, true, "Bound", fmt.Sprintf("PVC %s Bound", claim.Name))
	case echo && has(claim, annPrime):
		setCondition(status, cdiv1.DataVolumeBound, false, reasonPending,
			fmt.Sprintf("target PVC %s Pending and [%s] : %s", claim.Name, notes[annPrime], notes[annBound+".message"]))
	case echo:
		setCondition(status, cdiv1.DataVolumeBound, false, reasonPending, fmt.Sprintf("target PVC %s Pending and %s", claim.Name, notes[annBound+".message"]))
	default:
		setCondition(status, cdiv1.DataVolumeBound, false, reasonPending, fmt.Sprintf("PVC %s Pending", claim.Name))
	}
	running := notes[annRunning] == yes
	if running && status.Phase != cdiv1.Succeeded {
		setCondition(status, cdiv1.DataVolumeReady, false, "TransferRunning", "")
	} else {
		setCondition(status, cdiv1.DataVolumeReady, status.Phase == cdiv1.Succeeded, "", "")
	}
	if notes[annPodSchedulable] == no {
		setCondition(status, cdiv1.DataVolumeRunning, false, "Unschedulable", "Importer pod cannot be scheduled")
	} else {
		setCondition(status, cdiv1.DataVolumeRunning, running, notes[annRunning+".reason"], notes[annRunning+".message"])
	}
}

func findCondition(status *cdiv1.DataVolumeStatus, kind cdiv1.DataVolumeConditionType) *cdiv1.DataVolumeCondition {
	for i := range status.Conditions {
		if status.Conditions[i].Type == kind {
			return &status.Conditions[i]
		}
	}
	return nil
}

func setCondition(status *cdiv1.DataVolumeStatus, kind cdiv1.DataVolumeConditionType, holds bool, reason, message string) {
	if findCondition(status, kind) == nil {
		status.Conditions = append(status.Conditions, cdiv1.DataVolumeCondition{Type: kind})
	}
	condition, value := findCondition(status, kind), corev1.ConditionFalse
	if holds {
		value = corev1.ConditionTrue
	}
	if condition.Status != value {
		condition.LastTransitionTime = metav1.Now()
	}
	if condition.Status != value || condition.Reason != reason || condition.Message != message {
		condition.Status, condition.Reason, condition.Message, condition.LastHeartbeatTime = value, reason, message, metav1.Now()
	}
}

// publish writes a status that differs from the stored one, and the events that go with the change.
func (s *simulator) publish(ctx context.Context, volume *dataVolume, status *cdiv1.DataVolumeStatus) error {
	if equality.Semantic.DeepEqual(&volume.Status, status) {
		return nil
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(status)
	if err != nil {
		return err
	}
	changed := volume.raw.DeepCopy()
	changed.Object["status"] = content
	if err := s.client.Status().Patch(ctx, changed, client.ChangesSince(volume.raw)); err != nil {
		return err
	}
	volume.raw = changed
	for _, kind := range []cdiv1.DataVolumeConditionType{cdiv1.DataVolumeReady, cdiv1.DataVolumeRunning} {
		before, now := findCondition(&volume.Status, kind), findCondition(status, kind)
		if now.Message == "" || before != nil && before.Message == now.Message {
			continue
		}
		switch now.Reason {
		case reasonCompleted, reasonScratch, "CloneScheduled":
		case "CloneWithoutSource":
			s.inform(ctx, changed, now.Reason, now.Message)
		default:
			s.warn(ctx, changed, now.Reason, now.Message)
		}
	}
	if status.Phase != volume.Status.Phase {
		s.announcePhase(ctx, volume, status.Phase)
	}
	return nil
}

func (v *dataVolume) cloning(state string) string {
	return fmt.Sprintf("Cloning from %s into %s/%s %s", v.origin, v.Namespace, v.Name, state)
}

func (s *simulator) announcePhase(ctx context.Context, volume *dataVolume, phase cdiv1.DataVolumePhase) {
	name, reason := volume.Name, string(phase)
	if phase == cdiv1.Failed {
		s.warn(ctx, volume.raw, "ImportFailed", "Failed to import into PVC "+name)
	}
	if phase == cdiv1.Succeeded {
		reason = string(volume.verb()) + reason
	}
	message, announced := map[string]string{
		"ImportScheduled":  "Import into " + name + " scheduled",
		"ImportInProgress": "Import into " + name + " in progress",
		"ImportSucceeded":  "Successfully imported into PVC " + name,
		"UploadScheduled":  "Upload into " + name + " scheduled",
		"UploadReady":      "Upload into " + name + " ready",
		"UploadSucceeded":  "Successfully uploaded into " + name,
		"CloneScheduled":   volume.cloning("scheduled"),
		"CloneInProgress":  volume.cloning("in progress"),
		"CloneSucceeded":   fmt.Sprintf("Successfully cloned from %s into %s/%s", volume.origin, volume.Namespace, name),
	}[reason]
	if announced {
		s.inform(ctx, volume.raw, reason, message)
	}
}
