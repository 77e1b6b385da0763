package hdfs

import (
	"errors"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"dfsctl/cli/internal/glob"
	"dfsctl/wire"
	"dfsctl/wire/pattern"
)

// The native commands read some paths differently from HDFS's. What is here respells such a path, or refuses it.

var oneSlashURL = pattern.Lazy(`^(hdfs|file):/([^/]|$)`)

// completeURLs makes hdfs:///P of hdfs:/P, in place. It would pass for a relative path.
func completeURLs(args []string) {
	for i, arg := range args {
		args[i] = oneSlashURL().ReplaceAllString(arg, "$1:///$2")
	}
}

// localPath takes the scheme off a file: URL.
func localPath(arg string) string {
	if rest, ok := strings.CutPrefix(arg, "file:///"); ok {
		return "/" + strings.TrimLeft(rest, "/")
	}
	return arg
}

// localPaths is localPath for each of args, in place.
func localPaths(args []string) {
	for i, arg := range args {
		args[i] = localPath(arg)
	}
}

func endsInDots(typed string) bool {
	last := path.Base(typed)
	return typed != "" && (last == "." || last == "..")
}

// nameSources respells DIR/. as DIR, in place. HDFS copies the directory, where the native commands copy what is in it.
func (c *call) nameSources(sources []string) (err error) {
	for i, typed := range sources {
		if !endsInDots(typed) {
			continue
		}
		if scheme, rest, isURL := strings.Cut(typed, "://"); isURL {
			authority, inside, _ := strings.Cut(rest, "/")
			sources[i] = scheme + "://" + authority + path.Clean("/"+inside)
		} else if sources[i], err = c.Path(typed); err != nil {
			return err
		}
	}
	return nil
}

// nameLocalSources is localPaths and nameSources for local files.
func nameLocalSources(sources []string) error {
	localPaths(sources)
	for i, typed := range sources {
		if !endsInDots(typed) {
			continue
		}
		if sources[i] = filepath.Clean(typed); endsInDots(sources[i]) {
			here, err := syscall.Getwd() // os.Getwd may go through a link, from which .. leads elsewhere
			if err != nil {
				return err
			}
			sources[i] = filepath.Join(here, typed)
		}
	}
	return nil
}

func (c *call) stat(absolute string) (wire.FileStatus, error) {
	cluster, err := c.Client()
	if err != nil {
		return wire.FileStatus{}, err
	}
	return cluster.Stat(c.Ctx, absolute)
}

// refuseGlob fails for a destination that HDFS would expand, and that the native commands would make as it is spelled.
func (c *call) refuseGlob(typed string) error {
	target, err := c.Path(typed)
	if err != nil || !glob.IsPattern(target) {
		return err
	}
	for !glob.IsPattern(path.Base(target)) {
		target = path.Dir(target)
	}
	if _, err = c.stat(target); errors.Is(err, wire.NotFound) {
		return unsupported("a glob as the destination", "name the file or directory")
	}
	return err
}

// checkDestination fails unless the directory that so many sources would go into exists. The native
// commands would make it, and hide a script's mistyped path.
func (c *call) checkDestination(typed string, sources int) error {
	target, err := c.Path(typed)
	if err == nil {
		err = c.refuseGlob(typed)
	}
	if err != nil {
		return err
	}
	dir := path.Dir(target)
	if sources > 1 || strings.HasSuffix(typed, "/") {
		dir = target
	}
	if home, _ := c.Home(); target == home || dir == home { // it is made when it is first needed
		return nil
	}
	_, err = c.stat(dir)
	if named, ok := errors.AsType[*wire.Error](err); ok && named.Path != "" {
		return named.At(typed)
	}
	return err
}
