// Package vmspec holds the decisions about a VirtualMachine object: what a task's
// options ask for (Prepare), and what that makes of the stored object (Wanted).
package vmspec

import (
	"virtgo.kubevirt/internal/virt/power"
)

// Options say which VM is meant and what is wanted of it.
type Options struct {
	// Name of the VM. One of `name` and `generate_name` is required, unless `definition` has it.
	Name string `option:"name"`
	// Prefix of a random name. Every run creates another VM.
	GenerateName string `option:"generate_name"`
	// Namespace of the VM. Required, unless `definition` has it; the kubeconfig's namespace is never used.
	Namespace string `option:"namespace"`
	// Version of KubeVirt's API in which the object is read and written.
	APIVersion string `option:"api_version" default:"kubevirt.io/v1"`
	// `present` creates or updates the VM. `absent` deletes it, and with it the disks of its DataVolume templates.
	// `patched` edits a VM that exists: it never creates or starts one, and fails if there is none.
	//
	// The others do what `present` does and then see to its power, under any run strategy. `started`, or `running`,
	// also unpauses. `restarted` replaces the VMI and `rebooted` asks the guest to reboot; both act on every
	// run, and start a stopped VM. `paused` starts a stopped one paused. With `keep_power`, these three leave it stopped.
	State power.State `option:"state" default:"present" choices:"present,patched,absent,started,running,stopped,restarted,paused,rebooted"`

	// Sets `spec.running`, which KubeVirt has deprecated in favour of `run_strategy`.
	//
	// With neither option, a new VM gets `running: true` and an existing one keeps its strategy, but see `keep_power`.
	Running *bool `option:"running"`
	// Sets `spec.runStrategy`.
	RunStrategy string `option:"run_strategy" choices:"Always,Halted,Manual,RerunOnFailure,Once"`
	// Leave a stopped VM stopped, also when `state` is `restarted`, `rebooted` or `paused`. Without this, a `present`
	// task that describes the VM and gives no run option starts it, with a warning. A new VM runs either way.
	KeepPower bool `option:"keep_power" default:"false"`
	// Seconds that the guest gets to shut down when `state` is `stopped`. `0` cuts the power, which can
	// lose data, and is the only value that KubeVirt takes for a restart.
	GracePeriodSeconds *int64 `option:"grace_period_seconds"`
	// Restart a running VM that has changes which only a restart applies.
	RestartIfRequired bool `option:"restart_if_required" default:"false"`

	// Labels of the VM and of its VMIs. They merge with the stored ones; null removes one.
	Labels map[string]any `option:"labels"`
	// Annotations of the VM and of its VMIs. They merge with the stored ones; null removes one.
	Annotations map[string]any `option:"annotations"`
	// A whole VirtualMachine manifest, as a mapping or as YAML or JSON text. The other options override it.
	Definition any `option:"definition" aliases:"resource_definition,inline"`
	// The template to create a missing VM from: an OpenShift Template or a KubeVirt VirtualMachineTemplate. A bare name is
	// looked for in `namespace` and then in `openshift`; write `NAMESPACE/NAME` for any other. The other options override it.
	//
	// It is not applied to a VM that exists, so generated values, such as a password, are made once. The VM starts if
	// the template, `state` or a run option says so.
	Template string `option:"template"`
	// Values for the template's parameters. The one that names the VM defaults to `name`. If the VM exists and lacks one
	// of the values, the task warns.
	TemplateParameters map[string]any `option:"template_parameters"`
	// The spec of the VMIs, which goes to `spec.template.spec`. Mappings merge with the stored ones, null
	// removes a key, and a list replaces the stored list. Cloud-init `userData` and `networkData` may be mappings.
	Spec map[string]any `option:"spec"`
	// The instancetype that gives CPU and memory, such as `{name: u1.medium}`. Another name clears the stored `revisionName`.
	Instancetype map[string]any `option:"instancetype"`
	// The preference that gives device defaults, such as `{name: fedora}`.
	Preference map[string]any `option:"preference"`
	// DataVolumes that are created and deleted with the VM. The list replaces
	// `spec.dataVolumeTemplates` and attaches nothing; `datavolumes` does attach.
	DataVolumeTemplates []map[string]any `option:"data_volume_templates"`
	// Replace the stored spec in place of merging into it. Needs `spec` or `definition`. The run strategy, the
	// firmware UUID and serial, MAC addresses, and hot-plugged and restored disks are kept. Losing a persistent TPM or EFI store warns.
	Force bool `option:"force" default:"false"`

	FlatOptions
}

// Exclusive returns the pairs of options of which a task may give only one.
func Exclusive() [][]string {
	return [][]string{{"name", "generate_name"}, {"running", "run_strategy"}}
}
