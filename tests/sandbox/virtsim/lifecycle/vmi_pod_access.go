package lifecycle

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"virtgo.kubevirt/tests/sandbox/virtsim/virt"
)

// addGuestAccess gives a launcher pod the container that logs the serial console, and the Secrets of accessCredentials.
func addGuestAccess(pod *corev1.Pod, vmi *virt.VMI) {
	if devices := vmi.Spec.Domain.Devices; ptr.Deref(devices.AutoattachSerialConsole, true) && ptr.Deref(devices.LogSerialConsole, true) {
		pod.Spec.InitContainers = append(pod.Spec.InitContainers, corev1.Container{
			Name: "guest-console-log", Image: launcherImage, RestartPolicy: new(corev1.ContainerRestartPolicyAlways),
			Resources: corev1.ResourceRequirements{Requests: requests(0, 0)},
		})
	}
	for _, entry := range vmi.Spec.AccessCredentials {
		var name string
		switch {
		case entry.SSHPublicKey != nil && entry.SSHPublicKey.Source.Secret != nil:
			name = entry.SSHPublicKey.Source.Secret.SecretName
		case entry.UserPassword != nil && entry.UserPassword.Source.Secret != nil:
			name = entry.UserPassword.Source.Secret.SecretName
		default:
			continue
		}
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{
			Name: name + "-access-cred", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: name}},
		})
	}
}
