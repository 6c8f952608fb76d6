package model

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
)

// ending is how a step's task ended.
type ending string

const (
	changed   ending = "changed"
	unchanged ending = "unchanged"
	refused   ending = "refused"
	killed    ending = "killed"
)

// tally counts the steps of all seeds, which shows what a run has tried.
type tally struct {
	mutex    sync.Mutex
	byAction map[string]map[ending]int
}

func (c *tally) add(e *event) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.byAction == nil {
		c.byAction = map[string]map[ending]int{}
	}
	for _, name := range []string{string(e.action), "all"} {
		if c.byAction[name] == nil {
			c.byAction[name] = map[ending]int{}
		}
		c.byAction[name][e.ending()]++
	}
}

func (c *tally) String() string {
	const row = "\n%-18s %9v %9v %9v %9v"
	var table strings.Builder
	fmt.Fprintf(&table, row, "", changed, killed, refused, unchanged)
	for _, name := range slices.Sorted(maps.Keys(c.byAction)) {
		n := c.byAction[name]
		fmt.Fprintf(&table, row, name, n[changed], n[killed], n[refused], n[unchanged])
	}
	return table.String()
}
