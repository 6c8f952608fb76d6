package image

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	cdiv1 "kubevirt.io/containerized-data-importer-api/pkg/apis/core/v1beta1"

	"virtgo.kubevirt/internal/flow/survey"
	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/ownership"
	"virtgo.kubevirt/internal/virt/snapshots"
)

func filled(version object.Object) bool {
	return version.String("status", "phase") == string(cdiv1.Succeeded)
}

// settleVersion names the version if the task does not, and lists the earlier ones if they matter.
func (j *job) settleVersion(ctx context.Context) error {
	copiesPVC := j.origin() == "" && j.wanted.Source.Kind == "pvc"
	if j.KeepLast != nil || j.Version == "" && (j.VM != "" || copiesPVC) {
		listed, err := j.Client.Find(ctx, virt.DataVolumes.In(j.Namespace))
		if err != nil {
			return err
		}
		j.earlier = slices.DeleteFunc(listed, func(other object.Object) bool { return other.Annotation(versionOf) != j.Name || other.Deleting() })
		slices.SortFunc(j.earlier, snapshots.NewestFirst)
	}
	switch {
	case j.Version != "":
		return nil
	case j.VM != "":
		j.Version = j.timedVersion(time.Now())
		return nil
	case copiesPVC:
		return j.settleVersionOfPVC(ctx)
	case j.Snapshot != "":
		// The source has the snapshot's UID, so a later snapshot of the same name is another version.
		if err := j.findSource(ctx); err != nil {
			return j.WouldCreate(fmt.Errorf("cannot publish %s: %w", j.ref(), err), j.ref())
		}
	}
	j.Version = digest(j.wanted.Source.Spec())
	return nil
}

// settleVersionOfPVC tells a PVC from an earlier one of its name. Once the PVC is gone, the version is the newest copy of it.
func (j *job) settleVersionOfPVC(ctx context.Context) error {
	source, ref := j.wanted.Source.Spec(), j.sourcePVC()
	pvc, err := j.Client.Get(ctx, ref)
	copied := slices.IndexFunc(j.earlier, func(version object.Object) bool { return object.Equal(version.Get("spec", "source"), source["source"]) })
	switch {
	case client.IsForbidden(err):
		j.Warnf("the task may not read %s, so another PVC of that name gives no new version; name one with version", ref)
	case err != nil:
		return err
	}
	if pvc == nil && copied >= 0 {
		j.Version = j.versionName(j.earlier[copied])
	} else {
		j.Version = digest(source, pvc.UID())
	}
	return nil
}

func digest(values ...any) string {
	text, _ := json.Marshal(values) // They hold decoded JSON.
	sum := sha256.Sum256(text)
	return fmt.Sprintf("%x", sum[:5])
}

func (j *job) versionName(version object.Object) string {
	return strings.TrimPrefix(version.Name(), j.Name+"-")
}

// timedVersion rejoins a copy of the VM that is still being made with these options. One that is finished may be older than the VM's disk.
func (j *job) timedVersion(now time.Time) string {
	if len(j.earlier) > 0 && !filled(j.earlier[0]) && j.sameOrigin(j.earlier[0]) {
		if j.earlier[0].Annotation(madeWith) == digest(j.wanted.PVC) {
			return j.versionName(j.earlier[0])
		}
		j.Warnf("%s is an unfinished copy with other options, which stays until kubevirt_pvc deletes it", j.earlier[0].Title())
	}
	for ; ; now = now.Add(time.Second) {
		version := now.UTC().Format("20060102-150405")
		if !slices.ContainsFunc(j.earlier, func(other object.Object) bool { return other.Name() == j.Name+"-"+version }) {
			return version
		}
	}
}

// surplus returns the filled versions that keep has no room for. It spares current, which counts as the newest if it is new.
// So a version that another run has filled in the meantime stays too.
func surplus(earlier []object.Object, current string, keep int) []object.Object {
	if !slices.ContainsFunc(earlier, func(version object.Object) bool { return version.Name() == current && filled(version) }) {
		keep--
	}
	counted := slices.DeleteFunc(slices.Clone(earlier), func(version object.Object) bool { return !filled(version) })
	return slices.DeleteFunc(counted[min(keep, len(counted)):], func(version object.Object) bool { return version.Name() == current })
}

func (j *job) prune(ctx context.Context) error {
	versions := surplus(j.earlier, j.diskRef().Name, *j.KeepLast)
	if len(versions) == 0 {
		return nil
	}
	view, err := new(survey.Survey).Read(ctx, j.Task, j.Namespace, ownership.UserKinds()...)
	if err != nil {
		return fmt.Errorf("%s is published, but nothing was pruned: %w", j.ref(), err)
	}
	view.WarnIfPartial(j.Task, j.ref(), "it cannot be sure that nothing uses a version that it prunes")
	consumers, err := j.consumers(ctx)
	if err != nil {
		return fmt.Errorf("%s is published, but nothing was pruned: %w", j.ref(), err)
	}
	for _, version := range versions {
		ref := virt.DataVolumes.Named(j.Namespace, version.Name())
		uses := view.Uses(ref.Name).Without(func(user object.Object) bool { return user.Kind() == virt.DataVolumes.Kind })
		if uses = append(uses, ownership.ImageUses(ref, j.ref(), consumers)...); len(uses) > 0 {
			j.Warnf("%s was not pruned: %s", ref, uses)
			continue
		}
		outcome, err := j.Delete(ctx, ref, version, nil)
		if outcome.Changed {
			j.pruned = append(j.pruned, ref.Name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// consumers lists DataVolumes and DataSources in every namespace, since that is where most clones of an image are.
func (j *job) consumers(ctx context.Context) ([]object.Object, error) {
	var all []object.Object
	for _, kind := range []object.Resource{virt.DataVolumes, virt.DataSources} {
		listed, err := j.Client.Find(ctx, kind.In(""))
		if client.IsForbidden(err) {
			j.Warnf("%s: the task lacks the permission to list %s.%s in all namespaces, so it cannot be sure that no other namespace needs a version that it prunes",
				j.ref(), kind.Plural, kind.Group())
			listed, err = j.Client.Find(ctx, kind.In(j.Namespace))
		}
		if err != nil {
			return nil, err
		}
		all = append(all, listed...)
	}
	// In check mode the image still points at the version that it is leaving.
	return slices.DeleteFunc(all, func(o object.Object) bool { return j.CheckMode && o.Title() == j.ref().String() }), nil
}
