package vmspec

import (
	"slices"

	"virtgo.kubevirt/internal/kube/object"
)

// DataVolume is one item of the datavolumes option.
type DataVolume struct {
	// Name of the DataVolume, which must be unique in the namespace. `{vm}` stands for the VM's name, as in
	// `"{vm}-root"`. Its volume and disk get the same name, as far as that is valid, unless a volume already attaches it.
	Name string `option:"name,required"`
	// `absent` takes the template, the volume and the disk out of the VM, and keeps the data.
	State string `option:"state" default:"present" choices:"present,absent"`
	// Where the data comes from, as in a DataVolume's `spec.source`.
	Source map[string]any `option:"source"`
	// In place of `source`, the DataSource of a golden image to copy. Without `pvc.storage`, the disk gets the image's size.
	DataSource *DataSource `option:"data_source"`
	// How the guest sees it. A new disk gets `{bus: virtio}` if this is not set.
	Disk map[string]any `option:"disk"`
	// Its place in the boot order, from 1. Once one disk has a place, those that have none are not tried.
	BootOrder *int64 `option:"boot_order"`
	// The PVC that holds the data.
	PVC PVC `option:"pvc"`
}

// DataSource names one of CDI's DataSources.
type DataSource struct {
	// Name of the DataSource.
	Name string `option:"name,required"`
	// Its namespace, if not the VM's. The VM's service account must be allowed to clone from there.
	Namespace string `option:"namespace"`
}

// PVC is the storage of one DataVolume. Its keys keep the API's spelling, as in community.kubevirt.
type PVC struct {
	// The size, such as `10Gi`.
	Storage string `option:"storage"`
	// The access modes. If this is not set, CDI takes them from the storage class's profile.
	AccessModes []string `option:"accessModes"`
	// The storage class, if not the cluster's default.
	StorageClassName string `option:"storageClassName"`
	// Whether the disk is a file on a filesystem or a block device.
	VolumeMode string `option:"volumeMode" choices:"Filesystem,Block"`
}

func (b *builder) addDataVolume(option string, volume DataVolume) {
	name := withVMName(volume.Name, b.name)
	b.checkName(option, templates, name)
	if volume.State == absent {
		b.wanted.removals = append(b.wanted.removals, removal{option, templates, name})
		return
	}
	part := func(option string, list namedList, item object.Object) addition {
		return addition{option: option, list: list, item: item, dataVolume: name}
	}
	attached := VolumeName(name)
	b.add(part(option, templates, b.templateOf(option, name, volume)))
	b.add(part(option, volumes, object.Object{"name": attached, "dataVolume": map[string]any{"name": name}}))

	disk, given := part(option+".disk", disks, virtioDisk(attached)), withoutBlanks(volume.Disk)
	if disk.ifMissing = given == nil; given != nil {
		disk.item.Set(b.typed(disk.option, append(disks.path(), "disk"), given), "disk")
	}
	b.add(disk)
	if volume.BootOrder != nil {
		option += ".boot_order"
		b.add(part(option, disks, object.Object{"name": attached, "bootOrder": b.typed(option, append(disks.path(), "bootOrder"), *volume.BootOrder)}))
	}
}

func (b *builder) templateOf(option, name string, volume DataVolume) object.Object {
	inSpec := func(keys ...string) []string { return append(append(templates.path(), "spec"), keys...) }
	template := object.Object{"metadata": map[string]any{"name": name}}
	source, image, pvc := withoutBlanks(volume.Source), volume.DataSource, volume.PVC
	switch {
	case source != nil && image != nil:
		b.fail("%s has source and data_source, which exclude each other", option)
	case source != nil:
		template.Set(b.typed(option+".source", inSpec("source"), source), "spec", "source")
	case image != nil:
		template.Set(withoutBlanks(map[string]any{"kind": "DataSource", "name": image.Name, "namespace": image.Namespace}), "spec", "sourceRef")
	}

	// Only the storage form lets CDI fill in the access modes, and the size of a copy.
	form := "storage"
	if len(pvc.AccessModes) > 0 && (image == nil || pvc.Storage != "") {
		form = "pvc"
	}
	if image != nil {
		template.Set(object.Object{}, "spec", form)
	}
	if len(pvc.AccessModes) > 0 {
		template.Set(pvc.AccessModes, "spec", form, "accessModes")
	}
	if pvc.Storage != "" {
		size := b.typed(option+".pvc.storage", inSpec(form, "resources", "requests", "storage"), pvc.Storage)
		template.Set(size, "spec", form, "resources", "requests", "storage")
	}
	for key, value := range map[string]string{"storageClassName": pvc.StorageClassName, "volumeMode": pvc.VolumeMode} {
		if value != "" {
			template.Set(value, "spec", form, key)
		}
	}
	return template
}

// inStoredForm moves a template's PVC to the key, pvc or storage, under which vm has it. The
// two exclude each other, so the other key would take the stored class and access modes away.
func inStoredForm(next addition, vm object.Object) object.Object {
	if next.list != templates {
		return next.item
	}
	item, stored := next.item.Clone(), templates.find(vm, next.item.Name())
	for given, other := range map[string]string{"pvc": "storage", "storage": "pvc"} {
		if pvc := next.item.Get("spec", given); pvc != nil && stored.Get("spec", other) != nil {
			item.Remove("spec", given)
			item.Set(pvc, "spec", other)
		}
	}
	return item
}

// attachingOnce lets each item of datavolumes use the volume that already attaches its DataVolume, whatever that is called.
func (w Wanted) attachingOnce(before object.Object) Wanted {
	var additions []addition
	for _, next := range w.additions {
		if next.dataVolume == "" || next.list == templates {
			additions = append(additions, next)
			continue
		}
		volume := w.attaching(next.dataVolume, before)
		switch name := volumes.nameOf(volume); {
		case volume == nil, name == next.list.nameOf(next.item) && volume["dataVolume"] != nil:
		// The volume of a moved disk stays in the task, which is how its template follows the move.
		case next.list == volumes && PVCOf(volume) == next.dataVolume:
			continue
		default:
			next.item = next.item.Clone()
			next.item["name"] = name
		}
		additions = append(additions, next)
	}
	w.additions = additions
	return w
}

// attaching returns the volume that is on a PVC, or else on its moved copy, without the help of the datavolumes option, or nil.
func (w Wanted) attaching(pvc string, before object.Object) object.Object {
	if own := volumes.find(before, VolumeName(pvc)); PVCOf(own) == pvc {
		return own
	}
	candidates := volumes.items(w.patch)
	for _, next := range w.additions {
		if next.list == volumes && next.dataVolume == "" {
			candidates = append(candidates, next.item)
		}
	}
	given := volumes.names(candidates)
	for _, volume := range volumes.items(before) {
		name := volumes.nameOf(volume)
		stays := !w.replaces(volumes) || Hotpluggable(volume) && !Declares(before, name)
		if stays && !slices.Contains(given, name) && !w.drops(disks, name) {
			candidates = append(candidates, volume)
		}
	}
	if i := slices.IndexFunc(candidates, func(volume object.Object) bool { return PVCOf(volume) == pvc }); i >= 0 {
		return candidates[i]
	}
	if i := slices.IndexFunc(candidates, func(volume object.Object) bool {
		return MovedFrom(PVCOf(volume), pvc) && attaches(before, PVCOf(volume))
	}); i >= 0 {
		return candidates[i]
	}
	return nil
}
