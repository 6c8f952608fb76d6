package fleet

import (
	"context"
	"fmt"
	"maps"

	"virtgo.kubevirt/internal/virt/power"
)

// checkSharedEdit finds the faults of vm_defaults under a selector, whether or not that matches anything.
func (f *Fleet) checkSharedEdit() error {
	if f.runner.Given("vms") || f.opts.State != power.Patched {
		return nil
	}
	for _, option := range []string{"name", "generate_name", "namespace", "state"} {
		if value := withoutBlanks(f.opts.VMDefaults)[option]; value != nil && (option != "state" || value != string(power.Patched)) {
			return fmt.Errorf("vm_defaults.%s does not go with label_selectors, which edits the VMs that it picks and no others; remove it", option)
		}
	}
	_, err := f.memberFrom("vm_defaults", f.optionsFor("any", "any"))
	return err
}

// optionsFor returns the options of a VM that the selector picked.
func (f *Fleet) optionsFor(namespace, name string) map[string]any {
	options := maps.Clone(f.defaults)
	options["namespace"], options["name"], options["state"] = namespace, name, string(f.opts.State)
	return options
}

// whileSelected makes an edit that waits for its batch pass over a VM that the selector no longer picks by then.
func (f *Fleet) whileSelected(work func(context.Context, *member) error) func(context.Context, *member) error {
	return func(ctx context.Context, m *member) error {
		current, err := f.Client.Get(ctx, m.ref)
		if err != nil {
			return err
		}
		if m.skipped = f.reasonToDrop(current); m.skipped.applies() {
			return nil
		}
		return work(ctx, m)
	}
}
