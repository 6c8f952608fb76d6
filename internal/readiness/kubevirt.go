package readiness

import (
	"cmp"
	"fmt"

	kubevirtv1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/internal/object"
	"virtgo.kubevirt/internal/phrase"
	"virtgo.kubevirt/internal/vmstate"
	"virtgo.kubevirt/internal/wait"
)

func machineAsDeclared(vm object.Object) wait.Verdict {
	stopped := vmstate.MachineStopped(vm)
	if strategy := vmstate.RunStrategy(vm); strategy == kubevirtv1.RunStrategyHalted ||
		strategy == kubevirtv1.RunStrategyManual && (stopped.State == wait.Done || vmstate.Requested(vm, kubevirtv1.StopRequest)) {
		return stopped
	}
	return vmstate.MachineReady(vm)
}

// replicas judges a pool or a replica set. Neither has an observedGeneration, and both leave out a count of zero.
func replicas(o object.Object) wait.Verdict {
	wanted, existing, ready := wantedReplicas(o), o.Int("status", "replicas"), o.Int("status", "readyReplicas")
	counts := fmt.Sprintf("%d of %d are ready, and %d exist", ready, wanted, existing)
	reached := existing == wanted && ready == wanted
	if groupKind(o) == poolKind && !startsItsMembers(o) {
		counts, reached = fmt.Sprintf("%d of %d exist, which it does not start", existing, wanted), existing == wanted
	}

	verdict, refused := refusedMembers(o)
	switch {
	case len(o.Map("status")) == 0:
		return wait.Verdictf(wait.Pending, "it is not yet seen by KubeVirt")
	case refused:
		verdict.Summary = counts + "; " + verdict.Summary
	case reached:
		verdict = wait.Verdictf(wait.Done, "%s", counts)
	case o.Bool("spec", "paused") && existing != wanted:
		verdict = wait.Verdictf(wait.Stuck, "%s; it does not scale while spec.paused is true", counts)
	default:
		verdict = wait.Verdictf(wait.Pending, "%s", counts)
	}
	return verdict.At(counts)
}

func wantedReplicas(o object.Object) int64 {
	if o.Get("spec", "replicas") == nil {
		return 1
	}
	return o.Int("spec", "replicas")
}

func startsItsMembers(pool object.Object) bool {
	strategy := vmstate.RunStrategy(pool.Map("spec", "virtualMachineTemplate"))
	return strategy != kubevirtv1.RunStrategyHalted && strategy != kubevirtv1.RunStrategyManual
}

// installation judges the resource by which an operator deploys KubeVirt or CDI.
// Degraded says nothing here: it is true during any update.
func installation(o object.Object) wait.Verdict {
	phase := o.String("status", "phase")
	available, progressing := o.Condition("Available"), o.Condition("Progressing")
	if verdict, stale := outdated(o, "Available"); stale {
		return verdict
	}

	switch synchronized := o.Condition("Synchronized"); {
	case synchronized.False():
		return wait.Verdictf(wait.Stuck, "its operator cannot deploy it%s", phrase.InBrackets(synchronized.Cause()))
	case phase == "Error":
		return wait.Verdictf(wait.Stuck, "its operator reports an error%s", phrase.InBrackets(o.Condition("Degraded").Cause()))
	case phase == "":
		return wait.Verdictf(wait.Pending, "it has no phase yet; its operator may not be running")
	case phase == "Deployed" && available.True() && !progressing.True():
		return wait.Verdictf(wait.Done, "it is deployed and available")
	case phase == "Deployed" && available.True():
		return wait.Verdictf(wait.Pending, "it is available, but still being updated%s", phrase.InBrackets(progressing.Cause()))
	case phase == "Deployed":
		return wait.Verdictf(wait.Pending, "it is deployed, but not available%s", phrase.InBrackets(available.Cause())).At(phase)
	default:
		return wait.Verdictf(wait.Pending, "it is %s%s", phase, phrase.InBrackets(cmp.Or(progressing.Cause(), available.Cause()))).At(phase)
	}
}

func volumeSnapshot(o object.Object) wait.Verdict {
	switch fault := o.String("status", "error", "message"); {
	case o.Bool("status", "readyToUse"):
		return wait.Verdictf(wait.Done, "it is ready to use")
	case fault != "":
		return wait.Verdictf(wait.Stuck, "it keeps failing: %s", fault)
	default:
		return wait.Verdictf(wait.Pending, "it is not yet ready to use")
	}
}
