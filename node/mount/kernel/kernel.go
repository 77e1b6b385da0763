// Package kernel attaches a mount.FS to Linux through FUSE.
package kernel

import "log/slog"

// Options say where and for whom a file system is mounted.
type Options struct {
	// Dir is an absolute path without links, and Source what the table of mounts shows.
	Dir, Source      string
	ReadOnly, NoExec bool
	// Shared lets other local users in, as far as the files' modes and ACLs allow.
	Shared bool
	Log    *slog.Logger
}
