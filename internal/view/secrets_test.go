package view

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/internal/object"
	"virtgo.kubevirt/internal/object/objecttest"
)

func TestWhatIsMasked(t *testing.T) {
	for name, template := range map[string]string{
		"cloud-init":   `spec: {volumes: [{name: a, cloudInitNoCloud: {userData: SECRET, networkData: plain}}]}`,
		"config drive": `spec: {volumes: [{cloudInitConfigDrive: {userDataBase64: SECRET}}]}`,
		"a Secret":     `{kind: Secret, type: Opaque, data: {a: SECRET}, stringData: {b: SECRET}}`,
		"clone token":  `metadata: {annotations: {cdi.kubevirt.io/storage.clone.token: SECRET, other: plain}}`,
		"kubectl copy": `{kind: Secret, metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: SECRET}}}`,
	} {
		t.Run(name, func(t *testing.T) {
			given := objecttest.Parse(t, template)

			masked := View{maskSecrets: true}.Object(given)
			assert.Equal(t, objecttest.Parse(t, strings.ReplaceAll(template, "SECRET", Mask)), masked)
			assert.Equal(t, objecttest.Parse(t, template), View{}.Object(given))
			assert.Contains(t, Secrets(given), "SECRET")
			assert.NoError(t, RefuseMasked(given))
			assert.ErrorContains(t, RefuseMasked(masked), "holds the mask from an earlier result")
		})
	}
}

func TestAConfigMapIsNotMasked(t *testing.T) {
	given := objecttest.Parse(t, `{kind: ConfigMap, data: {a: plain}}`)
	assert.Equal(t, given, View{maskSecrets: true}.Object(given))
}

func TestAnEncodedMaskIsRefusedToo(t *testing.T) {
	secret := object.Object{"data": map[string]any{"key": base64.StdEncoding.EncodeToString([]byte(Mask))}}
	assert.ErrorContains(t, RefuseMasked(secret), "data.key holds the mask")
}

func TestADiffShowsWhichSecretChangedButNoValue(t *testing.T) {
	before := objecttest.Parse(t, `{kind: Secret, data: {same: one, changed: two, gone: three}}`)
	after := objecttest.Parse(t, `{kind: Secret, data: {same: one, changed: four, added: five}}`)

	diff := View{}.Diff("Secret a/b", before, after)

	assert.Equal(t, map[string]any{"data": map[string]any{"changed": Mask + " (before)", "gone": Mask}}, diff.Before)
	assert.Equal(t, map[string]any{"data": map[string]any{"changed": Mask + " (after)", "added": Mask}}, diff.After)
}

func TestADiffFollowsAVolumeThatMoved(t *testing.T) {
	before := objecttest.Parse(t, `volumes: [{name: init, cloudInitNoCloud: {userData: one}}]`)
	after := objecttest.Parse(t, `volumes: [{name: root}, {name: init, cloudInitNoCloud: {userData: two}}]`)

	shown, ok := View{}.Diff("", before, after).After.(map[string]any)

	require.True(t, ok)
	assert.Equal(t, Mask+" (after)", object.Object(shown).Items("volumes")[1].String("cloudInitNoCloud", "userData"))
}

func TestMaskArguments(t *testing.T) {
	const template = `
name: web
cloud_init_nocloud: {user_data: SECRET}
spec: {volumes: [{cloudInitNoCloud: {userdata: SECRET}}]}
definition: [{kind: Secret, data: SECRET}, {kind: ConfigMap, data: {a: b}}, TEXT]`
	args := objecttest.Parse(t, strings.NewReplacer("SECRET", "{password: x}", "TEXT", `"kind: Secret\ndata: {}"`).Replace(template))

	MaskArguments(args)

	assert.Equal(t, objecttest.Parse(t, strings.NewReplacer("SECRET", Mask, "TEXT", Mask).Replace(template)), args)
}

func TestACopyOfAManifestIsMaskedAtAnyDepth(t *testing.T) {
	const template = `spec: {source: {metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: COPY}}}}`
	given := objecttest.Parse(t, strings.Replace(template, "COPY", `'{"userData":"password: x"}'`, 1))
	assert.Equal(t, objecttest.Parse(t, strings.Replace(template, "COPY", Mask, 1)), View{maskSecrets: true}.Object(given))
}

func TestSecretsComeInEveryFormThatAServerQuotes(t *testing.T) {
	const text = "#cloud-config\nssh_authorized_keys:\n  password: swordfish\nssh: true\n"
	given := object.Object{"kind": "Secret", "stringData": map[string]any{"userdata": text}}
	assert.ElementsMatch(t, []string{text, base64.StdEncoding.EncodeToString([]byte(text)), "password: swordfish"}, Secrets(given))
}
