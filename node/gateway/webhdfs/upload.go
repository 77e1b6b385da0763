package webhdfs

import (
	"context"
	"io"
	"net/http"
	"slices"
	"strconv"

	"dfsctl/node/gateway"
	"dfsctl/node/gateway/semantics"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// claimedFile is the parameter in which a create's first step tells the second which file it has made.
const claimedFile = "claim"

func (q *request) createOptions() (semantics.CreateOptions, error) {
	flags := q.options("createflag", "create", "overwrite", "sync_block", "lazy_persist", "no_local_write", "should_replicate")
	options := semantics.CreateOptions{
		Mode:        q.newMode(),
		Replication: int(q.number("replication", 0)),
		BlockSize:   q.number("blocksize", 0),
		Overwrite:   q.flag("overwrite") || slices.Contains(flags, "overwrite"),
		NoParents:   q.text("createparent") != "" && !q.flag("createparent"),
		SizeHint:    max(q.http.ContentLength, 0),
	}
	if q.invalid != nil {
		return options, q.invalid
	}
	if q.http.Header.Get("Content-Range") != "" {
		return options, wire.Invalid.Errorf("an upload cannot be resumed, and a part would become the whole file; send all of it, without Content-Range").At(q.path)
	}
	return options, wire.CheckAbsolutePath(q.path)
}

// prepareCreate takes a free name, and gives the likely refusals. It cannot leave that to the second step,
// whose answer Hadoop reads only when it closes the file.
func (q *request) prepareCreate() error {
	options, err := q.createOptions()
	if err != nil {
		return err
	}
	q.values.Del(claimedFile)
	file, err := q.fs.Claim(context.WithoutCancel(q.ctx), q.path, options)
	if file != nil {
		q.values.Set(claimedFile, strconv.FormatUint(uint64(file.File().ID), 10))
		q.claims.keep(claimKey{q.caller, q.path, file.File().ID}, file)
	}
	return err
}

// create stores the whole body or nothing. Its first step, if it had one, may have claimed the file here or at another gateway.
func (q *request) create() error {
	claimed := wire.FileID(q.number(claimedFile, 0))
	file := q.claims.take(claimKey{q.caller, q.path, claimed}) // now, since the transfer may have to wait for longer than a claim lasts
	if file != nil {
		defer file.Abort()
	}
	return q.receive(func(body io.Reader) error {
		options, err := q.createOptions()
		switch {
		case err != nil, file != nil:
		case claimed != 0:
			file, err = q.fs.Resume(q.ctx, q.path, claimed, options)
		default:
			file, err = q.fs.Claim(q.ctx, q.path, options)
		}
		switch {
		case err != nil:
			return err
		case file != nil:
			return q.created(q.fill(file, body))
		}
		return q.created(q.fs.Put(q.ctx, q.path, body, options))
	})
}

func (q *request) created(err error) error {
	if err == nil {
		q.begin(http.StatusCreated)
	}
	return err
}

// fill writes the body to a file, and closes it or gives it up.
func (q *request) fill(file *client.Writer, body io.Reader) error {
	defer file.Abort()
	file.Expect(max(q.http.ContentLength, 0))
	if _, err := file.ReadFrom(body); err != nil {
		return err
	}
	return file.Close()
}

func (q *request) prepareAppend() error { return q.fs.CheckAppend(q.ctx, q.path) }

// append adds the whole body or nothing, so that a caller can repeat a request that was cut.
func (q *request) append() error {
	return q.receive(func(body io.Reader) error {
		file, err := q.fs.AppendWhole(q.ctx, q.path)
		if err != nil {
			return err
		}
		return q.fill(file, body)
	})
}

// receive is stream for a transfer that takes the request's body.
func (q *request) receive(store func(body io.Reader) error) error {
	body := gateway.UploadOf(q.http)
	err := q.stream(func() error { return store(body) })
	q.callerLeft = new(body.Cut() || q.ctx.Err() != nil) // now, because a caller who is not waited for below has not left
	if err != nil {
		body.Discard()
	}
	return err
}

// refuseSpentBody fails a first step that was sent bytes of unknown length. Their source may not
// rewind, and then the second step would get the rest, or nothing, and take that for all.
func (q *request) refuseSpentBody() error {
	if q.http.ContentLength >= 0 || q.http.Header.Get("Expect") != "" { // a caller who waits for 100 Continue has sent nothing
		return nil
	}
	if _, err := io.ReadFull(q.http.Body, make([]byte, 1)); err == io.EOF {
		return nil
	}
	return wire.Invalid.Errorf("bytes that are streamed before the redirect would be lost; add %s=true to the URL", secondStep).At(q.path)
}
