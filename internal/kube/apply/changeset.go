package apply

import (
	"slices"
	"sync"

	"virtgo.kubevirt/internal/kube/predicted"
	"virtgo.kubevirt/internal/kube/redact"
)

// Entry is one write or action that took effect, may have, or would in a real run.
type Entry struct {
	// Subject is what was changed, as in "ConfigMap default/settings".
	Subject string
	// Diff is nil outside diff mode, and when the outcome is unknown.
	Diff *redact.Diff
}

// ChangeSet is all that a task has done and has to warn of. The task's result is
// read from it, so a failure reports what was written before. It is safe for concurrent use.
type ChangeSet struct {
	// Ledger, if set, is where the changes that check mode only predicts are noted for later tasks.
	Ledger *predicted.Ledger

	mu       sync.Mutex
	whole    *ChangeSet
	entries  []Entry
	warnings []string
	// vacated holds the names that check mode takes for free, since a real run would have waited for that.
	vacated sync.Map
	// managers holds the other managers that a warning has named.
	managers sync.Map
}

// Part returns a change set for one of many objects. Its entries count in s
// at once, but whether their diffs and its warnings go there is up to the caller.
func (s *ChangeSet) Part() *ChangeSet { return &ChangeSet{whole: s, Ledger: s.Ledger} }

// Add appends an entry.
func (s *ChangeSet) Add(entry Entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.entries = append(s.entries, entry)
	if s.whole != nil {
		s.whole.Add(Entry{Subject: entry.Subject})
	}
}

// Warn adds a warning, unless it is there already.
func (s *ChangeSet) Warn(message string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.warnings, message) {
		s.warnings = append(s.warnings, message)
	}
}

// Changed reports whether there is any entry.
func (s *ChangeSet) Changed() bool { return len(s.Entries()) > 0 }

// Entries returns the entries so far, in order.
func (s *ChangeSet) Entries() []Entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clip(s.entries)
}

// Warnings returns the warnings so far, unmasked.
func (s *ChangeSet) Warnings() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clip(s.warnings)
}
