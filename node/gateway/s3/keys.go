package s3

import (
	"errors"
	"net/url"
	"strings"

	"dfsctl/wire"
)

const maxKeyBytes = 1024

// errUnfitKey is the cause of refusing a key that no file can have.
var errUnfitKey = errors.New("a tree cannot hold the key")

// object names one. A key that ends in a slash is that of a directory.
type object struct{ bucket, key string }

func (o object) isMarker() bool { return strings.HasSuffix(o.key, "/") }

func (o object) path() string {
	if o.key == "" {
		return "/" + o.bucket
	}
	return "/" + o.bucket + "/" + strings.TrimSuffix(o.key, "/")
}

func unfit(err error) error {
	if err == nil {
		return nil
	}
	return &failure{invalidArgument, "Objects here are files, and no file can have this key: " + wire.AsError(err).Message + ".", errUnfitKey}
}

// checkRead lets a key lead into a snapshot.
func (o object) checkRead() error { return unfit(wire.CheckReadPath(o.path())) }

func (o object) checkChange() error { return unfit(wire.CheckAbsolutePath(o.path())) }

// checkNew refuses a key that S3 would, too. A file with a longer path can still be read and deleted.
func (o object) checkNew() error {
	if len(o.key) > maxKeyBytes {
		return keyTooLong.errorf("The key has %d bytes, and the limit is %d.", len(o.key), maxKeyBytes)
	}
	return o.checkChange()
}

// checkVersion takes only the ID that S3 gives to an object in a bucket without versions.
func checkVersion(id string) error {
	if id != "" && id != "null" {
		return invalidArgument.errorf("Objects here have no versions, so the only version ID is null.")
	}
	return nil
}

// parseCopySource reads BUCKET/KEY, which is encoded as in a URL and may name a version.
func parseCopySource(text string) (o object, err error) {
	path, version, _ := strings.Cut(strings.TrimPrefix(text, "/"), "?versionId=")
	if path, err = url.PathUnescape(path); err == nil {
		o.bucket, o.key, _ = strings.Cut(strings.TrimPrefix(path, "/"), "/")
	}
	if o.bucket == "" || o.key == "" {
		return o, invalidArgument.errorf("x-amz-copy-source must be BUCKET/KEY, encoded as in a URL.")
	}
	return o, checkVersion(version)
}
