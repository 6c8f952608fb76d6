package model

import (
	"maps"
	"slices"
)

// action is a kind of step.
type action string

const (
	createVM       action = "create VM"
	applyAgain     action = "apply again"
	power          action = "power"
	deleteVM       action = "delete VM"
	createDisk     action = "create disk"
	attach         action = "attach"
	detach         action = "detach"
	move           action = "move"
	deleteData     action = "delete data"
	deleteDisk     action = "delete disk"
	takeSnapshot   action = "snapshot"
	prune          action = "prune"
	deleteSnapshot action = "delete snapshot"
	restore        action = "restore"
	clone          action = "clone"
)

type recipe struct {
	// plan returns nil if the cluster has nothing to do it to.
	plan func(*sequence) *step
	// lastKill is the last of the task's writes after which a kill leaves work undone.
	lastKill int
	// then is what puts the step's outcome at risk. Even choices would seldom get as far as a guard.
	then []action
}

var recipes = map[action]recipe{
	createVM:       {(*sequence).createVM, 0, []action{createVM, attach, attach, attach, createDisk, takeSnapshot, move}},
	applyAgain:     {(*sequence).applyAgain, 0, []action{deleteVM, restore, move}},
	power:          {(*sequence).power, 0, []action{restore, move, takeSnapshot}},
	deleteVM:       {(*sequence).deleteVM, 2, []action{createVM, deleteDisk, clone}},
	createDisk:     {(*sequence).createDisk, 1, []action{takeSnapshot, takeSnapshot, attach}},
	attach:         {(*sequence).attach, 0, []action{deleteVM, deleteVM, takeSnapshot, restore, deleteData, move}},
	detach:         {(*sequence).detach, 1, []action{deleteVM, deleteDisk, attach, applyAgain}},
	move:           {(*sequence).move, 3, []action{applyAgain, deleteDisk, takeSnapshot, restore, power}},
	deleteData:     {(*sequence).deleteData, 2, []action{applyAgain, restore}},
	deleteDisk:     {(*sequence).deleteDisk, 1, []action{takeSnapshot, power}},
	takeSnapshot:   {(*sequence).snapshot, 1, []action{restore, restore, restore, clone, clone}},
	prune:          {(*sequence).prune, 1, []action{restore, clone}},
	deleteSnapshot: {(*sequence).deleteSnapshot, 0, []action{power, createVM}},
	restore:        {(*sequence).restore, 3, []action{applyAgain, applyAgain, prune, deleteSnapshot, detach, deleteVM}},
	clone:          {(*sequence).clone, 1, []action{deleteSnapshot, prune, attach}},
}

// choose kills some tasks, and runs a third of those again at once, as their user would.
func (s *sequence) choose() *step {
	if s.last().killAfter > 0 && s.events[len(s.events)-1].ending() == killed && s.oneIn(3) {
		again := *s.last()
		again.killAfter = 0
		return &again
	}
	for {
		chosen := pick(s, recipes[s.last().action].then...)
		if chosen == "" || s.oneIn(5) {
			chosen = pick(s, slices.Sorted(maps.Keys(recipes))...)
		}
		next, lastKill := recipes[chosen].plan(s), recipes[chosen].lastKill
		if next == nil {
			continue
		}
		next.action, next.args["wait"], next.args["wait_timeout"] = chosen, true, 60
		if s.random.IntN(6) < lastKill {
			next.killAfter = 1 + s.random.IntN(lastKill)
		}
		return next
	}
}

func (s *sequence) last() *step {
	if len(s.events) == 0 {
		return &step{}
	}
	return s.events[len(s.events)-1].step
}

func (s *sequence) oneIn(n int) bool { return s.random.IntN(n) == 0 }

// pick returns the zero value if there is no choice.
func pick[T any](s *sequence, choices ...T) (chosen T) {
	if len(choices) > 0 {
		chosen = choices[s.random.IntN(len(choices))]
	}
	return chosen
}
