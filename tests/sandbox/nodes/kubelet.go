package nodes

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"virtgo.kubevirt/tests/sandbox/client"
)

const (
	pullBackOffAfter = 2 * time.Second
	retryMount       = time.Second
)

// run brings a placed pod's status up to date, and returns when it will next change by itself.
func (c *cluster) run(ctx context.Context, pod *corev1.Pod) (time.Duration, error) {
	before := pod.Status.DeepCopy()
	if pod.Status.StartTime == nil {
		pod.Status.StartTime = ptr.To(metav1.Now().Rfc3339Copy())
		n := c.addresses.Add(1)
		pod.Status.PodIP = fmt.Sprintf("10.244.%d.%d", n/250%250, n%250+2)
		pod.Status.PodIPs = []corev1.PodIP{{IP: pod.Status.PodIP}}
	}
	unmounted, err := c.missingMount(ctx, pod)
	if err != nil {
		return 0, err
	}
	var again time.Duration
	if unmounted != "" {
		c.kubeletEvents.Event(pod, corev1.EventTypeWarning, "FailedMount", unmounted)
		again = retryMount
	}
	pod.Status.Phase, pod.Status.ContainerStatuses = corev1.PodRunning, nil
	ready := corev1.PodCondition{Status: corev1.ConditionTrue}
	for _, container := range pod.Spec.Containers {
		status, changesIn := containerStatus(container, *pod.Status.StartTime, unmounted == "")
		if changesIn > 0 && (again == 0 || changesIn < again) {
			again = changesIn
		}
		if status.State.Waiting != nil {
			pod.Status.Phase = corev1.PodPending
		}
		if !status.Ready {
			ready = corev1.PodCondition{Status: corev1.ConditionFalse, Reason: "ContainersNotReady", Message: "containers with unready status: [" + container.Name + "]"}
		}
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, status)
	}
	if owner := metav1.GetControllerOf(pod); owner != nil && owner.Kind == "Job" && ready.Status == corev1.ConditionTrue {
		pod.Status.Phase = corev1.PodSucceeded
		ready = corev1.PodCondition{Status: corev1.ConditionFalse, Reason: "PodCompleted"}
	}
	for _, ready.Type = range []corev1.PodConditionType{corev1.ContainersReady, corev1.PodReady} {
		setCondition(pod, ready)
	}
	if equality.Semantic.DeepEqual(before, &pod.Status) {
		return again, nil
	}
	for _, status := range pod.Status.ContainerStatuses {
		if waiting := status.State.Waiting; waiting != nil && waiting.Message != "" {
			c.kubeletEvents.Event(pod, corev1.EventTypeWarning, "Failed", waiting.Message)
		}
	}
	return again, c.Client.Status().Update(ctx, pod)
}

func containerStatus(container corev1.Container, started metav1.Time, mounted bool) (status corev1.ContainerStatus, changesIn time.Duration) {
	status = corev1.ContainerStatus{Name: container.Name, Image: container.Image}
	age := time.Since(started.Time)
	switch {
	case !mounted:
		status.State.Waiting = &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}
	case strings.Contains(container.Image, "missing"):
		cause := fmt.Sprintf("failed to pull and unpack image %q: not found", container.Image)
		status.State.Waiting = &corev1.ContainerStateWaiting{Reason: "ErrImagePull", Message: cause}
		if changesIn = pullBackOffAfter - age; changesIn <= 0 {
			status.State.Waiting = &corev1.ContainerStateWaiting{
				Reason: "ImagePullBackOff", Message: fmt.Sprintf("Back-off pulling image %q: ErrImagePull: %s", container.Image, cause),
			}
		}
	default:
		status.State.Running = &corev1.ContainerStateRunning{StartedAt: started}
		if probe := container.ReadinessProbe; probe != nil {
			changesIn = time.Duration(probe.InitialDelaySeconds)*time.Second - age
		}
		status.Ready = changesIn <= 0
	}
	return status, changesIn
}

// missingMount describes a Secret or ConfigMap that keeps the pod from starting.
func (c *cluster) missingMount(ctx context.Context, pod *corev1.Pod) (string, error) {
	if slices.ContainsFunc(pod.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool { return s.State.Running != nil }) {
		return "", nil
	}
	for _, volume := range pod.Spec.Volumes {
		var source client.Object
		var kind, name string
		switch {
		case volume.Secret != nil && !ptr.Deref(volume.Secret.Optional, false):
			source, kind, name = &corev1.Secret{}, "secret", volume.Secret.SecretName
		case volume.ConfigMap != nil && !ptr.Deref(volume.ConfigMap.Optional, false):
			source, kind, name = &corev1.ConfigMap{}, "configmap", volume.ConfigMap.Name
		default:
			continue
		}
		if err := c.Live.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: name}, source); apierrors.IsNotFound(err) {
			return fmt.Sprintf("MountVolume.SetUp failed for volume %q : %s %q not found", volume.Name, kind, name), nil
		} else if err != nil {
			return "", err
		}
	}
	return "", nil
}
