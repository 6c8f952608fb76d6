package resource

import (
	"cmp"
	"errors"
	"fmt"

	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/kube/apply"
	"virtgo.kubevirt/internal/kube/patch"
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
	RemoteSrc bool `option:"remote_src" default:"false" only:"src"`
	// A Jinja template on the controller that renders to the objects, or a list of them. Each is a path, or a
	// mapping of `path` and any of `variable_start_string`, `variable_end_string`, `block_start_string`,
	// `block_end_string`, `comment_start_string`, `comment_end_string`, `trim_blocks`, `lstrip_blocks` and `newline_sequence`.
	Template any `option:"template,keep_blank"`

	// The API version of objects that give none. A kind that `v1` lacks is looked for in every API group.
	APIVersion string `option:"api_version" aliases:"api,version" default:"v1"`
	// The kind of objects that give none. A plural or short name works too.
	Kind string `option:"kind"`
	// The name of objects that give none.
	Name string `option:"name"`
	// The start of a random name for objects that give none. Each run creates them anew.
	GenerateName string `option:"generate_name"`
	// The namespace of objects that give none. That of the kubeconfig's context is never used.
	Namespace string `option:"namespace"`
	// Append a hash of its `data` to the name of each ConfigMap and Secret, the same hash as `kubernetes.core.k8s` does.
	AppendHash bool `option:"append_hash" default:"false"`
	// Label selectors that must all match, such as `app=web`. Given objects that do not match are left out. With `state: absent`
	// or `json_patch`, the stored object has to match, and a `kind` without a name stands for every match in the namespace.
	LabelSelectors []string `option:"label_selectors,keep_blank"`
	// Deletes every object of `kind` in `namespace`, or in the cluster for a kind without namespaces, with `state: absent`. It has no effect beside a name or a manifest.
	DeleteAll bool `option:"delete_all" aliases:"all" default:"false" only:"state=absent"`

	// `present` creates or updates, `patched` updates and skips missing objects with a warning, `absent` deletes.
	State State `option:"state" default:"present" choices:"present,patched,absent"`
	// Replace existing objects instead of merging into them. What the definition leaves out is removed,
	// except finalizers, owners and a VM's identity. Nothing is deleted and created again.
	Force bool `option:"force" default:"false"`
	// The kinds of patch to try, in order. By default it is `strategic-merge`, which merges containers and
	// other lists by name, and `merge`, which replaces lists, for kinds that lack it.
	MergeType []string `option:"merge_type" choices:"strategic-merge,merge" only:"force=false"`
	// Write by server-side apply, which also removes the fields that this manager set before and now leaves out.
	ServerSideApply *ServerSideApply `option:"server_side_apply"`
	// Write as `kubectl apply` does, which also removes the fields that the last applied manifest had and this one lacks.
	// The manifest is recorded in kubectl's annotation. With `server_side_apply`, that is used instead.
	Apply *bool `option:"apply"`
	// A JSON patch for the existing object that `kind` and `name` give: a list of operations, each with `op`,
	// `path` and perhaps `value` or `from`. Nothing is written if the object stays the same.
	JSONPatch []map[string]any `option:"json_patch,keep_blank" aliases:"patch"`
	// Go on with the other objects when one fails, and let the task succeed. The failure is returned in `error`, with a warning.
	ContinueOnError bool `option:"continue_on_error" default:"false"`
	// `field_validation`, as `kubernetes.core.k8s` spells it. The cluster validates, and always refuses an invalid value.
	Validate *Validate `option:"validate"`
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

// Validate is the validate option.
type Validate struct {
	// Fail on a field that the cluster does not know, instead of warning.
	FailOnError bool `option:"fail_on_error" default:"false"`
	// Count an unknown field as an error.
	Strict bool `option:"strict" default:"true"`
	// Has no effect: the cluster validates by its own version.
	Version string `option:"version"`
}

// FieldValidation returns what validate stands for, or given if there is no validate.
func (o *Options) FieldValidation(given apply.FieldValidation) apply.FieldValidation {
	if o.Validate != nil && o.Validate.Strict && o.Validate.FailOnError {
		return apply.Strict
	}
	return given
}

// Rules says what may be given together.
func (Options) Rules() ansible.Rules {
	return ansible.Rules{
		MutuallyExclusive: [][]string{
			{"definition", "src", "template", "json_patch"}, {"name", "generate_name"}, {"merge_type", "server_side_apply", "json_patch"},
		},
		RequiredOneOf: [][]string{{"definition", "src", "template", "kind"}},
	}
}

// Settle checks what Rules cannot express. given and leftBlank are the runner's.
func (o *Options) Settle(given, leftBlank func(option string) bool) error {
	serverSide := o.ServerSideApply != nil
	if err := cmp.Or(o.checkJSONPatch(), o.refuseBlanks(leftBlank)); err != nil {
		return err
	}
	switch {
	case o.clientSide() && len(o.MergeType) > 0:
		return errors.New("apply chooses how to merge and does not go with merge_type; remove one of the two")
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

func (o *Options) checkJSONPatch() error {
	if o.JSONPatch == nil {
		return nil
	}
	if o.State == Absent || o.Force || o.clientSide() || o.GenerateName != "" {
		return errors.New("json_patch edits an existing object, and does not go with state: absent, force, apply or generate_name")
	}
	if err := patch.Operations(o.JSONPatch).Check(); err != nil {
		return fmt.Errorf("json_patch is not valid: %w", err)
	}
	return nil
}

func (o *Options) clientSide() bool { return o.Apply != nil && *o.Apply && o.ServerSideApply == nil }

func (o *Options) setsStatus() bool { return o.Status != nil || o.Conditions != nil }

func (o *Options) hasManifest() bool { return o.Definition != nil || o.Src != "" || o.Template != nil }
