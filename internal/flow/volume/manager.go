// Package volume reads, changes, deletes and waits for a PVC and its DataVolume.
package volume

import (
	"context"

	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/disks"
)

// Manager reads, changes and waits for one volume on behalf of a task.
type Manager struct {
	*task.Task
	// Volume is the last state seen, or the predicted one in check mode.
	Volume disks.Volume

	pvcRef, dataVolumeRef object.Ref
	// dataVolumeUnread tells that there may be a DataVolume although none is known.
	dataVolumeUnread bool
	method           object.Method
	classes          Bindings
}

// NewManager sends no request.
func NewManager(t *task.Task, namespace, name string) *Manager {
	return &Manager{
		Task: t, method: object.Updated,
		pvcRef:        object.PVCs.Named(namespace, name),
		dataVolumeRef: virt.DataVolumes.Named(namespace, name),
	}
}

// Need is how much a task depends on reading the DataVolume.
type Need int

// The needs. Only DataVolumeRequired fails where CDI is not installed or the permission is missing.
const (
	// DataVolumeOptional reads it only if the PVC is missing or belongs to one.
	DataVolumeOptional Need = iota
	// DataVolumeWanted always tries, and has to succeed if the PVC belongs to one.
	DataVolumeWanted
	DataVolumeRequired
)

// Read fetches the volume. The PVC comes first: the other way round, a volume
// that another fork is just creating would look like a PVC without a DataVolume.
func (m *Manager) Read(ctx context.Context, need Need) error {
	pvc, err := m.Client.Get(ctx, m.pvcRef)
	if err != nil {
		return err
	}
	m.Volume = disks.Volume{PVC: pvc}
	owned := pvc.Owner(virt.DataVolumes.Kind) != nil
	m.dataVolumeUnread = true
	if need == DataVolumeOptional && pvc != nil && !owned {
		return nil
	}
	dataVolume, err := m.Client.Get(ctx, m.dataVolumeRef)
	required := need == DataVolumeRequired || need == DataVolumeWanted && owned
	if !required && (client.IsAPIMissing(err) || client.IsForbidden(err)) {
		return nil
	}
	m.dataVolumeUnread = err != nil
	m.Volume = disks.Volume{DataVolume: dataVolume, PVC: pvc}
	return m.Client.UnlessUnserved(ctx, virt.DataVolumes, err)
}

// Filled reports whether the volume holds its data and is there to stay.
func (m *Manager) Filled() bool { return m.Volume.Populated() && m.departing() == disks.Departure{} }

// Result is what the storage modules return.
type Result struct {
	// The PVC. It is empty while CDI has not made it, and after it is gone.
	Result object.Object `json:"result"`
	// The DataVolume, or an empty mapping if the PVC has none.
	DataVolume object.Object `json:"data_volume"`
	// What was done to the volume: `create`, `update` or `delete`. One that was as wanted counts as `update`.
	Method object.Method `json:"method"`
	// Whether the PVC has storage behind it. On some classes that comes before the data.
	Bound bool `json:"bound"`
	// Whether the PVC holds all the data of its source. It is false for a PVC that has no source.
	Populated bool `json:"populated"`
	// Where the volume stands, in a sentence.
	Msg string `json:"msg,omitempty"`
}

// Report fills in the result from the last state seen, but for its message.
func (m *Manager) Report(result *Result) {
	result.Result, result.DataVolume = m.Redactor.Object(m.Volume.PVC), m.Redactor.Object(m.Volume.DataVolume)
	result.Method, result.Bound, result.Populated = m.method, m.Volume.Bound(), m.Volume.Populated()
}

// Describe words a verdict on the volume for the result.
func (m *Manager) Describe(verdict verdict.Verdict) string {
	message := m.Volume.Title() + ": " + verdict.Summary
	if verdict.Reason == disks.AwaitsConsumer {
		message += "; bind_immediately: true fills it now"
	}
	return message
}

// Ref refers to the PVC.
func (m *Manager) Ref() object.Ref { return m.pvcRef }

// HasCDI reports whether Read could ask for the DataVolume.
func (m *Manager) HasCDI() bool { return !m.dataVolumeUnread }
