package snapshots

import (
	"fmt"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt/vmspec"
)

// PickBackup returns the backup of the volume that [vmspec.PickPersistent] picks. Its error follows the snapshot's name.
func (c Content) PickBackup(name string) (object.Object, error) {
	volume, err := vmspec.PickPersistent(c.VM(), name)
	if err != nil {
		return nil, err
	}
	backup := c.Backup(volume.String("name"))
	if backup.String("volumeSnapshotName") == "" {
		return nil, fmt.Errorf("lacks the disk %s of the volume %s", vmspec.PVCOf(volume), volume.String("name"))
	}
	return backup, nil
}
