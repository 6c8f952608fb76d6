package verdict

import (
	"fmt"
	"strings"

	"virtgo.kubevirt/internal/kube/object"
)

// Condition is the wait_condition option.
type Condition struct {
	// The condition's type, such as `Ready` or `AgentConnected`.
	Type string `option:"type,required"`
	// The status to wait for: `True`, `False` or `Unknown`. A YAML boolean works too.
	Status string `option:"status" default:"True"`
	// The reason that the condition must give. Any reason will do if this is not set.
	Reason string `option:"reason"`
}

// Settle checks the status and gives it the API's spelling. It accepts a nil condition.
func (c *Condition) Settle() error {
	if c == nil {
		return nil
	}
	switch strings.ToLower(c.Status) {
	case "true", "yes":
		c.Status = "True"
	case "false", "no":
		c.Status = "False"
	case "unknown":
		c.Status = "Unknown"
	default:
		return fmt.Errorf("value of wait_condition.status must be one of: True, False, Unknown, got: %s", c.Status)
	}
	return nil
}

func (c *Condition) String() string {
	text := c.Type + "=" + c.Status
	if c.Reason != "" {
		text += " with reason " + c.Reason
	}
	return text
}

// Judge tells whether o has the condition.
func (c *Condition) Judge(o object.Object) Verdict {
	found := o.Condition(c.Type)
	if found.Type == "" {
		var others []string
		for _, entry := range o.Items("status", "conditions") {
			others = append(others, entry.String("type"))
		}
		if len(others) == 0 {
			return Pendingf("it has no conditions yet")
		}
		return Pendingf("it has no %s condition, only %s", c.Type, strings.Join(others, ", "))
	}

	verdict := Pendingf("%s is %s", c.Type, found.Status)
	if cause := found.Cause(); cause != "" {
		verdict.Summary += " (" + cause + ")"
	}
	if found.Status == c.Status && (c.Reason == "" || c.Reason == found.Reason) {
		verdict.State = Done
	}
	return verdict
}
