package namenode

import (
	"bytes"
	"context"

	"dfsctl/node/namespace"
	"dfsctl/wire"
)

// editor is the active's use of the journal. All that it does fails once its term is over.
type editor struct {
	journal   *editLog
	term      wire.Term
	self      *wire.Identity
	namespace *namespaceStore
	safeMode  *safeMode
	clock     *clock

	// deep admits the edits with long paths.
	deep admission
}

// confirm returns once the state has every change that any client has been told of.
func (e *editor) confirm(ctx context.Context) error {
	if e.safeMode.journalFailure.Load() != nil {
		return nil
	}
	return e.journal.Barrier(ctx, e.term)
}

// checkLeading returns once a majority has confirmed the term. Unlike confirm, it fails if the journal has.
func (e *editor) checkLeading(ctx context.Context) error { return e.journal.Barrier(ctx, e.term) }

// order is what a DataNode is shown, so that it can refuse an active that has been replaced.
func (e *editor) order(ns *namespace.Namespace) wire.Order {
	return wire.Order{Cluster: e.journal.Cluster(), Epoch: ns.Epoch, Term: e.term}
}

// deepEditLevels is how many levels the paths of an edit may have before it needs admission. An edit takes
// as long as they are deep, and every caller waits for all that are ahead in the log.
const deepEditLevels = 100

func (e *editor) proposeDeep(ctx context.Context, user *wire.Identity, data []byte) (outcome namespace.Outcome, err error) {
	err = e.deep.admit(ctx, user, func() (err error) {
		outcome, err = e.journal.Propose(ctx, e.term, data)
		return err
	})
	return outcome, err
}

// logEdit logs and applies a request. A refusal is returned as the error.
func logEdit[R any](ctx context.Context, e *editor, edit namespace.Edit[R], user *wire.Identity, request *R) (namespace.Outcome, error) {
	// The level only rises, so what passes now can be applied by every member.
	if err := edit.Check(e.namespace.level(), request); err != nil {
		return namespace.Outcome{}, err
	}
	data, err := edit.Encode(wire.TimeOf(e.clock.date()), user, request)
	if err != nil {
		return namespace.Outcome{}, err
	}
	var outcome namespace.Outcome
	if bytes.Count(data, []byte("/")) <= deepEditLevels {
		outcome, err = e.journal.Propose(ctx, e.term, data)
	} else {
		outcome, err = e.proposeDeep(ctx, user, data)
	}
	if err == nil && outcome.Error != nil {
		err = outcome.Error
	}
	return outcome, err
}

// logOwnEdit is logEdit for a request that the NameNode makes itself.
func logOwnEdit[R any](ctx context.Context, e *editor, edit namespace.Edit[R], request *R) error {
	_, err := logEdit(ctx, e, edit, e.self, request)
	return err
}
