package task

import (
	"fmt"

	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/kube/object"
)

// checkNames refuses names that nothing can have. A task would find nothing under them, and say that all is well.
// An option's name means the same in every module, so a new module is checked without doing anything.
func checkNames(runner *ansible.Runner) error {
	for _, shared := range []struct {
		option, of string
		form       object.NameForm
	}{
		{"name", "an object", object.Subdomain},
		{"vm", "a VM", object.Subdomain},
		{"snapshot", "a snapshot", object.Subdomain},
		{"pvc", "a PVC", object.Subdomain},
		{"volume", "a volume", object.Label},
		{"source_node", "a node", object.Subdomain},
		{"target_node", "a node", object.Subdomain},
		{"storage_class_name", "a storage class", object.Subdomain},
		{"volume_name", "a PersistentVolume", object.Subdomain},
	} {
		name, _ := runner.Option(shared.option).(string)
		// A module for any kind checks a name once it knows the kind.
		if name == "" || shared.option == "name" && runner.Declares("kind") {
			continue
		}
		if err := shared.form.Check(name, shared.of); err != nil {
			return fmt.Errorf("%s: %w", shared.option, err)
		}
	}
	return nil
}
