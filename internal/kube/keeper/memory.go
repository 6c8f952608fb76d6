package keeper

import (
	"context"
	"sync"
)

// Update makes the keeper a [config.Memory].
func (k *Keeper) Update(ctx context.Context, key string, update func(held []byte) []byte) {
	l := k.open(ctx)
	if l == nil {
		update(nil)
		return
	}
	defer l.close()
	var held []byte
	stop := context.AfterFunc(ctx, l.close)
	if l.write(lease, []byte(key)) == nil {
		_ = l.expect(data, &held) // Without an answer, nothing is held.
	}
	stop()
	if fresh := update(held); fresh != nil {
		_ = l.write(data, fresh) // If this is lost, the next task asks its plugin.
	}
}

// memory is the keeper's side of Update.
type memory struct{ slots sync.Map }

type slot struct {
	sync.Mutex
	held []byte
}

// lend gives one task at a time a credential, until it has renewed that or hung up.
func (m *memory) lend(l *line, key string) {
	found, _ := m.slots.LoadOrStore(key, &slot{})
	s := found.(*slot)
	s.Lock()
	defer s.Unlock()
	if l.write(data, s.held) == nil {
		_ = l.expect(data, &s.held) // A task that hangs up has renewed nothing.
	}
}
