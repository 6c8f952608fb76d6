package lifecycle

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	v1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/tests/sandbox/client"
	"virtgo.kubevirt/tests/sandbox/host"
)

// provideDataVolumes creates or adopts the DataVolumes of the VM's templates,
// and reports whether each is filled or waits for the VM to start.
func (p *pass) provideDataVolumes(ctx context.Context) (ready bool, err error) {
	ready = true
	for i, template := range p.vm.Spec.DataVolumeTemplates {
		found, err := p.findStorage(ctx, client.ObjectKey{Namespace: p.vm.Namespace, Name: template.Name})
		switch {
		case err != nil:
		case found.dataVolume == nil:
			ready = false
			err = p.createDataVolume(ctx, i)
		case metav1.GetControllerOf(found.dataVolume) == nil && found.dataVolume.DeletionTimestamp == nil:
			err = p.adoptDataVolume(ctx, template.Name)
		}
		if err != nil {
			return false, err
		}
		ready = ready && (found.filled() || found.parked())
	}
	return ready, nil
}

func (p *pass) createDataVolume(ctx context.Context, index int) error {
	// A VM that is already gone must not bring back a DataVolume that was collected.
	if err := p.checkVMIsCurrent(ctx); err != nil {
		return err
	}
	template := p.vm.Spec.DataVolumeTemplates[index]
	rawTemplates, _, _ := unstructured.NestedSlice(p.vm.Raw.Object, "spec", "dataVolumeTemplates")
	dataVolume := host.Object(dataVolumeKind)
	dataVolume.Object["spec"] = rawTemplates[index].(map[string]any)["spec"]
	dataVolume.SetName(template.Name)
	dataVolume.SetNamespace(p.vm.Namespace)
	dataVolume.SetOwnerReferences([]metav1.OwnerReference{p.ownership()})
	dataVolume.SetLabels(labels.Merge(template.Labels, labels.Set{v1.CreatedByLabel: string(p.vm.UID)}))
	dataVolume.SetAnnotations(labels.Merge(labels.Set{"cdi.kubevirt.io/allowClaimAdoption": "true"}, template.Annotations))
	if source := template.Spec.Source; source != nil && source.PVC != nil && source.PVC.Namespace == "" {
		if err := unstructured.SetNestedField(dataVolume.Object, p.vm.Namespace, "spec", "source", "pvc", "namespace"); err != nil {
			return err
		}
	}
	if err := p.Live.Create(ctx, dataVolume); err != nil {
		return fmt.Errorf("failed to create DataVolume: %w", err)
	}
	p.events.Eventf(p.vm.Raw, corev1.EventTypeNormal, "SuccessfulDataVolumeCreate", "Created DataVolume %s", template.Name)
	return nil
}

func (p *pass) adoptDataVolume(ctx context.Context, name string) error {
	if err := p.checkVMIsCurrent(ctx); err != nil {
		return err
	}
	dataVolume := host.Object(dataVolumeKind)
	if err := p.Live.Get(ctx, client.ObjectKey{Namespace: p.vm.Namespace, Name: name}, dataVolume); err != nil || metav1.GetControllerOf(dataVolume) != nil {
		return client.IgnoreNotFound(err)
	}
	dataVolume.SetOwnerReferences(append(dataVolume.GetOwnerReferences(), p.ownership()))
	return p.Live.Update(ctx, dataVolume)
}
