package lifecycle

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	v1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/tests/sandbox/client"
	"virtgo.kubevirt/tests/sandbox/virtsim/virt"
)

const (
	ready        = v1.VirtualMachineInstanceReady
	synchronized = v1.VirtualMachineInstanceSynchronized

	pvcNotFound     = "FailedPvcNotFound"
	guestNotRunning = v1.GuestNotRunningReason
	podNotExists    = v1.PodNotExistsReason
	podTerminating  = v1.PodTerminatingReason
	gatesNotReady   = "ReadinessGatesNotReady"
	probeNotReady   = "ContainersNotReady"
)

var notReadyMessages = map[string]string{
	guestNotRunning: "Guest VM is not reported as running",
	podNotExists:    "virt-launcher pod has not yet been scheduled",
	podTerminating:  "virt-launcher pod is terminating",
	gatesNotReady:   `corresponding condition of pod readiness gate "kubevirt.io/virtual-machine-unpaused" is not "True", but False`,
	probeNotReady:   "containers with unready status: [compute]",
}

func (p *pass) notReady(reason string) {
	p.vmi.SetCondition(ready, corev1.ConditionFalse, reason, notReadyMessages[reason])
}

// stepVMI edits the VMI by one step of its life.
func (p *pass) stepVMI(ctx context.Context) error {
	vmi := p.vmi
	pod, err := p.launcher(ctx)
	if err != nil {
		return err
	}
	volumes, err := p.storageOf(ctx, vmi.Namespace, vmi.Spec.Volumes)
	if err != nil {
		return err
	}
	switch {
	case vmi.IsFinal():
		return p.cleanUp(ctx, pod)
	case vmi.DeletionTimestamp != nil:
		return p.shutDown(ctx, pod)
	case vmi.IsUnprocessed():
		return p.launch(ctx, pod, volumes)
	case pod == nil:
		vmi.SetPhase(v1.Failed)
	case vmi.IsScheduling():
		p.followPod(pod)
	case vmi.IsScheduled():
		p.boot(pod, volumes)
	default:
		return p.runGuest(ctx, pod, volumes)
	}
	return nil
}

// launch creates the launcher pod once the volumes allow it.
func (p *pass) launch(ctx context.Context, pod *corev1.Pod, volumes []storage) error {
	vmi := p.vmi
	volumes = slices.DeleteFunc(volumes, func(s storage) bool { return virt.Hotpluggable(s.volume) })
	if i := slices.IndexFunc(volumes, func(s storage) bool { return s.claim == nil && s.dataVolume == nil }); i >= 0 {
		message := fmt.Sprintf("PVC %s/%s does not exist, waiting for it to appear", vmi.Namespace, volumes[i].name)
		p.notReady(podNotExists)
		vmi.SetCondition(synchronized, corev1.ConditionFalse, pvcNotFound, message)
		vmi.SetCondition(podScheduled, corev1.ConditionFalse, corev1.PodReasonUnschedulable, message)
		return nil
	}
	filled := !slices.ContainsFunc(volumes, func(s storage) bool { return !s.filled() })
	if !filled {
		vmi.SetCondition(v1.VirtualMachineInstanceDataVolumesReady, corev1.ConditionFalse, "NotAllDVsReady", "Not all of the VMI's DVs are ready")
	} else if slices.ContainsFunc(volumes, func(s storage) bool { return s.dataVolume != nil }) {
		vmi.SetCondition(v1.VirtualMachineInstanceDataVolumesReady, corev1.ConditionTrue, "AllDVsReady", "All of the VMI's DVs are bound and ready")
	}
	// A parked DataVolume is filled only when a pod uses it.
	if pod == nil && !slices.ContainsFunc(volumes, func(s storage) bool { return !s.filled() && !s.parked() }) {
		pod = LauncherPod(vmi)
		if err := client.IgnoreAlreadyExists(p.Live.Create(ctx, pod)); err != nil {
			p.events.Eventf(vmi.Raw, corev1.EventTypeWarning, "FailedCreate", "Error creating pod: %v", err)
			p.notReady(podNotExists)
			vmi.SetCondition(synchronized, corev1.ConditionFalse, "FailedCreate", "failed to create virtual machine pod: "+err.Error())
			p.retry()
			return nil
		}
	}
	vmi.RemoveCondition(synchronized)
	if !filled {
		p.notReady(podNotExists)
		vmi.RemoveCondition(podScheduled)
		if pod != nil {
			vmi.SetCondition(v1.VirtualMachineInstanceProvisioning, corev1.ConditionTrue, "", "")
			p.copyUnschedulable(pod)
		}
		return nil
	}
	vmi.RemoveCondition(v1.VirtualMachineInstanceProvisioning)
	p.notReady(guestNotRunning)
	vmi.SetPhase(v1.Scheduling)
	return nil
}

