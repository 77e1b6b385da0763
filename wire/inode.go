package wire

// FileKind is what a name stands for.
type FileKind uint8

// The kinds of file.
const (
	KindFile FileKind = iota
	KindDirectory
	KindSymlink
)

func (k FileKind) String() string { return [...]string{"file", "directory", "symlink"}[k] }

// Kind says what s describes.
func (s FileStatus) Kind() FileKind {
	switch {
	case s.Dir:
		return KindDirectory
	case s.Target != "":
		return KindSymlink
	}
	return KindFile
}

// FileVersion rises with every change to a file or directory. With the ID it names one state for
// ever, even across a restore. It is 0 for what has not changed since level 1.
type FileVersion uint64

// Condition makes a change fail as Changed unless its path still names the expected file.
type Condition struct {
	ID FileID `msgpack:"id"`
	// Version, if set, must be the file's too.
	Version *FileVersion `msgpack:"version,omitempty"`
}

// SameFile is the condition that a path still names this file, whatever was done to it.
func (s FileStatus) SameFile() *Condition { return &Condition{ID: s.ID} }

// Unchanged is the condition that a path still names this file, as it was.
func (s FileStatus) Unchanged() *Condition { return &Condition{ID: s.ID, Version: &s.Version} }

// Check returns a Changed error unless the file at path meets the condition. An id of 0 is no file. A nil condition always holds.
func (c *Condition) Check(id FileID, version FileVersion, path string) error {
	switch {
	case c == nil:
		return nil
	case id == 0 || id != c.ID:
		return Changed.Errorf("it was moved, replaced or deleted meanwhile, so nothing was done").At(path)
	case c.Version != nil && *c.Version != version:
		return Changed.Errorf("it was changed meanwhile, so nothing was done").At(path)
	}
	return nil
}
