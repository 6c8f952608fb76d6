package power

// State is the state option.
type State string

// The states. The option also takes running, for Started.
const (
	Present   State = "present"
	Patched   State = "patched"
	Absent    State = "absent"
	Started   State = "started"
	Stopped   State = "stopped"
	Restarted State = "restarted"
	Paused    State = "paused"
	Rebooted  State = "rebooted"
)
