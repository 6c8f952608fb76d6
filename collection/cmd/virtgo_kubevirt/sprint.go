package main

import (
	"runtime"
	"runtime/debug"
	"time"
)

// sprint tunes the runtime for the usual task, which ends within some tens of
// milliseconds: waking a second thread, or collecting a few megabytes, costs it
// more than either saves. A task that lasts longer gets the usual settings back.
func sprint() {
	runtime.GOMAXPROCS(1)
	usual := debug.SetGCPercent(300)
	time.AfterFunc(100*time.Millisecond, func() {
		runtime.SetDefaultGOMAXPROCS()
		debug.SetGCPercent(usual)
	})
}
