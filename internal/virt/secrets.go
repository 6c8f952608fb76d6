package virt

import "virtgo.kubevirt/internal/kube/redact"

// SecretRules say where KubeVirt and CDI keep secrets.
func SecretRules() redact.Rules {
	const cdi = "cdi.kubevirt.io/storage."
	cloudInit := []string{"userData", "userDataBase64", "networkData", "networkDataBase64"}
	// A sysprep volume takes these from a ConfigMap, or from a Secret.
	answerFiles := []string{"autounattend.xml", "unattend.xml"}
	source := []string{"url", "extraHeaders"}
	return redact.Rules{
		SecretKeys: map[string][]string{
			"cloudInitNoCloud": cloudInit, "cloudInitConfigDrive": cloudInit,
			"data": answerFiles, "binaryData": answerFiles,
			"annotations": {"kubevirt.io/ignitiondata", cdi + "clone.token", cdi + "extended.clone.token"},
		},
		CredentialKeys: map[string][]string{
			"http": source, "s3": source, "gcs": source, "registry": source, "imageio": source, "vddk": source,
			"annotations": {cdi + "import.endpoint", cdi + "import.extraHeaders"},
		},
		CredentialVariables: []string{"IMPORTER_ENDPOINT", "IMPORTER_EXTRA_HEADER_"},
	}
}
