package virt

// SecretKeys lists the keys that hold a secret, by the key of the mapping that they are in.
func SecretKeys() map[string][]string {
	userData := []string{"userData", "userDataBase64"}
	return map[string][]string{
		"cloudInitNoCloud":     userData,
		"cloudInitConfigDrive": userData,
		"annotations":          {"cdi.kubevirt.io/storage.clone.token", "cdi.kubevirt.io/storage.extended.clone.token"},
	}
}
