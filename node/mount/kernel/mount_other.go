//go:build !linux

package kernel

import (
	"context"
	"errors"

	"dfsctl/node/mount"
)

var errNotLinux = errors.New("a mount needs Linux with FUSE; here, use `dfsctl sync`, or WebHDFS through a gateway")

// Prepare says what a mount needs.
func Prepare(string) (string, error) { return "", errNotLinux }

// Serve says what a mount needs.
func Serve(context.Context, *mount.FS, Options, func()) error { return errNotLinux }
