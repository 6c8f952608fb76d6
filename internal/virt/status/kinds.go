package status

import (
	"cmp"
	"fmt"

	kubevirtv1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/phrase"
)

func vmAsDeclared(vm object.Object) verdict.Verdict {
	stopped := VMStopped(vm)
	if strategy := RunStrategy(vm); strategy == kubevirtv1.RunStrategyHalted ||
		strategy == kubevirtv1.RunStrategyManual && (stopped.State == verdict.Done || Requested(vm, kubevirtv1.StopRequest)) {
		return stopped
	}
	return VMReady(vm)
}

// replicas judges a pool or a replica set. Neither has an observedGeneration, and both leave out a count of zero.
func replicas(o object.Object) verdict.Verdict {
	wanted, existing, ready := verdict.WantedReplicas(o), o.Int("status", "replicas"), o.Int("status", "readyReplicas")
	counts := fmt.Sprintf("%d of %d are ready, and %d exist", ready, wanted, existing)
	reached := existing == wanted && ready == wanted
	if o.GroupKind() == poolKind && !startsItsMembers(o) {
		counts, reached = fmt.Sprintf("%d of %d exist, which it does not start", existing, wanted), existing == wanted
	}

	judged, refused := verdict.RefusedMembers(o)
	switch {
	case len(o.Map("status")) == 0:
		return verdict.Pendingf("it is not yet seen by KubeVirt")
	case refused:
		judged.Summary = counts + "; " + judged.Summary
	case reached:
		judged = verdict.Donef("%s", counts)
	case o.Bool("spec", "paused") && existing != wanted:
		judged = verdict.Stuckf("%s; it does not scale while spec.paused is true", counts)
	default:
		judged = verdict.Pendingf("%s", counts)
	}
	return judged.At(counts)
}

func startsItsMembers(pool object.Object) bool {
	strategy := RunStrategy(pool.Map("spec", "virtualMachineTemplate"))
	return strategy != kubevirtv1.RunStrategyHalted && strategy != kubevirtv1.RunStrategyManual
}

// installation judges the resource by which an operator deploys KubeVirt or CDI.
// Degraded says nothing here: it is true during any update.
func installation(o object.Object) verdict.Verdict {
	phase := o.String("status", "phase")
	available, progressing := o.Condition("Available"), o.Condition("Progressing")
	if verdict, stale := verdict.Outdated(o, "Available"); stale {
		return verdict
	}

	switch synchronized := o.Condition("Synchronized"); {
	case synchronized.False():
		return verdict.Stuckf("its operator cannot deploy it%s", phrase.InBrackets(synchronized.Cause()))
	case phase == "Error":
		return verdict.Stuckf("its operator reports an error%s", phrase.InBrackets(o.Condition("Degraded").Cause()))
	case phase == "":
		return verdict.Pendingf("it has no phase yet; its operator may not be running")
	case phase == "Deployed" && available.True() && !progressing.True():
		return verdict.Donef("it is deployed and available")
	case phase == "Deployed" && available.True():
		return verdict.Pendingf("it is available, but still being updated%s", phrase.InBrackets(progressing.Cause()))
	case phase == "Deployed":
		return verdict.Pendingf("it is deployed, but not available%s", phrase.InBrackets(available.Cause())).At(phase)
	default:
		return verdict.Pendingf("it is %s%s", phase, phrase.InBrackets(cmp.Or(progressing.Cause(), available.Cause()))).At(phase)
	}
}

func volumeSnapshot(o object.Object) verdict.Verdict {
	switch fault := o.String("status", "error", "message"); {
	case o.Bool("status", "readyToUse"):
		return verdict.Donef("it is ready to use")
	case fault != "":
		return verdict.Stuckf("it keeps failing: %s", fault)
	default:
		return verdict.Pendingf("it is not yet ready to use")
	}
}
