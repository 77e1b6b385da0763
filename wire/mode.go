package wire

import "io/fs"

// Std converts m to the standard library's type.
func (m Mode) Std() fs.FileMode {
	mode := fs.FileMode(m).Perm()
	if m&Sticky != 0 {
		mode |= fs.ModeSticky
	}
	return mode
}
