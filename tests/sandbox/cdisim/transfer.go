package cdisim

import (
	"context"
	"log/slog"
	"maps"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"virtgo.kubevirt/tests/sandbox/client"
	"virtgo.kubevirt/tests/sandbox/reconcile"
)

// transfer fills one claim. It plays CDI's claim controllers and the kubelet as one script,
// so that every state, the misleading ones too, appears in the same order on any machine.
type transfer struct {
	*simulator
	// target is the user's claim. work is the one that the pod writes: the target, or a populator's temporary claim.
	target, work *corev1.PersistentVolumeClaim
	// request holds the annotations that describe the source.
	request map[string]string
	worker  *worker
	pods    []*corev1.Pod
}

// transferHandle outlives its transfer, so that a stale cache cannot start a second one.
type transferHandle struct {
	claim types.UID
	stop  context.CancelFunc
}

func (s *simulator) reconcileTransfer(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	claim, err := readClaim(ctx, s.cache, request.Namespace, request.Name)
	gone := err != nil || claim.DeletionTimestamp != nil
	if handle, found := s.transfers.find(request.NamespacedName); found {
		if !gone && handle.claim == claim.UID {
			return reconcile.Result{}, nil
		}
		handle.stop()
		s.transfers.remove(request.NamespacedName)
	}
	if gone || !s.readyToFill(ctx, claim) {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	handle := s.transfers.obtain(request.NamespacedName)
	handle.claim = claim.UID
	ctx, handle.stop = context.WithCancel(ctx)
	go s.fill(ctx, claim)
	return reconcile.Result{}, nil
}

func (s *simulator) readyToFill(ctx context.Context, claim *corev1.PersistentVolumeClaim) bool {
	bound := claim.Status.Phase == corev1.ClaimBound
	switch {
	case verbOf(claim) == "" || filled(claim) || has(claim, annPopulatorKind) || has(claim, annPopulatedFor) || has(claim, annFatalError):
		return false
	case !usesPopulator(claim):
		return bound || has(claim, annBindNow)
	}
	class := s.class(ctx, claim.Spec.StorageClassName)
	return class != nil && claim.Spec.VolumeName == "" && (!bindsLate(class) || has(claim, annSelectedNode) || has(claim, annBindNow))
}

// fill starts over after any error, as CDI does when someone deletes its pod.
func (s *simulator) fill(ctx context.Context, claim *corev1.PersistentVolumeClaim) {
	for {
		attempt := &transfer{simulator: s, target: claim, work: claim, request: claim.Annotations}
		err := attempt.run(ctx)
		attempt.removePods(context.WithoutCancel(ctx))
		if err == nil || pause(ctx, recheck) != nil {
			return
		}
		slog.DebugContext(ctx, "starting a transfer again", "cause", err.Error())
	}
}

func (t *transfer) run(ctx context.Context) error {
	work := map[verb]func(context.Context) error{verbImport: t.runImport, verbUpload: t.runUpload, verbClone: t.runClone}[verbOf(t.target)]
	if !usesPopulator(t.target) {
		if filled(t.target) {
			return nil
		}
		return inOrder(ctx, t.settle, t.awaitSoleUse, work)
	}
	if filled(t.target) {
		return t.handOver(ctx)
	}
	if err := inOrder(ctx, t.settle, t.awaitSource, work); err != nil || !filled(t.target) {
		return err
	}
	return t.handOver(ctx)
}

func (t *transfer) behaves(word string) bool {
	return behaves(t.target, word) || strings.Contains(t.request[annImportEndpoint], word)
}

// awaitSoleUse holds the work back while another pod has the claim. The pod that caused a late binding does not count.
func (t *transfer) awaitSoleUse(ctx context.Context) error {
	if has(t.target, annSelectedNode) {
		return nil
	}
	reason := "UploadTargetInUse"
	if verbOf(t.target) == verbImport {
		reason = "ImportTargetInUse"
	}
	return t.awaitUnused(ctx, t.target.Namespace, t.target.Name, reason)
}

func (t *transfer) awaitUnused(ctx context.Context, namespace, claim, reason string) error {
	var warned time.Time
	return await(ctx, func() bool {
		pod, inUse := t.consumer(ctx, namespace, claim)
		if inUse && time.Since(warned) > 2*time.Second {
			warned = time.Now()
			t.warn(ctx, t.target, reason, inUseMessage(pod, claim))
		}
		return !inUse
	})
}

func inUseMessage(pod *corev1.Pod, claim string) string {
	return "pod " + pod.Namespace + "/" + pod.Name + " using PersistentVolumeClaim " + claim
}

// report annotates the work claim, copies what a populator would to the target, and lets the DataVolume follow.
func (t *transfer) report(ctx context.Context, groups ...fields) error {
	return t.reportBoth(ctx, nil, groups...)
}

func (t *transfer) reportBoth(ctx context.Context, onTarget fields, groups ...fields) error {
	changes := fields{}
	for _, group := range groups {
		maps.Copy(changes, group)
	}
	if t.work != t.target {
		if err := t.annotate(ctx, t.work, changes); err != nil {
			return err
		}
		maps.DeleteFunc(changes, func(key string, _ any) bool { return !copiedToTarget(verbOf(t.target), key) })
		maps.Copy(changes, onTarget)
	}
	return t.reportOnTarget(ctx, changes)
}

func (t *transfer) reportOnTarget(ctx context.Context, changes fields) error {
	if len(changes) == 0 {
		return nil
	}
	if err := t.annotate(ctx, t.target, changes); err != nil {
		return err
	}
	if err := t.settle(ctx); err != nil || !t.behaves(Noisy) {
		return err
	}
	return pause(ctx, durationKnob(t.target, Duration, 100*time.Millisecond))
}

// settle waits until the DataVolume's status reflects the target. It gives up on one that is being deleted.
func (t *transfer) settle(ctx context.Context) error {
	deadline := time.Now().Add(5 * time.Second)
	return await(ctx, func() bool {
		memory, found := t.volumes.find(client.ObjectKeyFromObject(t.target))
		return !ownedByDataVolume(t.target) || found && memory.mirrored.Load() >= revision(t.target) || time.Now().After(deadline)
	})
}

// warnOfWork puts a warning on the work claim and, as a populator does, a copy on the target.
func (t *transfer) warnOfWork(ctx context.Context, reason, message string) {
	t.warn(ctx, t.work, reason, message)
	if t.work != t.target {
		t.warn(ctx, t.target, reason, "["+t.work.Name+"] : "+message)
	}
}

func (t *transfer) refresh(ctx context.Context, claim *corev1.PersistentVolumeClaim) {
	cached, err := readClaim(ctx, t.cache, claim.Namespace, claim.Name)
	if err == nil && cached.UID == claim.UID && revision(cached) > revision(claim) {
		*claim = *cached
	}
}

func (t *transfer) awaitBound(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	return await(ctx, func() bool {
		t.refresh(ctx, claim)
		return claim.Status.Phase == corev1.ClaimBound
	})
}

// copyData shows progress for as long as the transfer is meant to take.
func (t *transfer) copyData(ctx context.Context) error {
	if t.behaves(Slow) {
		total := durationKnob(t.target, Duration, 8*time.Second)
		for start := time.Now(); time.Since(start) < total; {
			percent := min(100*float64(time.Since(start))/float64(total), 99.99)
			if err := t.showProgress(ctx, percent); err != nil {
				return err
			}
			if err := pause(ctx, min(total/10, 500*time.Millisecond)); err != nil {
				return err
			}
		}
		return nil
	}
	if err := t.showProgress(ctx, 42.5); err != nil || !t.behaves(Stalled) {
		return err
	}
	return t.holdWhile(ctx, Stalled)
}

// holdWhile waits until the word has left the claim's Behavior annotation. In a URL it stays for good.
func (t *transfer) holdWhile(ctx context.Context, word string) error {
	return await(ctx, func() bool {
		t.refresh(ctx, t.target)
		return !t.behaves(word)
	})
}

func (t *transfer) showProgress(ctx context.Context, percent float64) error {
	progress := strconv.FormatFloat(percent, 'f', 2, 64) + "%"
	if usesPopulator(t.target) {
		return t.reportOnTarget(ctx, fields{annProgress: progress})
	}
	if !ownedByDataVolume(t.target) {
		return nil
	}
	volume := newObject(cdiKind(kindDataVolume), t.target.Namespace, metav1.GetControllerOf(t.target).Name)
	return t.client.Status().Patch(ctx, volume, mergePatch(fields{"status": fields{"progress": progress}}))
}

func condition(annotation string, holds bool, reason, message string) fields {
	return fields{annotation: strconv.FormatBool(holds), annotation + ".reason": reason, annotation + ".message": message}
}

func withoutCondition(annotation string) fields {
	return fields{annotation: nil, annotation + ".reason": nil, annotation + ".message": nil}
}
