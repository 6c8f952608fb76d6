package task

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/internal/kube/object/objecttest"
	"virtgo.kubevirt/internal/kube/redact"
)

func TestMaskArguments(t *testing.T) {
	const template = `
name: web
cloud_init_nocloud: {user_data: SECRET}
spec: {volumes: [{cloudInitNoCloud: {userdata: SECRET}}]}
vm_defaults: {template_parameters: {ROOT_PASSWORD: SECRET, SIZE: 1Gi}}
definition: [{kind: Secret, data: SECRET}, {kind: ConfigMap, data: {a: b}}, TEXT]`
	args := objecttest.Parse(t, strings.NewReplacer("SECRET", "{password: x}", "TEXT", `"kind: Secret\ndata: {}"`).Replace(template))

	maskArguments(args)

	assert.Equal(t, objecttest.Parse(t, strings.NewReplacer("SECRET", redact.Mask, "TEXT", redact.Mask).Replace(template)), args)
}
