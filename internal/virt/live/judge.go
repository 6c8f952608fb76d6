package live

import (
	"cmp"
	"slices"
	"strings"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/phrase"
)

// Outlook is what, beside the VMI, tells whether pending changes are going to move on.
type Outlook struct {
	// Fresh says that KubeVirt has had little time to react to an edit or a migration.
	Fresh bool
	// KubeVirtMigrates and TaskMigrates say who will start a migration that is needed.
	KubeVirtMigrates, TaskMigrates bool
}

// Judge is pending while KubeVirt is applying any of the changes. It is done when none is left, or nothing will apply them.
func (c Changes) Judge(vmi object.Object, outlook Outlook) verdict.Verdict {
	toMigrate, toPlug := strings.Join(c.Needing(Migration), ", "), strings.Join(c.Needing(Hotplug), ", ")
	state := vmi.Map("status", "migrationState")
	switch {
	case toMigrate != "" && state != nil && !state.Bool("completed") && !state.Bool("failed"):
		return verdict.Pendingf("a migration is applying %s", toMigrate)
	case c.Has(Hotplug, true):
		return c.judgeHotplug(vmi)
	case outlook.Fresh && (c.Has(Migration, false) || c.Has(Hotplug, false)):
		return verdict.Pendingf("KubeVirt has yet to take up %s", cmp.Or(toMigrate, toPlug))
	case toMigrate == "" || outlook.TaskMigrates:
		return verdict.Donef("KubeVirt has applied what it can")
	case vmi.Condition(migrationRequired).False():
		return verdict.Pendingf("KubeVirt is waiting to see whether %s can be plugged without a migration", toMigrate)
	case !outlook.KubeVirtMigrates || !AwaitsMigration(vmi):
		return verdict.Donef("nothing will migrate the guest")
	case state.Bool("failed"):
		return verdict.Stuckf("KubeVirt's migration to apply %s failed%s", toMigrate, phrase.InBrackets(state.String("failureReason")))
	default:
		return verdict.Pendingf("KubeVirt is going to migrate the guest to apply %s", toMigrate)
	}
}

// AwaitsMigration reports whether a VMI has a condition for which KubeVirt migrates it, where it is set up to.
func AwaitsMigration(vmi object.Object) bool {
	required := vmi.Condition(migrationRequired)
	return vmi.Condition(cpuChange).True() || vmi.Condition(memoryChange).True() || vmi.Condition(volumesChange).True() ||
		required.True() || required.False()
}

// judgeHotplug quotes what the VMI says of the first volume among the changes, or of one whose PVC is missing.
func (c Changes) judgeHotplug(vmi object.Object) verdict.Verdict {
	var news string
	for _, volume := range vmi.Items("status", "volumeStatus") {
		name, said := field{volumes, volume.String("name")}.String(), cmp.Or(volume.String("message"), volume.String("phase"))
		switch {
		case !slices.Contains(c.Needing(Hotplug), name):
		case volume.String("reason") == "FailedPvcNotFound" && named(vmi.Map("spec"), volumes, volume.String("name")) != nil:
			return verdict.Stuckf("KubeVirt cannot hot-plug %s%s", name, phrase.InBrackets(said))
		default:
			news = cmp.Or(news, said)
		}
	}
	return verdict.Pendingf("KubeVirt is hot-plugging %s%s", strings.Join(c.Needing(Hotplug), ", "), phrase.InBrackets(news))
}

// AfterWait predicts which changes a wait leaves. migrates says that KubeVirt migrates guests, which it does for no rule about nodes.
func (c Changes) AfterWait(ignoresVolumes, migrates bool) Changes {
	return slices.DeleteFunc(slices.Clone(c), func(change Change) bool {
		path := strings.TrimPrefix(change.Field, wholeSpec+".")
		if change.Needs == Hotplug {
			return path != guestMemory && (!ignoresVolumes || !change.AwaitsVolumeUptake())
		}
		return change.Needs == Migration && migrates && !isPlacement(path)
	})
}
