package client

import (
	"context"
	"errors"
	"io/fs"

	"dfsctl/wire"
)

var errClosed = causedError{wire.Failed.Errorf("the client is closed"), fs.ErrClosed}

// causedError has the kind and text of one error, and keeps another visible to errors.Is.
type causedError struct {
	shown *wire.Error
	cause error
}

func (e causedError) Error() string   { return e.shown.Error() }
func (e causedError) Unwrap() []error { return []error{e.shown, e.cause} }

// at makes err name path, unless it names a path already.
func at(path string, err error) error {
	if err == nil {
		return nil
	}
	if named, ok := errors.AsType[*wire.Error](err); ok && named.Path != "" {
		return err
	}
	return causedError{wire.AsError(err).At(path), err}
}

// interrupted is the error for a context that has ended.
func interrupted(ctx context.Context) error {
	cause := context.Cause(ctx)
	return causedError{wire.Unavailable.Errorf("%v", cause), errors.Join(ctx.Err(), cause)}
}

// inDoubt is the error for a change that failed with err after it may have been made.
func inDoubt(err error) error {
	return restate(wire.NoAnswer, err, "; the change may have taken effect, so check before trying again")
}

// restate gives err another kind, and more text.
func restate(kind wire.Kind, err error, more string) error {
	old := wire.AsError(err)
	return causedError{&wire.Error{Kind: kind, Path: old.Path, Message: old.Message + more}, err}
}

func checkPaths(paths ...string) error {
	for _, path := range paths {
		if err := wire.CheckPath(path); err != nil {
			return err
		}
	}
	return nil
}
