package virt

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/internal/kube/object/objecttest"
	"virtgo.kubevirt/internal/kube/redact"
)

// These are the places that the simulator does not fill.
func TestSecretsThatControllersCopy(t *testing.T) {
	for _, text := range []string{
		`spec: {containers: [{env: [{name: IMPORTER_ENDPOINT, value: "https://me:swordfish@a/b"}]}]}`,
		`spec: {containers: [{env: [{name: IMPORTER_EXTRA_HEADER_0, value: "Authorization: swordfish"}]}]}`,
		`metadata: {annotations: {cdi.kubevirt.io/storage.import.extraHeaders: "Accept: all,X-Api-Key: swordfish"}}`,
		`metadata: {annotations: {cdi.kubevirt.io/storage.condition.running.message: 'Get "https://a/b?sig=swordfish": EOF'}}`,
		`data: {spec: {template: {metadata: {annotations: {kubevirt.io/ignitiondata: swordfish}}}}}`,
		`spec: {volumes: [{cloudInitConfigDrive: {networkDataBase64: swordfish}}]}`,
		`{kind: ConfigMap, binaryData: {unattend.xml: swordfish}}`,
	} {
		assert.NotContains(t, fmt.Sprint(redact.Redactor{Rules: SecretRules()}.Diff(objecttest.Parse(t, text), nil)), "swordfish")
	}
}
