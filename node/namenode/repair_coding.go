package namenode

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"dfsctl/node/namespace"
	"dfsctl/node/replicas"
	"dfsctl/wire"
)

// encode takes a block from copies to fragments. If it stops early, releaseReservations or a later removal clears up.
func (r *repairer) encode(term, ctx context.Context, task *replicas.Task) error {
	editor, coding := r.commander.editor, task.Coding
	reserved, err := logEdit(term, editor, namespace.ReserveFragments, editor.self, &namespace.ReserveFragmentsRequest{Block: task.Block, Code: coding.Code})
	if err != nil {
		return err
	}
	coding.First = reserved.Range.First
	if coding.CRCs, err = r.makeFragments(ctx, task, coding); err != nil {
		return err
	}
	if err := r.verifyFragments(ctx, coding, task.Fragments); err != nil {
		return err
	}
	r.replicas.update(func(ns *namespace.Namespace, blocks *replicas.Map) {
		blocks.Encoded(task, coding, r.clock.now())
		err = r.safeMode.permit(ns, adding)
	})
	if err != nil {
		return err
	}
	if err := logOwnEdit(term, editor, namespace.CodeBlock, &coding); err != nil {
		return err
	}
	return r.removeSurplus(ctx, task)
}

// makeFragments returns the CRCs of the shards, whose data it has compared with a copy other than the one that was read.
func (r *repairer) makeFragments(ctx context.Context, task *replicas.Task, coding wire.Coding) ([]wire.CRC, error) {
	var (
		shards  []wire.CRC
		copyCRC wire.CRC
	)
	witness := task.Sources[len(task.Sources)-1]
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		shards, err = r.commander.encode(ctx, task, coding)
		return err
	})
	group.Go(func() (err error) {
		copyCRC, err = r.verifyCopies(ctx, task.Block, []wire.Node{witness})
		return err
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if coding.CRCs = shards; !holds(coding, copyCRC) {
		return nil, wire.Corrupt.Errorf("the fragments that %s made differ from the replica on %s", task.Sources[0].Name, witness.Name)
	}
	return shards, nil
}

// holds reports whether a coding's data fragments add up to a block with the given CRC.
func holds(coding wire.Coding, block wire.CRC) bool {
	var data wire.CRC
	for _, shard := range coding.CRCs[:coding.Code.Data] {
		data = data.Concat(shard, coding.ShardLength())
	}
	padding := make([]byte, int64(coding.Code.Data)*coding.ShardLength()-coding.Block.Length)
	return data == block.Update(padding)
}

// verifyFragments has each fragment reread, and compares it with the coding's CRC.
func (r *repairer) verifyFragments(ctx context.Context, coding wire.Coding, fragments []wire.LocatedFragment) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, f := range fragments {
		group.Go(func() error { return r.commander.checkFragment(ctx, coding, f) })
	}
	return group.Wait()
}

// checkFragment fails as Corrupt unless the node has the very fragment that the coding describes, and takes note of any damage.
func (c *commander) checkFragment(ctx context.Context, coding wire.Coding, f wire.LocatedFragment) error {
	results, err := c.checkReplicas(ctx, f.Node, []wire.Block{shardOf(coding, f.Index)})
	if err != nil {
		return err
	}
	return c.judgeFragment(coding, f, results[0])
}

// shardOf is the part of a fragment whose CRC is logged.
func shardOf(coding wire.Coding, index int) wire.Block {
	shard := coding.Fragment(index)
	shard.Length = coding.ShardLength()
	return shard
}

// judgeFragment is checkFragment for a shard that has been reread.
func (c *commander) judgeFragment(coding wire.Coding, f wire.LocatedFragment, found wire.CheckedReplica) error {
	if !sound(found, coding.Fragment(f.Index)) {
		return wire.Corrupt.Errorf("fragment %d on %s is not sound", f.Index, f.Node.Name)
	}
	if found.CRC != coding.CRCs[f.Index] {
		found.State = wire.ReplicaCorrupt
		c.replicas.update(func(_ *namespace.Namespace, blocks *replicas.Map) { blocks.Checked(f.Node.Name, found.Replica) })
		return fmt.Errorf("fragment %d on %s: %w", f.Index, f.Node.Name, wrongFragmentError{wire.Corrupt.Errorf("it has other bytes than were coded")})
	}
	return nil
}

// wrongFragmentError is for a fragment that passes its own checksums, and fails the logged CRC.
type wrongFragmentError struct{ error }

func (e wrongFragmentError) Unwrap() error { return e.error }

