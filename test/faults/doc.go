// Package faults tests real zkpeer processes on loopback under crashes, pauses, partitions, bad disks and overload.
//
// The tests need the build tag "faults" and Linux. See targets.mk.
package faults
