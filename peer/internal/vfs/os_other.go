//go:build !linux

package vfs

import "os"

func bypassCache(*os.File) {}