// rebuild has the sources of a failed rebuild checked, since one with wrong bytes would spoil every later attempt too.
func (r *repairer) rebuild(ctx context.Context, task *replicas.Task) error {
	err := r.commander.reconstruct(ctx, task)
	if errors.Is(err, wire.Corrupt) {
		r.soundAmong(ctx, task.Coding, task.Fragments)
	}
	return err
}

// soundAmong has the fragments reread, and returns the indexes of those that match the coding.
func (r *repairer) soundAmong(ctx context.Context, coding wire.Coding, fragments []wire.LocatedFragment) map[int]bool {
	indexes := map[int]bool{}
	for _, f := range fragments {
		if r.commander.checkFragment(ctx, coding, f) == nil {
			indexes[f.Index] = true
		}
	}
	return indexes
}

// clearWrongFragment deletes a wrong fragment from a task's target, which would take it for sound and keep it.
// Most of its bytes may be right, so it stays unless the task's sources can replace it.
func (r *repairer) clearWrongFragment(ctx context.Context, task *replicas.Task) error {
	index := int(task.Block.ID - task.Coding.First)
	wrong := r.commander.checkFragment(ctx, task.Coding, wire.LocatedFragment{Index: index, Node: *task.Target})
	if !errors.As(wrong, new(wrongFragmentError)) {
		return nil // any other trouble shows in the task itself
	}
	sources := slices.Clone(task.Fragments)
	for _, node := range task.Sources {
		sources = append(sources, wire.LocatedFragment{Index: index, Node: node})
	}
	if found := r.soundAmong(ctx, task.Coding, sources); !found[index] && len(found) < task.Coding.Code.Data {
		return fmt.Errorf("%w, and too few others are sound to replace it", wrong)
	}
	if err := r.safeMode.check(adding); err != nil {
		return err
	}
	return r.commander.deleteReplicas(ctx, &replicas.Batch{Node: *task.Target, Replicas: []wire.Replica{{Block: task.Block, State: wire.ReplicaFinished}}})
}

// decode gives up the fragments of a block whose copies have all been made.
func (r *repairer) decode(term, ctx context.Context, task *replicas.Task) error {
	crc, err := r.verifyCopies(ctx, task.Block, task.Sources)
	if err != nil {
		return err
	}
	if task.Block.Length == task.Coding.Block.Length && !holds(task.Coding, crc) { // no CRC is logged for part of a block
		return wire.Corrupt.Errorf("the replica on %s has other bytes than were coded", task.Sources[0].Name)
	}
	if err := r.safeMode.check(adding); err != nil {
		return err
	}
	return logOwnEdit(term, r.commander.editor, namespace.DecodeBlock, &namespace.DecodeBlockRequest{Block: task.Block.ID, First: task.Coding.First})
}

// describe asks a node what its strays are part of.
func (r *repairer) describe(ctx context.Context, question *replicas.Question) {
	reply, err := command(ctx, r.commander, question.Node, wire.DescribeFragments, checkTimeout, func(_ *namespace.Namespace, order wire.Order) *wire.DescribeFragmentsRequest {
		return &wire.DescribeFragmentsRequest{Order: order, IDs: question.IDs}
	})
	if err != nil && ctx.Err() == nil {
		r.log.Debug("cannot describe fragments", "node", question.Node.Name, "error", err)
	}
	r.replicas.updateInBackground(func(_ *namespace.Namespace, blocks *replicas.Map) { blocks.Answered(question, reply.Codings, err) })
}

// adopt gives a block the fragments that lost edits made of it. One that fails its check is left out the next time.
func (r *repairer) adopt(term, ctx context.Context, task *replicas.Task) error {
	if err := r.verifyFragments(ctx, task.Coding, task.Fragments); err != nil {
		return err
	}
	if err := r.safeMode.check(adopting); err != nil {
		return err
	}
	return logOwnEdit(term, r.commander.editor, namespace.AdoptCoding, &task.Coding)
}

// releaseReservations makes garbage of the fragments of encodings that failed, or that an earlier active began.
func (r *repairer) releaseReservations(ctx context.Context) {
	every(ctx, 4*tickInterval, func() {
		var unused []wire.BlockID
		r.replicas.read(func(ns *namespace.Namespace, blocks *replicas.Map) {
			if r.safeMode.permit(ns, freeing) != nil || !blocks.RollbackChecked() {
				return
			}
			for ids, block := range ns.Reservations() {
				if !blocks.Busy(block) {
					unused = append(unused, ids.First)
				}
			}
		})
		for some := range slices.Chunk(unused, wire.MaxPage) {
			if err := logOwnEdit(ctx, r.commander.editor, namespace.ReleaseFragments, &namespace.ReleaseFragmentsRequest{Firsts: some}); err != nil && ctx.Err() == nil {
				r.log.Warn("cannot release the IDs of unused fragments", "error", err)
			}
		}
	})
}
