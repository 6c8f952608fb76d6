package cdisim

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"virtgo.kubevirt/tests/sandbox/client"
)

const (
	reasonImportFailed = "ErrImportFailed"
	messageNotFound    = "Unable to connect to http data source: expected status code 200, got 404. Status: 404 Not Found"
)

func (t *transfer) runImport(ctx context.Context) error {
	if err := inOrder(ctx, t.createWorkClaim, t.raceItself, t.startImporter); err != nil {
		return err
	}
	if t.behaves(Noisy) {
		if err := t.restartForScratch(ctx); err != nil {
			return err
		}
	}
	_, digest, _ := strings.Cut(t.request[annImportChecksum], ":")
	switch {
	case t.behaves(Corrupt) || digest != "" && strings.Trim(digest, "0") == "":
		return t.failChecksum(ctx)
	case t.behaves(Recurring):
		return t.failRecurrently(ctx)
	}
	if err := inOrder(ctx, t.crashLoop, t.copyData); err != nil {
		return err
	}
	if err := t.finish(ctx, "Import Complete", nil, fields{annProgress: progressDone}); err != nil {
		return err
	}
	t.inform(ctx, t.work, "ImportSucceeded", "Import Successful")
	return nil
}

func (t *transfer) importerName() string { return "importer-" + t.work.Name }

// raceItself shows, for a moment, a bound claim as unbound and a pod that starts well as failed.
func (t *transfer) raceItself(ctx context.Context) error {
	if t.work != t.target {
		return nil
	}
	if err := t.report(ctx, fields{annImportPod: t.importerName()}, condition(annBound, false, reasonPending, "Waiting for a volume to be created")); err != nil {
		return err
	}
	return t.failToStart(ctx, t.importerName(), "ErrStartingPod")
}

func (t *transfer) startImporter(ctx context.Context) error {
	pending := withoutCondition(annBound)
	pending[annImportPod], pending[annPodSchedulable] = t.importerName(), yes
	if err := t.schedule(ctx, t.importerName(), "importer", pending); err != nil {
		return err
	}
	if err := inOrder(ctx, t.raceProvisioner, t.createContainer, t.awaitCerts, t.awaitSecret); err != nil {
		return err
	}
	return t.startContainer(ctx)
}

// exists reads from the server: caching every Secret for this would be wasteful.
func (t *transfer) exists(ctx context.Context, kind, name string) bool {
	object := newObject(corev1.SchemeGroupVersion.WithKind(kind), t.work.Namespace, name)
	return name == "" || t.live.Get(ctx, client.ObjectKeyFromObject(object), object) == nil
}

// awaitCerts stays in ContainerCreating, since the map is a volume. Only the pod's event tells why.
func (t *transfer) awaitCerts(ctx context.Context) error {
	name := t.request[annImportCerts]
	if t.exists(ctx, "ConfigMap", name) {
		return nil
	}
	t.warn(ctx, t.worker.pod, "FailedMount", fmt.Sprintf(`MountVolume.SetUp failed for volume "cdi-cert-vol" : configmap %q not found`, name))
	return await(ctx, func() bool { return t.exists(ctx, "ConfigMap", name) })
}

func (t *transfer) awaitSecret(ctx context.Context) error {
	name := t.request[annImportCreds]
	if t.exists(ctx, "Secret", name) {
		return nil
	}
	if err := t.containerWaits(ctx, "CreateContainerConfigError", fmt.Sprintf("secret %q not found", name)); err != nil {
		return err
	}
	return await(ctx, func() bool { return t.exists(ctx, "Secret", name) })
}

// restartForScratch replaces the pod. The phase goes backwards, and no restart is counted.
func (t *transfer) restartForScratch(ctx context.Context) error {
	if err := t.report(ctx, fields{annRequiresScratch: yes}, condition(annRunning, false, reasonScratch, "scratch space required and none found")); err != nil {
		return err
	}
	t.removePods(ctx)
	if err := t.schedule(ctx, t.importerName(), "importer", fields{annRequiresScratch: no}); err != nil {
		return err
	}
	if err := inOrder(ctx, t.createScratch, t.createContainer); err != nil {
		return err
	}
	return t.startContainer(ctx)
}

// importError returns what the importer's next run dies of, and CDI's summary of it.
func (t *transfer) importError() (message, summary string) {
	switch size := requested(&t.work.Spec); {
	case t.behaves(TooLarge):
		return "Unable to process data: " + tooLarge(2*roundUpToMebibyte(size), size), "DataVolume too small to contain image"
	case t.behaves(Missing), t.behaves(Flaky) && t.worker.restarts == 0:
		return messageNotFound, messageNotFound
	}
	return "", ""
}

func tooLarge(size, available int64) string {
	return fmt.Sprintf("virtual image size %d is larger than the reported available storage %d. A larger PVC is required", size, available)
}

func (t *transfer) crashLoop(ctx context.Context) error {
	for {
		message, summary := t.importError()
		if message == "" {
			return nil
		}
		if err := t.crashImporter(ctx, message, summary); err != nil {
			return err
		}
	}
}

func (t *transfer) crashImporter(ctx context.Context, message, summary string) error {
	if err := pause(ctx, 50*time.Millisecond); err != nil {
		return err
	}
	if err := t.worker.crash(ctx, message); err != nil {
		return err
	}
	// Now and then CDI misses the terminated state, and reports a stopped pod as "Pod is running".
	changes := fields{annRunning: no}
	if t.worker.restarts%3 != 2 {
		changes = condition(annRunning, false, reasonError, summary)
		t.warnOfWork(ctx, reasonImportFailed, message)
	}
	if err := t.report(ctx, changes); err != nil {
		return err
	}
	if err := t.worker.backOff(ctx); err != nil {
		return err
	}
	return t.startContainer(ctx)
}

// failRecurrently looks healthy after one restart, but for an event whose count keeps rising.
func (t *transfer) failRecurrently(ctx context.Context) error {
	if err := t.worker.crash(ctx, messageNotFound); err != nil {
		return err
	}
	if err := t.startContainer(ctx); err != nil {
		return err
	}
	t.record(ctx, t.work, corev1.EventTypeWarning, reasonImportFailed, messageNotFound, 1201)
	for interval := 200 * time.Millisecond; ; interval = min(interval+5*time.Millisecond, 2*time.Second) {
		t.warnOfWork(ctx, reasonImportFailed, messageNotFound)
		if err := pause(ctx, interval); err != nil {
			return err
		}
	}
}

func (t *transfer) failChecksum(ctx context.Context) error {
	const message = "Unable to process data: checksum mismatch"
	t.warnOfWork(ctx, reasonImportFailed, message)
	t.removePods(ctx)
	return t.report(ctx, fields{annFatalError: yes}, podPhase(corev1.PodFailed), condition(annRunning, false, "ChecksumError", message))
}
