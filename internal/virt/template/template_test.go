package template

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/object/objecttest"
)

const (
	vm = `{kind: VirtualMachine, metadata: {name: "${NAME}", labels: {"${USER}": a}},
  spec: {cores: "${{CORES}}", size: "${{SIZE}}", volumes: [{script: "useradd ${USER} -p ${PASSWORD} -d ${HOME}"}]}}`
	parameters = `[{name: NAME, generate: expression, from: "vm-[a-z]{8}"}, {name: USER, required: true}, {name: CORES, value: "2"},
  {name: SIZE, value: 1Gi}, {name: PASSWORD, generate: expression, from: "[a-f0-9]{16}"}]`
)

func bothKinds(t *testing.T) []*Template {
	t.Helper()
	var templates []*Template
	for _, text := range []string{
		"{kind: Template, labels: {from: '${SIZE}'}, objects: [{kind: Secret, metadata: {name: s}}, " + vm + "], parameters: " + parameters + "}",
		"{kind: VirtualMachineTemplate, spec: {virtualMachine: " + vm + ", parameters: " + parameters + "}}",
	} {
		read, err := Read(objecttest.Parse(t, text))
		require.NoError(t, err)
		templates = append(templates, read)
	}
	return templates
}

func TestProcess(t *testing.T) {
	for i, template := range bothKinds(t) {
		given := map[string]string{"USER": "${CORES}"}
		made, err := template.Process("web", given)
		require.NoError(t, err)
		assert.Equal(t, "web", made.Name())
		assert.Equal(t, "a", made.Label("${CORES}"))
		assert.Equal(t, int64(2), made.Get("spec", "cores"))
		assert.Equal(t, "1Gi", made.Get("spec", "size"))
		assert.Regexp(t, `^useradd \$\{CORES\} -p [a-f0-9]{16} -d \$\{HOME\}$`, made.Items("spec", "volumes")[0]["script"])
		assert.Equal(t, [][]string{{"Secret s"}, nil}[i], template.Others)
		assert.Equal(t, []string{"1Gi", ""}[i], made.Label("from"))

		again, err := template.Process("web", given)
		require.NoError(t, err)
		assert.NotEqual(t, made, again)

		_, err = template.Process("web", map[string]string{"cores": "4", "OTHER": "a"})
		for _, fault := range []string{"no parameter cores (did you mean CORES?)", "no parameter OTHER (it has NAME, USER", "parameter USER is required"} {
			assert.ErrorContains(t, err, fault)
		}
	}
	_, err := Read(objecttest.Parse(t, "{kind: Template, objects: [{kind: Pod}]}"))
	assert.ErrorContains(t, err, "must hold one VirtualMachine, but holds 0")
}

func TestNotInEffect(t *testing.T) {
	template, given := bothKinds(t)[0], map[string]string{"USER": "ann", "CORES": "4", "SIZE": "2Gi"}
	made, err := template.Process("web", given)
	require.NoError(t, err)
	assert.Empty(t, template.NotInEffect(made, nil, given))

	other := map[string]string{"USER": "bob", "CORES": "8", "SIZE": "2048Mi", "PASSWORD": "new"}
	assert.Equal(t, []string{"CORES", "PASSWORD", "USER"}, template.NotInEffect(made, nil, other))
	assert.Empty(t, template.NotInEffect(made, object.Object{"spec": map[string]any{"cores": int64(4), "volumes": []any{}}}, other))
}

func TestGenerate(t *testing.T) {
	for expression, want := range map[string]string{
		`a[0-1]{8}-[A-Cx]{2}`: `^a[01]{8}-[A-Cx]{2}$`, `[\d]{3}[\a]{3}[\w]{3}`: `^\d{3}[[:alnum:]]{3}\w{3}$`, `[\A]{255}`: `^[[:punct:]]{255}$`, "plain": "^plain$",
		`[z-a]{1}`: "", `[a]{0}`: "", `[a]{256}`: "", `[\x]{1}`: "",
	} {
		value, err := generate("expression", expression)
		assert.Equal(t, want == "", err != nil, expression)
		assert.Regexp(t, want, value)
	}
	_, err := generate("other", "")
	assert.ErrorContains(t, err, "unknown")
}
