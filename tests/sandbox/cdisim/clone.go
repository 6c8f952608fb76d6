package cdisim

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const (
	clonePhaseHost      = "HostClone"
	clonePhaseSnapshot  = "SnapshotClone"
	clonePhaseSucceeded = "Succeeded"

	messageCloned = "Clone Complete"
)

func (t *transfer) origin() cloneOrigin {
	namespace, name, _ := strings.Cut(t.request[annCloneRequest], "/")
	return cloneOrigin{snapshot: t.request[annSnapshotSource] == yes, namespace: namespace, name: name}
}

// runClone plays a host-assisted clone: a source pod sends to an upload server.
func (t *transfer) runClone(ctx context.Context) error {
	if err := inOrder(ctx, t.announceClone, t.awaitOrigin, t.createWorkClaim, t.startReceiver, t.awaitGrant, t.send); err != nil {
		return err
	}
	onWork := condition(annSourceRunning, true, reasonCompleted, messageCloned)
	onWork[annPodReady], onWork[annCloneOf] = no, yes
	if err := t.finish(ctx, messageCloned, onWork, fields{annClonePhase: clonePhaseSucceeded, annProgress: progressDone}); err != nil {
		return err
	}
	t.inform(ctx, t.work, "CloneSucceeded", messageCloned)
	return nil
}

func (t *transfer) announceClone(ctx context.Context) error {
	if usesPopulator(t.target) {
		return t.report(ctx, fields{annClonePhase: reasonPending, annCloneType: "copy"}, condition(annRunning, false, reasonPending, "Clone Pending"))
	}
	if !ownedByDataVolume(t.target) {
		return nil
	}
	const reason = "In tree storage class does not support snapshot/clone"
	t.warn(ctx, t.target, "NoPopulator", reason)
	return t.report(ctx, fields{annCloneFallback: reason, annCloneType: "copy"})
}

// awaitOrigin waits for an origin that is ready and fits the target.
func (t *transfer) awaitOrigin(ctx context.Context) error {
	for refused := false; ; {
		t.refresh(ctx, t.target)
		if origin, err := t.inspect(ctx, t.origin()); err == nil {
			needed := requested(origin)
			if isBlock(&t.target.Spec) && !isBlock(origin) {
				needed = int64(float64(needed) / (1 + filesystemOverhead))
			}
			if requested(&t.target.Spec) >= needed {
				return nil
			}
			if !refused {
				refused = true
				if err := t.refuseSmallTarget(ctx, needed); err != nil {
					return err
				}
			}
		}
		if err := pause(ctx, recheck); err != nil {
			return err
		}
	}
}

// refuseSmallTarget leaves nothing but an event on the direct path.
func (t *transfer) refuseSmallTarget(ctx context.Context, needed int64) error {
	message := "target resources requests storage size is smaller than the source"
	if !usesPopulator(t.target) {
		t.warn(ctx, t.target, "ErrIncompatiblePVC", message)
		return nil
	}
	message += fmt.Sprintf(" %d < %d", requested(&t.target.Spec), needed)
	t.warn(ctx, t.target, "ErrIncompatiblePVC", message)
	t.warn(ctx, t.target, "CloneValidationFailed", "The clone doesn't meet the validation requirements")
	return t.report(ctx, fields{annCloneError: message, annClonePhase: reasonError}, condition(annRunning, false, reasonError, message))
}

func (t *transfer) startReceiver(ctx context.Context) error {
	if usesPopulator(t.target) {
		changes := condition(annRunning, true, "Populator is running", "")
		changes[annClonePhase] = clonePhaseHost
		if t.origin().snapshot {
			changes[annClonePhase] = clonePhaseSnapshot
		}
		if err := t.reportOnTarget(ctx, changes); err != nil {
			return err
		}
	}
	if err := inOrder(ctx, t.scheduleUploadServer, t.createContainer); err != nil {
		return err
	}
	return t.startContainer(ctx, fields{annPodReady: yes, annClonePod: t.senderName()})
}

func (t *transfer) senderName() string { return string(t.work.UID) + "-source-pod" }

// awaitGrant hangs without a word when a clone from another namespace has no valid token.
func (t *transfer) awaitGrant(ctx context.Context) error {
	origin := t.origin()
	grant, valid := t.signer.verify(t.target.Annotations[annLongCloneGrant], operationClone)
	if origin.namespace == t.target.Namespace || valid && grant.Namespace == origin.namespace && grant.Name == origin.name {
		return nil
	}
	<-ctx.Done()
	return ctx.Err()
}

func (t *transfer) send(ctx context.Context) error {
	origin := t.origin()
	if origin.snapshot {
		return t.copyData(ctx)
	}
	if err := t.awaitUnused(ctx, origin.namespace, origin.name, "CloneSourceInUse"); err != nil {
		return err
	}
	pod := workerPod(origin.namespace, t.senderName(), "cdi-clone-source", origin.name)
	pod.Spec.NodeName = t.worker.pod.Spec.NodeName
	pod.Spec.Volumes[0].PersistentVolumeClaim.ReadOnly = true
	sender, err := t.createPod(ctx, pod)
	if err != nil {
		return err
	}
	for {
		if err := sender.start(ctx); err != nil {
			return err
		}
		if err := t.report(ctx, sender.restartCount(), podPhase(corev1.PodRunning), condition(annSourceRunning, true, reasonRunning, "")); err != nil {
			return err
		}
		if crashes := t.behaves(Missing) || t.behaves(Flaky) && sender.restarts == 0; !crashes {
			return inOrder(ctx, t.copyData, t.flicker)
		}
		if err := t.crashSender(ctx, sender); err != nil {
			return err
		}
	}
}

// crashSender leaves the cause only in the source condition of the work claim.
func (t *transfer) crashSender(ctx context.Context, sender *worker) error {
	const message = "Error POSTing to upload server"
	if err := pause(ctx, 50*time.Millisecond); err != nil {
		return err
	}
	if err := sender.crash(ctx, message); err != nil {
		return err
	}
	if err := t.report(ctx, condition(annSourceRunning, true, reasonError, message)); err != nil {
		return err
	}
	return inOrder(ctx, t.flicker, sender.backOff, t.flicker)
}

// flicker shows CDI's clone and upload controllers disagreeing once the source pod has ended.
func (t *transfer) flicker(ctx context.Context) error {
	if err := t.report(ctx, fields{annRunning: no}); err != nil {
		return err
	}
	return t.report(ctx, fields{annRunning: yes})
}
