// Package catalog lists the collection's modules. `make generate` writes the
// list from the folders under modules/.
package catalog