func (p *pass) copyUnschedulable(pod *corev1.Pod) {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse {
			p.vmi.SetCondition(podScheduled, c.Status, c.Reason, c.Message)
		}
	}
}

func (p *pass) followPod(pod *corev1.Pod) {
	vmi := p.vmi
	if pod.Spec.NodeName == "" {
		p.copyUnschedulable(pod)
		return
	}
	vmi.RemoveCondition(podScheduled)
	vmi.Status.ActivePods = map[types.UID]string{pod.UID: pod.Spec.NodeName}
	for _, container := range pod.Status.ContainerStatuses {
		if waiting := container.State.Waiting; waiting != nil && waiting.Message != "" {
			vmi.SetCondition(synchronized, corev1.ConditionFalse, waiting.Reason, waiting.Message)
			return
		}
	}
	if pod.Status.Phase == corev1.PodRunning {
		vmi.RemoveCondition(synchronized)
		vmi.SetPhase(v1.Scheduled)
		vmi.Status.NodeName, vmi.Status.QOSClass = pod.Spec.NodeName, &pod.Status.QOSClass
		vmi.Status.LauncherContainerImageVersion = launcherImage
		metav1.SetMetaDataLabel(&vmi.ObjectMeta, v1.NodeNameLabel, pod.Spec.NodeName)
	}
}

func (p *pass) shutDown(ctx context.Context, pod *corev1.Pod) error {
	vmi := p.vmi
	switch {
	case pod == nil || pod.Spec.NodeName == "":
		p.notReady(podNotExists)
		vmi.SetPhase(v1.Failed)
		if vmi.Condition(synchronized).Reason == pvcNotFound {
			vmi.RemoveCondition(synchronized)
		}
	case !vmi.IsRunning():
		p.notReady(podTerminating)
		vmi.SetPhase(v1.Failed)
	case vmi.Condition(ready).Reason != podTerminating:
		p.notReady(podTerminating)
	default:
		delay := virt.Delay(p.knob(virt.StopDelay))
		if grace := vmi.Spec.TerminationGracePeriodSeconds; grace != nil {
			delay = min(delay, time.Duration(*grace)*time.Second)
		}
		var namespace corev1.Namespace
		if err := p.GetFresh(ctx, client.ObjectKey{Name: vmi.Namespace}, &namespace); err != nil {
			return err
		}
		if !p.waited(virt.StopDelay, delay) && namespace.DeletionTimestamp == nil {
			p.wakeIn(time.Second) // Namespaces are not watched.
			return nil
		}
		vmi.SetPhase(v1.Succeeded)
		p.events.Event(vmi.Raw, corev1.EventTypeNormal, "Stopped", "The VirtualMachineInstance was shut down.")
	}
	return nil
}

// cleanUp removes a finished VMI's pod, then its finalizers. The VM has seen it finished by now.
func (p *pass) cleanUp(ctx context.Context, pod *corev1.Pod) error {
	vmi := p.vmi
	client.RemoveFinalizer(vmi, v1.VirtualMachineControllerFinalizer)
	vmi.RemoveCondition(synchronized)
	vmi.RemoveCondition(v1.VirtualMachineInstanceAgentConnected)
	switch {
	case vmi.Is(ready) && vmi.DeletionTimestamp == nil:
		p.notReady(guestNotRunning)
	case pod != nil && pod.Spec.NodeName != "" && vmi.Condition(ready).Reason != podTerminating:
		p.notReady(podTerminating)
	case pod != nil:
		return client.IgnoreNotFound(p.Live.Delete(ctx, pod, client.GracePeriodSeconds(0)))
	default:
		client.RemoveFinalizer(vmi, virt.VMIFinalizer)
	}
	return nil
}
