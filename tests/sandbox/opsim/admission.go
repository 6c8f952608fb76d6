package opsim

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	clonev1 "kubevirt.io/api/clone/v1beta1"
	v1 "kubevirt.io/api/core/v1"
	snapshotv1 "kubevirt.io/api/snapshot/v1beta1"

	"virtgo.kubevirt/tests/sandbox/admission"
	"virtgo.kubevirt/tests/sandbox/client"
	"virtgo.kubevirt/tests/sandbox/host"
	"virtgo.kubevirt/tests/sandbox/virtsim/admit"
	"virtgo.kubevirt/tests/sandbox/virtsim/virt"
)

func (s *simulator) installWebhooks() {
	create := []registrationv1.OperationType{registrationv1.Create}
	add := func(name, group, resource string, webhook host.Webhook) {
		webhook.Name, webhook.Group, webhook.Resources, webhook.SkipSimulatorUpdates = name, group, []string{resource}, true
		s.Admit(webhook)
	}
	const core, migrations = "kubevirt.io", "virtualmachineinstancemigrations"
	add("migrations-mutator.kubevirt.io", core, migrations, host.Webhook{Operations: create, Mutating: true, Handle: mutateMigration})
	add("migration-create-validator.kubevirt.io", core, migrations, host.Webhook{Operations: create, Handle: s.validateMigration})
	add("virtualmachinesnapshot-validator.snapshot.kubevirt.io", snapshotKind.Group, "virtualmachinesnapshots",
		host.Webhook{Handle: s.gated("snapshot feature gate not enabled", s.validateSnapshot)})
	add("virtualmachinerestore-validator.snapshot.kubevirt.io", snapshotKind.Group, "virtualmachinerestores",
		host.Webhook{Handle: s.gated("Snapshot/Restore feature gate not enabled", s.validateRestore)})
	add("older-restores.sandbox.virtgo.kubevirt", snapshotKind.Group, "virtualmachinerestores", host.Webhook{Operations: create, Mutating: true,
		Handle: s.dropNewer(map[string]int{"volumeRestorePolicy": 6, "volumeRestoreOverrides": 6, "volumeOwnershipPolicy": 7})})
	add("older-clones.sandbox.virtgo.kubevirt", cloneKind.Group, "virtualmachineclones",
		host.Webhook{Operations: create, Mutating: true, Handle: s.dropNewer(map[string]int{"patches": 6})})
	add("vm-clone-validator.kubevirt.io", cloneKind.Group, "virtualmachineclones",
		host.Webhook{Operations: create, Handle: s.gated("snapshot feature gate is not enabled", validateClone)})
}

func mutateMigration(_ context.Context, request admission.Request) admission.Response {
	migration := &unstructured.Unstructured{}
	if err := migration.UnmarshalJSON(request.Object.Raw); err != nil {
		return admit.BadRequest(err)
	}
	name, _, _ := unstructured.NestedString(migration.Object, "spec", "vmiName")
	migration.SetLabels(labels.Merge(migration.GetLabels(), labels.Set{v1.MigrationSelectorLabel: name}))
	migration.SetFinalizers(append(migration.GetFinalizers(), v1.VirtualMachineInstanceMigrationFinalizer))
	text, err := migration.MarshalJSON()
	if err != nil {
		return admit.BadRequest(err)
	}
	return admission.PatchResponseFromRaw(request.Object.Raw, text)
}

func (s *simulator) validateMigration(ctx context.Context, request admission.Request) admission.Response {
	var migration v1.VirtualMachineInstanceMigration
	if err := json.Unmarshal(request.Object.Raw, &migration); err != nil {
		return admit.BadRequest(err)
	}
	if migration.Spec.VMIName == "" {
		var causes admit.Causes
		causes.Required("spec.vmiName", "vmiName is missing")
		return causes.Response()
	}
	if err := s.mayMigrate(ctx, client.ObjectKey{Namespace: request.Namespace, Name: migration.Spec.VMIName}); err != nil {
		return admit.BadRequest(err)
	}
	// The CRD is the newest version's in every namespace, so this stands in for the API server's warning.
	if settings, _ := virt.ReadSettings(ctx, s.Host, request.Namespace); settings.Before(6) && migration.Spec.AddedNodeSelector != nil {
		return admission.Allowed().WithWarnings(`unknown field "spec.addedNodeSelector"`)
	}
	return admission.Allowed()
}

