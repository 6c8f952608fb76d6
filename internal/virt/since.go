package virt

import (
	"slices"
	"strings"
)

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
