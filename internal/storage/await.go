package storage

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/fields"

	"virtgo.kubevirt/internal/cluster"
	"virtgo.kubevirt/internal/object"
	"virtgo.kubevirt/internal/wait"
)

// NewJudge returns a judge for this task. One that sets stuck_timeout has said how long to bear with a crash loop.
func (m *Manager) NewJudge() *Judge { return &Judge{Patient: m.waits.StuckTimeout != nil} }

// Await waits until the volume is filled, or has gone as far as it will by itself.
func (m *Manager) Await(ctx context.Context, waiter *wait.Waiter, request Request, judge *Judge) (wait.Verdict, error) {
	if verdict := judge.Judge(Observation{Volume: m.Volume, Time: time.Now()}); verdict.State == wait.Done {
		return verdict, nil
	}
	aim := "be bound"
	switch {
	case m.Volume.Populated() || m.Volume.Bound() && !m.Volume.hasSource():
		aim = "be expanded"
	case m.Volume.TakesUpload() && judge.restartsAtSend == nil:
		aim = "be ready for an upload"
	case m.Volume.hasSource():
		aim = "be populated"
	}
	evidence := func(ctx context.Context) []string { return m.evidence(ctx, judge) }
	if m.Volume.Claim == nil {
		// What there is to follow, and to annotate, depends on the claim.
		if verdict, err := m.until(ctx, waiter, aim, evidence, untilClaim(judge.Judge)); err != nil || m.Volume.Claim == nil {
			return verdict, err
		}
	}
	// CDI may have made the claim just before the DataVolume got the annotation.
	if request.BindImmediately && m.Volume.filledByCDI() && m.Volume.unclaimed() {
		if err := m.updateClaim(ctx, Request{BindImmediately: true}); err != nil {
			return wait.Verdict{}, err
		}
	}
	return m.until(ctx, waiter, aim, evidence, judge.Judge)
}

func untilClaim(judge func(Observation) wait.Verdict) func(Observation) wait.Verdict {
	return func(o Observation) wait.Verdict {
		verdict := judge(o)
		if o.Claim != nil && verdict.State != wait.Failed {
			verdict.State = wait.Done
		}
		return verdict
	}
}

// until follows the volume until judge is done. With evidence it follows what may explain a failure too.
func (m *Manager) until(ctx context.Context, waiter *wait.Waiter, aim string,
	evidence func(context.Context) []string, judge func(Observation) wait.Verdict,
) (wait.Verdict, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	namespace := m.claimRef.Namespace
	var o Observation
	var sources []wait.Source
	var readers []func(all []object.Object)
	follow := func(ref cluster.Ref, optional bool, into *object.Object) {
		sources = append(sources, wait.Source{Query: ref.Query(), Optional: optional})
		readers = append(readers, func(all []object.Object) { *into = append(all, nil)[0] })
	}
	follow(m.claimRef, false, &o.Claim)
	if m.Volume.DataVolume != nil {
		follow(m.dataVolumeRef, false, &o.DataVolume)
	}
	if evidence != nil {
		// The error of a clone's source pod shows nowhere else, and only until its restart.
		if name := m.Volume.cloneTarget(); name != "" {
			follow(cluster.Claims.Named(namespace, name), true, &o.Temporary)
		}
		events := cluster.Events.In(namespace)
		events.FieldSelector = fields.OneTermEqualSelector("involvedObject.name", m.claimRef.Name).String()
		sources = append(sources, wait.Source{Query: events, Optional: true})
		readers = append(readers, func(all []object.Object) { o.Events, o.Binding = all, m.Binding(ctx, o.Volume) })
	}
	mirrors, err := waiter.Follow(ctx, m.client, sources...)
	if err != nil {
		return wait.Verdict{}, err
	}

	return waiter.Until(ctx, wait.Goal{
		Subject: m.Volume.Title(), Aim: aim, Feeds: feeds(mirrors), Evidence: evidence,
		Judge: func() wait.Verdict {
			for i, read := range readers {
				read(mirrors[i].All())
			}
			if o.Exists() {
				m.see(o.Volume)
			}
			o.Time = time.Now()
			return judge(o)
		},
	})
}

func feeds(mirrors []*wait.Mirror) []wait.Feed {
	all := make([]wait.Feed, len(mirrors))
	for i, mirror := range mirrors {
		all[i] = mirror
	}
	return all
}

// classCache is the last answer about a storage class.
type classCache struct {
	name    string
	binding Binding
	// expires is zero for an answer that will not change.
	expires time.Time
}

// Binding reads the class of a volume that is not bound. Not everybody may read classes, so it never fails.
func (m *Manager) Binding(ctx context.Context, v Volume) Binding {
	name, cache := v.className(), &m.classes
	if name == "" || v.Bound() {
		return BindingUnknown
	}
	if name == cache.name && (cache.expires.IsZero() || time.Now().Before(cache.expires)) {
		return cache.binding
	}
	const patience, recheck = 5 * time.Second, 2 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	class, err := m.client.Get(ctx, cluster.StorageClasses.Named("", name))
	*cache = classCache{name: name}
	if err == nil {
		cache.binding = BindingOf(class)
	}
	if class == nil && !cluster.IsForbidden(err) {
		cache.expires = time.Now().Add(recheck)
	}
	return cache.binding
}

// evidence gathers what explains a failed wait. All of it is optional.
func (m *Manager) evidence(ctx context.Context, judge *Judge) []string {
	v, namespace := m.Volume, m.claimRef.Namespace
	// With a populator the work, and some of its errors, are on a temporary claim.
	var temporary object.Object
	if name := cmp.Or(v.Claim.Annotation(annPrimeClaim), v.cloneTarget()); name != "" {
		temporary, _ = m.client.Get(ctx, cluster.Claims.Named(namespace, name))
	}

	var notes []string
	if judge.history.lastError == "" && v.restarts() > 0 {
		if cause := m.workerError(ctx, temporary, v.Claim); cause != "" {
			notes = append(notes, "last error: "+cause)
		}
	}
	if !v.filledByCDI() && v.unclaimed() && v.className() != "" && m.classes.binding == BindingUnknown {
		notes = append(notes, fmt.Sprintf("the storage class %s could not be read, so it may just bind on first use", v.className()))
	}

	var events []object.Object
	for _, subject := range []object.Object{v.DataVolume, v.Claim, temporary} {
		if subject == nil {
			continue
		}
		query := wait.WarningEvents(namespace)
		query.FieldSelector += ",involvedObject.uid=" + subject.UID()
		listing, _ := m.client.List(ctx, query)
		events = append(events, listing.Items...)
	}
	return append(notes, wait.DescribeEvents(distinct(slices.DeleteFunc(events, isNoise)))...)
}

// workerError looks for the cause of a restart on the importer pod, which keeps it after CDI has erased it.
func (m *Manager) workerError(ctx context.Context, claims ...object.Object) string {
	for _, claim := range claims {
		if name := claim.Annotation(annImporterPod); name != "" {
			pod, _ := m.client.Get(ctx, cluster.Pods.Named(claim.Namespace(), name))
			for _, container := range pod.Items("status", "containerStatuses") {
				if message := container.String("lastState", "terminated", "message"); message != "" {
					return message
				}
			}
		}
	}
	return ""
}
