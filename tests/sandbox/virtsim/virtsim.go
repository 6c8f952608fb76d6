// Package virtsim simulates KubeVirt v1.9.0: its webhooks, its VM and VMI controllers and
// its actions. It keeps KubeVirt's awkward answers, because a kinder one would hide bugs.
package virtsim

import (
	"context"
	_ "embed"

	"virtgo.kubevirt/tests/sandbox/host"
	"virtgo.kubevirt/tests/sandbox/virtsim/actions"
	"virtgo.kubevirt/tests/sandbox/virtsim/admit"
	"virtgo.kubevirt/tests/sandbox/virtsim/lifecycle"
)

//go:embed seed.yaml
var seed string

// Install adds KubeVirt to the simulator.
func Install(ctx context.Context, h *host.Host) error {
	vmSchema, err := admit.LoadSchema(ctx, h)
	if err != nil {
		return err
	}
	admit.Install(h, vmSchema)
	actions.Install(h, vmSchema)
	if err := h.SeedYAML(seed); err != nil {
		return err
	}
	return lifecycle.Install(ctx, h)
}
