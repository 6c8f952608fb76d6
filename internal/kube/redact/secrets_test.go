package redact

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/object/objecttest"
)

var rules = Rules{SecretKeys: map[string][]string{
	"cloudInitNoCloud": {"userData"}, "cloudInitConfigDrive": {"userDataBase64"}, "annotations": {"cdi.kubevirt.io/storage.clone.token"},
}, CredentialKeys: map[string][]string{"http": {"url", "extraHeaders"}}}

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

			masked := Redactor{Rules: rules, maskSecrets: true}.Object(given)
			assert.Equal(t, objecttest.Parse(t, strings.ReplaceAll(template, "SECRET", Mask)), masked)
			assert.Equal(t, objecttest.Parse(t, template), Redactor{Rules: rules}.Object(given))
			assert.Contains(t, rules.Secrets(given), "SECRET")
			assert.NoError(t, rules.RefuseMasked(given))
			assert.ErrorContains(t, rules.RefuseMasked(masked), "holds the mask from an earlier result")
		})
	}
}

func TestAConfigMapIsNotMasked(t *testing.T) {
	given := objecttest.Parse(t, `{kind: ConfigMap, data: {a: plain}}`)
	assert.Equal(t, given, Redactor{Rules: rules, maskSecrets: true}.Object(given))
}

func TestAnEncodedMaskIsRefusedToo(t *testing.T) {
	secret := object.Object{"data": map[string]any{"key": base64.StdEncoding.EncodeToString([]byte(Mask))}}
	assert.ErrorContains(t, rules.RefuseMasked(secret), "data.key holds the mask")
}

func TestADiffShowsWhichSecretChangedButNoValue(t *testing.T) {
	before := objecttest.Parse(t, `{kind: Secret, data: {same: one, changed: two, gone: three}}`)
	after := objecttest.Parse(t, `{kind: Secret, data: {same: one, changed: four, added: five}}`)

	diff := Redactor{Rules: rules}.Diff(before, after)

	assert.Equal(t, map[string]any{"data": map[string]any{"changed": Mask + " (before)", "gone": Mask}}, diff.Before)
	assert.Equal(t, map[string]any{"data": map[string]any{"changed": Mask + " (after)", "added": Mask}}, diff.After)
}

func TestADiffFollowsAVolumeThatMoved(t *testing.T) {
	before := objecttest.Parse(t, `volumes: [{name: init, cloudInitNoCloud: {userData: one}}]`)
	after := objecttest.Parse(t, `volumes: [{name: root}, {name: init, cloudInitNoCloud: {userData: two}}]`)

	shown := Redactor{Rules: rules}.Diff(before, after).After

	assert.Equal(t, Mask+" (after)", object.Object(shown).Items("volumes")[1].String("cloudInitNoCloud", "userData"))
}

func TestACopyOfAManifestIsMaskedAtAnyDepth(t *testing.T) {
	const template = `spec: {source: {metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: COPY}}}}`
	given := objecttest.Parse(t, strings.Replace(template, "COPY", `'{"userData":"password: x"}'`, 1))
	assert.Equal(t, objecttest.Parse(t, strings.Replace(template, "COPY", Mask, 1)), Redactor{Rules: rules, maskSecrets: true}.Object(given))
}

func TestSecretsComeInEveryFormThatAServerQuotes(t *testing.T) {
	const text = "#cloud-config\nssh_authorized_keys:\n  password: swordfish\nssh: true\n"
	given := object.Object{"kind": "Secret", "stringData": map[string]any{"userdata": text}}
	assert.ElementsMatch(t, []string{text, base64.StdEncoding.EncodeToString([]byte(text)), "password: swordfish"}, rules.Secrets(given))
}

func TestCredentialsAreMaskedWhateverMaskSecretsSays(t *testing.T) {
	given := objecttest.Parse(t, `
metadata: {annotations: {note: "from https://me:swordfish@a/b", copy: '{"http":{"url":"https://me:older@a/b"}}'}}
spec: {http: {url: "https://me:swordfish@a/b?v=1&sig=abc", extraHeaders: ["Accept: all", "X-Token: t0ken"]}}
status: {conditions: [{message: 'Get "https://mirror/b?sig=other": sent X-Token: t0ken'}]}`)
	want := objecttest.Parse(t, strings.ReplaceAll(`
metadata: {annotations: {note: "from https://MASK@a/b", copy: '{"http":{"url":"https://MASK@a/b"}}'}}
spec: {http: {url: "https://********@a/b?v=1&********", extraHeaders: ["Accept: all", "********"]}}
status: {conditions: [{message: 'Get "https://mirror/b?********": sent ********'}]}`, "MASK", Mask))

	assert.Equal(t, want, Redactor{Rules: rules}.Object(given))
	assert.Equal(t, given, Redactor{Rules: rules, Faithful: true}.Object(given))
	assert.Subset(t, rules.Secrets(given), []string{"me:swordfish", "me:older", "sig=abc", "X-Token: t0ken"})
}

func TestADiffShowsThatAPasswordChanged(t *testing.T) {
	diff := Redactor{Rules: rules}.Diff(objecttest.Parse(t, `http: {url: "https://me:one@a/b"}`), objecttest.Parse(t, `http: {url: "https://me:two@a/b"}`))
	assert.Equal(t, "https://********@a/b (before)", object.Object(diff.Before).String("http", "url"))
	assert.Equal(t, "https://********@a/b (after)", object.Object(diff.After).String("http", "url"))
}

func TestAsterisksAreRefusedOnlyWhereWePutThem(t *testing.T) {
	for text, refusedAt := range map[string]string{
		`disks: [{name: a, http: {url: "https://********@a/b"}}]`:                         "disks[a].http.url holds the mask",
		`http: {url: "https://a/b?********"}`:                                             "http.url holds the mask",
		`http: {extraHeaders: ["********"]}`:                                              "http.extraHeaders holds the mask",
		`cloudInitNoCloud: {userData: "echo ************; curl https://me:********@a/b"}`: "",
		`{kind: ConfigMap, data: {banner: "********", url: "********"}}`:                  "",
	} {
		if err := rules.RefuseMasked(objecttest.Parse(t, text)); refusedAt == "" {
			assert.NoError(t, err, text)
		} else {
			assert.ErrorContains(t, err, refusedAt, text)
		}
	}
}
