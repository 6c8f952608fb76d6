// Package templatesim serves OpenShift's Template and KubeVirt's VirtualMachineTemplate. It only stores them.
package templatesim

import (
	"context"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"virtgo.kubevirt/tests/sandbox/crds"
	"virtgo.kubevirt/tests/sandbox/host"
)

// Install adds the two kinds.
func Install(ctx context.Context, h *host.Host) error {
	return crds.Install(ctx, h.Live, []*apiextensionsv1.CustomResourceDefinition{
		definition("template.openshift.io", "Template", "v1"),
		definition("template.kubevirt.io", "VirtualMachineTemplate", "v1beta1", "v1alpha1"),
	})
}

func definition(group, kind string, versions ...string) *apiextensionsv1.CustomResourceDefinition {
	plural := strings.ToLower(kind) + "s"
	crd := &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: plural + "." + group},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: group, Scope: apiextensionsv1.NamespaceScoped, Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: kind, Plural: plural},
		},
	}
	anything := &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)}}
	for i, version := range versions {
		crd.Spec.Versions = append(crd.Spec.Versions, apiextensionsv1.CustomResourceDefinitionVersion{Name: version, Served: true, Storage: i == 0, Schema: anything})
	}
	return crd
}
