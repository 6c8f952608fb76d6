// Package vm holds the decisions about a VirtualMachine, without any request:
// what a task's options ask for (Prepare), what that makes of the stored object
// (Wanted), and which power action comes next (Goal).
package vm

import "virtgo.kubevirt/internal/ansible"

// State is the state option.
type State string

// The states. The option also takes running, for Started.
const (
	Present   State = "present"
	Absent    State = "absent"
	Started   State = "started"
	Stopped   State = "stopped"
	Restarted State = "restarted"
	Paused    State = "paused"
	Rebooted  State = "rebooted"
)

// Options say which virtual machine is meant and what is wanted of it.
type Options struct {
	// Name of the virtual machine. One of `name` and `generate_name` is required, unless `definition` has it.
	Name string `option:"name"`
	// Prefix of a random name. Every run creates another virtual machine.
	GenerateName string `option:"generate_name"`
	// Namespace of the virtual machine. Required, unless `definition` has it; the kubeconfig's namespace is never used.
	Namespace string `option:"namespace"`
	// Version of KubeVirt's API in which the object is read and written.
	APIVersion string `option:"api_version" default:"kubevirt.io/v1"`
	// `present` creates or updates the virtual machine. `absent` deletes it, and with it the disks of its data volume templates.
	//
	// The others do what `present` does and then see to its power, under any run strategy. `started`, or `running`,
	// also unpauses. `restarted` replaces the instance and `rebooted` asks the guest to reboot; both act on every
	// run, and start a stopped virtual machine. `paused` starts a stopped one paused.
	State State `option:"state" default:"present" choices:"present,absent,started,running,stopped,restarted,paused,rebooted"`

	// Sets `spec.running`, which KubeVirt has deprecated in favour of `run_strategy`.
	//
	// With neither option, a new virtual machine gets `running: true` and an existing one keeps its strategy, but see `keep_power`.
	Running *bool `option:"running"`
	// Sets `spec.runStrategy`.
	RunStrategy string `option:"run_strategy" choices:"Always,Halted,Manual,RerunOnFailure,Once"`
	// Leave a stopped virtual machine stopped. Without this, a `present` task that describes the machine
	// and gives no run option starts it, with a warning. A new machine runs either way.
	KeepPower bool `option:"keep_power" default:"false"`
	// Seconds that the guest gets to shut down when `state` is `stopped`. `0` cuts the power, which can
	// lose data, and is the only value that KubeVirt takes for a restart.
	GracePeriodSeconds *int64 `option:"grace_period_seconds"`
	// Restart a running virtual machine that has changes which only a restart applies.
	RestartIfRequired bool `option:"restart_if_required" default:"false"`

	// Labels of the virtual machine and of its instances. They merge with the stored ones; null removes one.
	Labels map[string]any `option:"labels"`
	// Annotations of the virtual machine and of its instances. They merge with the stored ones; null removes one.
	Annotations map[string]any `option:"annotations"`
	// A whole VirtualMachine manifest, as a mapping or as YAML or JSON text. The other options override it.
	Definition any `option:"definition" aliases:"resource_definition,inline"`
	// The spec of the instances, which goes to `spec.template.spec`. Mappings merge with the stored ones, null
	// removes a key, and a list replaces the stored list. Cloud-init `userData` and `networkData` may be mappings.
	Spec map[string]any `option:"spec"`
	// The instancetype that gives CPU and memory, such as `{name: u1.medium}`.
	Instancetype map[string]any `option:"instancetype"`
	// The preference that gives device defaults, such as `{name: fedora}`.
	Preference map[string]any `option:"preference"`
	// DataVolumes that are created and deleted with the virtual machine. The list replaces
	// `spec.dataVolumeTemplates` and attaches nothing; `datavolumes` does attach.
	DataVolumeTemplates []map[string]any `option:"data_volume_templates"`
	// Replace the stored spec in place of merging into it. Needs `spec` or `definition`. The run strategy, the
	// firmware UUID and serial, MAC addresses, and hot-plugged and restored disks are kept.
	Force bool `option:"force" default:"false"`

	FlatOptions
}

// Rules returns the exclusions, and what to write for the options of community.kubevirt that we lack.
func (Options) Rules() ansible.Rules {
	return ansible.Rules{
		MutuallyExclusive: [][]string{{"name", "generate_name"}, {"running", "run_strategy"}},
		Refused: map[string]string{
			"affinity":            "write it as spec.affinity.podAffinity, in Kubernetes' own form",
			"anti_affinity":       "write it as spec.affinity.podAntiAffinity, in Kubernetes' own form",
			"node_affinity":       "write it as spec.affinity.nodeAffinity, in Kubernetes' own form",
			"cpu_features":        "write it as spec.domain.cpu.features",
			"cpu_limit":           "write it as spec.domain.resources.limits.cpu",
			"cpu_shares":          "write it as spec.domain.resources.requests.cpu",
			"headless":            "write spec.domain.devices.autoattachGraphicsDevice: false",
			"hugepage_size":       "write it as spec.domain.memory.hugepages.pageSize",
			"smbios_uuid":         "write it as spec.domain.firmware.uuid",
			"subdomain":           "write it as spec.subdomain",
			"tablets":             "write them in spec.domain.devices.inputs, each with type: tablet",
			"ephemeral":           "create a bare VirtualMachineInstance with kubevirt_resource, or use run_strategy: Once",
			"merge_type":          "remove it: updates always merge, and force: true replaces the spec",
			"template":            "process the OpenShift template first (oc process) and give its VirtualMachine as definition",
			"template_parameters": "process the OpenShift template first (oc process) and give its VirtualMachine as definition",
		},
	}
}
