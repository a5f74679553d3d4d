// Package cleanexit ends a process's children and removes its files when it ends, even by a kill.
//
// It has the only code that differs by operating system. It imports little, so that `make vet-platforms` is quick.
package cleanexit
