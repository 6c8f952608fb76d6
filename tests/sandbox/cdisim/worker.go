package cdisim

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"virtgo.kubevirt/tests/sandbox/client"
)

// workerNode runs the pods whose claim has not chosen a node.
const workerNode = "node1"

func workerPod(namespace, name, container, claim string) *corev1.Pod {
	quantities := func(cpu, memory string) corev1.ResourceList {
		return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory)}
	}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{"app": workerApp, cdiGroup: container}},
		Spec: corev1.PodSpec{
			RestartPolicy: corev1.RestartPolicyOnFailure,
			// No kubelet would confirm a graceful deletion.
			TerminationGracePeriodSeconds: ptr.To[int64](0),
			Containers: []corev1.Container{{
				Name: container, Image: container,
				Resources: corev1.ResourceRequirements{Requests: quantities("100m", "60M"), Limits: quantities("750m", "600M")},
			}},
			Volumes: []corev1.Volume{{Name: "cdi-data-vol", VolumeSource: corev1.VolumeSource{
				PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim},
			}}},
		},
	}
}

// worker writes a pod's status as its kubelet would.
type worker struct {
	client   client.Client
	pod      *corev1.Pod
	restarts int32
	lastExit *corev1.ContainerStateTerminated
}

func (w *worker) enter(ctx context.Context, phase corev1.PodPhase, state corev1.ContainerState) error {
	container := w.pod.Spec.Containers[0]
	status := corev1.ContainerStatus{Name: container.Name, Image: container.Image, State: state, Ready: state.Running != nil, RestartCount: w.restarts}
	if state.Terminated == nil {
		status.LastTerminationState.Terminated = w.lastExit
	}
	w.pod.ResourceVersion = ""
	w.pod.Status.Phase, w.pod.Status.ContainerStatuses = phase, []corev1.ContainerStatus{status}
	return w.client.Status().Update(ctx, w.pod)
}

func (w *worker) wait(ctx context.Context, reason, message string) error {
	return w.enter(ctx, w.pod.Status.Phase, corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}})
}

func (w *worker) start(ctx context.Context) error {
	if w.lastExit != nil {
		w.restarts++
	}
	return w.enter(ctx, corev1.PodRunning, corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.Now()}})
}

func (w *worker) crash(ctx context.Context, message string) error {
	w.lastExit = &corev1.ContainerStateTerminated{ExitCode: 1, Reason: reasonError, Message: message, FinishedAt: metav1.Now()}
	return w.enter(ctx, corev1.PodRunning, corev1.ContainerState{Terminated: w.lastExit})
}

// backOff waits as the kubelet does between restarts, a hundred times faster.
func (w *worker) backOff(ctx context.Context) error {
	if err := w.wait(ctx, "CrashLoopBackOff", "back-off restarting failed container"); err != nil {
		return err
	}
	return pause(ctx, 100*time.Millisecond<<min(w.restarts, 5))
}

func (w *worker) complete(ctx context.Context, message string) error {
	exit := &corev1.ContainerStateTerminated{Reason: reasonCompleted, Message: fmt.Sprintf(`{"message":%q}`, message), FinishedAt: metav1.Now()}
	return w.enter(ctx, corev1.PodSucceeded, corev1.ContainerState{Terminated: exit})
}

func (w *worker) restartCount() fields { return fields{annPodRestarts: strconv.Itoa(int(w.restarts))} }

func podPhase(phase corev1.PodPhase) fields { return fields{annPodPhase: string(phase)} }

// createPod keeps trying while a quota forbids the pod.
func (t *transfer) createPod(ctx context.Context, pod *corev1.Pod) (*worker, error) {
	for {
		err := t.client.Create(ctx, pod)
		switch {
		case err == nil:
			t.pods = append(t.pods, pod)
			return &worker{client: t.client, pod: pod}, nil
		case apierrors.IsAlreadyExists(err):
			err = client.IgnoreNotFound(t.client.Delete(ctx, pod))
		case exceedsQuota(err):
			err = t.failToStart(ctx, pod.Name, reasonQuota)
		}
		if err == nil {
			err = pause(ctx, 2*recheck)
		}
		if err != nil {
			return nil, err
		}
	}
}

func (t *transfer) failToStart(ctx context.Context, pod, reason string) error {
	message := fmt.Sprintf("Error starting pod '%s': For more information, request access to cdi-deploy logs from your sysadmin", pod)
	t.warnOfWork(ctx, reason, message)
	return t.report(ctx, podPhase(corev1.PodFailed), condition(annRunning, false, reason, message))
}

