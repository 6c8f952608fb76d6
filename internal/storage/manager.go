package storage

import (
	"context"

	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/cluster"
	"virtgo.kubevirt/internal/converge"
	"virtgo.kubevirt/internal/object"
	"virtgo.kubevirt/internal/wait"
)

// Manager reads, changes and waits for one volume on behalf of a task.
type Manager struct {
	// Volume is the last state seen, or the predicted one in check mode.
	Volume Volume

	task   *ansible.Task
	writer *converge.Writer
	client *cluster.Client
	waits  wait.Options

	claimRef, dataVolumeRef cluster.Ref
	// dataVolumeUnread tells that there may be a DataVolume although none is known.
	dataVolumeUnread bool
	method           converge.Method
	classes          classCache
}

// NewManager sends no request.
func NewManager(task *ansible.Task, writer *converge.Writer, waits wait.Options, namespace, name string) *Manager {
	return &Manager{
		task: task, writer: writer, client: writer.Client, waits: waits, method: converge.Updated,
		claimRef:      cluster.Claims.Named(namespace, name),
		dataVolumeRef: cluster.DataVolumes.Named(namespace, name),
	}
}

// Need is how much a task depends on reading the DataVolume.
type Need int

// The needs. Only DataVolumeRequired fails where CDI is not installed or the right is missing.
const (
	// DataVolumeOptional reads it only if the claim is missing or belongs to one.
	DataVolumeOptional Need = iota
	// DataVolumeWanted always tries, and has to succeed if the claim belongs to one.
	DataVolumeWanted
	DataVolumeRequired
)

// Read fetches the volume. The claim comes first: the other way round, a volume
// that another fork is just creating would look like a claim without a DataVolume.
func (m *Manager) Read(ctx context.Context, need Need) error {
	claim, err := m.client.Get(ctx, m.claimRef)
	if err != nil {
		return err
	}
	m.see(Volume{Claim: claim})
	owned := claim.Owner(cluster.DataVolumes.Kind) != nil
	m.dataVolumeUnread = true
	if need == DataVolumeOptional && claim != nil && !owned {
		return nil
	}
	dataVolume, err := m.client.Get(ctx, m.dataVolumeRef)
	required := need == DataVolumeRequired || need == DataVolumeWanted && owned
	if !required && (cluster.IsAPIMissing(err) || cluster.IsForbidden(err)) {
		return nil
	}
	m.dataVolumeUnread = err != nil
	m.see(Volume{DataVolume: dataVolume, Claim: claim})
	return m.client.UnlessUnserved(ctx, cluster.DataVolumes, err)
}

// see keeps a state, and keeps the credentials in its source out of the output.
func (m *Manager) see(v Volume) {
	m.Volume = v
	for _, part := range []any{v.DataVolume.Get("spec", "source"), v.Claim.Get("metadata", "annotations")} {
		m.task.Mask(Credentials(part)...)
	}
}

// Filled reports whether the volume holds its data and is there to stay.
func (m *Manager) Filled() bool { return m.Volume.Populated() && m.departing() == departure{} }

// Result is what the storage modules return.
type Result struct {
	// The claim. It is empty while CDI has not made it, and after it is gone.
	Result object.Object `json:"result"`
	// The DataVolume, or an empty mapping if the claim has none.
	DataVolume object.Object `json:"data_volume"`
	// What was done to the volume: `create`, `update` or `delete`. One that was as wanted counts as `update`.
	Method converge.Method `json:"method"`
	// Whether the claim has storage behind it. On some classes that comes before the data.
	Bound bool `json:"bound"`
	// Whether the claim holds all the data of its source. It is false for a claim that has no source.
	Populated bool `json:"populated"`
	// Where the volume stands, in a sentence.
	Msg string `json:"msg,omitempty"`
}

// Report fills in the result from the last state seen, but for its message.
func (m *Manager) Report(result *Result) {
	result.Result, result.DataVolume = m.writer.View.Object(m.Volume.Claim), m.writer.View.Object(m.Volume.DataVolume)
	result.Method, result.Bound, result.Populated = m.method, m.Volume.Bound(), m.Volume.Populated()
}

// Describe words a verdict on the volume for the result.
func (m *Manager) Describe(verdict wait.Verdict) string {
	message := m.Volume.Title() + ": " + verdict.Summary
	if verdict.Summary == parkedSummary {
		message += "; bind_immediately: true fills it now"
	}
	return message
}

// Ref refers to the claim.
func (m *Manager) Ref() cluster.Ref { return m.claimRef }
