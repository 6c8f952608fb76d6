package volume

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/fields"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/kube/wait"
	"virtgo.kubevirt/internal/virt/disks"
)

// NewJudge returns a judge for this task. One that sets stuck_timeout has said how long to bear with a crash loop.
func (m *Manager) NewJudge() *disks.Judge {
	return &disks.Judge{Patient: m.Waiting.StuckTimeout != nil}
}

// Await waits until the volume is filled, or has gone as far as it will by itself.
func (m *Manager) Await(ctx context.Context, waiter *wait.Waiter, request disks.Request, judge *disks.Judge) (verdict.Verdict, error) {
	if judged := judge.Judge(disks.Observation{Volume: m.Volume, Time: time.Now()}); judged.State == verdict.Done {
		return judged, nil
	}
	aim := "be bound"
	switch {
	case m.Volume.Populated() || m.Volume.Bound() && !m.Volume.HasSource():
		aim = "be expanded"
	case m.Volume.TakesUpload() && judge.RestartsAtSend == nil:
		aim = "be ready for an upload"
	case m.Volume.HasSource():
		aim = "be populated"
	}
	evidence := func(ctx context.Context) []string { return m.evidence(ctx, judge) }
	if m.Volume.PVC == nil {
		// What there is to follow, and to annotate, depends on the PVC.
		if verdict, err := m.until(ctx, waiter, aim, evidence, untilPVC(judge.Judge)); err != nil || m.Volume.PVC == nil {
			return verdict, err
		}
	}
	// CDI may have made the PVC just before the DataVolume got the annotation.
	if request.BindImmediately && m.Volume.FilledByCDI() && m.Volume.Unclaimed() {
		if err := m.updatePVC(ctx, disks.Request{BindImmediately: true}); err != nil {
			return verdict.Verdict{}, err
		}
	}
	return m.until(ctx, waiter, aim, evidence, judge.Judge)
}

func untilPVC(judge func(disks.Observation) verdict.Verdict) func(disks.Observation) verdict.Verdict {
	return func(o disks.Observation) verdict.Verdict {
		judged := judge(o)
		if o.PVC != nil && judged.State != verdict.Failed {
			judged.State = verdict.Done
		}
		return judged
	}
}

// until follows the volume until judge is done. With evidence it follows what may explain a failure too.
func (m *Manager) until(ctx context.Context, waiter *wait.Waiter, aim string,
	evidence func(context.Context) []string, judge func(disks.Observation) verdict.Verdict,
) (verdict.Verdict, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	namespace := m.pvcRef.Namespace
	var o disks.Observation
	var sources []wait.Source
	var readers []func(all []object.Object)
	follow := func(ref object.Ref, optional bool, into *object.Object) {
		sources = append(sources, wait.Source{Query: ref.Query(), Optional: optional})
		readers = append(readers, func(all []object.Object) { *into = append(all, nil)[0] })
	}
	follow(m.pvcRef, false, &o.PVC)
	if m.Volume.DataVolume != nil {
		follow(m.dataVolumeRef, false, &o.DataVolume)
	}
	if evidence != nil {
		// The error of a clone's source pod shows nowhere else, and only until its restart.
		if name := m.Volume.CloneTarget(); name != "" {
			follow(object.PVCs.Named(namespace, name), true, &o.Temporary)
		}
		events := object.Events.In(namespace)
		events.FieldSelector = fields.OneTermEqualSelector("involvedObject.name", m.pvcRef.Name).String()
		sources = append(sources, wait.Source{Query: events, Optional: true})
		readers = append(readers, func(all []object.Object) { o.Events, o.Binding = all, m.binding(ctx, o.Volume) })
	}
	mirrors, err := waiter.Follow(ctx, m.Client, sources...)
	if err != nil {
		return verdict.Verdict{}, err
	}

	return waiter.Until(ctx, wait.Goal{
		Subject: m.Volume.Title(), Aim: aim, Feeds: wait.Feeds(mirrors...), Evidence: evidence,
		Judge: func() verdict.Verdict {
			for i, read := range readers {
				read(mirrors[i].All())
			}
			if o.Exists() {
				m.Volume = o.Volume
			}
			o.Time = time.Now()
			return judge(o)
		},
	})
}

// evidence gathers what explains a failed wait. All of it is optional.
func (m *Manager) evidence(ctx context.Context, judge *disks.Judge) []string {
	v, namespace := m.Volume, m.pvcRef.Namespace
	// With a populator the work, and some of its errors, are on a temporary PVC.
	var temporary object.Object
	if name := cmp.Or(v.PVC.Annotation(disks.AnnPrimePVC), v.CloneTarget()); name != "" {
		temporary, _ = m.Client.Get(ctx, object.PVCs.Named(namespace, name))
	}

	var notes []string
	if judge.History.LastError == "" && v.Restarts() > 0 {
		if cause := m.workerError(ctx, temporary, v.PVC); cause != "" {
			notes = append(notes, "last error: "+cause)
		}
	}
	if !v.FilledByCDI() && v.Unclaimed() && v.ClassName() != "" && m.binding(ctx, v) == disks.BindingUnknown {
		notes = append(notes, fmt.Sprintf("the storage class %s could not be read, so it may just bind on first use", v.ClassName()))
	}

	events := wait.WarningsAbout(ctx, m.Client, v.DataVolume, v.PVC, temporary)
	return append(notes, verdict.DescribeEvents(disks.Distinct(slices.DeleteFunc(events, disks.IsNoise)))...)
}

// workerError looks for the cause of a restart on the importer pod, which keeps it after CDI has erased it.
func (m *Manager) workerError(ctx context.Context, pvcs ...object.Object) string {
	for _, pvc := range pvcs {
		if name := pvc.Annotation(disks.AnnImporterPod); name != "" {
			pod, _ := m.Client.Get(ctx, object.Pods.Named(pvc.Namespace(), name))
			for _, container := range pod.Items("status", "containerStatuses") {
				if message := container.String("lastState", "terminated", "message"); message != "" {
					return message
				}
			}
		}
	}
	return ""
}

func (m *Manager) binding(ctx context.Context, v disks.Volume) disks.Binding {
	if v.Bound() {
		return disks.BindingUnknown
	}
	return m.classes.Of(ctx, m.Client, v.ClassName())
}
