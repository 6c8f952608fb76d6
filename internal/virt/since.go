package virt

import (
	"slices"
	"strings"
)

// AdviceOnMissingAPIs says what to check, by the API version or the end of the group's name that a cluster does not serve.
func AdviceOnMissingAPIs() map[string]string {
	const installed = "check that KubeVirt is installed and "
	return map[string]string{
		"kubevirt.io":                  installed + "has this API version",
		"cdi.kubevirt.io":              "check that CDI (the Containerized Data Importer) is installed",
		"clone.kubevirt.io/v1beta1":    installed + "is 1.5 or newer; older ones have v1alpha1",
		"pool.kubevirt.io/v1beta1":     installed + "is 1.7 or newer; older ones have v1alpha1",
		"backup.kubevirt.io":           installed + "is 1.8 or newer",
		"template.kubevirt.io":         installed + "is 1.8 or newer, with the feature gate Template",
		"template.kubevirt.io/v1beta1": installed + "is 1.9 or newer, with the feature gate Template; 1.8 has v1alpha1",
		"export.kubevirt.io/v1":        installed + "is 1.9 or newer; older ones have v1beta1",
		"plugin.kubevirt.io":           installed + "is 1.9 or newer",
	}
}

// fieldsSince lists, by the version that added them, the ends of the paths of fields that KubeVirt 1.4 lacks.
func fieldsSince() [][2]string {
	return [][2]string{
		{"1.9", "interfaces.portRanges networks.resourceClaim template.spec.serviceAccountName"},
		{"1.8", "spec.volumeNamePolicy interfaces.passtBinding tlbflush.direct tlbflush.extended memory.reservedOverhead domain.rebootPolicy " +
			"spec.utilityVolumes volumes.containerPath"},
		{"1.7", "custom.discardGranularity disks.changedBlockTracking launchSecurity.snp launchSecurity.tdx spec.priority spec.volumeOwnershipPolicy"},
		{"1.6", "spec.patches gpus.claimName gpus.requestName hostDevices.claimName hostDevices.requestName devices.panicDevices tpm.enabled " +
			"devices.video watchdog.diag288 acpi.msdmNameRef spec.resourceClaims spec.addedNodeSelector spec.receive spec.sendTo " +
			"spec.volumeRestoreOverrides spec.volumeRestorePolicy"},
		{"1.5", "domain.ioThreads spec.targetReadinessPolicy"},
	}
}

// Needs names the oldest version of KubeVirt that has these fields, or returns "" if none of them is known to be new.
// A path is as the cluster gives it: spec.template.spec.domain.devices.disks[0].changedBlockTracking.
func Needs(paths ...string) string {
	for _, added := range fieldsSince() {
		for end := range strings.FieldsSeq(added[1]) {
			if slices.ContainsFunc(paths, func(path string) bool { return strings.HasSuffix("."+withoutIndexes(path), "."+end) }) {
				return "it needs KubeVirt " + added[0] + " or newer"
			}
		}
	}
	return ""
}

func withoutIndexes(path string) string {
	steps := strings.Split(path, ".")
	for i, step := range steps {
		steps[i], _, _ = strings.Cut(step, "[")
	}
	return strings.Join(steps, ".")
}