// schedule creates the pod that writes the work claim, and returns once that claim is bound.
func (t *transfer) schedule(ctx context.Context, name, container string, pending fields) (err error) {
	node := cmp.Or(t.work.Annotations[annSelectedNode], workerNode)
	pod := workerPod(t.work.Namespace, name, container, t.work.Name)
	pod.OwnerReferences = ownedBy(t.work, corev1.SchemeGroupVersion.WithKind(kindClaim))
	if t.behaves(Unschedulable) {
		if err := t.stayUnscheduled(ctx, pod.DeepCopy(), pending); err != nil {
			return err
		}
	}
	pod.Spec.NodeName = node
	if t.worker, err = t.createPod(ctx, pod); err != nil {
		return err
	}
	placement := fields{}
	if t.work.Status.Phase != corev1.ClaimBound && bindsLate(t.class(ctx, t.work.Spec.StorageClassName)) {
		placement[annSelectedNode] = node
	}
	if err := t.report(ctx, podPhase(corev1.PodPending), pending, placement); err != nil {
		return err
	}
	return t.awaitBound(ctx, t.work)
}

func (t *transfer) stayUnscheduled(ctx context.Context, pod *corev1.Pod, pending fields) error {
	if _, err := t.createPod(ctx, pod); err != nil {
		return err
	}
	pod.Status.Conditions = []corev1.PodCondition{{
		Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable,
		Message: "0/2 nodes are available: 2 Insufficient memory.",
	}}
	if err := t.client.Status().Update(ctx, pod); err != nil {
		return err
	}
	if err := t.report(ctx, podPhase(corev1.PodPending), pending, fields{annPodSchedulable: no}); err != nil {
		return err
	}
	if err := t.holdWhile(ctx, Unschedulable); err != nil {
		return err
	}
	t.removePods(ctx)
	return t.report(ctx, fields{annPodSchedulable: yes})
}

func (t *transfer) containerWaits(ctx context.Context, reason, message string) error {
	if err := t.worker.wait(ctx, reason, message); err != nil {
		return err
	}
	return t.report(ctx, t.worker.restartCount(), condition(annRunning, false, reason, message))
}

func (t *transfer) createContainer(ctx context.Context) error {
	if t.behaves(NoPull) {
		if err := t.worker.wait(ctx, "ImagePullBackOff", "Back-off pulling image"); err != nil {
			return err
		}
		if err := t.report(ctx, condition(annRunning, false, "ImagePullFailed", "failed to pull image: "+t.worker.pod.Spec.Containers[0].Image)); err != nil {
			return err
		}
		if err := t.holdWhile(ctx, NoPull); err != nil {
			return err
		}
	}
	return t.containerWaits(ctx, "ContainerCreating", "")
}

// startContainer erases the last error, as each real restart does.
func (t *transfer) startContainer(ctx context.Context, more ...fields) error {
	if err := t.worker.start(ctx); err != nil {
		return err
	}
	return t.report(ctx, append(more, podPhase(corev1.PodRunning), t.worker.restartCount(), condition(annRunning, true, reasonRunning, ""))...)
}

// finish ends the pod and marks the claim as filled. A populator adds onTarget to the target.
func (t *transfer) finish(ctx context.Context, message string, onWork, onTarget fields) error {
	if err := t.worker.complete(ctx, message); err != nil {
		return err
	}
	t.removePods(ctx)
	return t.reportBoth(ctx, onTarget, onWork, podPhase(corev1.PodSucceeded), condition(annRunning, false, reasonCompleted, message))
}

// createScratch makes the scratch claim, which goes when its pod goes.
func (t *transfer) createScratch(ctx context.Context) error {
	scratch := &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: t.work.Namespace, Name: t.work.Name + "-scratch", Labels: cdiLabels(),
			OwnerReferences: ownedBy(t.worker.pod, corev1.SchemeGroupVersion.WithKind("Pod")),
		},
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}, StorageClassName: t.work.Spec.StorageClassName,
			Resources: corev1.VolumeResourceRequirements{Requests: storageOf(roundUpToMebibyte(requested(&t.work.Spec)))},
		},
	}
	if has(t.work, annSelectedNode) {
		scratch.Annotations = map[string]string{annSelectedNode: t.work.Annotations[annSelectedNode]}
	}
	return client.IgnoreAlreadyExists(t.client.Create(ctx, scratch))
}

func (t *transfer) removePods(ctx context.Context) {
	for _, pod := range t.pods {
		_ = t.client.Delete(ctx, pod, client.Preconditions{UID: &pod.UID}) // It may have gone with its claim.
	}
	t.pods = nil
}
