package actions

import (
	"context"
	"fmt"
	"net/http"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	v1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/tests/sandbox/client"
	"virtgo.kubevirt/tests/sandbox/host"
	"virtgo.kubevirt/tests/sandbox/virtsim/virt"
)

// ignored is the body of an action that reads none, not even a dry run.
type ignored = any

// pause returns before the VMI shows the condition, as the real one does.
func (s *Server) pause(ctx context.Context, key client.ObjectKey, options *v1.PauseOptions) error {
	vmi, err := s.runningVMI(ctx, key, "VM is not running")
	if err != nil {
		return err
	}
	if vmi.Is(v1.VirtualMachineInstancePaused) {
		return Conflict(VMIs, key.Name, "VMI is already paused")
	}
	metav1.SetMetaDataAnnotation(&vmi.ObjectMeta, virt.Paused, "true")
	return s.Store.Update(ctx, vmi, options.DryRun...)
}

func (s *Server) unpause(ctx context.Context, key client.ObjectKey, options *v1.UnpauseOptions) error {
	vmi, err := s.runningVMI(ctx, key, "VMI is not running")
	if err != nil {
		return err
	}
	if !vmi.Is(v1.VirtualMachineInstancePaused) {
		return Conflict(VMIs, key.Name, "VMI is not paused")
	}
	delete(vmi.Annotations, virt.Paused)
	return s.Store.Update(ctx, vmi, options.DryRun...)
}

func (s *Server) softReboot(ctx context.Context, key client.ObjectKey, _ *ignored) error {
	vmi, err := s.runningVMI(ctx, key, "VM is not running")
	if err != nil {
		return err
	}
	if vmi.Is(v1.VirtualMachineInstancePaused) {
		return Conflict(VMIs, key.Name, "VMI is paused")
	}
	features := vmi.Spec.Domain.Features
	if features != nil && features.ACPI.Enabled != nil && !*features.ACPI.Enabled && !vmi.Is(v1.VirtualMachineInstanceAgentConnected) {
		return Conflict(VMIs, key.Name, "VMI neither have the agent connected nor the ACPI feature enabled")
	}
	return s.count(ctx, vmi, virt.SoftReboots)
}

func (s *Server) reset(ctx context.Context, key client.ObjectKey, _ *ignored) error {
	vmi, err := s.VMI(ctx, key)
	if err != nil {
		return err
	}
	if !vmi.IsRunning() {
		return fmt.Errorf("failed to reset non-running VMI with phase %s", vmi.Status.Phase)
	}
	return s.count(ctx, vmi, virt.Resets)
}

func (s *Server) count(ctx context.Context, vmi *virt.VMI, annotation string) error {
	received, _ := strconv.Atoi(vmi.Annotations[annotation]) // Absent is zero.
	metav1.SetMetaDataAnnotation(&vmi.ObjectMeta, annotation, strconv.Itoa(received+1))
	return s.Store.Update(ctx, vmi)
}

func (s *Server) runningVMI(ctx context.Context, key client.ObjectKey, refusal string) (*virt.VMI, error) {
	vmi, err := s.VMI(ctx, key)
	if err == nil && !vmi.IsRunning() {
		err = Conflict(VMIs, key.Name, "%s", refusal)
	}
	return vmi, err
}

func (s *Server) serveGuestAgent() {
	users := []v1.VirtualMachineInstanceGuestOSUser{{UserName: "cloud-user", LoginTime: 1_700_000_000}}
	filesystems := []v1.VirtualMachineInstanceFileSystem{
		{DiskName: "vda1", MountPoint: "/", FileSystemType: "ext4", UsedBytes: 1 << 30, TotalBytes: 5 << 30},
	}
	s.askAgent("userlist", func(*virt.VMI) any { return v1.VirtualMachineInstanceGuestOSUserList{Items: users} })
	s.askAgent("filesystemlist", func(*virt.VMI) any { return v1.VirtualMachineInstanceFileSystemList{Items: filesystems} })
	s.askAgent("guestosinfo", func(vmi *virt.VMI) any {
		hostname := vmi.Spec.Hostname
		if hostname == "" {
			hostname = vmi.Name
		}
		return v1.VirtualMachineInstanceGuestAgentInfo{
			GAVersion: "9.1.0", Hostname: hostname, OS: vmi.Status.GuestOSInfo, Timezone: "UTC, 0", FSFreezeStatus: "thawed",
			UserList: users, FSInfo: v1.VirtualMachineInstanceFileSystemInfo{Filesystems: filesystems},
		}
	})
}

// askAgent serves a question to the guest agent. Every failure is a 500 in plain text.
func (s *Server) askAgent(question string, reply func(*virt.VMI) any) {
	s.Advertise(metav1.APIResource{Name: VMIs + "/" + question, Namespaced: true})
	s.Handle(http.MethodGet, objectPath(VMIs, question), func(w http.ResponseWriter, r *http.Request) {
		vmi, err := s.runningVMI(r.Context(), objectKey(r), "VMI is not running")
		if err == nil && !vmi.Is(v1.VirtualMachineInstanceAgentConnected) {
			err = Conflict(VMIs, vmi.Name, "VMI does not have guest agent connected")
		}
		if err != nil {
			writeText(w, http.StatusInternalServerError, err.Error())
			return
		}
		host.WriteJSON(w, http.StatusOK, reply(vmi))
	})
}