func (s *simulator) mayMigrate(ctx context.Context, key client.ObjectKey) error {
	vmi, err := s.api.Store.VMI(ctx, key)
	switch migratable := vmi.Condition(v1.VirtualMachineInstanceIsMigratable); {
	case err != nil:
		return err
	case vmi == nil:
		return fmt.Errorf("the VMI %q does not exist", key)
	case vmi.IsFinal():
		return errors.New("Cannot migrate VMI in finalized state.")
	case migratable.Status == corev1.ConditionFalse:
		return fmt.Errorf("Cannot migrate VMI, Reason: %s, Message: %s", migratable.Reason, migratable.Message)
	}
	var others v1.VirtualMachineInstanceMigrationList
	err = s.Live.List(ctx, &others, client.InNamespace(key.Namespace), client.MatchingLabels{v1.MigrationSelectorLabel: key.Name})
	for _, other := range others.Items {
		if !other.IsFinal() {
			return fmt.Errorf("in-flight migration detected. Active migration job (%s) is currently already in progress for VMI %s.", other.UID, key.Name)
		}
	}
	return err
}

// gated refuses a new object while the gate Snapshot is off, and any edit of a spec.
func (s *simulator) gated(refusal string, validate func(context.Context, admission.Request, *admit.Causes) error) admission.HandlerFunc {
	return func(ctx context.Context, request admission.Request) admission.Response {
		var causes admit.Causes
		if request.Operation == admissionv1.Update {
			var now, old struct{ Spec any }
			if err := errors.Join(json.Unmarshal(request.Object.Raw, &now), json.Unmarshal(request.OldObject.Raw, &old)); err != nil {
				return admit.BadRequest(err)
			}
			if !reflect.DeepEqual(now, old) {
				causes.Invalid("spec", "spec in immutable after creation")
			}
			return causes.Response()
		}
		settings, err := virt.ReadSettings(ctx, s.Host, request.Namespace)
		if err == nil && !settings.Gates["Snapshot"] {
			err = errors.New(refusal)
		}
		if err == nil {
			err = validate(ctx, request, &causes)
		}
		if err != nil {
			return admit.BadRequest(err)
		}
		return causes.Response()
	}
}

func checkMachineReference(causes *admit.Causes, field string, reference corev1.TypedLocalObjectReference) {
	switch {
	case reference.APIGroup == nil:
		causes.Required(field+".apiGroup", "missing apiGroup")
	case *reference.APIGroup != v1.GroupVersion.Group:
		causes.Invalid(field+".apiGroup", "invalid apiGroup")
	case reference.Kind != v1.VirtualMachineGroupVersionKind.Kind:
		causes.Invalid(field+".kind", "invalid kind")
	}
}

func (s *simulator) validateSnapshot(ctx context.Context, request admission.Request, causes *admit.Causes) error {
	var snapshot snapshotv1.VirtualMachineSnapshot
	if err := json.Unmarshal(request.Object.Raw, &snapshot); err != nil {
		return err
	}
	checkMachineReference(causes, "spec.source", snapshot.Spec.Source)
	vm, err := s.vmOn14(ctx, request.Namespace, snapshot.Spec.Source.Name)
	if vm != nil && keepsTPM(vm) {
		causes.Invalid("spec.source.name", "VirtualMachine %q needs backend storage, which is not yet supported", vm.Name)
	}
	return err
}

func (s *simulator) validateRestore(ctx context.Context, request admission.Request, causes *admit.Causes) error {
	var restore snapshotv1.VirtualMachineRestore
	var others snapshotv1.VirtualMachineRestoreList
	if err := errors.Join(json.Unmarshal(request.Object.Raw, &restore), s.Live.List(ctx, &others, client.InNamespace(request.Namespace))); err != nil {
		return err
	}
	checkMachineReference(causes, "spec.target", restore.Spec.Target)
	for _, other := range others.Items {
		// One that has failed counts too.
		if other.Spec.Target.Name == restore.Spec.Target.Name && !complete(&other) {
			causes.Invalid("spec.target", "VirtualMachineRestore %q in progress", other.Name)
		}
	}
	vm, err := s.vmOn14(ctx, request.Namespace, restore.Spec.Target.Name)
	if vm != nil {
		requireHalted(causes, vm)
	}
	return err
}

func validateClone(_ context.Context, request admission.Request, causes *admit.Causes) error {
	var clone clonev1.VirtualMachineClone
	if err := json.Unmarshal(request.Object.Raw, &clone); err != nil {
		return err
	}
	switch source, target := clone.Spec.Source, clone.Spec.Target; {
	case source == nil || !slices.Contains([]string{v1.VirtualMachineGroupVersionKind.Kind, snapshotKind.Kind}, source.Kind):
		causes.Invalid("spec.source", "Source kind is not supported")
	case target != nil && source.Kind == target.Kind && source.Name == target.Name:
		causes.Invalid("spec.target.name", "Target name cannot be equal to source name when both are VirtualMachines")
	}
	for i, patch := range clone.Spec.Patches {
		if !json.Valid([]byte(patch)) {
			causes.Invalid(fmt.Sprintf("spec.patches[%d]", i), "patch is not valid JSON (%s)", patch)
		}
	}
	return nil
}
