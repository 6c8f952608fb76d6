package console

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"k8s.io/apimachinery/pkg/util/version"
	kubevirtv1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/status"
)

// GuestOptions name one guest.
type GuestOptions struct {
	// Name of the VM, or of a VMI that has none.
	VM string `option:"vm,required"`
	// Namespace of the VM.
	Namespace string `option:"namespace,required"`
}

// Ref refers to the VM.
func (o GuestOptions) Ref() object.Ref { return virt.VMs.Named(o.Namespace, o.VM) }

// VMI refers to its VMI.
func (o GuestOptions) VMI() object.Ref { return virt.VMIs.Named(o.Namespace, o.VM) }

// ViewOptions say what to read of a guest's console and screen.
type ViewOptions struct {
	GuestOptions
	// How many lines to return from the end of the serial console. `0` reads none.
	Lines int `option:"lines" default:"100"`
	// Save the screen as a PNG at this path, on the host where the task runs, in place of any file there. Before
	// KubeVirt 1.7 this disconnects a VNC user, and the task warns of that. Check mode takes no screenshot.
	Screenshot string `option:"screenshot,path"`
}

// View is what a guest's console and screen show.
type View struct {
	// The last whole lines of the serial console, without control characters. A prompt that waits for input is not among them.
	ConsoleLog string `json:"console_log"`
	// The path of the PNG. Returned if a screenshot was taken.
	Screenshot string `json:"screenshot,omitzero"`
}

// Look reads the console's log and takes the screenshot.
func Look(ctx context.Context, t *task.Task, opts ViewOptions, out *View) error {
	if opts.Lines < 0 {
		return fmt.Errorf("lines must be 0 or more, got %d", opts.Lines)
	}
	vmi, err := t.GuestOf(ctx, opts.Ref())
	if err != nil {
		return err
	}
	if vmi == nil {
		return fmt.Errorf("%s has no VMI yet", opts.Ref())
	}
	if opts.Lines > 0 {
		out.ConsoleLog, err = Log(ctx, t, vmi, opts.Lines)
	}
	if opts.Screenshot == "" {
		return err
	}
	// A task that asks only for a picture does not fail for the lines that come with it by default.
	if err != nil && !t.Given("lines") {
		t.Warn(err.Error())
		err = nil
	}
	return errors.Join(err, photograph(ctx, t, opts, vmi, out))
}

func photograph(ctx context.Context, t *task.Task, opts ViewOptions, vmi object.Object, out *View) error {
	if err := checkPath(t, opts.Screenshot); err != nil {
		return err
	}
	switch {
	case vmi.Get("spec", "domain", "devices", "autoattachGraphicsDevice") == false:
		return fmt.Errorf("%s has no screen, because autoattachGraphicsDevice is false", opts.VMI())
	case status.Phase(vmi) != kubevirtv1.Running:
		return fmt.Errorf("%s has no screen now: %s", opts.VMI(), status.VMIReady(vmi).Summary)
	}
	running, err := t.Virt.Version(ctx)
	if err != nil {
		return err
	}
	if running == nil || running.LessThan(version.MajorMinor(1, 7)) {
		t.Warnf("before KubeVirt 1.7, a screenshot disconnects whoever is using %s over VNC", opts.VMI())
	}
	if t.CheckMode {
		return nil
	}
	image, err := t.Virt.Screenshot(ctx, opts.VMI())
	if err != nil {
		return err
	}
	if !bytes.HasPrefix(image, []byte("\x89PNG\r\n\x1a\n")) {
		return fmt.Errorf("the screenshot of %s is not a PNG, so %s was not written", opts.VMI(), opts.Screenshot)
	}
	if err := replaceFile(opts.Screenshot, image); err != nil {
		return fmt.Errorf("cannot save the screenshot: %w", err)
	}
	out.Screenshot = opts.Screenshot
	return nil
}

// checkPath comes before the screenshot, which may disconnect somebody.
func checkPath(t *task.Task, path string) error {
	if file, err := os.Stat(path); err == nil && !file.Mode().IsRegular() {
		return fmt.Errorf("screenshot: %s is a folder or a device; give the path of a file", path)
	}
	switch folder, err := os.Stat(filepath.Dir(path)); {
	case err == nil && folder.IsDir():
	case t.CheckMode:
		t.Warnf("screenshot: the folder %s does not exist, so the task fails unless an earlier one makes it", filepath.Dir(path))
	default:
		return fmt.Errorf("screenshot: the folder %s does not exist", filepath.Dir(path))
	}
	return nil
}

// replaceFile leaves a whole file that only its owner can read, or the old one.
func replaceFile(path string, content []byte) error {
	file, err := os.CreateTemp(filepath.Dir(path), ".virtgo-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(content)
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
