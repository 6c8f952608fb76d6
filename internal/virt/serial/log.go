package serial

import (
	"cmp"
	"errors"
	"slices"

	"virtgo.kubevirt/internal/kube/object"
)

// LogContainer is the container of a launcher pod whose log is the serial console.
const LogContainer = "guest-console-log"

// Attached fails for a VMI without a serial console.
func Attached(vmi object.Object) error {
	if vmi.Get("spec", "domain", "devices", "autoattachSerialConsole") == false {
		return errors.New("it has no serial console, because autoattachSerialConsole is false")
	}
	return nil
}

// Launchers selects the pods of a VMI.
func Launchers(vmi object.Object) object.Query {
	query := object.Pods.In(vmi.Namespace())
	query.LabelSelector = "kubevirt.io/created-by=" + vmi.UID()
	return query
}

// LogPod picks, of a VMI's pods, the one that logs its console now. Migrations leave others behind, also on the same node.
func LogPod(vmi object.Object, pods []object.Object) (object.Object, error) {
	if err := Attached(vmi); err != nil {
		return nil, err
	}
	if len(pods) == 0 {
		return nil, errors.New("it has no pod")
	}
	rank := func(pod object.Object) (points int) {
		if pod.String("spec", "nodeName") == vmi.String("status", "nodeName") {
			points += 2
		}
		if pod.String("status", "phase") == "Running" {
			points++
		}
		return points
	}
	pod := slices.MaxFunc(pods, func(a, b object.Object) int {
		return cmp.Or(rank(a)-rank(b), cmp.Compare(a.CreationTimestamp(), b.CreationTimestamp()))
	})
	// It is an init container from KubeVirt 1.6 on.
	containers := append(pod.Items("spec", "containers"), pod.Items("spec", "initContainers")...)
	if !slices.ContainsFunc(containers, func(container object.Object) bool { return container.String("name") == LogContainer }) {
		return nil, errors.New("its serial console is not logged; set spec.domain.devices.logSerialConsole to true, and restart the VM")
	}
	return pod, nil
}

// SecretNames lists the Secrets whose values a guest is given as it boots, and so may print.
func SecretNames(vmi object.Object) (names []string) {
	for _, volume := range vmi.Items("spec", "volumes") {
		names = append(names, volume.String("secret", "secretName"), volume.String("sysprep", "secret", "name"))
		for _, kind := range []string{"cloudInitNoCloud", "cloudInitConfigDrive"} {
			names = append(names, volume.String(kind, "secretRef", "name"), volume.String(kind, "networkDataSecretRef", "name"))
		}
	}
	for _, entry := range vmi.Items("spec", "accessCredentials") {
		names = append(names, entry.String("userPassword", "source", "secret", "secretName"))
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}
