package vm

import (
	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/kube/apply"
	"virtgo.kubevirt/internal/kube/wait"
	"virtgo.kubevirt/internal/virt/status"
	"virtgo.kubevirt/internal/virt/vmspec"
)

// Options are all that a task says about one VM: everything but the connection and the form of the output.
type Options struct {
	VM vmspec.Options `option:",group"`
	// How to delete, when `state` is `absent`.
	DeleteOptions *apply.DeleteOptions `option:"delete_options"`

	// Live-migrate a running VM that has changes which a migration applies: more sockets or memory, a new NIC, or a rule
	// that its node breaks. The task waits for that migration, also without `wait`. If no node could take the
	// guest, the task fails before it changes the VM.
	MigrateIfRequired bool `option:"migrate_if_required" default:"false"`

	Waiting wait.Options  `option:",group"`
	Target  status.Target `option:",group"`
}

// Rules returns the exclusions, and what to write for the options of community.kubevirt that we lack.
func (Options) Rules() ansible.Rules {
	return ansible.Rules{
		MutuallyExclusive: vmspec.Exclusive(),
		RequiredBy:        map[string][]string{"template_parameters": {"template"}},
		Refused: map[string]string{
			"affinity":      "write it as spec.affinity.podAffinity, in Kubernetes' own form",
			"anti_affinity": "write it as spec.affinity.podAntiAffinity, in Kubernetes' own form",
			"node_affinity": "write it as spec.affinity.nodeAffinity, in Kubernetes' own form",
			"cpu_features":  "write it as spec.domain.cpu.features",
			"cpu_limit":     "write it as spec.domain.resources.limits.cpu",
			"cpu_shares":    "write it as spec.domain.resources.requests.cpu",
			"headless":      "write spec.domain.devices.autoattachGraphicsDevice: false",
			"hugepage_size": "write it as spec.domain.memory.hugepages.pageSize",
			"smbios_uuid":   "write it as spec.domain.firmware.uuid",
			"subdomain":     "write it as spec.subdomain",
			"tablets":       "write them in spec.domain.devices.inputs, each with type: tablet",
			"ephemeral":     "create a bare VirtualMachineInstance with kubevirt_resource, or use run_strategy: Once",
			"merge_type":    "remove it: updates always merge, and force: true replaces the spec",
		},
	}
}

// Secrets returns the template parameters that are credentials.
func (o Options) Secrets() []string { return o.VM.SecretParameters() }
