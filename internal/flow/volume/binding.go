package volume

import (
	"context"
	"sync"
	"time"

	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt/disks"
)

// Bindings tells when storage classes bind. The zero value is ready for use, also by several goroutines.
type Bindings struct{ known sync.Map }

type binding struct {
	disks.Binding
	// expires is zero for an answer that will not change.
	expires time.Time
}

// Of reads a class once, or every few seconds while it is missing. Not everybody may read classes, so it never fails.
func (b *Bindings) Of(ctx context.Context, api *client.Client, name string) disks.Binding {
	cached, _ := b.known.Load(name)
	answer, found := cached.(binding)
	if name == "" || found && (answer.expires.IsZero() || time.Now().Before(answer.expires)) {
		return answer.Binding
	}
	const patience, recheck = 5 * time.Second, 2 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	class, err := api.Get(ctx, object.StorageClasses.Named("", name))
	if answer = (binding{}); err == nil {
		answer.Binding = disks.BindingOf(class)
	}
	if class == nil && !client.IsForbidden(err) {
		answer.expires = time.Now().Add(recheck)
	}
	b.known.Store(name, answer)
	return answer.Binding
}
