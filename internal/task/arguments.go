package task

import (
	"strings"

	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/kube/redact"
)

// HideArguments keeps the secrets in a task's options out of its result. Open does that
// too, so call it only if something can fail before.
func HideArguments(runner *ansible.Runner) {
	runner.FindSecretsWith(redact.Credentials)
	runner.EditInvocation(maskArguments)
}

// maskArguments masks, in place, the secrets in a task's options as Ansible
// shows them at -vvv. Options may be misspelt or hold whole manifests as text,
// so it goes by looks and errs toward masking.
func maskArguments(args map[string]any) {
	for key, value := range args {
		folded := strings.ToLower(strings.ReplaceAll(key, "_", ""))
		secret := strings.HasPrefix(folded, "userdata") || strings.HasPrefix(folded, "networkdata") ||
			strings.HasSuffix(folded, "ignitiondata") || strings.HasSuffix(folded, "unattend.xml") || strings.HasSuffix(folded, "clone.token") ||
			folded == "stringdata" || folded == "data" && args["kind"] != "ConfigMap"
		if secret && value != nil {
			args[key] = redact.Mask
		} else {
			args[key] = maskArgument(value)
		}
		if parameters, isMapping := value.(map[string]any); isMapping && folded == "templateparameters" {
			for name := range parameters {
				if redact.SoundsSecret(name) {
					parameters[name] = redact.Mask
				}
			}
		}
	}
}

func maskArgument(value any) any {
	switch v := value.(type) {
	case map[string]any:
		maskArguments(v)
	case []any:
		for i, item := range v {
			v[i] = maskArgument(item)
		}
	case string:
		if strings.Contains(v, ":") && mentionsSecrets(v) {
			return redact.Mask
		}
	}
	return value
}

func mentionsSecrets(text string) bool {
	for _, sign := range []string{
		"cloudInit", "#cloud-config", "userData", "networkData", "ignitiondata", "nattend.xml", "extraHeaders",
		"Secret", "stringData", "data:", `"data"`, "clone.token",
	} {
		if strings.Contains(text, sign) {
			return true
		}
	}
	return false
}
