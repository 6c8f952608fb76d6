package resource

import (
	"errors"

	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/kube/apply"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/kube/wait"
)

// State is what a task wants of its objects.
type State string

// The choices of state.
const (
	Present State = "present"
	Patched State = "patched"
	Absent  State = "absent"
)

// Options say which objects a task is about, and what is to become of them.
type Options struct {
	// The objects: a mapping, a `List`, YAML or JSON text with any number of documents, or a list of these.
	// A status and the server's bookkeeping, as in the output of `kubectl get -o yaml`, are left out.
	Definition any `option:"definition,keep_blank" aliases:"resource_definition,inline"`
	// A YAML or JSON file with the objects, or its `http` or `https` URL. A file is looked for on the
	// controller, as by the `copy` module, and may be vaulted; if it is not there, on the host that the task runs on.
	Src string `option:"src"`
	// Read `src` on the host that the task runs on, even if the controller has such a file.
	RemoteSrc bool `option:"remote_src" default:"false"`
	// A Jinja template on the controller that renders to the objects, or a list of them. Each is a path, or a
	// mapping of `path` and any of `variable_start_string`, `variable_end_string`, `block_start_string`,
	// `block_end_string`, `comment_start_string`, `comment_end_string`, `trim_blocks`, `lstrip_blocks` and `newline_sequence`.
	Template any `option:"template,keep_blank"`

	// The API version of objects that give none.
	APIVersion string `option:"api_version" aliases:"api,version" default:"v1"`
	// The kind of objects that give none. A plural or short name works too.
	Kind string `option:"kind"`
	// The name of objects that give none.
	Name string `option:"name"`
	// The start of a random name for objects that give none. Each run creates them anew.
	GenerateName string `option:"generate_name"`
	// The namespace of objects that give none. That of the kubeconfig's context is never used.
	Namespace string `option:"namespace"`

	// `present` creates or updates, `patched` updates and skips missing objects with a warning, `absent` deletes.
	State State `option:"state" default:"present" choices:"present,patched,absent"`
	// Replace existing objects instead of merging into them. What the definition leaves out is removed,
	// except finalizers, owners and a VM's identity. Nothing is deleted and created again.
	Force bool `option:"force" default:"false"`
	// The kinds of patch to try, in order. By default it is `strategic-merge`, which merges containers and
	// other lists by name, and `merge`, which replaces lists, for kinds that lack it.
	MergeType []string `option:"merge_type" choices:"strategic-merge,merge"`
	// Write by server-side apply, which also removes the fields that this manager set before and now leaves out.
	ServerSideApply *ServerSideApply `option:"server_side_apply"`
	// Accepted beside `server_side_apply`, as `kubernetes.core.k8s` needs it there. There is no client-side apply.
	Apply *bool `option:"apply"`
	// How to delete.
	DeleteOptions *apply.DeleteOptions `option:"delete_options"`

	// Fields to merge into the status subresource of the task's one object. Null removes a field.
	Status map[string]any `option:"status"`
	// Conditions to set in that status, each with `type`, `status` and perhaps `reason` and `message`. Each replaces
	// the one of its type, and the others stay. `lastTransitionTime` is set when a condition's status changes.
	Conditions []map[string]any `option:"conditions"`

	// A status condition to wait for on every object, in place of readiness. Implies `wait`.
	WaitCondition *verdict.Condition `option:"wait_condition"`

	Waiting wait.Options `option:",group"`
}

// ServerSideApply is the server_side_apply option.
type ServerSideApply struct {
	// The name under which the cluster records who owns the fields.
	FieldManager string `option:"field_manager" default:"virtgo.kubevirt"`
	// Take over fields that another manager owns, instead of failing.
	ForceConflicts bool `option:"force_conflicts" default:"false"`
}

// Rules says what may be given together, and answers for the options of kubernetes.core.k8s that we lack.
func (Options) Rules() ansible.Rules {
	const findFirst = "Find the objects with kubevirt_resource_info, and give its resources as the definition."
	return ansible.Rules{
		MutuallyExclusive: [][]string{{"definition", "src", "template"}, {"name", "generate_name"}, {"merge_type", "server_side_apply"}},
		RequiredOneOf:     [][]string{{"definition", "src", "template", "kind"}},
		Refused: map[string]string{
			"all":               findFirst,
			"delete_all":        findFirst,
			"label_selectors":   findFirst,
			"append_hash":       "Put a hash into the name yourself, with Ansible's hash filter.",
			"continue_on_error": "Loop over the objects, with ignore_errors.",
			"validate":          "The cluster validates every write; field_validation: strict also refuses unknown fields.",
		},
	}
}

// Settle checks what Rules cannot express. given is the task's Given.
func (o *Options) Settle(given func(option string) bool) error {
	serverSide := o.ServerSideApply != nil
	switch {
	case o.Apply != nil && *o.Apply && !serverSide:
		return errors.New("client-side apply is not offered: add server_side_apply, which also removes the fields that you leave out, or remove apply")
	case o.Apply != nil && !*o.Apply && serverSide:
		return errors.New("server_side_apply is given, but apply is false; remove one of the two")
	case o.Force && serverSide:
		return errors.New("force replaces objects and does not go with server_side_apply; to take over fields, set server_side_apply.force_conflicts")
	case o.State == Absent && o.setsStatus():
		return errors.New("status and conditions do not go with state: absent")
	case o.State == Absent:
		// A task whose state is a variable gives the condition for the other case.
		return o.Waiting.Settle(given)
	}
	return errors.Join(o.WaitCondition.Settle(), o.Waiting.Settle(given, "wait_condition"))
}

func (o *Options) setsStatus() bool { return o.Status != nil || o.Conditions != nil }

func (o *Options) hasManifest() bool { return o.Definition != nil || o.Src != "" || o.Template != nil }
