package vm

import (
	"fmt"

	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/virt"
)

// explainAge adds to a refused write which version of KubeVirt would take it.
func explainAge(err error) error {
	refusal := client.AsError(err).Status.Message
	if (virt.UnsupportedState + "down").In(refusal) || (virt.UnsupportedState + "up").In(refusal) {
		return fmt.Errorf("%w; the states up and down need KubeVirt 1.5 or newer", err)
	}
	return err
}
