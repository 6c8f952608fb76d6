package collection_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/tests/harness"
)

func TestTheLifeOfAnImage(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	guest := newBastion(t, h)
	h.Patch(harness.Namespace, h.Namespace, harness.Args{"metadata": harness.Args{"annotations": guest.asGuest()}})
	options := guest.exampleOptions(h)

	assert.Equal(t, 6, h.Playbook("examples/life-of-an-image.yml", options...).OK().Recap("changed"))
	assert.Equal(t, "Built into the image.\n", harness.ReadFile(t, guest.home(login), "image.txt"))
	assert.Equal(t, "web-base-1", h.Get(harness.DataSource, "web-base").Text("spec.source.pvc.name"))
	assert.Equal(t, "builder-1-root", h.Get(harness.DataVolume, "web-base-1").Text("spec.source.pvc.name"))
	h.WaitGone(harness.VM, "builder-1")
	for _, name := range []string{"web-1", "web-2"} {
		assert.True(t, h.Get(harness.VM, name).Bool("status.ready"))
		assert.Contains(t, h.Get(harness.DataVolume, name+"-root").Map("spec").YAML(), "name: web-base")
	}

	assert.Zero(t, h.Playbook("examples/life-of-an-image.yml", options...).OK().Recap("changed"))
}
