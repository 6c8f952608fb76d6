package predicted

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/internal/kube/object"
)

func TestLaterTasksSeeWhatEarlierOnesPredicted(t *testing.T) {
	folder := t.TempDir()
	task := func(server string) *Ledger {
		return Open(folder, server, func(o object.Object) []object.Ref { return []object.Ref{object.Pods.Named(o.Namespace(), o.Name())} })
	}
	secret := func(i int) object.Ref { return object.Secrets.Named("ns", fmt.Sprint("s", i)) }

	var forks sync.WaitGroup
	for i := range 50 {
		forks.Go(func() {
			own := task("a")
			assert.NoError(t, own.Add(secret(i), object.Merge(secret(i).Stub(), object.Object{"data": "the-content"})))
			assert.False(t, own.Has(secret(i)))
		})
	}
	forks.Wait()
	require.NoError(t, task("a").Withdraw(secret(0), nil))

	later := task("a")
	for i := range 50 {
		assert.Equal(t, i > 0, later.Has(secret(i)))
		assert.Equal(t, i > 0, later.Has(object.Pods.Named("ns", secret(i).Name)))
	}
	assert.False(t, later.Has(object.Secrets.Named("other", "s1")))
	assert.False(t, later.Has(object.ConfigMaps.Named("ns", "s1")))
	assert.False(t, task("b").Has(secret(1)), "another cluster")
	stored, err := os.ReadFile(filepath.Join(folder, "predicted"))
	require.NoError(t, err)
	assert.NotContains(t, string(stored), "the-content")
}
