package lifecycle

import (
	"cmp"
	"context"
	"crypto/sha1"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	v1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/tests/sandbox/client"
	"virtgo.kubevirt/tests/sandbox/reconcile"
	"virtgo.kubevirt/tests/sandbox/virtsim/virt"
)

const (
	launcherImage  = "registry.example/virt-launcher:v1.9.0"
	memoryOverhead = 268 << 20
)

// LauncherPod is the pod that a VMI runs in. Of several that a VMI controls, the
// one on its status.nodeName counts, so a migration adds one and then moves that name.
func LauncherPod(vmi *virt.VMI) *corev1.Pod {
	hostname, _, _ := strings.Cut(vmi.Name[:min(len(vmi.Name), validation.LabelValueMaxLength)], ".")
	id := vmi.Name
	if len(id) > validation.LabelValueMaxLength {
		sum := sha1.Sum([]byte(id))
		id = fmt.Sprintf("%s-%x", id[:54], sum[:4])
	}
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name: "virt-launcher-" + id + "-" + string(vmi.UID[:5]), Namespace: vmi.Namespace,
			Labels: labels.Merge(vmi.Labels, labels.Set{
				v1.AppLabel: "virt-launcher", v1.CreatedByLabel: string(vmi.UID),
				v1.VirtualMachineNameLabel: cmp.Or(vmi.Spec.Hostname, strings.TrimRight(hostname, "-")), "vmi.kubevirt.io/id": id,
			}),
			Annotations:     map[string]string{v1.DomainAnnotation: vmi.Name},
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(vmi, v1.VirtualMachineInstanceGroupVersionKind)},
		},
		Spec: corev1.PodSpec{
			RestartPolicy: corev1.RestartPolicyNever,
			NodeSelector:  vmi.Spec.NodeSelector, Affinity: vmi.Spec.Affinity, Tolerations: vmi.Spec.Tolerations,
			Containers: []corev1.Container{{Name: "compute", Image: launcherImage, Resources: launcherResources(&vmi.Spec.Domain)}},
		},
	}
	for _, volume := range vmi.Spec.Volumes {
		if volume.ContainerDisk != nil {
			pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{
				Name: "volume" + volume.Name, Image: volume.ContainerDisk.Image,
				Resources: corev1.ResourceRequirements{Requests: requests(1, 1_000_000)},
			})
		}
		pod.Spec.Volumes = append(pod.Spec.Volumes, podVolumes(volume)...)
	}
	addGuestAccess(pod, vmi)
	return pod
}

func launcherResources(domain *v1.DomainSpec) corev1.ResourceRequirements {
	milliCPU := 100 * int64(max(domain.CPU.Sockets, 1)*max(domain.CPU.Cores, 1)*max(domain.CPU.Threads, 1))
	if cpu, given := domain.Resources.Requests[corev1.ResourceCPU]; given {
		milliCPU = cpu.MilliValue()
	}
	memory, given := domain.Resources.Requests[corev1.ResourceMemory]
	if !given {
		memory = *domain.Memory.Guest
	}
	return corev1.ResourceRequirements{Requests: requests(milliCPU, memory.Value()+memoryOverhead)}
}

func requests(milliCPU, bytes int64) corev1.ResourceList {
	return corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewMilliQuantity(milliCPU, resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(bytes, resource.BinarySI),
	}
}

// podVolumes are the claims, Secrets and ConfigMaps that a volume needs before the pod can start.
func podVolumes(volume v1.Volume) []corev1.Volume {
	var mounts []corev1.Volume
	mount := func(suffix string, source corev1.VolumeSource) {
		mounts = append(mounts, corev1.Volume{Name: volume.Name + suffix, VolumeSource: source})
	}
	mountSecret := func(suffix string, secret *corev1.LocalObjectReference) {
		if secret != nil {
			mount(suffix, corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: secret.Name}})
		}
	}
	switch claim := virt.ClaimName(volume); {
	case claim != "" && !virt.Hotpluggable(volume):
		mount("", corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim}})
	case volume.Secret != nil:
		mount("", corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: volume.Secret.SecretName, Optional: volume.Secret.Optional}})
	case volume.ConfigMap != nil:
		mount("", corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{
			LocalObjectReference: volume.ConfigMap.LocalObjectReference, Optional: volume.ConfigMap.Optional,
		}})
	case volume.CloudInitNoCloud != nil:
		mountSecret("-udata", volume.CloudInitNoCloud.UserDataSecretRef)
		mountSecret("-ndata", volume.CloudInitNoCloud.NetworkDataSecretRef)
	case volume.CloudInitConfigDrive != nil:
		mountSecret("-udata", volume.CloudInitConfigDrive.UserDataSecretRef)
		mountSecret("-ndata", volume.CloudInitConfigDrive.NetworkDataSecretRef)
	}
	return mounts
}

// launcher returns the VMI's pod, or nil.
func (p *pass) launcher(ctx context.Context) (*corev1.Pod, error) {
	var pods corev1.PodList
	uid, namespace := string(p.vmi.UID), client.InNamespace(p.vmi.Namespace)
	err := p.Client.List(ctx, &pods, namespace, client.MatchingFields{byVMI: uid})
	if err == nil && len(pods.Items) == 0 && !p.vmi.IsUnprocessed() && !p.vmi.IsFinal() {
		// The cache may be behind, and a missing pod fails the VMI.
		err = p.Live.List(ctx, &pods, namespace, client.MatchingLabels{v1.CreatedByLabel: uid})
	}
	if err != nil || len(pods.Items) == 0 {
		return nil, err
	}
	current := slices.IndexFunc(pods.Items, func(pod corev1.Pod) bool { return pod.Spec.NodeName == p.vmi.Status.NodeName })
	return &pods.Items[max(current, 0)], nil
}

func launcherOwner(_ context.Context, pod client.Object) []reconcile.Request {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil || owner.Kind != v1.VirtualMachineInstanceGroupVersionKind.Kind {
		return nil
	}
	return []reconcile.Request{{NamespacedName: client.ObjectKey{Namespace: pod.GetNamespace(), Name: owner.Name}}}
}
