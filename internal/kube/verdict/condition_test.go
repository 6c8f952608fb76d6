package verdict

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/internal/kube/object/objecttest"
)

func TestCondition(t *testing.T) {
	vm := objecttest.Parse(t, `status: {conditions: [{type: Ready, status: "False", reason: VMINotExists, message: none}]}`)
	for given, want := range map[Condition]Verdict{
		{"Ready", "false", ""}:             Donef("Ready is False (VMINotExists: none)"),
		{"Ready", "False", "VMINotExists"}: Donef("Ready is False (VMINotExists: none)"),
		{"Ready", "False", "Other"}:        Pendingf("Ready is False (VMINotExists: none)"),
		{"Ready", "True", ""}:              Pendingf("Ready is False (VMINotExists: none)"),
		{"Redy", "True", ""}:               Pendingf("it has no Redy condition, only Ready"),
	} {
		require.NoError(t, given.Settle())
		assert.Equal(t, want, given.Judge(vm))
	}
	assert.ErrorContains(t, (&Condition{Status: "maybe"}).Settle(), "must be one of: True, False, Unknown")
}
